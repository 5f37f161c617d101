package cloud

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const (
	computeURL = "https://www.googleapis.com/compute/v1/"
	// maxWait is how long an operation's wait method holds a request.
	maxWait = 2 * time.Minute
	ready   = "READY"
	global  = "global"
)

var isUUID = pattern(`[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`)

// computeHandler is given the resource that the path names. For a collection, the name is empty.
type computeHandler func(*call, key) (any, error)

func inRegion(h computeHandler) handler { return scoped("region", isRegion, h) }
func inZone(h computeHandler) handler   { return scoped("zone", isZone, h) }

func inGlobal(h computeHandler) handler {
	return scoped(global, func(location string) bool { return location == global }, h)
}

func scoped(scope string, valid func(string) bool, h computeHandler) handler {
	return func(c *call) (any, error) {
		if !valid(c.location) {
			return nil, invalidField(scope, c.location, "Unknown %s.", scope)
		}
		k := key{project: c.project, location: c.location}
		if len(c.args) > 2 {
			k.name = c.args[2]
		}
		return h(c, k)
	}
}

// scope is the path of the key's location.
func (k key) scope() string {
	if k.location == global {
		return "projects/" + k.project + "/global"
	}
	if isZone(k.location) {
		return "projects/" + k.project + "/zones/" + k.location
	}
	return "projects/" + k.project + "/regions/" + k.location
}

func (k key) path(collection string) string { return k.scope() + "/" + collection + "/" + k.name }

func (k key) missing(collection string) error {
	return notFound("The resource '%s' was not found", k.path(collection))
}

func (k key) notReady(collection string) error {
	return refuse(http.StatusBadRequest, "FAILED_PRECONDITION", "resourceNotReady", "The resource '%s' is not ready", k.path(collection))
}

// computeList answers a list call with the items that are in its scope.
func computeList[S, T any](c *call, kind string, all map[key]S, view func(key, S) T) (any, error) {
	if c.query.Get("filter") != "" || c.query.Get("orderBy") != "" {
		return nil, notEmulated("filter and orderBy")
	}
	byName := map[string]T{}
	for k, item := range all {
		if c.covers(k.project, k.location) {
			byName[k.name] = view(k, item)
		}
	}
	items, next, err := page(c, byName, 500)
	return struct {
		Kind          string `json:"kind"`
		Items         []T    `json:"items,omitempty"`
		NextPageToken string `json:"nextPageToken,omitempty"`
	}{kind, items, next}, err
}

func getMachineType(_ *call, k key) (any, error) {
	t, ok := machine.Lookup(k.name)
	if !ok {
		return nil, k.missing("machineTypes")
	}
	out := &compute.MachineType{
		Kind: "compute#machineType", Name: t.Name, Zone: k.location, SelfLink: computeURL + k.path("machineTypes"),
		GuestCpus: int64(t.CPUs), MemoryMb: t.MemoryMiB, Architecture: "X86_64",
	}
	if t.Arch == "arm64" {
		out.Architecture = "ARM64"
	}
	if t.GPUs > 0 {
		out.Accelerators = []*compute.MachineTypeAccelerators{{GuestAcceleratorType: t.GPU, GuestAcceleratorCount: int64(t.GPUs)}}
	}
	if t.TPUChips > 0 {
		out.Accelerators = []*compute.MachineTypeAccelerators{{GuestAcceleratorType: t.Family, GuestAcceleratorCount: int64(t.TPUChips)}}
	}
	return out, nil
}

type computeOperation struct {
	*compute.Operation
	// request is the method and path that started it, which a repeated requestId must share.
	request string
	done    chan struct{}
}

// once answers a write that has the requestId of an earlier one with that one's operation.
func (s *Server) once(write computeHandler) computeHandler {
	return func(c *call, k key) (any, error) {
		id := c.query.Get("requestId")
		if id != "" && (!isUUID(id) || strings.Trim(id, "0-") == "") {
			return nil, invalidField("requestId", id, "Must be a UUID other than zero.")
		}
		for _, op := range s.computeOps {
			if id != "" && op.ClientOperationId == id && op.request == c.request.Method+" "+c.request.URL.Path {
				return op.Operation, nil
			}
		}
		return write(c, k)
	}
}

// startComputeOperation returns a running operation, which calls commit as it ends.
func (s *Server) startComputeOperation(c *call, kind, targetLink string, targetID uint64, commit func()) *compute.Operation {
	k := key{c.project, c.location, fmt.Sprintf("operation-%d-%s", time.Now().UnixMilli(), randomHex(16))}
	op := &computeOperation{
		Operation: &compute.Operation{
			Kind: "compute#operation", Id: rand.Uint64(), Name: k.name, OperationType: kind, Status: "RUNNING",
			TargetLink: targetLink, TargetId: targetID, ClientOperationId: c.query.Get("requestId"),
			InsertTime: now(), StartTime: now(), SelfLink: computeURL + k.path("operations"),
		},
		request: c.request.Method + " " + c.request.URL.Path,
		done:    make(chan struct{}),
	}
	if k.location != global {
		op.Region = computeURL + k.scope()
	}
	s.computeOps[k] = op
	s.background(nil, func(err error) {
		op.Status, op.Progress, op.EndTime = "DONE", 100, now()
		if err != nil {
			op.HttpErrorStatusCode = http.StatusServiceUnavailable
			op.Error = &compute.OperationError{Errors: []*compute.OperationErrorErrors{{Code: "INTERNAL_ERROR", Message: err.Error()}}}
		} else {
			commit()
		}
		close(op.done)
	})
	return op.Operation
}

func (s *Server) getComputeOperation(_ *call, k key) (any, error) {
	if op := s.computeOps[k]; op != nil {
		return op.Operation, nil
	}
	return nil, k.missing("operations")
}

func (s *Server) waitComputeOperation(c *call, k key) (any, error) {
	if op := s.computeOps[k]; op != nil {
		s.mu.Unlock()
		select {
		case <-op.done:
		case <-time.After(maxWait):
		case <-c.request.Context().Done():
		}
		s.mu.Lock()
	}
	return s.getComputeOperation(c, k)
}
