package cloud

import (
	"context"
	"errors"
	"fmt"
	"time"

	container "google.golang.org/api/container/v1beta1"
)

// The states of clusters and pools.
const (
	provisioning = "PROVISIONING"
	running      = "RUNNING"
	reconciling  = "RECONCILING"
	stopping     = "STOPPING"
	failed       = "ERROR"
)

// operation is a GKE operation on a cluster, or on one of its pools.
type operation struct {
	container.Operation
	cluster ClusterRef
	pool    string
	// done is closed when the operation ends, after err is set.
	done chan struct{}
	err  error
}

// failure is why an operation failed, in GKE's terms.
type failure struct {
	code      int64
	condition container.StatusCondition
}

func (f *failure) Error() string { return f.condition.Message }

func exhausted(condition, message string) error {
	return &failure{8, container.StatusCondition{CanonicalCode: "RESOURCE_EXHAUSTED", Code: condition, Message: message}}
}

// asFailure takes any error that is not the cloud's own, such as the Backend's, for an internal one.
func asFailure(err error) *failure {
	var f *failure
	if !errors.As(err, &f) {
		f = &failure{13, container.StatusCondition{CanonicalCode: "INTERNAL", Message: err.Error()}}
	}
	return f
}

func conditions(err error) []*container.StatusCondition {
	return []*container.StatusCondition{&asFailure(err).condition}
}

// admit refuses an operation that cannot overlap with a running one. An empty
// pool name stands for the whole cluster, which excludes everything.
func (s *Server) admit(cl *cluster, pool string) error {
	for _, op := range s.operations {
		if op.Status != "DONE" && op.cluster == cl.ref && (pool == "" || op.pool == "" || op.pool == pool) {
			err := failedPrecondition("Cluster is running incompatible operation %s.", op.Name)
			err.info = "CLUSTER_ALREADY_HAS_OPERATION"
			return err
		}
	}
	return nil
}

// admitChange is admit for anything but a deletion, which is all that a broken cluster takes.
func (s *Server) admitChange(cl *cluster, pool string) error {
	if err := s.admit(cl, pool); err != nil {
		return err
	}
	if cl.spec.Status == failed {
		return failedPrecondition("Cluster %q is in state ERROR and can only be deleted.", cl.ref.Name)
	}
	return nil
}

// start returns a running operation. See Server.background for work and finish.
func (s *Server) start(c *call, kind string, cl *cluster, pool string, work func(context.Context) error, finish func(error)) *container.Operation {
	op := &operation{cluster: cl.ref, pool: pool, done: make(chan struct{}), Operation: container.Operation{
		Name:          fmt.Sprintf("operation-%d-%s", time.Now().UnixMilli(), randomHex(16)),
		OperationType: kind, Status: running, StartTime: now(), Location: cl.ref.Location, Zone: cl.ref.Location,
	}}
	s.operations = append(s.operations, op)
	s.background(work, func(err error) {
		finish(err)
		op.Status, op.EndTime, op.err = "DONE", now(), err
		close(op.done)
		if err == nil {
			return
		}
		op.Error = &container.Status{Code: asFailure(err).code, Message: err.Error()}
		op.StatusMessage, op.Detail = err.Error(), err.Error()
		if pool == "" {
			op.ClusterConditions = conditions(err)
		} else {
			op.NodepoolConditions = conditions(err)
		}
	})
	return op.view(c)
}

// gkeLink is the start of GKE's links, which say "zones" for a zone.
func gkeLink(c *call, project, location string) string {
	collection := "locations"
	if isZone(location) {
		collection = "zones"
	}
	return fmt.Sprintf("https://container.googleapis.com/%s/projects/%s/%s/%s", c.version, project, collection, location)
}

func (op *operation) view(c *call) *container.Operation {
	out := op.Operation
	// Unlike a cluster's, an operation's links hold the project's number.
	base := gkeLink(c, projectNumber(op.cluster.Project), op.cluster.Location)
	out.SelfLink, out.TargetLink = base+"/operations/"+op.Name, base+"/clusters/"+op.cluster.Name
	if op.pool != "" {
		out.TargetLink += "/nodePools/" + op.pool
	}
	return &out
}

func (s *Server) getOperation(c *call) (any, error) {
	for _, op := range s.operations {
		if op.Name == c.args[2] && c.covers(op.cluster.Project, op.cluster.Location) {
			return op.view(c), nil
		}
	}
	return nil, notFound("Not found: projects/%s/locations/%s/operations/%s.", c.project, c.location, c.args[2])
}

func (s *Server) listOperations(c *call) (any, error) {
	out := &container.ListOperationsResponse{}
	for _, op := range s.operations {
		if c.covers(op.cluster.Project, op.cluster.Location) {
			out.Operations = append(out.Operations, op.view(c))
		}
	}
	return out, nil
}
