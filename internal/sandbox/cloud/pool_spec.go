package cloud

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	container "google.golang.org/api/container/v1beta1"

	"github.com/slipway-dev/slipway/internal/sandbox/machine"
)

// newPool checks the pool in a creation request and fills in what GKE would.
func (s *Server) newPool(cl *cluster, spec *container.NodePool) (p *pool, err error) {
	if err := checkName("node_pool.name", spec.Name, maxGKEName); err != nil {
		return nil, err
	}
	if spec.Version, err = nodeVersion(spec.Version, cl.spec); err != nil {
		return nil, err
	}
	spec.Status, spec.StatusMessage, spec.Conditions = provisioning, "", nil
	if len(spec.Locations) == 0 {
		spec.Locations = slices.Clone(cl.spec.Locations)
	}
	spec.Management = cmp.Or(spec.Management, &container.NodeManagement{AutoRepair: true, AutoUpgrade: true})
	spec.MaxPodsConstraint = cmp.Or(spec.MaxPodsConstraint, clone(cl.spec.DefaultMaxPodsConstraint))
	spec.UpgradeSettings = cmp.Or(spec.UpgradeSettings, &container.UpgradeSettings{MaxSurge: 1})
	// A node's pod range has at least twice as many addresses as it may have pods.
	spec.PodIpv4CidrSize = int64(32 - bits.Len64(uint64(2*spec.MaxPodsConstraint.MaxPodsPerNode-1)))
	network := ensure(&spec.NetworkConfig)
	network.Subnetwork = cmp.Or(network.Subnetwork, cl.spec.NetworkConfig.Subnetwork)
	network.EnablePrivateNodes = network.EnablePrivateNodes || cl.spec.NetworkConfig.DefaultEnablePrivateNodes
	config := ensure(&spec.Config)
	if config.WorkloadMetadataConfig == nil && read(cl.spec.WorkloadIdentityConfig).WorkloadPool != "" {
		config.WorkloadMetadataConfig = &container.WorkloadMetadataConfig{Mode: "GKE_METADATA"}
	}
	p = &pool{cluster: cl, suffix: randomHex(8), Pool: machine.Pool{Spec: spec, NodesPerZone: int(spec.InitialNodeCount)}}
	if err := s.resolve(p); err != nil {
		return nil, err
	}
	return p, s.connectPool(p)
}

// resolve works out a pool's hardware from its spec, checks the whole, and
// adds what GKE adds. It runs at creation and again after each edit.
func (s *Server) resolve(p *pool) (err error) {
	if err := cmp.Or(p.resolveMachine(), checkZones("node_pool.locations", p.Spec.Locations, regionOf(p.cluster.ref.Location))); err != nil {
		return err
	}
	if err := s.resolvePlacement(p); err != nil {
		return err
	}
	fillNodeConfig(p)
	if err := cmp.Or(checkNodeConfig(p), checkCapacityType(p), checkAutoscaling(p), checkSize(p)); err != nil {
		return err
	}
	if p.reservation, err = s.findReservation(p); err != nil {
		return err
	}
	dense := p.reservation != nil && p.reservation.Dense
	if p.ProvisionOnly && !dense {
		return invalid("A workload policy in PROVISION_ONLY mode requires a dense reservation.")
	}
	p.Dense = p.Dense || dense
	// Flex-start machines of the A3 and later series are allocated together.
	p.Dense = p.Dense || p.Spec.Config.FlexStart && slices.Contains([]string{"a3", "a4", "a4x"}, p.Type.Family)
	p.Spec.Etag = randomHex(32)
	return nil
}

func (p *pool) resolveMachine() error {
	const field = "node_pool.config.accelerators"
	config := p.Spec.Config
	config.MachineType = cmp.Or(config.MachineType, "e2-medium")
	t, ok := machine.Lookup(config.MachineType)
	if !ok {
		return invalidField("node_pool.config.machine_type", config.MachineType, "The machine type does not exist.")
	}
	if len(config.Accelerators) == 0 && t.GPUs > 0 {
		config.Accelerators = []*container.AcceleratorConfig{{AcceleratorType: t.GPU, AcceleratorCount: int64(t.GPUs)}}
	}
	if len(config.Accelerators) > 1 {
		return invalidField(field, len(config.Accelerators), "A node pool has one type of accelerator.")
	}
	for _, a := range config.Accelerators {
		// N1 is the one family whose GPUs are attached and not built in.
		attachable := []string{"nvidia-tesla-t4", "nvidia-tesla-p4", "nvidia-tesla-p100", "nvidia-tesla-v100"}
		if t.Family == "n1" && slices.Contains(attachable, a.AcceleratorType) && slices.Contains([]int64{1, 2, 4}, a.AcceleratorCount) {
			t.GPU, t.GPUs = a.AcceleratorType, int(a.AcceleratorCount)
		}
		if t.GPUs == 0 {
			return invalidField(field, a.AcceleratorType, "Machine type %s does not support %d of this accelerator.", t.Name, a.AcceleratorCount)
		}
		if a.AcceleratorType != t.GPU || a.AcceleratorCount != int64(t.GPUs) {
			return invalidField(field, a.AcceleratorType, "Machine type %s has %d of %s; the request has %d.", t.Name, t.GPUs, t.GPU, a.AcceleratorCount)
		}
	}
	p.Type = t
	return nil
}

