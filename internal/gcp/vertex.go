package gcp

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/slipway-dev/slipway/internal/plan"
)

// vertex has a host for each region.
func (c *Client) vertex(region string) service {
	return c.service("AIPLATFORM", "https://"+region+"-aiplatform.googleapis.com/", "v1/")
}

// FindTensorBoard returns the full name of the oldest TensorBoard whose display name is ref's name, or "".
// Vertex AI picks the IDs, and lets display names repeat.
func (c *Client) FindTensorBoard(ctx context.Context, ref Ref) (string, error) {
	type page struct {
		Tensorboards []struct {
			Name       string
			CreateTime time.Time
		}
		NextPageToken string
	}
	var name string
	var oldest time.Time
	for token, more := "", true; more; more = token != "" {
		query := url.Values{"filter": {"display_name=" + strconv.Quote(ref.Name)}, "pageToken": {token}}
		list, err := send[page](ctx, c.vertex(ref.Location), http.MethodGet, ref.parent()+"/tensorboards?"+query.Encode(), nil)
		if err != nil {
			return "", wrap(err, "list the TensorBoards in "+ref.Location)
		}
		for _, board := range list.Tensorboards {
			if name == "" || board.CreateTime.Before(oldest) {
				name, oldest = board.Name, board.CreateTime
			}
		}
		token = list.NextPageToken
	}
	return name, nil
}

// unlistedLimit is how long a TensorBoard that may be on its way has to show in the list, before another is asked for.
const unlistedLimit = 30 * time.Second

// EnsureTensorBoard creates a TensorBoard unless one has that display name, and returns its full name.
func (c *Client) EnsureTensorBoard(ctx context.Context, ref Ref) (name string, err error) {
	s := c.vertex(ref.Location)
	if name, err = c.FindTensorBoard(ctx, ref); name != "" || err != nil {
		return name, err
	}
	op, err := callOnce(ctx, func(...googleapi.CallOption) (*longOperation, error) {
		return sendOnce[longOperation](ctx, s, http.MethodPost, ref.parent()+"/tensorboards", map[string]string{"displayName": ref.Name})
	}, func() (bool, error) {
		plan.Waitf(ctx, "looking whether the request took effect")
		started := time.Now()
		err := plan.Poll(ctx, time.Second, func() (_ bool, err error) {
			name, err = c.FindTensorBoard(ctx, ref)
			return name != "" || time.Since(started) > unlistedLimit, err
		})
		return name != "", err
	})
	if op == nil || err != nil {
		return name, err
	}
	if err := s.wait(ctx, op); err != nil {
		return "", err
	}
	if name, err = c.FindTensorBoard(ctx, ref); name == "" && err == nil {
		err = &Error{Kind: ErrUnavailable, Message: "TensorBoard " + ref.Name + " was created and is not listed yet"}
	}
	return name, err
}

// EnsureExperiment creates an experiment in the TensorBoard of that full name, unless it is there, and returns its page.
func (c *Client) EnsureExperiment(ctx context.Context, region, board, id string) (page string, err error) {
	_, err = send[struct{}](ctx, c.vertex(region), http.MethodPost, board+"/experiments?tensorboardExperimentId="+url.QueryEscape(id), map[string]string{"displayName": id})
	if err != nil && !errors.Is(err, ErrExists) {
		return "", wrap(err, "create experiment "+id)
	}
	return "https://" + region + ".tensorboard.googleusercontent.com/experiment/" + strings.ReplaceAll(board+"/experiments/"+id, "/", "+"), nil
}
