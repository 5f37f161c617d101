package nodes

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strconv"
	"strings"

	container "google.golang.org/api/container/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

const (
	gke = "cloud.google.com/"

	// TerminationTaint marks a node whose VM is about to be taken away.
	TerminationTaint = gke + "impending-node-termination"

	poolLabel     = gke + "gke-nodepool"
	gpuLabel      = gke + "gke-accelerator"
	tpuLabel      = gke + "gke-tpu-accelerator"
	topologyLabel = gke + "gke-tpu-topology"
	queuedKey     = gke + "gke-queued"
	requestLabel  = "autoscaling.gke.io/provisioning-request"

	tpuResource corev1.ResourceName = "google.com/tpu"
	gpuResource corev1.ResourceName = "nvidia.com/gpu"

	// hostsPerSubblock is the size of an NVL72 rack, which must not be split.
	hostsPerSubblock = 18
)

// vm is one machine of a pool.
type vm struct {
	zone  string
	index int // within the pool and the zone
	// request is the resize request that the VM was added for, if any.
	request string
	// preempted says that the VM is shutting down.
	preempted bool
}

// newNode returns the Node that GKE would register for a VM, less its timestamps.
func newNode(opts Options, p machine.Pool, v vm) *corev1.Node {
	name := nodeName(opts.ClusterName, p, v)
	capacity, allocatable := resources(p)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: nodeLabels(opts.ClusterName, name, p, v)},
		Spec:       corev1.NodeSpec{Taints: nodeTaints(p, v)},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: allocatable,
			Conditions:  nodeConditions(v),
			// With no other address, the API server asks this machine for logs.
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(opts.KubeletPort)}},
			NodeInfo: corev1.NodeSystemInfo{
				Architecture:    p.Type.Arch,
				OperatingSystem: "linux",
				OSImage:         "slipway sandbox (simulated)",
				KubeletVersion:  "v" + p.Spec.Version,
			},
		},
	}
}

// nodeName follows GKE's pattern, and fits the 63 characters of a label value.
func nodeName(cluster string, p machine.Pool, v vm) string {
	prefix := "tpu"
	if p.Type.TPU == "" {
		prefix = clip(cluster, 20) + "-" + clip(p.Spec.Name, 20)
	}
	return fmt.Sprintf("gke-%s-%s-%04s", prefix, digest(cluster, p.Spec.Name, v.zone)[:8], strconv.FormatInt(int64(v.index), 36))
}

func nodeLabels(cluster, name string, p machine.Pool, v vm) map[string]string {
	config := p.Spec.Config
	l := map[string]string{}
	maps.Copy(l, config.Labels)
	set := func(key, value string) {
		if value != "" {
			l[key] = value
		}
	}
	set(corev1.LabelHostname, name)
	set(corev1.LabelOSStable, "linux")
	set(corev1.LabelArchStable, p.Type.Arch)
	set(corev1.LabelInstanceTypeStable, p.Type.Name)
	set(corev1.LabelTopologyZone, v.zone)
	set(corev1.LabelTopologyRegion, v.zone[:max(strings.LastIndex(v.zone, "-"), 0)])
	set(poolLabel, p.Spec.Name)
	set(gke+"machine-family", p.Type.Family)
	set(gke+"gke-max-pods-per-node", strconv.FormatInt(maxPods(p), 10))
	distribution, _, _ := strings.Cut(strings.ToLower(config.ImageType), "_")
	set(gke+"gke-os-distribution", cmp.Or(distribution, "cos"))

	model := provisioningModel(config)
	set(gke+"gke-provisioning", model)
	if model != "standard" {
		set(gke+"gke-"+model, "true")
	}
	if isQueued(p) {
		set(queuedKey, "true")
		set(requestLabel, v.request)
	}
	if p.Type.TPU != "" {
		set(tpuLabel, p.Type.TPU)
		set(topologyLabel, p.TPUTopology)
		set(gke+"gke-accelerator-count", strconv.Itoa(p.Type.TPUChips))
		maps.Copy(l, partitionLabels(cluster, p, v))
	}
	if gpu := gpuOf(p); gpu != nil {
		set(gke+"gke-gpu", "true")
		set(gpuLabel, gpu.AcceleratorType)
		if driver := gpu.GpuDriverInstallationConfig; driver != nil && driver.GpuDriverVersion != "INSTALLATION_DISABLED" {
			set(gke+"gke-gpu-driver-version", strings.ToLower(driver.GpuDriverVersion))
		}
	}
	if policy := p.Spec.PlacementPolicy; policy != nil {
		set(gke+"placement-policy-name", policy.PolicyName[strings.LastIndex(policy.PolicyName, "/")+1:])
	}
	maps.Copy(l, reservationLabels(config.ReservationAffinity))
	if p.Dense {
		// Pools that draw on one reservation are neighbours.
		block := digest(v.zone, cmp.Or(l[gke+"reservation-name"], cluster+"/"+p.Spec.Name), l[gke+"reservation-blocks"])
		host := v.index / max(p.Type.VMsPerHost, 1)
		subblock := host / max(hostsPerSubblock, sliceSize(p))
		set(gke+"gce-topology-block", block)
		set(gke+"gce-topology-subblock", digest(block, cmp.Or(l[gke+"reservation-subblocks"], p.Spec.Name), "subblock", strconv.Itoa(subblock)))
		set(gke+"gce-topology-host", digest(block, p.Spec.Name, "host", strconv.Itoa(host)))
	}
	return l
}

