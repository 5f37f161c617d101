package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
)

// Mistakes lists the unknown fields, and the first value of a wrong type, in an object of one
// of Kubernetes' own kinds. A sound object costs no request. A nil client asks nobody.
func (c *Client) Mistakes(ctx context.Context, obj *unstructured.Unstructured) []string {
	typed, err := scheme.Scheme.New(obj.GroupVersionKind())
	if err != nil {
		return nil // Only the server knows this kind.
	}
	data, _ := obj.MarshalJSON() // It was decoded from JSON's own types.
	unknown, err := strictjson.UnmarshalStrict(data, typed, strictjson.DisallowUnknownFields)
	var mistakes []string
	for _, e := range unknown {
		mistakes = append(mistakes, e.Error())
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		mistake := fmt.Sprintf("%s cannot hold a value of type %s", wrong.Field, wrong.Value)
		if wrong.Type.String() == "string" {
			mistake += "; put it in quotes"
		}
		mistakes = append(mistakes, mistake)
	} else if err != nil {
		mistakes = append(mistakes, err.Error())
	}
	// The cluster may be newer than our types, so it has the last word.
	if len(mistakes) > 0 && c != nil && c.Probe(ctx, obj) == nil {
		return nil
	}
	return mistakes
}
