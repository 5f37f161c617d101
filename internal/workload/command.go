package workload

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// wrapper runs the command in $1 and exits with its code. Only a container's first process is sent
// SIGTERM, so the wrapper passes it to the whole process group. It then stays until all of them
// have gone, which is when the pipe on descriptor 9 closes, so that a trainer under a shell
// that has died can still save its state. A command that was stopped never counts as a success.
// The code is written twice, because the signal may end its first reader between two digits.
const wrapper = `trap 'trap "" TERM; kill 0; read -rd "" code <&9; code=${code##* }; exit $((code ? code : 143))' TERM
exec 8>&1 9< <(trap : TERM; bash -c -- "$1" 9>&1 >&8 8>&-; printf "%d\n %d" $? $?)
(read -r code; exit "$code") <&9 & wait $!
`

// dumpFolder is copied to $2 however the command ends. The exit code 24 is xpk's.
const (
	dumpFolder = "/tmp/xla_dump/"
	copyDumps  = `command -v gcloud >/dev/null || { echo "--debug-dump-gcs needs gcloud in the image" >&2; exit 24; }
trap 'gcloud storage cp --recursive ` + dumpFolder + ` "$2/$HOSTNAME"' EXIT
`
)

// printStackTraces follows the files that cloud-tpu-diagnostics writes.
const (
	stackTraceFolder = "/tmp/debugging"
	printStackTraces = `trap 'exit 0' TERM
until set -- ` + stackTraceFolder + `/*; [ -e "$1" ]; do sleep 5 & wait $!; done
tail -n +1 -f "$@" & wait $!
`
)

