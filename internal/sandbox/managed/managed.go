// Package managed puts into a cluster the objects that GKE manages there for
// its add-ons and for multi-networking. No controller stands behind them, and
// the CRDs check only the fields that name or select something.
package managed

import (
	"context"
	"fmt"
	"time"

	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const networkGroup = "networking.gke.io"

// object is something that a cluster has while a feature is on.
type object struct {
	on       bool
	resource schema.GroupVersionResource
	name     string
	value    any
	// lasting keeps it when the feature is switched off, as deleting it would take users' objects along.
	lasting bool
}

// Sync brings a cluster's managed objects in line with its settings.
func Sync(ctx context.Context, config *rest.Config, cluster *container.Cluster) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, o := range objects(cluster) {
		if err := o.sync(ctx, client.Resource(o.resource)); err != nil {
			return fmt.Errorf("manage %s %s: %w", o.resource.Resource, o.name, err)
		}
	}
	return nil
}

func (o object) sync(ctx context.Context, api dynamic.ResourceInterface) error {
	if !o.on {
		if o.lasting {
			return nil
		}
		if err := api.Delete(ctx, o.name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.value)
	if err != nil {
		return err
	}
	want := &unstructured.Unstructured{Object: fields}
	want.SetName(o.name)
	want.SetAPIVersion(o.resource.GroupVersion().String())
	// A kind is served a moment after its CRD is made.
	return wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := api.Apply(ctx, o.name, want, metav1.ApplyOptions{FieldManager: "kube-addon-manager", Force: true})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return true, err
	})
}

func objects(c *container.Cluster) []object {
	a, multiNetwork := c.AddonsConfig, c.NetworkConfig.EnableMultiNetworking
	checkpointing := a.HighScaleCheckpointingConfig != nil && a.HighScaleCheckpointingConfig.Enabled
	persistent, ephemeral := storagev1.VolumeLifecyclePersistent, storagev1.VolumeLifecycleEphemeral
	return []object{
		networkCRD(multiNetwork),
		paramSetCRD(multiNetwork),
		rayClusterCRD(a.RayOperatorConfig != nil && a.RayOperatorConfig.Enabled),
		checkpointCRD(checkpointing),
		{
			on: checkpointing, resource: corev1.SchemeGroupVersion.WithResource("namespaces"), name: "gke-managed-checkpointing",
			value: &metav1.TypeMeta{Kind: "Namespace"},
		},
		driver(checkpointing, "phase1-checkpoint", ephemeral),
		driver(a.GcePersistentDiskCsiDriverConfig != nil && a.GcePersistentDiskCsiDriverConfig.Enabled, "pd", persistent),
		driver(a.GcsFuseCsiDriverConfig != nil && a.GcsFuseCsiDriverConfig.Enabled, "gcsfuse", persistent, ephemeral),
		driver(a.GcpFilestoreCsiDriverConfig != nil && a.GcpFilestoreCsiDriverConfig.Enabled, "filestore", persistent),
		driver(a.ParallelstoreCsiDriverConfig != nil && a.ParallelstoreCsiDriverConfig.Enabled, "parallelstore", persistent),
		driver(a.LustreCsiDriverConfig != nil && a.LustreCsiDriverConfig.Enabled, "lustre", persistent),
		defaultNetworking(multiNetwork, "GKENetworkParamSet", "gkenetworkparamsets", map[string]any{
			"vpc": c.Network, "vpcSubnet": c.Subnetwork,
			"podIPv4Ranges": map[string]any{"rangeNames": []any{c.IpAllocationPolicy.ClusterSecondaryRangeName}},
		}),
		defaultNetworking(multiNetwork, "Network", "networks", map[string]any{
			"type": "L3", "parametersRef": map[string]any{"group": networkGroup, "kind": "GKENetworkParamSet", "name": "default"},
		}),
	}
}

func driver(on bool, name string, modes ...storagev1.VolumeLifecycleMode) object {
	return object{
		on: on, resource: storagev1.SchemeGroupVersion.WithResource("csidrivers"), name: name + ".csi.storage.gke.io",
		value: &storagev1.CSIDriver{
			TypeMeta: metav1.TypeMeta{Kind: "CSIDriver"},
			Spec:     storagev1.CSIDriverSpec{AttachRequired: new(name == "pd"), VolumeLifecycleModes: modes},
		},
	}
}

func defaultNetworking(on bool, kind, plural string, spec map[string]any) object {
	return object{
		on: on, resource: schema.GroupVersionResource{Group: networkGroup, Version: "v1", Resource: plural}, name: "default", lasting: true,
		value: &unstructured.Unstructured{Object: map[string]any{"kind": kind, "spec": spec}},
	}
}
