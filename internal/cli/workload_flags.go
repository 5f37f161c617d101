package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/workload"
)

// workloadFlags is the flags that describe a job, on both create commands.
type workloadFlags struct {
	flags *pflag.FlagSet
	name  *workloadName
	w     spec.Workload
	p     spec.Pathways
	image imageFlags

	tpuType, deviceType               string
	onDemand, spot, flex              bool
	env                               []string
	envFile, patchFile, restartOn     string
	grace, ttl                        duration
	parallel, pathways                bool
	proxyArgs, serverArgs, workerArgs string
}

const pathwaysGroup = "Pathways"

func (f *workloadFlags) defineJob(cmd *cobra.Command) {
	f.flags, f.name = cmd.Flags(), workloadNameFlag(cmd)
	w := &f.w
	group(cmd, workloadGroup, func(fs *pflag.FlagSet) {
		fs.StringVar(&w.Command, "command", "", "`text` that bash runs")
		fs.StringVar(&w.Image, "docker-image", "", "`image` to run it in (default: one built from --script-dir)")
		fs.StringVar(&f.tpuType, "tpu-type", "", "TPU `type`, such as v6e-16")
		fs.StringVar(&f.deviceType, "device-type", "", "TPU, GPU or CPU `type`, such as h100-80gb-8 (default: the cluster's only one)")
		fs.IntVar(&w.Slices, "num-slices", 1, "`number` of TPU or CPU slices")
		fs.IntVar(&w.Nodes, "num-nodes", 1, "`number` of GPU machines")
		fs.StringArrayVar(&f.env, "env", nil, "variable as `NAME=VALUE` (repeatable)")
		fs.StringArrayVar(&w.Storage, "storage", nil, "`name` of a storage to mount (repeatable)")
		fs.StringVar(&f.envFile, "env-file", "", "`file` of NAME=VALUE lines, which --env overrides")
	})
	f.image.define(cmd)
}

func (f *workloadFlags) defineOptions(cmd *cobra.Command) {
	w := &f.w
	group(cmd, "Queueing and placement", func(fs *pflag.FlagSet) {
		fs.StringVar(&w.Priority, "priority", queue.DefaultPriority, "priority `class`: very-low, low, medium, high, very-high or the cluster's own")
		fs.StringVar(&w.Queue, "queue", "", "`name` of the LocalQueue (default: the namespace's own)")
		fs.StringVar(&w.RequireTopology, "require-topology", "", "wait until all pods fit in one `level`: block, subblock, host or a node label")
		fs.StringVar(&w.PreferTopology, "prefer-topology", "", "try to fit all pods in one `level`")
		fs.BoolVar(&f.onDemand, "on-demand", false, "keep off Spot and flex-start machines")
		fs.BoolVar(&f.spot, "spot", false, "run only on Spot machines")
		fs.BoolVar(&f.flex, "flex", false, "run only on flex-start machines")
		fs.StringVar(&w.Reservation, "reservation", "", "run only on the machines of this `reservation`")
		fs.StringVar(&w.Scheduler, "scheduler", "", "`name` of the scheduler that places the pods")
	})
	f.grace, f.ttl = duration(spec.DefaultGracePeriod), duration(spec.DefaultTTL)
	group(cmd, "Restarts", func(fs *pflag.FlagSet) {
		fs.IntVar(&w.MaxRestarts, "max-restarts", 0, "`times` to restart after a signal, a lost node or exit code 42")
		fs.StringVar(&f.restartOn, "restart-on-exit-codes", "", "more exit `codes` to restart on, such as 1,10-12")
		fs.Var(&f.grace, "termination-grace-period-seconds", "time from SIGTERM to SIGKILL")
		fs.Var(&f.ttl, "ttl-seconds-after-finished", "time to keep the job and its logs after it ends")
	})
	group(cmd, "Pod", func(fs *pflag.FlagSet) {
		fs.StringVar(&f.patchFile, "patch", "", "YAML `file` to merge into the pod template")
		fs.StringVar(&w.Container, "docker-name", "", "`name` of the container (default: jax-tpu, or gpu-image)")
		fs.StringVar(&w.PullSecret, "docker-image-pull-secret", "", "`name` of the Secret to pull images with")
		fs.BoolVar(&f.parallel, "use-parallel-containers", true, "run the command twice on each tpu7 and tpu7x VM")
		fs.StringVar(&w.Ramdisk, "ramdisk-directory", "", "`folder` to mount the checkpoint RAM disk at")
		fs.BoolVar(&w.MultiTier, "mtc-enabled", false, "back the RAM disk with multi-tier checkpointing")
		fs.BoolVar(&w.DebugLogs, "enable-debug-logs", false, "turn on verbose TPU and TensorFlow logs")
		fs.StringVar(&w.DebugDump, "debug-dump-gcs", "", "gs:// `prefix` to copy XLA dumps to when the command ends")
		fs.BoolVar(&w.StackTraces, "deploy-stacktrace-sidecar", false, "add a container that prints TPU stack traces")
	})
	refuse(cmd, "name the part's own type with --tpu-type, as in v6e-2x4", "sub-slicing-topology")
}

