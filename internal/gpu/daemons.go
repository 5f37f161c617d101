package gpu

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The inventories of the add-ons. Their names are stored in clusters, so they cannot change.
const (
	keyNCCL     = "nccl_"
	keyArm      = "_a4x"
	keyInjector = "device_injector"
	keyMGLRU    = "mglru_off"
	keyNetworks = "gpu_networks"
)

// Keys returns the inventory of every add-on.
func Keys() []string {
	return []string{keyNCCL + "tcpx", keyNCCL + "tcpxo", keyNCCL + "rdma", keyNCCL + "rdma" + keyArm, keyInjector, keyMGLRU, keyNetworks}
}

// DaemonSets is where the add-ons are.
func DaemonSets() kube.Query {
	return kube.Query{Resource: appsv1.SchemeGroupVersion.WithResource("daemonsets"), Namespace: metav1.NamespaceSystem}
}

// daemon is an add-on that runs on each node of some types.
type daemon struct {
	key string
	// name is what everybody calls it, and suffix sets ours apart from another of that name.
	name, suffix string
	// image is a part of its image's name, by which it is known under any other name.
	image string
	// file is its manifest in Google's repository. It is empty for the one that is slipway's own.
	file string
	off  bool
}

func daemonsFor(shape catalog.Shape, choices spec.GPUAddons) []daemon {
	f, _ := For(shape)
	installer := daemon{key: keyNCCL + shape.GPUDirect, name: f.Installer, image: f.plugin, file: shape.NCCLInstaller, off: spec.Off(choices.NCCLPlugin)}
	if shape.Arch == "arm64" {
		// Google gives both RDMA installers one name, and a cluster may need both.
		installer.key, installer.suffix = installer.key+keyArm, "-a4x"
	}
	daemons := []daemon{installer}
	if f.Sidecar != nil {
		daemons = append(daemons, daemon{
			key: keyInjector, name: "device-injector", image: "nri-device-injector",
			file: "nri_device_injector/nri-device-injector.yaml", off: spec.Off(choices.DeviceInjector),
		})
	}
	if f.mglru {
		daemons = append(daemons, daemon{key: keyMGLRU, name: mglruName, off: spec.Off(choices.MGLRUOff)})
	}
	return daemons
}

// doneBy reports whether a DaemonSet does d's work on a type's nodes.
func (d daemon) doneBy(set *appsv1.DaemonSet, shape catalog.Shape) bool {
	pod := &corev1.Pod{Spec: set.Spec.Template.Spec}
	runsIt := func(c corev1.Container) bool { return d.image != "" && strings.Contains(c.Image, d.image) }
	if !strings.HasPrefix(set.Name, d.name) && !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), runsIt) {
		return false
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: shape.NodeLabels()}}
	node.Labels[corev1.LabelArchStable], node.Labels[corev1.LabelOSStable], node.Labels["cloud.google.com/gke-gpu"] = shape.Arch, "linux", "true"
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node) // One that cannot be parsed selects no node.
	return selected
}

func (d daemon) load(ctx context.Context, loader *manifest.Loader) (*appsv1.DaemonSet, error) {
	if d.file == "" {
		return mglruOff(), nil
	}
	objects, err := loader.Upstream(ctx, upstream+d.file)
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", d.name, err)
	}
	if len(objects) != 1 || objects[0].GetKind() != "DaemonSet" {
		return nil, fmt.Errorf("download %s: %s is not one DaemonSet", d.name, d.file)
	}
	return decode[appsv1.DaemonSet](objects[0].Unstructured)
}

func decode[T any](obj *unstructured.Unstructured) (*T, error) {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", obj.GetKind(), obj.GetName(), err)
	}
	return &typed, nil
}

// rename changes the labels that hold the name too, so that two DaemonSets do not select each other's pods.
func rename(set *appsv1.DaemonSet, name string) {
	for _, labels := range []map[string]string{set.Labels, set.Spec.Selector.MatchLabels, set.Spec.Template.Labels} {
		for key, value := range labels {
			if value == set.Name {
				labels[key] = name
			}
		}
	}
	set.Name = name
}

// keepOff keeps a DaemonSet that has a node affinity off the nodes of some accelerators.
func keepOff(set *appsv1.DaemonSet, accelerators []string) {
	terms := set.Spec.Template.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		terms[i].MatchExpressions = append(terms[i].MatchExpressions,
			corev1.NodeSelectorRequirement{Key: catalog.LabelGPUAccelerator, Operator: corev1.NodeSelectorOpNotIn, Values: accelerators})
	}
}

// withoutHostNCCL has an installer put only the plugin on the node. It reports whether that is a change.
func withoutHostNCCL(set *appsv1.DaemonSet) (changed bool) {
	for _, c := range set.Spec.Template.Spec.InitContainers {
		for i, arg := range c.Args {
			c.Args[i] = strings.ReplaceAll(arg, " --install-nccl", "")
			changed = changed || c.Args[i] != arg
		}
	}
	return changed
}
