// Package storage attaches buckets, file shares and disks to a cluster under names
// that jobs mount. It keeps them in xpk's Storage objects, so that both tools see them.
package storage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	extensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
)

// Account is the service account of jobs that mount storage. Buckets grant access to it by this name.
const Account = "xpk-sa"

// DefinitionName is the name of the CustomResourceDefinition of Storage objects.
const DefinitionName = "storages." + group

const (
	group = "xpk.x-k8s.io"
	// noManifest stands where xpk keeps the path of a file, which it only displays.
	noManifest = "none"
	// namespacesKey is an annotation, since the schema is xpk's.
	namespacesKey = "slipway.dev/namespaces"
)

// Record is a Storage object. The API server refuses any change to one.
type Record struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Type       spec.StorageType `json:"type"`
		Cluster    string           `json:"cluster"`
		AutoMount  bool             `json:"auto_mount"`
		MountPoint string           `json:"mount_point"`
		ReadOnly   bool             `json:"readonly"`
		Manifest   string           `json:"manifest"`
		Volume     string           `json:"pv"`
		Claim      string           `json:"pvc"`
	} `json:"spec"`
}

func (r *Record) object() *unstructured.Unstructured {
	return kube.Object(&Record{metav1.TypeMeta{APIVersion: group + "/v1", Kind: "Storage"}, metav1.ObjectMeta{Name: r.Name, Annotations: r.Annotations}, r.Spec})
}

// namespaces lists those that the storage is meant to be in. xpk knows only the default one.
func (r *Record) namespaces() []string {
	return strings.Split(cmp.Or(r.Annotations[namespacesKey], metav1.NamespaceDefault), ",")
}

func (r *Record) setNamespaces(namespaces []string) {
	r.Annotations = map[string]string{namespacesKey: strings.Join(namespaces, ",")}
}

// write takes the place of old, which may be nil.
func (r *Record) write(ctx context.Context, k *kube.Client, old *Record) error {
	if old != nil {
		if err := k.Delete(ctx, old.object()); err != nil {
			return err
		}
	}
	return k.Apply(ctx, []kube.Want{kube.Stated(r.object())})
}

func (r *Record) ours() bool {
	return slices.ContainsFunc(r.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == kube.Manager })
}

// volumeIn names the volume behind a namespace's claim. A volume binds only one claim, so each
// namespace has its own, and the default namespace's is the one that xpk knows.
func (r *Record) volumeIn(namespace string) string {
	if namespace == metav1.NamespaceDefault {
		return r.Spec.Volume
	}
	return r.Spec.Volume + "." + namespace
}

// readRecords returns them in order of name. defined is false if the cluster lacks their definition.
func readRecords(ctx context.Context, k *kube.Client) (records []Record, defined bool, err error) {
	if k == nil {
		return nil, false, nil
	}
	records, err = kube.List[Record](ctx, k, kube.Query{Resource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: "storages"}})
	if apierrors.IsNotFound(err) {
		return nil, false, nil
	}
	return records, true, err
}

func findRecord(records []Record, name string) *Record {
	if i := slices.IndexFunc(records, func(r Record) bool { return r.Name == name }); i >= 0 {
		return &records[i]
	}
	return nil
}

// definition has the schema that xpk gives it.
func definition() *unstructured.Unstructured {
	fields := extensions.JSONSchemaProps{
		Type: "object", Properties: map[string]extensions.JSONSchemaProps{},
		Required: []string{"type", "cluster", "auto_mount", "mount_point", "readonly", "manifest", "pvc", "pv"},
	}
	for _, name := range fields.Required {
		fields.Properties[name] = extensions.JSONSchemaProps{Type: "string"}
	}
	fields.Properties["auto_mount"] = extensions.JSONSchemaProps{Type: "boolean"}
	fields.Properties["readonly"] = extensions.JSONSchemaProps{Type: "boolean"}
	return kube.Object(&extensions.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: extensions.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: DefinitionName},
		Spec: extensions.CustomResourceDefinitionSpec{
			Group: group, Scope: extensions.ClusterScoped,
			Names: extensions.CustomResourceDefinitionNames{Plural: "storages", Singular: "storage", Kind: "Storage", ShortNames: []string{"stg"}},
			Versions: []extensions.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &extensions.CustomResourceValidation{OpenAPIV3Schema: &extensions.JSONSchemaProps{
					Type: "object", Properties: map[string]extensions.JSONSchemaProps{"spec": fields},
					XValidations: extensions.ValidationRules{{Rule: "self == oldSelf", Message: "Value is immutable"}},
				}},
			}},
		},
	})
}
