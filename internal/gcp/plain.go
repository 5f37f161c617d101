package gcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/plan"
)

// service is an API whose few calls do not warrant a generated client. Its base URL ends in a slash.
type service struct {
	http *http.Client
	base string
}

// service finds an API by gcloud's name for it. version follows the endpoint, whoever chose that.
func (c *Client) service(api, usual, version string) service {
	endpoint := cmp.Or(c.getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_"+api), usual)
	return service{c.http, strings.TrimSuffix(endpoint, "/") + "/" + version}
}

// send makes a request that is safe to repeat.
func send[T any](ctx context.Context, s service, method, path string, body any) (*T, error) {
	return call(ctx, func(...googleapi.CallOption) (*T, error) { return sendOnce[T](ctx, s, method, path, body) })
}

func sendOnce[T any](ctx context.Context, s service, method, path string, body any) (*T, error) {
	var data bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&data).Encode(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, s.base+path, &data)
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if err := googleapi.CheckResponse(resp); err != nil {
		return nil, err
	}
	var reply T
	return &reply, json.NewDecoder(resp.Body).Decode(&reply)
}

// longOperation is a google.longrunning.Operation, which the newer services share.
type longOperation struct {
	Name  string
	Done  bool
	Error *struct{ Message string }
}

func (s service) wait(ctx context.Context, op *longOperation) error {
	name := op.Name
	plan.WaitOn(ctx, name[strings.LastIndex(name, "/")+1:], "Google Cloud is working on it")
	err := plan.Poll(ctx, time.Second, func() (done bool, err error) {
		if !op.Done {
			op, err = send[longOperation](ctx, s, http.MethodGet, name, nil)
		}
		return err == nil && op.Done, err
	})
	switch {
	case err != nil:
		return lostTrack(ctx, name, err)
	case op.Error != nil:
		return failure(op.Error.Message, nil)
	}
	return nil
}
