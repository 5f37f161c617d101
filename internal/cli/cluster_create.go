package cli

import (
	"cmp"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/spec"
)

const noTerraform = "slipway uses no Terraform and keeps no state"

// createFlags is the command line of `cluster create`. Most flags write straight into the spec.
type createFlags struct {
	cluster  spec.Cluster
	pool     spec.Pool
	features featureFlags

	tpuType, deviceType  string
	onDemand, spot, flex bool
	oldMachineType       string
	cubes                int
	ignorePoolErrors     bool

	autoprovision *bool
	chips         spec.Autoprovisioning
	// These are parts of gcloud command lines.
	clusterArguments, poolArguments, sliceArguments string
}

func (a *app) clusterCreateCommand(pathways bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Create a cluster that is ready for jobs, or add to one",
		Long: `Create a cluster with node pools, JobSet, Kueue and queues. On a cluster that
exists, do only what is missing: another type adds pools beside the old ones, and
a flag that is left out changes nothing. Whatever would destroy something is
listed, and asked about, first.`,
		Example: `  slipway cluster create --cluster c1 --zone us-east5-b \
    --tpu-type v6e-16 --num-slices 2 --spot`,
		Args: positional(0, 0),
	}
	if pathways {
		cmd.Use, cmd.Short, cmd.Long = "create-pathways", "Create a cluster as create does, with Pathways turned on", ""
		cmd.Example = strings.Replace(cmd.Example, "create", "create-pathways", 1)
	}
	a.defineCreate(cmd, a.clusterFlags(cmd), &createFlags{}, pathways)
	return cmd
}

// defineCreate gives a command the flags and the work of create.
func (a *app) defineCreate(cmd *cobra.Command, t *target, f *createFlags, pathways bool) {
	f.defineAdapt(cmd)
	f.defineMachines(cmd)
	f.defineQueues(cmd)
	f.defineSystem(cmd)
	f.defineNetwork(cmd)
	f.features.define(cmd)
	f.defineDrivers(cmd)
	f.defineGPUAddons(cmd)
	f.defineArguments(cmd)
	out := a.outputFlag(cmd)
	refuse(cmd, noTerraform, "cluster-state-gcs-bucket")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ref, err := t.defaults()
		if err := cmp.Or(t.check(), err); err != nil {
			return err
		}
		c, err := f.spec()
		if err != nil {
			return err
		}
		c.Name, c.Project, c.Zone = ref.Name, ref.Project, ref.Location
		if pathways {
			if c.Pathways != nil && !*c.Pathways {
				return spec.Invalidf("create-pathways cannot turn Pathways off; use `slipway cluster create`")
			}
			c.Pathways = new(true)
		}
		if reflect.ValueOf(c.Pools[0]).IsZero() && !c.Adapt {
			c.Pools = []spec.Pool{} // No flag is about machines, so those of an existing cluster stay as they are.
		}
		_, err = a.converge(cmd.Context(), convergence{spec: c, context: t.context, out: out, ignorePoolErrors: f.ignorePoolErrors})
		return nameFlags(err, f.names())
	}
}

func (f *createFlags) defineMachines(cmd *cobra.Command) {
	group(cmd, "Machines", func(fs *pflag.FlagSet) {
		fs.StringVar(&f.tpuType, "tpu-type", "", "TPU `type`, such as v6e-16; see slipway accelerators")
		fs.StringVar(&f.deviceType, "device-type", "", "TPU, GPU or CPU `type`, such as h100-80gb-8")
		fs.Var(positive{&f.pool.Slices}, "num-slices", "`number` of TPU or CPU slices (default: those there are, or 1)")
		fs.Var(positive{&f.pool.Nodes}, "num-nodes", "`number` of GPU machines (default: those there are, or 2)")
		optionalBool(fs, &f.pool.SubSlicing, "sub-slicing", "let jobs of smaller v6e types take parts of a slice")
		optionalBool(fs, &f.pool.SuperSlicing, "super-slicing", "make tpu7x-4x4x4 cubes, which are joined into the slice that a job asks for")
		fs.Var(positive{&f.cubes}, "num-cubes", "with --super-slicing, the `number` of cubes; the same as --num-slices")
		optionalBool(fs, &f.cluster.Pathways, "enable-pathways", "add a CPU pool and quota for Pathways heads")
	})
	group(cmd, "Capacity (choose one)", func(fs *pflag.FlagSet) {
		fs.BoolVar(&f.onDemand, "on-demand", false, "on-demand machines")
		fs.BoolVar(&f.spot, "spot", false, "spot machines, which may be taken back")
		fs.StringVar(&f.pool.Reservation, "reservation", "", "machines of the reservation `NAME`, or projects/OWNER/reservations/NAME; a comma list is filled in order")
		fs.BoolVar(&f.flex, "flex", false, "flex-start machines, which come when a job needs them")
		fs.StringVar((*string)(&f.pool.Capacity), "capacity", "", "`ways` to try in order after a stock-out, such as reservation,spot,flex")
	})
}

