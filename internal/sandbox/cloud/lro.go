package cloud

import (
	"strconv"
	"strings"
)

// longOperation is a google.longrunning.Operation, which the newer services share.
type longOperation struct {
	Name     string     `json:"name"`
	Done     bool       `json:"done,omitempty"`
	Error    *rpcStatus `json:"error,omitempty"`
	Response sentFields `json:"response,omitempty"`
}

type rpcStatus struct {
	Code    int64  `json:"code"`
	Message string `json:"message"`
}

const emptyMessage = "google.protobuf.Empty"

// startLongOperation returns a running operation under a parent's name. As it
// ends it calls commit, whose result is its response, a message of the given type.
func (s *Server) startLongOperation(c *call, parent, message string, commit func() any) *longOperation {
	id := newID()
	op := &longOperation{Name: parent + "/operations/" + id}
	s.longOps[c.service+"/"+id] = op
	s.background(nil, func(err error) {
		if op.Done = true; err != nil {
			op.Error = &rpcStatus{asFailure(err).code, err.Error()}
			return
		}
		overlay(commit(), &op.Response)
		op.Response["@type"] = encode("type.googleapis.com/" + message)
	})
	return op
}

func (s *Server) getLongOperation(c *call) (any, error) {
	op := s.longOps[c.service+"/"+c.args[len(c.args)-1]]
	if op != nil {
		// The name may hold the project's id or its number.
		_, place, _ := strings.Cut(op.Name, "/locations/")
		if owner := strings.Split(op.Name, "/")[1]; (owner == c.project || owner == projectNumber(c.project)) && strings.HasSuffix(c.request.URL.Path, "/"+place) {
			return op, nil
		}
	}
	return nil, notFound("The operation %s was not found.", c.args[len(c.args)-1])
}

// at is the key of the resource in a path of the form projects/P/locations/L/KIND/NAME.
func (c *call) at() key {
	k := key{project: c.project, location: c.args[1]}
	if len(c.args) > 2 {
		k.name = c.args[2]
	}
	return k
}

func (k key) parent() string { return "projects/" + k.project + "/locations/" + k.location }

// decodeLabelled reads a new resource, and checks its labels.
func (c *call) decodeLabelled(resource any, field string) error {
	var sent struct{ Labels map[string]string }
	if err := c.decode(resource, &sent); err != nil {
		return err
	}
	return checkResourceLabels(field+".labels", sent.Labels)
}

// listIn answers a list call of one of the newer services, whose items go in the given field.
func listIn[T any](c *call, field string, all map[key]T) (any, error) {
	if c.query.Get("filter") != "" || c.query.Get("orderBy") != "" {
		return nil, notEmulated("filter and orderBy")
	}
	byName := map[string]T{}
	for k, item := range all {
		if c.covers(k.project, k.location) {
			byName[k.location+"/"+k.name] = item
		}
	}
	return pageIn(c, field, byName)
}

func pageIn[T any](c *call, field string, byName map[string]T) (any, error) {
	items, next, err := page(c, byName, 100)
	out := sentFields{}
	if len(items) > 0 {
		out[field] = encode(items)
	}
	if next != "" {
		out["nextPageToken"] = encode(next)
	}
	return out, err
}

func newID() string {
	n, _ := strconv.ParseUint(randomHex(14), 16, 64) // fourteen digits fit
	return strconv.FormatUint(1<<60+n, 10)
}
