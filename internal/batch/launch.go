package batch

import (
	_ "embed" // for the scripts
	"fmt"
	"strconv"
	"strings"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/spec"
)

// The script travels in a variable and is run from a file, so that the kernel reads its first line.
var (
	//go:embed launch.sh
	launchScript string
	//go:embed srun.sh
	srunScript string
)

const scriptVariable = "SLIPWAY_SCRIPT"

// launcher is the bash text that sets what differs from pod to pod, and then runs the script.
func (s *Spec) launcher() string {
	var b strings.Builder
	if s.array == nil {
		fmt.Fprintf(&b, "export SLURM_JOB_ID=%d SLURM_NODEID=$JOB_COMPLETION_INDEX SLURM_PROCID=$((JOB_COMPLETION_INDEX * %d))\n", s.ID, s.tasks)
	} else {
		fmt.Fprintf(&b, "export SLURM_JOB_ID=$((%d + JOB_COMPLETION_INDEX)) SLURM_NODEID=0 SLURM_PROCID=0\n_place=$JOB_COMPLETION_INDEX; set --", s.ID)
		for _, stride := range s.array.strides() {
			fmt.Fprintf(&b, " %d %d %d", stride.first, stride.step, stride.count)
		}
		b.WriteString("\nwhile ((_place >= $3)); do ((_place -= $3)); shift 3; done\nexport SLURM_ARRAY_TASK_ID=$(($1 + _place * $2))\n")
	}
	if s.chips.count > 0 && s.chips.resource == catalog.ResourceGPU {
		// GKE mounts the driver here, and only CUDA's own images know to look.
		b.WriteString("export PATH=$PATH:/usr/local/nvidia/bin LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64\n")
	}
	// The underscores keep these from overwriting variables of the image or the user.
	mode := ""
	if appends, _ := parseOpenMode(s.value("open-mode")); appends {
		mode = "yes"
	}
	fmt.Fprintf(&b, "_chdir=%s _append=%s\n", quote(s.value("chdir")), mode)
	for _, stream := range []string{"input", "output", "error"} {
		fmt.Fprintf(&b, "_%s=%s\n", stream, s.fileName(s.value(stream)))
	}
	b.WriteString("set --")
	for _, arg := range s.Args {
		b.WriteString(" " + quote(arg))
	}
	return b.String() + "\n" + launchScript
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// fileName turns one of Slurm's file name patterns into a bash word.
func (s *Spec) fileName(pattern string) string {
	if strings.Contains(pattern, `\`) {
		return quote(strings.ReplaceAll(pattern, `\`, ""))
	}
	const maxWidth = 10
	numbers := map[string]string{
		"j": "$SLURM_JOB_ID", "J": "$SLURM_JOB_ID", "A": strconv.Itoa(s.ID), "n": "$SLURM_NODEID", "t": "$SLURM_PROCID",
		// Outside an array, Slurm prints its mark for no value.
		"a": "${SLURM_ARRAY_TASK_ID:-4294967294}", "b": "$((${SLURM_ARRAY_TASK_ID:-4294967294} % 10))",
	}
	texts := map[string]string{"%": "%", "N": `"$HOSTNAME"`, "s": "batch", "u": quote(s.User), "x": quote(s.jobName())}
	var word strings.Builder
	for {
		before, after, found := strings.Cut(pattern, "%")
		if word.WriteString(quote(before)); !found {
			return word.String()
		}
		rest := strings.TrimLeft(after, "0123456789")
		width, _ := strconv.Atoi(after[:len(after)-len(rest)])
		symbol := rest[:min(len(rest), 1)]
		switch pattern = rest[len(symbol):]; {
		case numbers[symbol] != "":
			fmt.Fprintf(&word, "$(printf %%0%dd %s)", min(max(width, 1), maxWidth), numbers[symbol])
		case texts[symbol] != "":
			word.WriteString(texts[symbol])
		default:
			word.WriteString("%")
			pattern = after
		}
	}
}

// variables is those of sbatch's output variables that all the pods share.
func (s *Spec) variables(cluster, queue string) []spec.EnvVar {
	var env []spec.EnvVar
	set := func(value any, names ...string) {
		for _, name := range names {
			env = append(env, spec.EnvVar{Name: "SLURM_" + name, Value: fmt.Sprint(value)})
		}
	}
	onEachNode := func(n any) string {
		if s.nodes == 1 {
			return fmt.Sprint(n)
		}
		return fmt.Sprintf("%v(x%d)", n, s.nodes)
	}
	set(s.jobName(), "JOB_NAME")
	set(cluster, "CLUSTER_NAME")
	set(queue, "JOB_PARTITION")
	set(s.User, "JOB_USER")
	set(s.Host, "SUBMIT_HOST")
	set(s.nodes, "JOB_NUM_NODES", "NNODES")
	set(s.nodes*s.tasks, "NTASKS", "NPROCS")
	set(s.tasks, "NTASKS_PER_NODE")
	set(onEachNode(s.tasks), "TASKS_PER_NODE")
	set(s.cpus(), "CPUS_ON_NODE")
	set(onEachNode(s.cpus()), "JOB_CPUS_PER_NODE")
	set(0, "LOCALID")
	if s.milliCPU > 0 {
		set((s.milliCPU/int64(s.tasks)+999)/1000, "CPUS_PER_TASK")
	}
	if s.chips.count > 0 {
		set(s.chips.count, "GPUS_ON_NODE")
	}
	for _, option := range []string{"gpus", "gpus-per-node", "gpus-per-task"} {
		if c, err := parseChips(s.value(option)); err == nil {
			set(c.count, variableOf(option))
		}
	}
	if s.memoryMiB > 0 {
		set(s.memoryMiB, "MEM_PER_NODE")
	}
	for _, option := range []string{"mem-per-cpu", "mem-per-gpu"} {
		if mib, err := parseMemory(s.value(option)); err == nil {
			set(mib, variableOf(option))
		}
	}
	if s.nodes > 1 {
		hosts := make([]string, s.nodes)
		for i := range hosts {
			hosts[i] = fmt.Sprintf("%s-%d.%[1]s", s.Name, i)
		}
		set(strings.Join(hosts, ","), "JOB_NODELIST")
	}
	if a := s.array; a != nil {
		step := 1
		if strides := a.strides(); len(strides) == 1 {
			step = strides[0].step
		}
		set(s.ID, "ARRAY_JOB_ID")
		set(len(a.ids), "ARRAY_TASK_COUNT")
		set(a.ids[0], "ARRAY_TASK_MIN")
		set(a.ids[len(a.ids)-1], "ARRAY_TASK_MAX")
		set(step, "ARRAY_TASK_STEP")
	}
	return env
}

func variableOf(option string) string { return strings.ToUpper(strings.ReplaceAll(option, "-", "_")) }
