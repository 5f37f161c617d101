package addon

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The service account with which GKE's checkpointing driver writes to the bucket.
const (
	CheckpointNamespace = "gke-managed-checkpointing"
	CheckpointAccount   = "gke-checkpointing-multitier-node"
)

const checkpointRisk = "the checkpoints in the nodes' memory are lost, and jobs that mount the RAM disk fail"

// CheckpointingGone is the step after which no node has a RAM disk for checkpoints.
const CheckpointingGone plan.ID = "addon/checkpointing/off"

// firstCheckpointName is xpk's name for its one configuration.
const firstCheckpointName = "my-checkpointconfiguration"

// checkpointConfig is GKE's CheckpointConfiguration, which starts the driver on the nodes that it selects.
type checkpointConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Bucket       string              `json:"cloudStorageBucketName"`
		RamdiskSize  resource.Quantity   `json:"inMemoryVolumeSize"`
		NodeSelector map[string]string   `json:"nodeSelector"`
		Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
		MountOptions []string            `json:"mountOptions,omitempty"`
	} `json:"spec"`
}

func newCheckpointConfig(name string, m spec.Checkpointing, shape catalog.Shape) *checkpointConfig {
	c := &checkpointConfig{TypeMeta: metav1.TypeMeta{APIVersion: "checkpointing.gke.io/v1", Kind: "CheckpointConfiguration"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.Spec.Bucket, c.Spec.RamdiskSize = spec.BucketName(m.Bucket), *m.RamdiskSize
	c.Spec.NodeSelector = map[string]string{catalog.LabelInstanceType: shape.MachineType}
	if taint, _ := shape.Taint(); m.TolerationKey+taint.Key != "" {
		c.Spec.Tolerations = []corev1.Toleration{{Key: cmp.Or(m.TolerationKey, taint.Key), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
	}
	// GCS FUSE's settings for files that are written once and must be seen at once by other nodes, as xpk has them.
	c.Spec.MountOptions = []string{
		"implicit-dirs", "client-protocol=http1", "metadata-cache:negative-ttl-secs:0", "metadata-cache:ttl-secs:-1",
		"metadata-cache:stat-cache-max-size-mb:-1", "metadata-cache:type-cache-max-size-mb:-1",
		"file-system:kernel-list-cache-ttl-secs:0", "read_ahead_kb=1024", "write:enable-streaming-writes:true",
	}
	return c
}

func (c *checkpointConfig) outline(withToleration bool) map[string]string {
	outline := map[string]string{"bucket": c.Spec.Bucket, "ramdisk_size": c.Spec.RamdiskSize.String()}
	if withToleration && len(c.Spec.Tolerations) > 0 {
		outline["toleration_key"] = c.Spec.Tolerations[0].Key
	}
	return outline
}

func readCheckpointConfigs(ctx context.Context, k *kube.Client) ([]checkpointConfig, error) {
	if k == nil {
		return nil, nil
	}
	all, err := kube.List[checkpointConfig](ctx, k, kube.Query{Resource: schema.GroupVersionResource{Group: "checkpointing.gke.io", Version: "v1", Resource: "checkpointconfigurations"}})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return all, err
}

// configFor finds the one that covers a machine type. A node may have only one.
func configFor(all []checkpointConfig, machineType string) *checkpointConfig {
	for i, c := range all {
		if len(c.Spec.NodeSelector) == 0 || c.Spec.NodeSelector[catalog.LabelInstanceType] == machineType {
			return &all[i]
		}
	}
	return nil
}

// PlanCheckpointing gives each type of machine a configuration. Its steps need GKE's add-on to be on.
func PlanCheckpointing(ctx context.Context, k *kube.Handle, m spec.Checkpointing, all []Slices) (plan.Plan, error) {
	var p plan.Plan
	live, err := readCheckpointConfigs(ctx, k.Client())
	for _, s := range all {
		name := firstCheckpointName
		if len(live)+len(p.Steps) > 0 {
			name = "checkpoints-" + s.Shape.MachineType
		}
		want, r := newCheckpointConfig(name, m, s.Shape), remake{risk: checkpointRisk}
		if have := configFor(live, s.Shape.MachineType); have != nil {
			want.Name, want.Spec.NodeSelector = have.Name, have.Spec.NodeSelector
			r.have, r.changed = kube.Object(have), plan.Differences(have.outline(true), want.outline(m.TolerationKey != ""))
		}
		r.want = kube.Object(want)
		id := plan.ID("addon/checkpointing/" + s.Shape.MachineType)
		if len(want.Spec.NodeSelector) == 0 {
			id = "addon/checkpointing"
		}
		if !slices.Contains(p.IDs(), id) {
			p.Add(r.steps(k, id, "Set up checkpointing on "+s.Shape.MachineType)...)
		}
	}
	return p, err
}

// PlanNoCheckpointing deletes every configuration.
func PlanNoCheckpointing(ctx context.Context, k *kube.Handle) (plan.Plan, error) {
	live, err := readCheckpointConfigs(ctx, k.Client())
	var configs []*unstructured.Unstructured
	for _, c := range live {
		configs = append(configs, kube.Named("checkpointing.gke.io/v1", "CheckpointConfiguration", "", c.Name))
	}
	return unmake(k, CheckpointingGone, "End checkpointing", checkpointRisk, configs...), err
}

// RunningCheckpointing returns the settings that all the machines share, or nil.
func RunningCheckpointing(ctx context.Context, k *kube.Client, all []Slices) (m *spec.Checkpointing, err error) {
	live, err := readCheckpointConfigs(ctx, k)
	for _, s := range all {
		c := configFor(live, s.Shape.MachineType)
		if c == nil || m != nil && (m.Bucket != c.Spec.Bucket || !m.RamdiskSize.Equal(c.Spec.RamdiskSize)) {
			return nil, err
		}
		m = &spec.Checkpointing{Bucket: c.Spec.Bucket, RamdiskSize: &c.Spec.RamdiskSize}
	}
	return m, err
}
