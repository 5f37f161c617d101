package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	file "google.golang.org/api/file/v1"
	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

func (c *Client) filestore() service {
	return c.service("FILE", "https://file.googleapis.com/", "v1/")
}

// FilestoreName is an instance's full name.
func FilestoreName(ref Ref) string { return ref.parent() + "/instances/" + ref.Name }

// FindFilestore returns the instance of that name in the region of ref's location, or nil.
// If there are several, the one in the location itself is meant.
func (c *Client) FindFilestore(ctx context.Context, ref Ref) (*file.Instance, error) {
	var found []*file.Instance
	for token, more := "", true; more; more = token != "" {
		page, err := call(ctx, func(...googleapi.CallOption) (*file.ListInstancesResponse, error) {
			page, err := sendOnce[file.ListInstancesResponse](ctx, c.filestore(), http.MethodGet,
				"projects/"+ref.Project+"/locations/-/instances?pageToken="+url.QueryEscape(token), nil)
			if err == nil && slices.ContainsFunc(page.Unreachable, func(l string) bool { return spec.Region(path.Base(l)) == ref.region() }) {
				err = incomplete("Filestore could not reach " + ref.region())
			}
			return page, err
		})
		if err != nil {
			return nil, wrap(err, "list the Filestore instances of project "+ref.Project)
		}
		for _, in := range page.Instances {
			if path.Base(in.Name) == ref.Name && spec.Region(FilestoreLocation(in)) == ref.region() {
				found = append(found, in)
			}
		}
		token = page.NextPageToken
	}
	var locations []string
	for _, in := range found {
		if len(found) == 1 || FilestoreLocation(in) == ref.Location {
			return in, nil
		}
		locations = append(locations, FilestoreLocation(in))
	}
	if len(found) == 0 {
		return nil, nil
	}
	return nil, spec.Invalidf("project %s has Filestore instances called %s in %s; say which with --zone", ref.Project, ref.Name, strings.Join(locations, " and "))
}

// FilestoreLocation is an instance's zone or region.
func FilestoreLocation(in *file.Instance) string { return path.Base(path.Dir(path.Dir(in.Name))) }

// CreateFilestore creates the instance that want names, or joins a creation that is under way, and returns it once it is ready.
func (c *Client) CreateFilestore(ctx context.Context, want *file.Instance) (*file.Instance, error) {
	body := *want
	body.Name = ""
	op, err := send[longOperation](ctx, c.filestore(), http.MethodPost, path.Dir(want.Name)+"?instanceId="+path.Base(want.Name), &body)
	if err == nil {
		err = c.filestore().wait(ctx, op)
	}
	if err != nil && !errors.Is(err, ErrExists) {
		return nil, err
	}
	return c.AwaitFilestore(ctx, want.Name)
}

// AwaitFilestore returns an instance once it has been created.
func (c *Client) AwaitFilestore(ctx context.Context, name string) (*file.Instance, error) {
	in, err := c.filestoreAfter(ctx, name, "CREATING")
	if err != nil {
		return nil, err
	}
	return in, FilestoreFailure(in)
}

// FilestoreFailure says why an instance cannot be mounted, now or once it has been created, or is nil.
func FilestoreFailure(in *file.Instance) error {
	if !slices.Contains([]string{"ERROR", "DELETING", "SUSPENDED", "SUSPENDING"}, in.State) {
		return nil
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("the Filestore instance %s is in state %s. %s", path.Base(in.Name), in.State, in.StatusMessage)))
}

func (c *Client) filestoreAfter(ctx context.Context, name string, passing ...string) (in *file.Instance, err error) {
	err = plan.Poll(ctx, time.Second, func() (bool, error) {
		if in, err = send[file.Instance](ctx, c.filestore(), http.MethodGet, name, nil); err != nil || !slices.Contains(passing, in.State) {
			return true, err
		}
		plan.Waitf(ctx, "the instance is in state %s", in.State)
		return false, nil
	})
	return in, err
}

// DeleteFilestore deletes an instance and waits. One that is already gone is no error.
func (c *Client) DeleteFilestore(ctx context.Context, name string) error {
	if _, err := c.filestoreAfter(ctx, name, "CREATING", "DELETING"); err != nil {
		return ignoreNotFound(err)
	}
	op, err := send[longOperation](ctx, c.filestore(), http.MethodDelete, name, nil)
	if err == nil {
		return c.filestore().wait(ctx, op)
	}
	// The refusal may be the echo of our own request, whose reply was lost.
	if _, after := c.filestoreAfter(ctx, name, "DELETING"); IsNotFound(after) {
		return nil
	}
	return err
}
