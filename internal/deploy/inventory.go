package deploy

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
)

const (
	// keyMark says which key of the file something is under: a label on inventories, releases and
	// what was made for a release, and an annotation on the objects that manifests made.
	keyMark = "slipway.dev/key"
	// inventoryLabel tells inventories from other ConfigMaps.
	inventoryLabel = "slipway.dev/inventory"

	inventoryVersion = "1"
	inventoryFile    = "objects.json.gz"
	// maxInventory is the most that an inventory may unpack to.
	maxInventory = 64 << 20
)

// inventory lists the objects that may have been applied under a key, by kube.Key. It is written
// before they are, so that it is never short of one. Each object itself says whether it is still ours.
type inventory map[string]entry

// entry is an object's apiVersion, kind, namespace and name.
type entry [4]string

func (inv inventory) add(obj *unstructured.Unstructured) {
	inv[kube.Key(obj)] = entry{obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace(), obj.GetName()}
}

func (e entry) object() *unstructured.Unstructured { return kube.Named(e[0], e[1], e[2], e[3]) }

// record returns the ConfigMap that holds the inventory.
func (inv inventory) record(key string) (*unstructured.Unstructured, error) {
	entries := make([]entry, 0, len(inv))
	for _, key := range slices.Sorted(maps.Keys(inv)) {
		entries = append(entries, inv[key])
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(w).Encode(entries), w.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > corev1.MaxSecretSize-len(inventoryVersion) {
		return nil, fmt.Errorf("%d objects are more than one inventory holds; move some of them to a chart", len(inv))
	}
	return kube.Object(&corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: "slipway-inventory-" + strings.ReplaceAll(key, "_", "-"),
			Labels: map[string]string{inventoryLabel: key},
		},
		Data:       map[string]string{"version": inventoryVersion},
		BinaryData: map[string][]byte{inventoryFile: packed.Bytes()},
	}), nil
}

func (inv inventory) save(ctx context.Context, c *kube.Client, key string) error {
	record, err := inv.record(key)
	switch {
	case err != nil:
		return err
	case len(inv) == 0:
		return c.Delete(ctx, record)
	}
	return c.Apply(ctx, []kube.Want{kube.Stated(record)})
}

func parseInventory(record *corev1.ConfigMap) (inventory, error) {
	if v := record.Data["version"]; v != inventoryVersion {
		return nil, fmt.Errorf("ConfigMap %s/%s is an inventory of version %q, and this slipway knows version %s; upgrade slipway",
			record.Namespace, record.Name, v, inventoryVersion)
	}
	var entries []entry
	r, err := gzip.NewReader(bytes.NewReader(record.BinaryData[inventoryFile]))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(r, maxInventory)).Decode(&entries)
	}
	if err != nil {
		return nil, fmt.Errorf("the inventory in ConfigMap %s/%s is damaged (%w); delete it, and the next apply writes a new one", record.Namespace, record.Name, err)
	}
	inv := inventory{}
	for _, e := range entries {
		inv[kube.Key(e.object())] = e
	}
	return inv, nil
}

// readInventories returns the records of a cluster by key.
func readInventories(ctx context.Context, c *kube.Client) (map[string]*corev1.ConfigMap, error) {
	records := map[string]*corev1.ConfigMap{}
	q := kube.Core("configmaps", metav1.NamespaceSystem).Labelled(inventoryLabel)
	return records, kube.Each(ctx, c, q, func(record *corev1.ConfigMap) { records[record.Labels[inventoryLabel]] = record })
}