// runCommand gives a pod its containers that run the user's command.
func (j job) runCommand(rj *jobset.ReplicatedJob, copies int, limits corev1.ResourceList, env []corev1.EnvVar) {
	c := corev1.Container{
		Name: cmp.Or(j.Container, "jax-tpu"), Image: j.Image,
		Args:      []string{literal(j.Command)},
		Resources: corev1.ResourceRequirements{Limits: limits},
		Env:       append(env, j.debugEnv()...),
	}
	if j.shape.Kind == catalog.GPU {
		c.Name = cmp.Or(j.Container, "gpu-image")
	}
	script := wrapper
	if j.DebugDump != "" {
		script = copyDumps + script
		c.Args = append(c.Args, literal(strings.TrimRight(j.DebugDump, "/")))
		c.Env = append(c.Env, corev1.EnvVar{Name: "XLA_FLAGS", Value: "--xla_dump_to=" + dumpFolder})
	}
	c.Command = []string{"bash", "-c", literal(script), "slipway"}
	for _, v := range j.Env {
		c.Env = append(c.Env, corev1.EnvVar{Name: v.Name, Value: literal(v.Value)})
	}
	c.Env = lastWins(c.Env)

	pod := &rj.Template.Spec.Template.Spec
	for i := range copies {
		pod.Containers = append(pod.Containers, *c.DeepCopy())
		if copies > 1 {
			pod.Containers[i].Name += "-" + strconv.Itoa(i+1)
		}
	}
	rj.Template.Spec.PodFailurePolicy = j.failurePolicy(pod.Containers)
	mount(pod, "dshm", "/dev/shm", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	if j.StackTraces {
		traces := mount(pod, "tpu-stack-trace", stackTraceFolder, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		addSidecars(pod, corev1.Container{
			Name: "stacktrace-explorer", Image: "busybox:1.37",
			Command: []string{"sh", "-c", literal(printStackTraces)}, VolumeMounts: []corev1.VolumeMount{traces},
		})
	}
}

// literal escapes text from the kubelet, which reads $(NAME) and $$ in a container's command,
// arguments and variables. Older ones also garble a character beyond ASCII that follows a $.
func literal(text string) string {
	var out strings.Builder
	for i := range len(text) {
		if text[i] == '$' && i+1 < len(text) && (text[i+1] == '$' || text[i+1] == '(' || text[i+1] >= utf8.RuneSelf) {
			out.WriteByte('$')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// lastWins keeps each variable's last value in its first place, so that those made from it follow.
func lastWins(env []corev1.EnvVar) []corev1.EnvVar {
	var kept []corev1.EnvVar
	place := map[string]int{}
	for _, v := range env {
		if i, seen := place[v.Name]; seen {
			kept[i] = v
		} else {
			place[v.Name], kept = len(kept), append(kept, v)
		}
	}
	return kept
}

func (j job) debugEnv() []corev1.EnvVar {
	if !j.DebugLogs {
		return nil
	}
	return []corev1.EnvVar{
		{Name: "TPU_STDERR_LOG_LEVEL", Value: "0"},
		{Name: "TPU_MIN_LOG_LEVEL", Value: "0"},
		{Name: "TF_CPP_MIN_LOG_LEVEL", Value: "0"},
		{Name: "TPU_VMODULE", Value: "real_program_continuator=1"},
	}
}

// rendezvous is the variables by which xpk's CPU and GPU jobs find each other. GKE gives TPU pods theirs.
func (j job) rendezvous() []corev1.EnvVar {
	replicas, pods := j.size()
	shared := append(jobNames(), corev1.EnvVar{Name: "JAX_COORDINATOR_ADDRESS", Value: "$(JOBSET_NAME)-$(REPLICATED_JOB_NAME)-0-0.$(JOBSET_NAME)"})
	switch j.shape.Kind {
	case catalog.CPU:
		return slices.Concat(shared, []corev1.EnvVar{
			fromPod("JOB_INDEX", "annotations", jobset.JobIndexKey),
			fromPod("JOB_COMPLETION_INDEX", "annotations", batchv1.JobCompletionIndexAnnotation),
			{Name: "PROCESSES_IN_JOB", Value: strconv.Itoa(pods)},
			{Name: "JAX_PROCESS_COUNT", Value: strconv.Itoa(replicas * pods)},
		})
	case catalog.GPU:
		return slices.Concat(shared, []corev1.EnvVar{
			{Name: "JAX_COORDINATOR_PORT", Value: "6002"},
			fromPod("NODE_RANK", "annotations", batchv1.JobCompletionIndexAnnotation),
			{Name: "NNODES", Value: strconv.Itoa(pods)},
			{Name: "GPUS_PER_NODE", Value: strconv.Itoa(j.shape.ChipsPerVM)},
			{Name: "USE_GPUDIRECT", Value: j.shape.GPUDirect},
			{Name: "COMMAND", Value: literal(j.Command)},
		})
	}
	return nil
}

func jobNames() []corev1.EnvVar {
	return []corev1.EnvVar{
		fromPod("JOBSET_NAME", "annotations", jobset.JobSetNameKey),
		fromPod("REPLICATED_JOB_NAME", "annotations", jobset.ReplicatedJobNameKey),
	}
}

// fromPod is a variable that holds one of the pod's labels or annotations.
func fromPod(name, field, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata." + field + "['" + key + "']"}}}
}

func (j job) mountRamdisk(pod *corev1.PodSpec) {
	if j.Ramdisk == "" {
		return
	}
	driver := "phase1-checkpoint.csi.storage.gke.io"
	if j.MultiTier {
		driver = "multitier-checkpoint.csi.storage.gke.io"
	}
	mount(pod, "cache", path.Join("/", j.Ramdisk), corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: driver}})
}

// mount adds a volume to a pod and mounts it in every container but the sidecars.
func mount(pod *corev1.PodSpec, name, at string, source corev1.VolumeSource) corev1.VolumeMount {
	m := corev1.VolumeMount{Name: name, MountPath: at}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	for i := range pod.Containers {
		pod.Containers[i].VolumeMounts = append(pod.Containers[i].VolumeMounts, m)
	}
	return m
}

// addSidecars adds containers that the kubelet stops when the pod's own have ended.
func addSidecars(pod *corev1.PodSpec, sidecars ...corev1.Container) {
	for _, c := range sidecars {
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		pod.InitContainers = append(pod.InitContainers, c)
	}
}