func (f *workloadFlags) definePathways(cmd *cobra.Command, shown bool) {
	p := &f.p
	group(cmd, pathwaysGroup, func(fs *pflag.FlagSet) {
		fs.BoolVar(&p.Headless, "headless", false, "start only the servers, for a client that runs elsewhere")
		fs.StringVar(&p.Scratch, "pathways-gcs-location", "", "gs:// `prefix` for temporary files (default: a bucket in the project)")
		fs.IntVar(&p.ElasticSlices, "elastic-slices", 0, "`number` of slices that the job can do without")
		fs.IntVar(&p.MaxSliceRestarts, "max-slice-restarts", 1, "`times` to restart each slice of an elastic job")
		fs.StringVar(&p.ProxyImage, "proxy-server-image", "", "`image` of the proxy")
		fs.StringVar(&p.ServerImage, "server-image", "", "`image` of the resource manager and the workers")
		fs.StringVar(&p.SidecarImage, "colocated-python-sidecar-image", "", "`image` of a Python sidecar for each worker")
		fs.StringVar(&f.proxyArgs, "custom-pathways-proxy-server-args", "", "more `arguments` for the proxy")
		fs.StringVar(&f.serverArgs, "custom-pathways-server-args", "", "more `arguments` for the resource manager")
		fs.StringVar(&f.workerArgs, "custom-pathways-worker-args", "", "more `arguments` for the workers")
		fs.VisitAll(func(flag *pflag.Flag) { flag.Hidden = !shown })
	})
	cmd.Flags().BoolVar(&f.pathways, "use-pathways", shown, "")
	cmd.Flags().Lookup("use-pathways").Hidden = true
}

// spec returns the valid workload that the flags describe.
func (f *workloadFlags) spec(args []string) (*spec.Workload, error) {
	w := f.w
	var err error
	if w.Name, err = f.name.get(args); err != nil {
		return nil, err
	}
	var ps spec.Problems
	f.readMachines(&w, &ps)
	f.readPathways(&w, &ps)
	f.image.read(&w, &ps)
	w.OneContainer, w.GracePeriod = !f.parallel, time.Duration(f.grace)
	if f.flags.Changed("ttl-seconds-after-finished") {
		w.TTL = new(time.Duration(f.ttl))
	}
	if w.RestartOn, err = spec.ParseExitCodes(f.restartOn); err != nil {
		ps.Addf("restart-on-exit-codes", "%v", err)
	}
	if w.Env, err = readEnvFile(f.envFile); err != nil {
		ps.Addf("env-file", "%v", err)
	}
	for _, text := range f.env {
		if v, err := spec.ParseEnv(text, os.LookupEnv); err != nil {
			ps.Addf("env", "%v", err)
		} else {
			w.Env = append(w.Env, v)
		}
	}
	if w.Patch, err = workload.ReadPatch(f.patchFile); err != nil {
		ps.Addf("patch", "%v", err)
	}
	// A type that is left out is looked for in the cluster.
	return &w, slices.DeleteFunc(append(ps, w.Validate()...), func(p spec.Problem) bool { return w.Type == "" && p.Path == "pool.type" }).Err()
}

func (f *workloadFlags) readMachines(w *spec.Workload, ps *spec.Problems) {
	if w.Type = cmp.Or(f.tpuType, f.deviceType); f.tpuType != "" && f.deviceType != "" {
		ps.Addf("device-type", "give this or --tpu-type, not both")
	}
	if w.Slices == 0 {
		ps.Addf("num-slices", "a job needs at least 1")
	}
	switch w.Nodes {
	case 0:
		ps.Addf("num-nodes", "a job needs at least 1")
	case 1:
		w.Nodes = 0 // The default, which suits every kind of type.
	}
	given := map[spec.Capacity]bool{spec.OnDemand: f.onDemand, spec.Spot: f.spot, spec.Flex: f.flex, spec.Reserved: w.Reservation != ""}
	for _, capacity := range []spec.Capacity{spec.OnDemand, spec.Spot, spec.Flex, spec.Reserved} {
		if !given[capacity] {
			continue
		}
		if w.Capacity != "" {
			ps.Addf(string(capacity), "give this or --%s, not both", w.Capacity)
		}
		w.Capacity = capacity
	}
}

func (f *workloadFlags) readPathways(w *spec.Workload, ps *spec.Problems) {
	if !f.pathways {
		f.flags.Visit(func(flag *pflag.Flag) {
			if slices.Contains(flag.Annotations[groupAnnotation], pathwaysGroup) {
				ps.Addf(flag.Name, "this is for Pathways jobs; use `slipway workload create-pathways`")
			}
		})
		return
	}
	p := f.p
	p.ProxyArgs, p.ServerArgs, p.WorkerArgs = strings.Fields(f.proxyArgs), strings.Fields(f.serverArgs), strings.Fields(f.workerArgs)
	if p.ElasticSlices == 0 && p.MaxSliceRestarts != 1 {
		ps.Addf("max-slice-restarts", "this is for elastic jobs, so it needs --elastic-slices")
	}
	w.Pathways = &p
}

// blame puts the flags' names on the problems of a workload.
func (f *workloadFlags) blame(err error) error {
	typeFlag := "--device-type"
	if f.deviceType == "" {
		typeFlag = "--tpu-type"
	}
	return nameFlags(err, map[string]string{
		"pool.type": typeFlag, "pool.slices": "--num-slices", "pool.nodes": "--num-nodes",
		"pool.capacity": "--flex", "pool.reservation": "--reservation",
	})
}

func readEnvFile(path string) ([]spec.EnvVar, error) {
	if path == "" {
		return nil, nil
	}
	text, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return spec.ParseEnvFile(path, string(text), os.LookupEnv)
}
