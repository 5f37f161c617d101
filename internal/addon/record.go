package addon

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/kube"
)

const (
	recordName = "slipway-install"
	recordKey  = "install.json"
)

// record marks an install as ours. It is written before anything else and again after
// everything else, so that a run from any machine can tell that one was cut short.
type record struct {
	Version  string `json:"version"`
	Complete bool   `json:"complete"`
	// Pinned says that the user asked for Version, which then stays until they ask for another.
	Pinned bool `json:"pinned,omitempty"`
	// Previous is the Deployment from before an upgrade that is under way, which may have had to delete it.
	Previous *appsv1.Deployment `json:"previous,omitempty"`
}

func (r *record) interrupted() bool { return r != nil && !r.Complete }

func (c controller) readRecord(ctx context.Context, client *kube.Client) (*record, error) {
	stored, err := kube.Get[corev1.ConfigMap](ctx, client, kube.Core("configmaps", c.namespace()), recordName)
	if stored == nil || err != nil {
		return nil, err
	}
	var r record
	if err := json.Unmarshal([]byte(stored.Data[recordKey]), &r); err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s is damaged; delete it and run this again: %w", c.namespace(), recordName, err)
	}
	return &r, nil
}

func (c controller) writeRecord(ctx context.Context, client *kube.Client, r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return client.Apply(ctx, []kube.Want{kube.Stated(kube.Object(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: recordName, Namespace: c.namespace()},
		Data:       map[string]string{recordKey: string(data)},
	}))})
}