func (f *createFlags) defineQueues(cmd *cobra.Command) {
	c := &f.cluster
	group(cmd, "Queues", func(fs *pflag.FlagSet) {
		fs.Func("team", "give a team a namespace and a queue, as `NAME=SHARE` (repeatable)", func(text string) error {
			name, share, _ := strings.Cut(text, "=")
			n, err := strconv.Atoi(strings.TrimSuffix(share, "%"))
			if err != nil {
				return errors.New("write NAME=SHARE with a whole number, as in vision=60")
			}
			c.Teams = append(c.Teams, spec.Team{Name: name, Share: n})
			return nil
		})
		fs.StringVar(&c.Kueue.ConfigPath, "kueue-config", "", "YAML or .tftpl `file` of your own queues, merged with slipway's")
		fs.Func("kueue-config-var", "template variable of that file, as `NAME=VALUE` (repeatable)", func(text string) error {
			name, value, ok := strings.Cut(text, "=")
			if !ok || name == "" {
				return errors.New("write NAME=VALUE")
			}
			if c.Kueue.ConfigTemplateVars == nil {
				c.Kueue.ConfigTemplateVars = map[string]any{}
			}
			c.Kueue.ConfigTemplateVars[name] = value
			return nil
		})
		optionalBool(fs, &c.TopologyAware, "topology-aware", "place machines compactly, and schedule jobs by network topology")
		fs.BoolVar(&f.pool.QueuedProvisioning, "queued-provisioning", false, "with --flex, order all of a job's TPUs before it starts")
		fs.Func("cpu-limit", "most `cpus` that admitted jobs may request together", quantityInto(&c.CPULimit))
		fs.Func("memory-limit", "most `memory` that admitted jobs may request together, such as 192Gi", quantityInto(&c.MemoryLimit))
	})
}

func (f *createFlags) defineSystem(cmd *cobra.Command) {
	c := &f.cluster
	versions := func(v addon.Versions) string {
		return "`release` to run: " + v.Range() + " (default " + v.Default + ")"
	}
	group(cmd, "Versions and system", func(fs *pflag.FlagSet) {
		fs.StringVar(&c.GKEVersion, "gke-version", "", "GKE `version` (default: the rapid channel's)")
		fs.StringVar(&c.Kueue.Version, "kueue-version", "", "Kueue "+versions(addon.KueueVersions()))
		fs.StringVar(&c.JobSet.Version, "jobset-version", "", "JobSet "+versions(addon.JobSetVersions()))
		fs.StringVar(&c.SystemPool.MachineType, "default-pool-cpu-machine-type", "", "machine `type` of the system pool (default "+spec.DefaultSystemMachineType+")")
		fs.Var(positive{&c.SystemPool.Nodes}, "default-pool-cpu-num-nodes", "`number` of nodes that the system pool starts with (default "+strconv.Itoa(spec.DefaultSystemNodes)+")")
		fs.StringVar(&c.PathwaysMachineType, "pathways-gce-machine-type", "", "machine `type` of Pathways heads (default "+spec.DefaultPathwaysMachineType+")")
		fs.StringVar(&f.pool.HostMaintenance, "host-maintenance-interval", "", "`mode` of host maintenance: AS_NEEDED (default) or PERIODIC")
		optionalBool(fs, &c.CoreDNS, "coredns", "run CoreDNS in place of kube-dns (default on a new cluster; --no-coredns turns it off)")
		fs.BoolVar(&f.ignorePoolErrors, "ignore-nodepool-creation-errors", false, "exit 0 although some pools could not be created")
		fs.StringVar(&f.oldMachineType, "cluster-cpu-machine-type", "", "")
		fs.Lookup("cluster-cpu-machine-type").Hidden = true
	})
}

