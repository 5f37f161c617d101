package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"path"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Query selects objects of one resource.
type Query struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for cluster-scoped resources, and for all namespaces.
	Namespace string
	// Labels and Fields are selectors. Build them with the labels and fields packages.
	Labels, Fields string
	// MetadataOnly has a list leave out everything else.
	MetadataOnly bool
	// Since is the resource version of a list just read. A list that need be no newer comes straight from the server's cache.
	Since string
}

// Labelled returns q narrowed by a label selector.
func (q Query) Labelled(selector string) Query {
	q.Labels = selector
	return q
}

// Metadata returns q with MetadataOnly set.
func (q Query) Metadata() Query {
	q.MetadataOnly = true
	return q
}

func (c *Client) request(verb string, q Query) *rest.Request {
	req := c.Core.Discovery().RESTClient().Verb(verb).AbsPath(apiPath(q.Resource.GroupVersion())).
		Resource(q.Resource.Resource).SetHeader("Accept", "application/json").Timeout(0)
	if q.Namespace != "" {
		req.Namespace(q.Namespace)
	}
	if q.MetadataOnly {
		req.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
	}
	if q.Since != "" {
		req.Param("resourceVersion", q.Since).Param("resourceVersionMatch", string(metav1.ResourceVersionMatchNotOlderThan))
	}
	if q.Labels != "" {
		req.Param("labelSelector", q.Labels)
	}
	if q.Fields != "" {
		req.Param("fieldSelector", q.Fields)
	}
	return req
}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}

// Get reads one object as JSON into a T, which may be the API type, an
// unstructured.Unstructured, or a struct with only the fields that the caller needs.
// It returns nil if the object, or its whole kind, does not exist.
func Get[T any](ctx context.Context, c *Client, q Query, name string) (*T, error) {
	result := c.request("GET", q).Name(name).Do(ctx)
	if err := result.Error(); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s %s in cluster %s: %w", q.Resource.Resource, name, c.Name, err)
	}
	data, _ := result.Raw()
	var obj T
	return &obj, json.Unmarshal(data, &obj)
}

// List reads objects into Ts as Get does. If the cluster does not serve the resource, the error is a NotFound.
func List[T any](ctx context.Context, c *Client, q Query) ([]T, error) {
	var all []T
	err := Each(ctx, c, q, func(obj *T) { all = append(all, *obj) })
	return all, err
}

// Each is List without the list: objects are decoded one by one as they arrive.
func Each[T any](ctx context.Context, c *Client, q Query, visit func(*T)) error {
	_, err := c.stream(ctx, q, c.request("GET", q), visiting(visit))
	return err
}

func visiting[T any](visit func(*T)) func(*listHead, *jsontext.Decoder) error {
	return func(head *listHead, dec *jsontext.Decoder) error {
		obj, err := decodeItem[T](head, dec)
		if err == nil {
			visit(obj)
		}
		return err
	}
}
