package cloud

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// collection is one kind of Compute Engine resource, with the life cycle that
// all kinds share: each write is an operation, and takes one at a time.
type collection[T any] struct {
	// name is the collection's in paths, and kind the resource's in messages.
	name, kind string
	// admit checks a new or patched resource, and fills in its defaults.
	admit func(c *call, k key, next *T) error
	// patchable are the fields that a patch may change.
	patchable []string
	// user returns the path of something that keeps the resource from being deleted, or "".
	user func(key) string
	// view, if set, adds what is worked out from other resources.
	view func(key, T) *T

	server *Server
	items  map[key]*item[T]
}

type item[T any] struct {
	value *T
	header
	// status is READY, or what the running operation is doing.
	status string
	// given says that the resource came with the project or with another resource.
	given bool
}

// header is the fields that Compute Engine sets on every resource.
type header struct {
	Kind     string `json:"kind"`
	ID       uint64 `json:"id,string"`
	Name     string `json:"name"`
	Created  string `json:"creationTimestamp"`
	Region   string `json:"region,omitempty"`
	SelfLink string `json:"selfLink"`
}

const (
	creating = "CREATING"
	updating = "UPDATING"
	deleting = "DELETING"
)

// serve adds the collection's methods to the routes.
func (cn *collection[T]) serve(s *Server, in func(computeHandler) handler) {
	cn.server, cn.items = s, map[key]*item[T]{}
	for method, h := range map[string]computeHandler{
		"get": cn.get, "list": cn.list, "insert": s.once(cn.insert), "patch": s.once(cn.patch), "delete": s.once(cn.delete),
	} {
		s.handlers["compute."+cn.name+"."+method] = in(h)
	}
}

// give adds a resource that no client asked for, unless it is there.
func (cn *collection[T]) give(k key, value *T) {
	if cn.items[k] == nil {
		cn.add(k, value, ready).given = true
	}
}

func (cn *collection[T]) add(k key, value *T, status string) *item[T] {
	it := &item[T]{value: value, status: status, header: header{
		Kind: "compute#" + cn.kind, ID: rand.Uint64(), Name: k.name, Created: now(), SelfLink: cn.link(k),
	}}
	if k.location != global {
		it.Region = computeURL + k.scope()
	}
	overlay(it.header, value)
	cn.items[k] = it
	return it
}

func (cn *collection[T]) link(k key) string { return computeURL + k.path(cn.name) }

// find returns a resource that another may refer to.
func (cn *collection[T]) find(k key) (*T, error) {
	switch it := cn.items[k]; {
	case it == nil:
		return nil, k.missing(cn.name)
	case it.status == creating || it.status == deleting:
		return nil, k.notReady(cn.name)
	default:
		return it.value, nil
	}
}

// first returns the path of the first resource that passes a test, or "".
func (cn *collection[T]) first(test func(key, *item[T]) bool) (path string) {
	for k, it := range cn.items {
		if test(k, it) && (path == "" || k.path(cn.name) < path) {
			path = k.path(cn.name)
		}
	}
	return path
}

func (cn *collection[T]) show(k key, it *item[T]) *T {
	if cn.view == nil {
		return it.value
	}
	return cn.view(k, *it.value)
}

func (cn *collection[T]) get(_ *call, k key) (any, error) {
	if it := cn.items[k]; it != nil {
		return cn.show(k, it), nil
	}
	return nil, k.missing(cn.name)
}

func (cn *collection[T]) list(c *call, _ key) (any, error) {
	return computeList(c, "compute#"+cn.kind+"List", cn.items, cn.show)
}

func (cn *collection[T]) insert(c *call, k key) (any, error) {
	value := new(T)
	var named struct{ Name string }
	if err := c.decode(value, &named); err != nil {
		return nil, err
	}
	if k.name = named.Name; cn.items[k] != nil {
		return nil, alreadyExists("The resource '%s' already exists", k.path(cn.name))
	}
	if err := cmp.Or(checkName("resource.name", k.name, maxComputeName), cn.admit(c, k, value)); err != nil {
		return nil, err
	}
	it := cn.add(k, value, creating)
	return cn.server.startComputeOperation(c, "insert", it.SelfLink, it.ID, func() { it.status = ready }), nil
}

