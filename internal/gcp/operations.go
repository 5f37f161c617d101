package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	container "google.golang.org/api/container/v1beta1"
	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/plan"
)

const (
	pollInterval = 400 * time.Millisecond
	// GKE allows 3,000 requests a minute, so more waiters than this share one list.
	maxSeparatePolls = 4
)

type gkeCall = func(...googleapi.CallOption) (*container.Operation, error)

// mutate sends a request that starts a GKE operation and does no harm if it is repeated, and waits for the operation to end.
func (c *Client) mutate(ctx context.Context, ref Ref, do gkeCall) error {
	op, err := call(ctx, do)
	if err != nil {
		return err
	}
	return c.wait(ctx, ref, op)
}

// mutateOnce is mutate for a change to a cluster, or to one of its pools, that a repeat would make again or refuse.
// After a lost reply it lets the operations end that may be ours, and made then says whether one of them was.
// Those are the running ones or, if earlier is not nil, all that it lacks.
func (c *Client) mutateOnce(ctx context.Context, ref Ref, pool string, do gkeCall, earlier map[string]bool, made func(succeeded []*container.Operation) (bool, error)) error {
	op, err := callOnce(ctx, do, func() (bool, error) {
		ops, err := c.operationsOn(ctx, ref, pool)
		if err != nil {
			return false, err
		}
		ops = slices.DeleteFunc(ops, func(op *container.Operation) bool { return earlier[op.Name] || earlier == nil && op.Status == "DONE" })
		var succeeded []*container.Operation
		for _, op := range ops {
			if op, err = c.follow(ctx, ref, op); err != nil {
				return false, err
			} else if outcome(op) == nil {
				succeeded = append(succeeded, op)
			}
		}
		return made(succeeded)
	})
	if op == nil || err != nil {
		return err
	}
	return c.wait(ctx, ref, op)
}

// history names a pool's operations so far, for a change that only a new operation can vouch for.
func (c *Client) history(ctx context.Context, ref Ref, pool string) (map[string]bool, error) {
	ops, err := c.operationsOn(ctx, ref, pool)
	names := map[string]bool{}
	for _, op := range ops {
		names[op.Name] = true
	}
	return names, err
}

// operationsOn lists the operations on a cluster, or on one of its pools if pool is not empty.
func (c *Client) operationsOn(ctx context.Context, ref Ref, pool string) ([]*container.Operation, error) {
	target := "/" + ref.Location + "/clusters/" + ref.Name
	if pool != "" {
		target += "/nodePools/" + pool
	}
	ops, err := c.listOperations(ctx, ref)
	// Only the end of the link is reliable: its start may hold the project's number.
	return slices.DeleteFunc(ops, func(op *container.Operation) bool {
		return !strings.HasSuffix(op.TargetLink, target)
	}), err
}

// finishCreate waits for a creation. GKE has no request IDs, so "already exists"
// may be the echo of our own request whose reply was lost, or of an earlier run.
func (c *Client) finishCreate(ctx context.Context, ref Ref, pool string, op *container.Operation, err error) error {
	switch {
	case errors.Is(err, ErrExists):
		return c.Join(ctx, ref, pool)
	case err != nil:
		return err
	}
	return c.wait(ctx, ref, op)
}

// Join waits for whatever is being done to a cluster, or to one of its pools if pool
// is not empty. It fails unless the thing then exists and is in working order.
func (c *Client) Join(ctx context.Context, ref Ref, pool string) error {
	ops, err := c.operationsOn(ctx, ref, pool)
	if err != nil {
		return err
	}
	for _, op := range ops {
		if op.Status == "DONE" {
			continue
		}
		if err := c.wait(ctx, ref, op); err != nil {
			return err
		}
	}
	if pool == "" {
		live, err := c.Cluster(ctx, ref)
		if err != nil {
			return err
		}
		return live.Failure()
	}
	live, err := c.pool(ctx, ref, pool)
	if err != nil {
		return err
	}
	return PoolFailure(live)
}

// Failure says why the cluster is unusable, or is nil.
func (c *Cluster) Failure() error {
	if c.Status != "ERROR" {
		return nil
	}
	return failure(c.StatusMessage, c.Conditions)
}