// spec checks what only flags can get wrong, and leaves the rest to the spec's own validation.
func (f *createFlags) spec() (*spec.Cluster, error) {
	c, pool := f.cluster, f.pool
	var err error
	if c.Features, err = f.features.spec(); err != nil {
		return nil, err
	}
	if f.tpuType != "" && f.deviceType != "" {
		return nil, spec.Invalidf("give --tpu-type or --device-type, not both; for two types, run the command once for each")
	}
	pool.Type = cmp.Or(f.tpuType, f.deviceType)
	switch {
	case f.cubes == 0:
	case !spec.On(pool.SuperSlicing):
		return nil, spec.Invalidf("--num-cubes needs --super-slicing; without it, give --num-slices")
	case cmp.Or(pool.Slices, f.cubes) != f.cubes:
		return nil, spec.Invalidf("--num-cubes and --num-slices are the same number; give one")
	default:
		pool.Slices = f.cubes
	}
	var chosen []string
	if pool.Capacity = pool.Capacity.Respelt(); pool.Capacity != "" {
		chosen = []string{"--capacity"}
	}
	for _, capacity := range []struct {
		spec.Capacity
		set bool
	}{{spec.OnDemand, f.onDemand}, {spec.Spot, f.spot}, {spec.Reserved, pool.Reservation != "" && f.pool.Capacity == ""}, {spec.Flex, f.flex}} {
		if capacity.set {
			pool.Capacity, chosen = capacity.Capacity, append(chosen, "--"+string(capacity.Capacity))
		}
	}
	if len(chosen) > 1 {
		return nil, spec.Invalidf("%s are different ways to buy machines; choose one, or give an order as in --capacity reservation,spot", strings.Join(chosen, " and "))
	}
	pool.HostMaintenance = strings.ToUpper(pool.HostMaintenance)
	c.SystemPool.MachineType = cmp.Or(f.oldMachineType, c.SystemPool.MachineType)
	if err := f.applyCloudFlags(&c, &pool); err != nil {
		return nil, err
	}
	c.Pools, c.Partial = []spec.Pool{pool}, true
	return &c, nil
}

// names maps the spec's keys to flags, where they differ.
func (f *createFlags) names() map[string]string {
	typeFlag := "--tpu-type or --device-type"
	if f.tpuType != "" {
		typeFlag = "--tpu-type"
	} else if f.deviceType != "" {
		typeFlag = "--device-type"
	}
	return map[string]string{
		"name":                             "--cluster",
		"pools.type":                       typeFlag,
		"pools.slices":                     "--num-slices",
		"pools.nodes":                      "--num-nodes",
		"pools.capacity":                   "capacity",
		"pools.reservation":                "--reservation",
		"pools.queued_provisioning":        "--queued-provisioning",
		"pools.host_maintenance_interval":  "--host-maintenance-interval",
		"system_pool.machine_type":         "--default-pool-cpu-machine-type",
		"system_pool.nodes":                "--default-pool-cpu-num-nodes",
		"pathways":                         "--enable-pathways",
		"pathways_machine_type":            "--pathways-gce-machine-type",
		"workload_identity":                "--enable-workload-identity",
		"csi_drivers.gcsfuse":              "--enable-gcsfuse-csi-driver",
		"csi_drivers.lustre_legacy_port":   "--enable-legacy-lustre-port",
		"private_endpoint":                 "--enable-private-endpoint",
		"raw":                              "--custom-cluster-arguments",
		"system_pool.raw":                  "--custom-cluster-arguments",
		"pools.raw":                        "--custom-nodepool-arguments",
		"pools.sub_slicing":                "--sub-slicing",
		"pools.super_slicing":              "--super-slicing",
		"pools.min_nodes":                  "--custom-nodepool-arguments",
		"pools.compact":                    "--custom-nodepool-arguments",
		"pools.placement_policy":           "--custom-nodepool-arguments",
		"pools.additional_networks":        "the pool's networks",
		"pools.gpu_networks":               "--gpu-networks",
		"pools.autoprovisioning":           "--enable-autoprovisioning",
		"pools.autoprovisioning.min_chips": "--autoprovisioning-min-chips",
		"pools.autoprovisioning.max_chips": "--autoprovisioning-max-chips",
		"teams.name":                       "--team",
		"teams.share":                      "--team",
		"kueue.config_path":                "--kueue-config",
		"kueue.config_template_vars":       "--kueue-config-var",
		"pools":                            "the settings of pools",
		"gpu_addons.host_nccl":             "--no-gpu-host-nccl",
		"ray":                              "--ray-version",
		"checkpointing":                    "--enable-mtc",
		"checkpointing.bucket":             "--mtc-gcs-bucket",
		"checkpointing.ramdisk_size":       "--mtc-ramdisk-size",
		"checkpointing.toleration_key":     "--mtc-toleration-key",
		"tensorboard":                      "--create-vertex-tensorboard",
	}
}
