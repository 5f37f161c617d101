package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-dev/slipway/internal/plan"
)

// Sync applies those of wants that differ from the cluster.
func (c *Client) Sync(ctx context.Context, wants []Want) error {
	deltas, err := c.Diff(ctx, wants)
	if err != nil {
		return err
	}
	return c.Apply(ctx, deltas.Wants())
}

// Apply writes wants by server-side apply, stage by stage and in parallel within a
// stage. It waits out a webhook that is still starting and a kind that is still
// being established. If it fails, some of the objects may have been written.
func (c *Client) Apply(ctx context.Context, wants []Want) error {
	redefined := definedBy(wants)
	for s := range stages {
		started := time.Now()
		batch := slices.DeleteFunc(slices.Clone(wants), func(w Want) bool { return stageOf(w.GetKind()) != s })
		err := forEach(ctx, len(batch), func(ctx context.Context, i int) error {
			w := batch[i]
			return describe(w.Unstructured, plan.Poll(ctx, 250*time.Millisecond, func() (bool, error) {
				err := Retry(ctx, func() error { return c.apply(ctx, w) })
				// The API server takes a moment to put a changed schema in force.
				if undeclared(err) && redefined[w.GroupVersionKind().GroupKind()] && time.Since(started) < schemaLimit {
					return false, nil
				}
				return true, err
			}))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const schemaLimit = 5 * time.Second

func undeclared(err error) bool {
	return err != nil && strings.Contains(err.Error(), "field not declared in schema")
}

// The stages of an apply: what others are made in or of, what pods refer to, the rest, and
// last the webhooks, which would otherwise block the very objects that serve them.
const (
	stageDefinitions = iota
	stageSettings
	stageRest
	stageWebhooks
	stages
)

func stageOf(kind string) int {
	switch kind {
	case "Namespace", "CustomResourceDefinition":
		return stageDefinitions
	case "ServiceAccount", "Secret", "ConfigMap", "Role", "ClusterRole", "PriorityClass", "ResourceQuota", "LimitRange", "StorageClass", "RuntimeClass":
		return stageSettings
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		return stageWebhooks
	}
	return stageRest
}

func (c *Client) apply(ctx context.Context, w Want) error {
	_, err := c.patch(ctx, w.Unstructured, patchOptions{manager: w.Manager, force: len(w.Defaults) == 0})
	if !apierrors.IsConflict(err) || len(w.Defaults) == 0 {
		return err
	}
	live, err := c.Live(ctx, w.Unstructured)
	if err != nil {
		return err
	}
	yielded := w.Unstructured
	if live != nil {
		yielded = compareOwnership(w, live).want
	}
	_, err = c.patch(ctx, yielded, patchOptions{manager: w.Manager, force: true})
	return err
}

type patchOptions struct {
	manager       string
	force, dryRun bool
}

// patch returns the resulting object only of a dry run; nothing needs it otherwise, and it can be large.
func (c *Client) patch(ctx context.Context, obj *unstructured.Unstructured, o patchOptions) (*unstructured.Unstructured, error) {
	q, err := c.Locate(ctx, obj)
	if err != nil {
		return nil, err
	}
	body, err := obj.MarshalJSON()
	if err != nil {
		return nil, err
	}
	// An apply refuses unknown fields in any case. Validation would only have the server parse the body again, for repeated keys.
	req := c.request("PATCH", q).Name(obj.GetName()).SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Body(body).
		Param("fieldManager", cmp.Or(o.manager, Manager)).Param("fieldValidation", metav1.FieldValidationIgnore).Param("force", fmt.Sprint(o.force))
	if !o.dryRun {
		req.SetHeader("Accept", "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
		return nil, Redact(req.Do(ctx).Error(), SecretsOf(obj))
	}
	result := req.Param("dryRun", metav1.DryRunAll).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, Redact(err, SecretsOf(obj))
	}
	data, _ := result.Raw()
	var applied unstructured.Unstructured
	return &applied, applied.UnmarshalJSON(data)
}

// Probe proves that the cluster, its webhooks included, would take obj. It writes nothing.
// A webhook that does not answer is retried, and one that denies the object is not.
func (c *Client) Probe(ctx context.Context, obj *unstructured.Unstructured) error {
	return Retry(ctx, func() error {
		_, err := c.patch(ctx, obj, patchOptions{force: true, dryRun: true})
		return err
	})
}

// Delete asks for objects to be deleted, and does not wait for their finalizers. One that is
// already gone is no error. One that carries a UID is deleted only if it is still that object.
func (c *Client) Delete(ctx context.Context, objs ...*unstructured.Unstructured) error {
	return forEach(ctx, len(objs), func(ctx context.Context, i int) error {
		obj := objs[i]
		options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		if uid := obj.GetUID(); uid != "" {
			options.Preconditions = metav1.NewUIDPreconditions(string(uid))
		}
		return describe(obj, Retry(ctx, func() error {
			q, err := c.Locate(ctx, obj)
			if err == nil {
				err = c.Dynamic.Resource(q.Resource).Namespace(q.Namespace).Delete(ctx, obj.GetName(), options)
			}
			if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
				return nil
			}
			return err
		}))
	})
}

func describe(obj *unstructured.Unstructured, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", obj.GetKind(), Name(obj), Redact(err, SecretsOf(obj)))
}