// PoolFailure says what is wrong with a pool that GKE reports as broken, or is nil.
func PoolFailure(p *container.NodePool) error {
	if p.Status != "ERROR" && p.Status != "RUNNING_WITH_ERROR" {
		return nil
	}
	return failure(p.StatusMessage, p.Conditions)
}

func failure(message string, conditions []*container.StatusCondition) error {
	evidence := message
	for _, c := range conditions {
		message = cmp.Or(message, c.Message)
		evidence += " " + c.Code + " " + c.Message
	}
	return &Error{Kind: kindOf(0, evidence), Message: cmp.Or(message, "GKE reports an error and gives no reason")}
}

func (c *Client) wait(ctx context.Context, ref Ref, op *container.Operation) error {
	op, err := c.follow(ctx, ref, op)
	if err != nil {
		return err
	}
	return outcome(op)
}

// follow returns an operation once it has ended.
func (c *Client) follow(ctx context.Context, ref Ref, op *container.Operation) (*container.Operation, error) {
	c.ops.waiters.Add(1)
	defer c.ops.waiters.Add(-1)
	name := op.Name
	plan.WaitOn(ctx, name, progressOf(op))
	err := plan.Poll(ctx, pollInterval, func() (done bool, err error) {
		if op.Status != "DONE" {
			plan.Waitf(ctx, "%s", progressOf(op))
			op, err = c.operation(ctx, ref, name)
		}
		return err == nil && op.Status == "DONE", err
	})
	return op, lostTrack(ctx, name, err)
}

// lostTrack words the failure to follow an operation, if err is one.
func lostTrack(ctx context.Context, operation string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%w; %s goes on in the cloud", ctx.Err(), operation)
	}
	// It has no kind: a missing operation must not read as a missing resource, nor an outage as a reason to ask again.
	return &Error{Message: fmt.Sprintf("lost track of %s, which may still be running: %v", operation, err)}
}

// outcome is the error of an operation that has ended. DONE is not success: the reason is in error, or in the fields that it replaced.
func outcome(op *container.Operation) error {
	message := op.StatusMessage
	if op.Error != nil {
		message = cmp.Or(op.Error.Message, message, fmt.Sprintf("code %d", op.Error.Code))
	}
	if message == "" {
		return nil
	}
	return failure(message, slices.Concat(op.ClusterConditions, op.NodepoolConditions))
}

// operationCache lets many waiters share each reading of a location's operations.
type operationCache struct {
	waiters atomic.Int32

	mu   sync.Mutex
	read time.Time
	ops  []*container.Operation
}

func (c *Client) operation(ctx context.Context, ref Ref, name string) (*container.Operation, error) {
	if c.ops.waiters.Load() > maxSeparatePolls {
		ops, err := c.recentOperations(ctx, ref)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(ops, func(op *container.Operation) bool { return op.Name == name }); i >= 0 {
			return ops[i], nil
		}
	}
	return call(ctx, c.gke.Operations.Get(ref.parent()+"/operations/"+name).Context(ctx).Do)
}

func (c *Client) recentOperations(ctx context.Context, ref Ref) ([]*container.Operation, error) {
	c.ops.mu.Lock()
	defer c.ops.mu.Unlock()
	if time.Since(c.ops.read) > pollInterval/2 {
		ops, err := c.listOperations(ctx, ref)
		if err != nil {
			return nil, err
		}
		c.ops.ops, c.ops.read = ops, time.Now()
	}
	return c.ops.ops, nil
}

func (c *Client) listOperations(ctx context.Context, ref Ref) ([]*container.Operation, error) {
	list, err := call(ctx, func(...googleapi.CallOption) (*container.ListOperationsResponse, error) {
		list, err := c.gke.Operations.List(ref.parent()).Context(ctx).Do()
		if err == nil && len(list.MissingZones) > 0 {
			err = incomplete("GKE could not reach " + strings.Join(list.MissingZones, ", "))
		}
		return list, err
	})
	if err != nil {
		return nil, fmt.Errorf("list the operations in %s: %w", ref.Location, err)
	}
	return list.Operations, nil
}
