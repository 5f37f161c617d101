package kube

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Row is an object as `kubectl get` prints it.
type Row struct {
	Cells []any `json:"cells"`

	columns []metav1.TableColumnDefinition
}

// Text returns what is under a heading. It is empty where the field is not set, or the table has no such column.
func (r *Row) Text(heading string) (text string) {
	if i := slices.IndexFunc(r.columns, func(c metav1.TableColumnDefinition) bool { return c.Name == heading }); i >= 0 && i < len(r.Cells) {
		text, _ = r.Cells[i].(string)
	}
	return text
}

// EachRow visits the rows of the server's table, which cost it a tenth of what custom resources do. The result is for Query.Since.
func (c *Client) EachRow(ctx context.Context, q Query, visit func(*Row)) (version string, err error) {
	head, err := c.stream(ctx, q, c.tableRequest(q), func(head *listHead, dec *jsontext.Decoder) error {
		row := &Row{columns: head.columns}
		err := json.UnmarshalDecode(dec, row)
		if err == nil {
			visit(row)
		}
		return err
	})
	return head.ResourceVersion, err
}

func (c *Client) tableRequest(q Query) *rest.Request {
	return c.request("GET", q).SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").Param("includeObject", string(metav1.IncludeNone))
}
