package kube

import (
	"context"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
)

// shortList is how many objects the first request of a list that may be long asks for. On most clusters that is all of them.
const shortList = 250

// ListStart returns the first objects of a list, and reports whether they are all.
func ListStart[T any](ctx context.Context, c *Client, q Query) (items []T, whole bool, err error) {
	items, head, err := listPage[T](ctx, c, q, "", shortList)
	return items, head.Continue == "", err
}

// ListMany is List for custom resources of which there may be thousands. The server encodes a list on one
// core, and that is most of the wait, so a long one is asked for in two halves at once. They are of one moment.
func ListMany[T any](ctx context.Context, c *Client, q Query) ([]T, error) {
	start, head, err := listPage[T](ctx, c, q, "", shortList)
	if err != nil || head.Continue == "" {
		return start, err
	}
	// The server does not count what is left of a list that has a selector.
	if head.RemainingItemCount == nil || *head.RemainingItemCount < 2*shortList {
		rest, _, err := listPage[T](ctx, c, q, head.Continue, 0)
		return append(start, rest...), err
	}
	half := *head.RemainingItemCount / 2
	var first, second []T
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) {
		first, _, err = listPage[T](ctx, c, q, head.Continue, half)
		return err
	})
	reads.Go(func() error {
		// The same page as a table tells where the next one starts, long before the objects have come.
		middle, err := c.stream(ctx, q, paged(c.tableRequest(q), head.Continue, half), func(_ *listHead, dec *jsontext.Decoder) error { return dec.SkipValue() })
		if err == nil && middle.Continue != "" {
			second, _, err = listPage[T](ctx, c, q, middle.Continue, 0)
		}
		return err
	})
	err = reads.Wait()
	return slices.Concat(start, first, second), err
}

func listPage[T any](ctx context.Context, c *Client, q Query, from string, limit int64) (items []T, head listHead, err error) {
	head, err = c.stream(ctx, q, paged(c.request("GET", q), from, limit), visiting(func(obj *T) { items = append(items, *obj) }))
	return items, head, err
}

// paged asks for up to limit objects, or with 0 for all, from a continue token on.
func paged(req *rest.Request, from string, limit int64) *rest.Request {
	if from != "" {
		req.Param("continue", from)
	}
	if limit > 0 {
		req.Param("limit", strconv.FormatInt(limit, 10))
	}
	return req
}
