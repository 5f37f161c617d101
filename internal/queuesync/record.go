package queuesync

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The record is applied with an administrator's rights, so it is kept where users of the queues cannot write.
const (
	recordNamespace = metav1.NamespaceSystem
	recordName      = "slipway-queues"
	recordVersion   = "1"
	// maxRecord leaves room for the settings in a ConfigMap's 1 MiB.
	maxRecord = 900 << 10
)

// record is what a later run must know and cannot see, so that a flag left out takes nothing away.
type record struct {
	queue.Settings
	// Objects are the user's. Of those that later runs do not need, which may be Secrets, it has only the names.
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
	// Growing are the pools that may have more nodes than can be seen.
	Growing []queue.Pool `json:"growing_pools,omitempty"`
}

func encode(v any) string {
	text, _ := json.Marshal(v) // It is made of what came from JSON, and of plain fields.
	return string(text)
}

func recordable(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	kept := slices.Clone(objects)
	for i, o := range kept {
		if !queue.Needed(o) {
			kept[i] = &unstructured.Unstructured{}
			kept[i].SetGroupVersionKind(o.GroupVersionKind())
			kept[i].SetNamespace(o.GetNamespace())
			kept[i].SetName(o.GetName())
		}
	}
	return kept
}

func readRecord(ctx context.Context, c *kube.Client) (r record, err error) {
	q := kube.Core("configmaps", recordNamespace)
	held, err := kube.Get[corev1.ConfigMap](ctx, c, q, recordName)
	if err != nil || held == nil {
		return r, err
	}
	if version := held.Data["version"]; version != recordVersion {
		return r, fmt.Errorf("ConfigMap %s/%s has version %q, which this slipway cannot read; use a newer slipway", recordNamespace, recordName, version)
	}
	if err := json.Unmarshal([]byte(held.Data["record"]), &r); err != nil {
		return r, fmt.Errorf("ConfigMap %s/%s is damaged: %w; delete it, and give the teams, limits and queue file again", recordNamespace, recordName, err)
	}
	return r, nil
}

func (r record) object() *unstructured.Unstructured {
	return kube.Object(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: recordNamespace, Name: recordName},
		Data:       map[string]string{"version": recordVersion, "record": encode(r)},
	})
}

// settings returns the recorded settings under those that the spec gives.
func (r record) settings(c *spec.Cluster) queue.Settings {
	s := queue.Settings{
		Teams:         slices.Clone(r.Teams),
		CPULimit:      cmp.Or(c.CPULimit, r.CPULimit),
		MemoryLimit:   cmp.Or(c.MemoryLimit, r.MemoryLimit),
		TopologyAware: cmp.Or(c.TopologyAware, r.TopologyAware),
	}
	if !c.Partial && c.Teams != nil {
		s.Teams = nil
	}
	for _, team := range c.Teams {
		s.Teams = append(slices.DeleteFunc(s.Teams, func(t spec.Team) bool { return t.Name == team.Name }), team)
	}
	// The order settles ties between shares, so it must not depend on which flags were given.
	slices.SortFunc(s.Teams, func(a, b spec.Team) int { return cmp.Compare(a.Name, b.Name) })
	return s
}