// partitionLabels name the parts of a slice that a job can have to itself: the
// cube that super-slicing joins to others, or each shape that fits in a v6e slice.
func partitionLabels(cluster string, p machine.Pool, v vm) map[string]string {
	l := map[string]string{}
	if p.ProvisionOnly {
		l[gke+"gke-tpu-partition-"+p.TPUTopology+"-id"] = digest(cluster, p.Spec.Name, "partition")
		l[gke+"gke-tpu-partition-"+p.TPUTopology+"-state"] = "HEALTHY"
	}
	if p.Type.Family != "ct6e" || sliceSize(p) == 1 {
		return l
	}
	// Each shape has twice the hosts of the one before.
	for i, shape := range []string{"2x2", "2x4", "4x4", "4x8", "8x8", "8x16", "16x16"} {
		if 1<<i <= sliceSize(p) {
			l[gke+"gke-tpu-slice-"+shape+"-id"] = digest(cluster, p.Spec.Name, shape, strconv.Itoa(v.index>>i))
		}
	}
	return l
}

func provisioningModel(config *container.NodeConfig) string {
	switch {
	case config.Spot:
		return "spot"
	case config.Preemptible:
		return "preemptible"
	case config.FlexStart:
		return "flex-start"
	}
	return "standard"
}

// reservationLabels reads a value of the form
// [projects/P/reservations/]R[/reservationBlocks/B[/reservationSubBlocks/S]].
func reservationLabels(affinity *container.ReservationAffinity) map[string]string {
	if affinity == nil || affinity.ConsumeReservationType != "SPECIFIC_RESERVATION" || len(affinity.Values) == 0 {
		return nil
	}
	path := strings.Split(affinity.Values[0], "/")
	if len(path)%2 == 1 {
		path = append([]string{"reservations"}, path...)
	}
	l := map[string]string{gke + "reservation-affinity": "specific"}
	for _, part := range reservationParts() {
		if len(path) > 0 && path[0] == part.collection {
			l[part.label], path = path[1], path[2:]
		}
	}
	return l
}

// reservationPart is a step of a reservation's path, with the label that holds its name.
type reservationPart struct{ collection, label string }

func reservationParts() []reservationPart {
	return []reservationPart{
		{"projects", gke + "reservation-project"}, {"reservations", gke + "reservation-name"},
		{"reservationBlocks", gke + "reservation-blocks"}, {"reservationSubBlocks", gke + "reservation-subblocks"},
	}
}

func nodeTaints(p machine.Pool, v vm) []corev1.Taint {
	effects := map[string]corev1.TaintEffect{
		"NO_SCHEDULE":        corev1.TaintEffectNoSchedule,
		"PREFER_NO_SCHEDULE": corev1.TaintEffectPreferNoSchedule,
		"NO_EXECUTE":         corev1.TaintEffectNoExecute,
	}
	var taints []corev1.Taint
	// The API server refuses two taints with one key and effect.
	add := func(key, value string, effect corev1.TaintEffect) {
		for _, t := range taints {
			if t.Key == key && t.Effect == effect {
				return
			}
		}
		taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: effect})
	}
	fence := func(when bool, key, value string) {
		if when {
			add(key, value, corev1.TaintEffectNoSchedule)
		}
	}
	config := p.Spec.Config
	for _, t := range config.Taints {
		add(t.Key, t.Value, cmp.Or(effects[t.Effect], corev1.TaintEffectNoSchedule))
	}
	armWelcome := config.TaintConfig != nil && config.TaintConfig.ArchitectureTaintBehavior == "NONE"
	fence(p.Type.TPU != "", string(tpuResource), "present")
	fence(gpuOf(p) != nil, string(gpuResource), "present")
	fence(p.Type.Arch == "arm64" && !armWelcome, corev1.LabelArchStable, "arm64")
	fence(config.Spot && isAutoprovisioned(p), gke+"gke-spot", "true")
	fence(isQueued(p), queuedKey, "true")
	fence(v.preempted, TerminationTaint, "")
	return taints
}

func nodeConditions(v vm) []corev1.NodeCondition {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"}
	if v.preempted {
		ready = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: "node is shutting down"}
	}
	return []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		ready,
	}
}

// digest returns a stable identifier that looks like Compute Engine's.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

func clip(s string, n int) string { return strings.TrimRight(s[:min(len(s), n)], "-.") }
