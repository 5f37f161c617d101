package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

// listHead is what a list or a table says beside its items. The server writes the kind of
// a built-in list, and a table's columns, before them; the rest may come after.
type listHead struct {
	metav1.TypeMeta
	metav1.ListMeta
	columns []metav1.TableColumnDefinition
}

// stream sends a request for a list or a table, and has item decode each entry as it arrives.
func (c *Client) stream(ctx context.Context, q Query, req *rest.Request, item func(*listHead, *jsontext.Decoder) error) (head listHead, err error) {
	err = c.readList(ctx, q, req, func(body io.Reader) error { return head.decode(body, item) })
	return head, err
}

func (c *Client) readList(ctx context.Context, q Query, req *rest.Request, decode func(io.Reader) error) error {
	body, err := req.Stream(ctx)
	if err == nil {
		defer body.Close()
		err = decode(body)
	}
	if err != nil {
		return fmt.Errorf("list %s in cluster %s: %w", q.Resource.Resource, c.Name, err)
	}
	return nil
}

// newDecoder is that of encoding/json/v2, which passes over what a slim type leaves out several times
// faster than the first version. The options are the first version's rules, and the cheaper ones.
func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))
}

// decode reads up to the closing brace, since only that proves that the list was whole.
func (head *listHead) decode(r io.Reader, item func(*listHead, *jsontext.Decoder) error) error {
	dec := newDecoder(r)
	fields := map[string]any{"kind": &head.Kind, "apiVersion": &head.APIVersion, "metadata": &head.ListMeta, "columnDefinitions": &head.columns}
	return untilEnd(dec, '}', func() error {
		key, err := dec.ReadToken()
		if err != nil {
			return err
		}
		switch name := key.String(); {
		case fields[name] != nil:
			return json.UnmarshalDecode(dec, fields[name])
		case (name == "items" || name == "rows") && dec.PeekKind() == '[':
			return untilEnd(dec, ']', func() error { return item(head, dec) })
		}
		return dec.SkipValue()
	})
}

// untilEnd opens an object or an array, and calls next until its end.
func untilEnd(dec *jsontext.Decoder, end jsontext.Kind, next func() error) error {
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != end {
		err = next()
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

// decodeItem gives an Unstructured the kind that the items of a built-in list leave out.
func decodeItem[T any](head *listHead, dec *jsontext.Decoder) (*T, error) {
	obj := new(T)
	u, untyped := any(obj).(*unstructured.Unstructured)
	if !untyped {
		return obj, json.UnmarshalDecode(dec, obj)
	}
	text, err := dec.ReadValue()
	if err == nil {
		err = utiljson.Unmarshal(text, &u.Object) // This keeps whole numbers whole.
	}
	if u.GetKind() == "" {
		u.SetGroupVersionKind(schema.FromAPIVersionAndKind(head.APIVersion, strings.TrimSuffix(head.Kind, "List")))
	}
	return obj, err
}

// keyed is a listed object on its way through a reflector, which would otherwise hold the whole list as trees.
type keyed[T any] struct {
	metav1.TypeMeta
	key   types.NamespacedName
	value *T
}

func (k *keyed[T]) DeepCopyObject() runtime.Object { return new(*k) }

func nameOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func listKeyed[T any](ctx context.Context, c *Client, q Query) (*metav1.List, error) {
	list, again := &metav1.List{}, newDecoder(new(bytes.Buffer))
	head, err := c.stream(ctx, q, c.request("GET", q), func(head *listHead, dec *jsontext.Decoder) error {
		text, err := dec.ReadValue()
		if err != nil {
			return err
		}
		var named struct{ Metadata types.NamespacedName }
		again.Reset(bytes.NewBuffer(text), dec.Options())
		if err := json.UnmarshalDecode(again, &named); err != nil {
			return err
		}
		again.Reset(bytes.NewBuffer(text), dec.Options())
		value, err := decodeItem[T](head, again)
		list.Items = append(list.Items, runtime.RawExtension{Object: &keyed[T]{key: named.Metadata, value: value}})
		return err
	})
	list.ListMeta = head.ListMeta
	return list, err
}
