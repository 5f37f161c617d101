package gcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Project is a project under both its names, since IAM principals hold both.
type Project struct{ ID, Number string }

// Project looks a project up by its ID or its number.
func (c *Client) Project(ctx context.Context, project string) (Project, error) {
	found, err := send[struct{ Name, ProjectID string }](ctx, c.resourceManager(), http.MethodGet, "projects/"+project, nil)
	if err != nil {
		return Project{}, wrap(err, "read project "+project)
	}
	return Project{found.ProjectID, strings.TrimPrefix(found.Name, "projects/")}, nil
}

// KubernetesAccount is the principal of a service account, in every cluster of the project that has Workload Identity.
func (p Project) KubernetesAccount(namespace, name string) string {
	return fmt.Sprintf("principal://iam.googleapis.com/projects/%s/locations/global/workloadIdentityPools/%s.svc.id.goog/subject/ns/%s/sa/%s",
		p.Number, p.ID, namespace, name)
}

// ComputeAccount is the address of the service account that nodes have by default.
func (p Project) ComputeAccount() string { return p.Number + "-compute@developer.gserviceaccount.com" }

func (c *Client) resourceManager() service {
	return c.service("CLOUDRESOURCEMANAGER", "https://cloudresourcemanager.googleapis.com/", "v3/")
}

// Grant is a role that a member holds with no condition.
type Grant struct{ Role, Member string }

// conditionalVersion is the only version of a policy that shows, and keeps, conditional bindings.
const conditionalVersion = 3

type policy struct {
	Version  int       `json:"version"`
	Etag     string    `json:"etag"`
	Bindings []binding `json:"bindings"`
}

type binding struct {
	Role      string          `json:"role"`
	Members   []string        `json:"members"`
	Condition json.RawMessage `json:"condition,omitempty"`
}

// add returns the grants that the policy lacked.
func (p *policy) add(grants []Grant) (added []Grant) {
	for _, g := range grants {
		i := slices.IndexFunc(p.Bindings, func(b binding) bool { return b.Role == g.Role && b.Condition == nil })
		if i < 0 {
			i, p.Bindings = len(p.Bindings), append(p.Bindings, binding{Role: g.Role})
		}
		if b := &p.Bindings[i]; !slices.Contains(b.Members, g.Member) {
			b.Members, added = append(b.Members, g.Member), append(added, g)
		}
	}
	return added
}

// IAM is the allow policy of one resource.
type IAM struct {
	// Resource names it for people, as in "bucket data".
	Resource string

	read  func(context.Context) (*policy, error)
	write func(context.Context, *policy) (*policy, error)
}

// BucketIAM returns the policy of a bucket. It sends nothing.
func (c *Client) BucketIAM(bucket string) IAM {
	s, path := c.service("STORAGE", c.storage.BasePath, ""), "b/"+url.PathEscape(bucket)+"/iam"
	return IAM{
		Resource: "bucket " + bucket,
		read: func(ctx context.Context) (*policy, error) {
			return send[policy](ctx, s, http.MethodGet, fmt.Sprint(path, "?optionsRequestedPolicyVersion=", conditionalVersion), nil)
		},
		write: func(ctx context.Context, p *policy) (*policy, error) {
			return sendOnce[policy](ctx, s, http.MethodPut, path, p)
		},
	}
}

// ProjectIAM returns the policy of a project. It sends nothing.
func (c *Client) ProjectIAM(project string) IAM {
	s, path := c.resourceManager(), "projects/"+project
	return IAM{
		Resource: "project " + project,
		read: func(ctx context.Context) (*policy, error) {
			options := json.RawMessage(fmt.Sprintf(`{"options": {"requestedPolicyVersion": %d}}`, conditionalVersion))
			return send[policy](ctx, s, http.MethodPost, path+":getIamPolicy", options)
		},
		// With no update mask only the bindings are replaced, so the audit settings stay.
		write: func(ctx context.Context, p *policy) (*policy, error) {
			return sendOnce[policy](ctx, s, http.MethodPost, path+":setIamPolicy", map[string]*policy{"policy": p})
		},
	}
}

// Plan returns the step that adds whichever grants are missing, all in one write.
func (r IAM) Plan(ctx context.Context, id plan.ID, grants ...Grant) (plan.Plan, error) {
	var p plan.Plan
	live, err := r.read(ctx)
	if err != nil {
		return p, wrap(err, "read the IAM policy of "+r.Resource)
	}
	step := plan.Step{ID: id, Title: "Grant access to " + r.Resource, Run: func(ctx context.Context) error { return r.Add(ctx, grants...) }}
	for _, g := range live.add(grants) {
		member := g.Member
		if _, account, ok := strings.Cut(member, "/subject/ns/"); ok {
			member = "Kubernetes service account " + strings.Replace(account, "/sa/", "/", 1)
		}
		step.Changes = append(step.Changes, plan.Change{Action: plan.Create, Kind: "IAM binding", Name: g.Role, Detail: "on " + r.Resource + ", for " + member})
	}
	if len(step.Changes) > 0 {
		p.Add(step)
	}
	return p, nil
}

// contentionLimit is how long others may keep changing a policy under us.
const contentionLimit = time.Minute

// Add grants roles and changes nothing else. The etag makes a write fail if anyone
// else has written since the read, and the work then starts again from the read.
func (r IAM) Add(ctx context.Context, grants ...Grant) error {
	started := time.Now()
	return wrap(plan.Poll(ctx, time.Second, func() (bool, error) {
		live, err := r.read(ctx)
		if err != nil || len(live.add(grants)) == 0 {
			return true, err
		}
		live.Version = conditionalVersion
		stale := false
		_, err = call(ctx, func(...googleapi.CallOption) (*policy, error) {
			written, err := r.write(ctx, live)
			api, refused := errors.AsType[*googleapi.Error](err)
			stale = refused && (api.Code == http.StatusConflict || api.Code == http.StatusPreconditionFailed)
			return written, err
		})
		if stale {
			latest, readErr := r.read(ctx)
			switch {
			case readErr != nil:
				return true, readErr
			case len(latest.add(grants)) == 0:
				return true, nil // The refusal was the echo of our own write, whose reply was lost.
			// A 412 also stands for an organization policy's refusal, which leaves the etag as it was.
			case latest.Etag != live.Etag && time.Since(started) < contentionLimit:
				plan.Waitf(ctx, "someone else changed the policy; starting again")
				return false, nil
			}
		}
		return true, err
	}), "change the IAM policy of "+r.Resource)
}
