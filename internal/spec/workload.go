package spec

import (
	"math"
	"path"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// Workload is a training job as the user asks for it. Whatever is nil or empty takes its default.
// The paths of its problems are the names of the flags that set it.
type Workload struct {
	Name string
	// Type is a name from `slipway accelerators`.
	Type string
	// Slices counts the slices of a TPU or CPU type, and Nodes the machines of a GPU type.
	Slices, Nodes int
	// Capacity and Reservation keep the job to machines that were bought one way.
	Capacity    Capacity
	Reservation string

	Image, PullSecret string
	// Container is the name of the container that runs Command.
	Container string
	// Command is text for bash.
	Command string
	Env     []EnvVar
	// OneContainer runs Command once on each VM, even of a type that has room for several copies.
	OneContainer bool
	// Patch is a strategic merge patch, as JSON, for the pod template that runs Command.
	Patch []byte

	// Queue is a LocalQueue. Team stands for that team's namespace and queue.
	Queue, Team string
	Priority    string
	Scheduler   string
	// RequireTopology and PreferTopology are a level of the network: block, subblock, host or a node label.
	RequireTopology, PreferTopology string

	MaxRestarts int
	// RestartOn lists exit codes that restart the job, beside the usual ones.
	RestartOn   []int32
	GracePeriod time.Duration
	// TTL is how long the job is kept once it has ended.
	TTL *time.Duration

	DebugLogs bool
	// DebugDump is a gs:// prefix that receives XLA's dumps.
	DebugDump   string
	StackTraces bool
	// Ramdisk is where to mount the checkpoint RAM disk, and MultiTier picks its multi-tier driver.
	Ramdisk   string
	MultiTier bool
	// Storage names what to mount, beside what every job of the namespace gets.
	Storage []string

	// Pathways is nil for a job in which every VM runs Command.
	Pathways *Pathways
}

// Pathways is the settings of a job in which one head drives all the slices.
type Pathways struct {
	// Headless starts only the servers, for a client that connects from elsewhere.
	Headless bool
	// Scratch is a gs:// prefix.
	Scratch                               string
	ProxyImage, ServerImage, SidecarImage string
	ProxyArgs, ServerArgs, WorkerArgs     []string
	// ElasticSlices is how many slices the job can do without, each restarted up to MaxSliceRestarts times.
	ElasticSlices, MaxSliceRestarts int
}

// The defaults of a workload, which are xpk's.
const (
	DefaultGracePeriod = 30 * time.Second
	DefaultTTL         = 12 * time.Hour
)

// Headless reports whether the job has no command of the user's.
func (w *Workload) Headless() bool { return w.Pathways != nil && w.Pathways.Headless }

// Validate returns every mistake that can be found without looking at a cluster.
func (w *Workload) Validate() Problems {
	var ps Problems
	// How long a name may be depends on the pods that are made from it.
	if err := CheckName(w.Name, math.MaxInt); err != nil {
		ps.Addf("workload", "%v", err)
	}
	w.validateMachines(&ps)
	w.validateCommand(&ps)
	w.validateQueueing(&ps)
	if w.MaxRestarts < 0 || w.MaxRestarts > math.MaxInt32 {
		ps.Addf("max-restarts", "%d is not between 0 and %d", w.MaxRestarts, math.MaxInt32)
	}
	if w.TTL != nil && w.TTL.Seconds() > math.MaxInt32 {
		ps.Addf("ttl-seconds-after-finished", "the limit is %d seconds", math.MaxInt32)
	}
	if w.MultiTier && w.Ramdisk == "" {
		ps.Addf("mtc-enabled", "this picks the driver of the RAM disk, so it needs --ramdisk-directory")
	}
	if w.Ramdisk != "" && (path.Join("/", w.Ramdisk) == "/" || strings.Contains(w.Ramdisk, ":")) {
		ps.Addf("ramdisk-directory", "%q is not a folder to mount at, such as /cache", w.Ramdisk)
	}
	if w.Pathways != nil {
		w.validatePathways(&ps)
	}
	return ps
}

func (w *Workload) validateMachines(ps *Problems) {
	pool := Pool{Type: w.Type, Slices: w.Slices, Capacity: w.Capacity, Reservation: w.Reservation}
	shape, err := catalog.Parse(w.Type)
	// A GPU job may span pools, so only a cluster's size limits it.
	if shape.Kind != catalog.GPU {
		pool.Nodes = w.Nodes
	} else if w.Nodes < 0 || w.Nodes > maxClusterNodes {
		ps.Addf("pool.nodes", "%d is not between 1 and %d", w.Nodes, maxClusterNodes)
	}
	pool.validate("pool", ps)
	if len(pool.Reservations()) > 1 {
		ps.Addf("pool.reservation", "a job names one reservation; leave this out to run on any")
	}
	if err != nil || shape.Kind == catalog.TPU {
		return
	}
	if w.Pathways != nil {
		ps.Addf("pool.type", "Pathways runs on TPUs, and %s is a %s type", shape.Name, shape.Kind)
	}
	if w.StackTraces {
		ps.Addf("deploy-stacktrace-sidecar", "stack traces are collected only on TPUs, and %s is a %s type", shape.Name, shape.Kind)
	}
}

func (w *Workload) validateCommand(ps *Problems) {
	if !w.Headless() {
		if strings.TrimSpace(w.Command) == "" {
			ps.Addf("command", "a command is required")
		}
		if w.Image == "" {
			ps.Addf("docker-image", "an image is required")
		}
	}
	if err := checkArgument(w.Command); err != nil {
		ps.Addf("command", "%v", err)
	}
	checkImage("docker-image", w.Image, ps)
	checkObjectName("docker-image-pull-secret", w.PullSecret, ps)
	// Two copies of the container take the name with -1 and -2 after it.
	if w.Container != "" && len(validation.IsDNS1123Label(w.Container))+len(validation.IsDNS1123Label(w.Container+"-1")) > 0 {
		ps.Addf("docker-name", "%q is not a valid name: use up to 61 lower-case letters, digits and hyphens", w.Container)
	}
	checkBucketPath("debug-dump-gcs", w.DebugDump, ps)
	for _, v := range w.Env {
		if err := v.check(); err != nil {
			ps.Addf("env", "%v", err)
		}
		if v.Name == "XLA_FLAGS" && w.DebugDump != "" {
			ps.Addf("debug-dump-gcs", "this sets XLA_FLAGS, and so does the job's environment; leave one out")
		}
	}
}

func (w *Workload) validateQueueing(ps *Problems) {
	checkObjectName("priority", w.Priority, ps)
	checkObjectName("queue", w.Queue, ps)
	if len(w.Queue) > validation.LabelValueMaxLength {
		ps.Addf("queue", "a job names its queue in a label, which holds at most %d characters", validation.LabelValueMaxLength)
	}
	if w.RequireTopology != "" && w.PreferTopology != "" {
		ps.Addf("prefer-topology", "a job either requires a level or prefers one; leave out this or --require-topology")
	}
	for _, f := range [][2]string{{"require-topology", w.RequireTopology}, {"prefer-topology", w.PreferTopology}} {
		if f[1] != "" && len(validation.IsQualifiedName(TopologyLabel(f[1]))) > 0 {
			ps.Addf(f[0], "%q is not block, subblock, host or the key of a node label", f[1])
		}
	}
}

func (w *Workload) validatePathways(ps *Problems) {
	p := w.Pathways
	checkBucketPath("pathways-gcs-location", p.Scratch, ps)
	checkImage("proxy-server-image", p.ProxyImage, ps)
	checkImage("server-image", p.ServerImage, ps)
	checkImage("colocated-python-sidecar-image", p.SidecarImage, ps)
	if slices := max(w.Slices, 1); p.ElasticSlices < 0 || p.ElasticSlices > slices {
		ps.Addf("elastic-slices", "%d is not between 0 and the number of slices, %d", p.ElasticSlices, slices)
	}
	if limit := math.MaxInt32 / maxClusterNodes; p.MaxSliceRestarts < 0 || p.MaxSliceRestarts > limit {
		ps.Addf("max-slice-restarts", "%d is not between 0 and %d", p.MaxSliceRestarts, limit)
	}
	if p.Headless && (w.Command+w.Image+w.Container+w.DebugDump != "" || len(w.Env)+len(w.RestartOn) > 0 || w.StackTraces) {
		ps.Addf("headless", "a headless job runs no command, so leave out the flags about one, such as --command, --docker-image and --env")
	}
}

// TopologyLabel returns the node label that a level of the network goes by.
func TopologyLabel(level string) string {
	switch strings.ToLower(level) {
	case "block":
		return catalog.LabelTopologyBlock
	case "subblock", "sub-block":
		return catalog.LabelTopologySubblock
	case "host":
		return catalog.LabelTopologyHost
	}
	return level
}

func checkObjectName(path, name string, ps *Problems) {
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		ps.Addf(path, "%q is not a valid name: use lower-case letters, digits, hyphens and dots", name)
	}
}

func checkBucketPath(path, url string, ps *Problems) {
	rest, ok := strings.CutPrefix(url, "gs://")
	if bucket, _, _ := strings.Cut(rest, "/"); url != "" && (!ok || bucket == "" || strings.ContainsFunc(url, unicode.IsControl)) {
		ps.Addf(path, "%q is not a place in Cloud Storage, such as gs://my-bucket/folder", url)
	}
}
