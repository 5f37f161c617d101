package kube

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Row is an object as the server's table shows it.
type Row[M any] struct {
	Object struct {
		Metadata M `json:"metadata"`
	} `json:"object"`
	Cells []any `json:"cells"`

	columns []metav1.TableColumnDefinition
}

// Cell returns what is under a heading, which is nil for a field that is not set. It reports whether the table has that column.
func (r *Row[M]) Cell(heading string) (any, bool) {
	i := slices.IndexFunc(r.columns, func(c metav1.TableColumnDefinition) bool { return c.Name == heading })
	if i < 0 || i >= len(r.Cells) {
		return nil, false
	}
	return r.Cells[i], true
}

// EachRow visits the rows that `kubectl get` would print, with the objects' metadata decoded into Ms.
// That costs the server far less than a list of custom resources. The result is for Query.Since.
func EachRow[M any](ctx context.Context, c *Client, q Query, visit func(*Row[M])) (version string, err error) {
	req := c.request("GET", q).SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1")
	head, err := c.stream(ctx, q, req, func(head *listHead, dec *jsontext.Decoder) error {
		row := &Row[M]{columns: head.columns}
		err := json.UnmarshalDecode(dec, row)
		if err == nil {
			visit(row)
		}
		return err
	})
	return head.ResourceVersion, err
}
