package addon

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The names are xpk's, which users' port-forward commands rely on.
const (
	rayNamespace = "ray"
	rayName      = "raycluster"
	rayImage     = "rayproject/ray:"
)

const rayRisk = "stops the Ray cluster, and every Ray job on it"

// RayGone is the step after which there is no Ray cluster.
const RayGone plan.ID = "addon/ray/off"

// Slices is all of a cluster's machines of one shape.
type Slices struct {
	Shape catalog.Shape
	Count int
}

// rayCluster is the part of KubeRay's RayCluster that slipway sets.
type rayCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Version string       `json:"rayVersion"`
		Head    rayHead      `json:"headGroupSpec"`
		Workers []rayWorkers `json:"workerGroupSpecs"`
	} `json:"spec"`
}

type rayHead struct {
	Params   map[string]string      `json:"rayStartParams"`
	Template corev1.PodTemplateSpec `json:"template"`
}

type rayWorkers struct {
	Name     string                 `json:"groupName"`
	Replicas int                    `json:"replicas"`
	Min      int                    `json:"minReplicas"`
	Max      int                    `json:"maxReplicas"`
	Hosts    int                    `json:"numOfHosts"`
	Params   map[string]string      `json:"rayStartParams"`
	Template corev1.PodTemplateSpec `json:"template"`
}

// newRayCluster sizes the pods by machine type, so it needs no node to be up: half a system node for the head, and most of a machine for each worker.
func newRayCluster(version, systemType string, all []Slices) (*rayCluster, error) {
	r := &rayCluster{TypeMeta: metav1.TypeMeta{APIVersion: "ray.io/v1", Kind: "RayCluster"}, ObjectMeta: metav1.ObjectMeta{Namespace: rayNamespace, Name: rayName}}
	head, err := rayContainer("ray-head", version, systemType, 50)
	if err != nil {
		return nil, err
	}
	head.Ports = []corev1.ContainerPort{
		{Name: "gcs-server", ContainerPort: 6379}, {Name: "dashboard", ContainerPort: 8265},
		{Name: "client", ContainerPort: 10001}, {Name: "multislice", ContainerPort: 8081},
	}
	r.Spec.Version = version
	r.Spec.Head = rayHead{map[string]string{}, corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{head}}}}
	for i, s := range all {
		worker, err := rayContainer("ray-worker", version, s.Shape.MachineType, 90)
		if err != nil {
			return nil, err
		}
		if s.Shape.Kind != catalog.CPU {
			worker.Resources.Limits[s.Shape.Resource()] = *resource.NewQuantity(int64(s.Shape.ChipsPerVM), resource.DecimalSI)
		}
		r.Spec.Workers = append(r.Spec.Workers, rayWorkers{
			Name: "workergroup" + strconv.Itoa(i), Replicas: s.Count, Min: s.Count, Max: s.Count, Hosts: s.Shape.VMsPerSlice, Params: map[string]string{},
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{worker}, NodeSelector: s.Shape.NodeLabels()}},
		})
	}
	return r, nil
}

// rayContainer sets only limits, by which KubeRay tells Ray its resources, and which Kubernetes also takes as the requests.
func rayContainer(name, version, machineType string, percent int64) (corev1.Container, error) {
	machine, err := catalog.LookupMachine(machineType)
	if err != nil {
		return corev1.Container{}, err
	}
	free := machine.Allocatable()
	return corev1.Container{Name: name, Image: rayImage + version, Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(free.Cpu().MilliValue()*percent/100, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(free.Memory().Value()>>20*percent/100<<20, resource.BinarySI),
	}}}, nil
}

// outline is what the spec decides of a Ray cluster. The rest stays as its users have tuned it.
func (r *rayCluster) outline() map[string]string {
	var groups []string
	for _, w := range r.Spec.Workers {
		machines := labels.FormatLabels(w.Template.Spec.NodeSelector)
		if shape, ok := catalog.FromLabels(w.Template.Spec.NodeSelector); ok {
			machines = shape.Name
		}
		groups = append(groups, fmt.Sprintf("%d x %s", w.Max, machines))
	}
	slices.Sort(groups)
	return map[string]string{"version": r.Spec.Version, "workers": strings.Join(groups, ", ")}
}

func readRay(ctx context.Context, k *kube.Client) (*rayCluster, error) {
	if k == nil {
		return nil, nil
	}
	return kube.Get[rayCluster](ctx, k, kube.Query{Resource: schema.GroupVersionResource{Group: "ray.io", Version: "v1", Resource: "rayclusters"}, Namespace: rayNamespace}, rayName)
}

// PlanRay keeps a Ray cluster with a worker on every machine. Its steps need GKE's Ray operator to be on.
func PlanRay(ctx context.Context, k *kube.Handle, ray spec.Ray, systemType string, all []Slices) (plan.Plan, error) {
	var p plan.Plan
	want, err := newRayCluster(ray.Version, systemType, all)
	if err != nil {
		return p, spec.Problems{{Path: "ray.version", Message: "Ray's pods are sized by their machines: " + err.Error()}}
	}
	have, err := readRay(ctx, k.Client())
	if err != nil {
		return p, err
	}
	namespace := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: rayNamespace}}
	r := remake{want: kube.Object(want), risk: rayRisk, first: []kube.Want{kube.Default(kube.Object(namespace))}}
	if have != nil {
		r.have, r.changed = kube.Object(have), plan.Differences(have.outline(), want.outline())
	}
	if p.Add(r.steps(k, "addon/ray", "Start the Ray cluster")...); len(p.Steps) > 0 {
		p.Notef("Ray's workers hold every machine of the pools, and Kueue does not know it, so a job that it admits waits until the RayCluster is deleted")
	}
	return p, nil
}

// PlanNoRay deletes the Ray cluster that PlanRay or xpk started, and no other.
func PlanNoRay(ctx context.Context, k *kube.Handle) (plan.Plan, error) {
	have, err := readRay(ctx, k.Client())
	if have == nil || err != nil {
		return plan.Plan{}, err
	}
	return unmake(k, RayGone, "Stop the Ray cluster", rayRisk, kube.Object(have)), nil
}

// RunningRay returns the settings of the Ray cluster that PlanRay would leave as it is, or nil.
func RunningRay(ctx context.Context, k *kube.Client, all []Slices) (*spec.Ray, error) {
	have, err := readRay(ctx, k)
	if have == nil || err != nil {
		return nil, err
	}
	if want, _ := newRayCluster(have.Spec.Version, spec.DefaultSystemMachineType, all); want == nil || len(plan.Differences(have.outline(), want.outline())) > 0 {
		return nil, nil
	}
	return &spec.Ray{Version: have.Spec.Version}, nil
}