// needsHyperdisk reports whether a machine type cannot boot from Persistent Disk.
func needsHyperdisk(t machine.Type) bool {
	return t.Name == "a3-ultragpu-8g" || slices.Contains([]string{"ct6e", "tpu7", "tpu7x", "a4", "a4x", "n4", "c4", "c4a"}, t.Family)
}

func fillNodeConfig(p *pool) {
	config, boot := p.Spec.Config, ensure(&p.Spec.Config.BootDisk)
	diskType := "pd-balanced"
	if needsHyperdisk(p.Type) {
		diskType = "hyperdisk-balanced"
	}
	config.DiskType, config.DiskSizeGb = cmp.Or(config.DiskType, boot.DiskType, diskType), cmp.Or(config.DiskSizeGb, boot.SizeGb, 100)
	boot.DiskType, boot.SizeGb = config.DiskType, config.DiskSizeGb
	config.ImageType = strings.ToUpper(cmp.Or(config.ImageType, defaultImage))
	config.ServiceAccount = cmp.Or(config.ServiceAccount, "default")
	config.ShieldedInstanceConfig = cmp.Or(config.ShieldedInstanceConfig, &container.ShieldedInstanceConfig{EnableIntegrityMonitoring: true})
	if config.Metadata["disable-legacy-endpoints"] == "" {
		put(&config.Metadata, "disable-legacy-endpoints", "true")
	}
	if len(config.OauthScopes) == 0 {
		config.OauthScopes = []string{"https://www.googleapis.com/auth/logging.write", "https://www.googleapis.com/auth/monitoring"}
	}
	// GKE does not keep the order of these, so a client must not rely on it.
	slices.Sort(config.OauthScopes)
	slices.Sort(config.Tags)
	upgrade := p.Spec.UpgradeSettings
	upgrade.Strategy = cmp.Or(upgrade.Strategy, "SURGE")
	if a := p.Spec.Autoscaling; a != nil && a.Enabled {
		a.LocationPolicy = cmp.Or(a.LocationPolicy, "BALANCED")
	}
	markNodes(p)
}

// capacity names the way in which a pool gets its VMs.
func (p *pool) capacity() string {
	switch config := p.Spec.Config; {
	case config.Spot || config.Preemptible:
		return "spot"
	case config.FlexStart:
		return "flex-start"
	case read(config.ReservationAffinity).ConsumeReservationType == "SPECIFIC_RESERVATION":
		return "reservation"
	}
	return "on-demand"
}

// markNodes adds the taints and resource labels that are GKE's own.
func markNodes(p *pool) {
	config := p.Spec.Config
	put(&config.ResourceLabels, "goog-gke-node-pool-provisioning-model", p.capacity())
	taint := "nvidia.com/gpu"
	switch {
	case p.Type.TPUChips > 0:
		taint = "google.com/tpu"
		config.ResourceLabels["goog-gke-tpu-node-pool-type"] = "single-host"
		if p.sliceVMs > 1 {
			config.ResourceLabels["goog-gke-tpu-node-pool-type"] = "multi-host"
		}
	case p.Type.GPUs == 0:
		return
	}
	config.ResourceLabels["goog-gke-accelerator-type"] = cmp.Or(p.Type.TPU, p.Type.GPU)
	if !slices.ContainsFunc(config.Taints, func(t *container.NodeTaint) bool { return t.Key == taint }) {
		config.Taints = append(config.Taints, &container.NodeTaint{Key: taint, Value: "present", Effect: "NO_SCHEDULE"})
	}
}

func put(m *map[string]string, k, v string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[k] = v
}