// idle returns a resource on which no operation is running.
func (cn *collection[T]) idle(k key) (*item[T], error) {
	switch it := cn.items[k]; {
	case it == nil:
		return nil, k.missing(cn.name)
	case it.status != ready:
		return nil, k.notReady(cn.name)
	default:
		return it, nil
	}
}

// patch follows JSON merge patch, as the documents say: a list is replaced whole.
func (cn *collection[T]) patch(c *call, k key) (any, error) {
	it, err := cn.idle(k)
	if err != nil {
		return nil, err
	}
	merged, err := jsonpatch.MergePatch(encode(it.value), c.body)
	if err != nil {
		return nil, invalid("Invalid JSON payload received: %v.", err)
	}
	next, whole := new(T), *c
	whole.body = merged
	if err := whole.decode(next); err != nil {
		return nil, err
	}
	if err := cn.admit(&whole, k, next); err != nil {
		return nil, err
	}
	var before, after sentFields
	overlay(it.value, &before)
	overlay(next, &after)
	for _, field := range slices.Concat(before.names(cn.patchable...), after.names(cn.patchable...)) {
		if !bytes.Equal(before[field], after[field]) {
			return nil, invalidField("resource."+field, string(after[field]), "The field cannot be modified.")
		}
	}
	if err := checkFingerprint(c, before["fingerprint"]); err != nil {
		return nil, err
	}
	// The change counts at once, so that no other write can take the same addresses meanwhile.
	it.value, it.status = next, updating
	return cn.server.startComputeOperation(c, "patch", it.SelfLink, it.ID, func() { it.status = ready }), nil
}

// checkFingerprint holds a patch to the current fingerprint, if the resource has one.
func checkFingerprint(c *call, current json.RawMessage) error {
	var sent sentFields
	switch err := c.decode(&sent); {
	case err != nil || current == nil:
		return err
	case sent["fingerprint"] == nil:
		return invalid("Required field 'resource.fingerprint' not specified")
	case !bytes.Equal(sent["fingerprint"], current):
		return conditionNotMet("Supplied fingerprint does not match current fingerprint.")
	}
	return nil
}

func (cn *collection[T]) delete(c *call, k key) (any, error) {
	it, err := cn.idle(k)
	if err != nil {
		return nil, err
	}
	if user := cn.user(k); user != "" {
		return nil, inUse(cn.kind, k.path(cn.name), user)
	}
	it.status = deleting
	return cn.server.startComputeOperation(c, "delete", it.SelfLink, it.ID, func() {
		delete(cn.items, k)
		cn.server.dropOrphans()
	}), nil
}

func (cn *collection[T]) inventory() (all []Resource) {
	for k, it := range cn.items {
		if !it.given {
			all = append(all, Resource{cn.kind, k.project, k.location, k.name, it.status})
		}
	}
	return all
}

func inUse(kind, path, user string) error {
	return refuse(http.StatusBadRequest, "FAILED_PRECONDITION", "resourceInUseByAnotherResource",
		"The %s resource '%s' is already being used by '%s'", kind, path, user)
}

// refer reads a full or partial URL of a resource. What it leaves out is taken
// from near, whose location says whether the resource is global.
func refer(url, collection string, near key) (key, bool) {
	if _, rest, ok := strings.Cut("/"+url, "/projects/"); ok {
		near.project, url, _ = strings.Cut(rest, "/")
	}
	parts := strings.Split(url, "/")
	near.name = parts[len(parts)-1]
	if len(parts) == 4 && parts[0] == "regions" && near.location != global {
		near.location = parts[1]
	}
	return near, near.name != "" && "projects/"+near.project+"/"+url == near.path(collection)
}

// referByName is refer for GKE and Filestore, which also take a bare name.
func referByName(url, collection string, near key) key {
	k, ok := refer(url, collection, near)
	if !ok {
		k.name = url
	}
	return k
}
