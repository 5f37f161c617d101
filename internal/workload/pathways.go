package workload

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/queue"
)

const (
	pathwaysImages = "us-docker.pkg.dev/cloud-tpu-v2-images/pathways/"
	// ProxyPort is where a Pathways head takes clients.
	ProxyPort   = 29000
	managerPort = 29001
	workerPort  = 29005
	sidecarPort = 50051
	// workerRestarts is how often each worker may restart before its slice counts as failed.
	workerRestarts = 4
)

// pathways fills in a JobSet whose head, on the CPU pool, drives workers on the slices.
func (j job) pathways(js *jobset.JobSetSpec) {
	js.ReplicatedJobs = []jobset.ReplicatedJob{j.head(), j.workers()}
	// JobSet puts the coordinator's address in a label, and refuses a job whose address does not fit in one.
	if len(HeadHost(j.Name)) <= validation.LabelValueMaxLength {
		js.Coordinator = &jobset.Coordinator{ReplicatedJob: headJob}
	}
	js.Network = &jobset.Network{EnableDNSHostnames: new(true), PublishNotReadyAddresses: new(true)}
	js.StartupPolicy = &jobset.StartupPolicy{StartupPolicyOrder: jobset.InOrder}
	if !j.Headless() {
		js.SuccessPolicy = &jobset.SuccessPolicy{Operator: jobset.OperatorAll, TargetReplicatedJobs: []string{headJob}}
	}
}

func (j job) head() jobset.ReplicatedJob {
	p := j.Pathways
	// Its ports are the host's, which keeps any other head off its node.
	rj := j.replicated(headJob, 1, 1)
	pod := &rj.Template.Spec.Template.Spec
	pod.NodeSelector = map[string]string{catalog.LabelNodePool: queue.PathwaysPool}
	// Kueue ignores the selector for a flavor that does not name a pool, and would put the head on the TPUs' quota.
	require(pod, catalog.LabelTPUAccelerator, corev1.NodeSelectorOpDoesNotExist)
	require(pod, catalog.LabelGPUAccelerator, corev1.NodeSelectorOpDoesNotExist)

	replicas, _ := j.size()
	manager := j.server("pathways-rm", j.serverImage(), cpuAndMemory("8", "32G"), managerPort, managerPort+1)
	manager.Args = append(manager.Args, "--node_type=resource_manager", fmt.Sprint("--instance_count=", replicas),
		"--instance_type="+j.shape.Pathways+":"+j.shape.Topology)
	manager.Args = append(manager.Args, literals(p.ServerArgs)...)
	manager.Env = append(jobNames(), j.headAddress("HOST_ADDRESS"), corev1.EnvVar{Name: "TPU_SKIP_MDS_QUERY", Value: "true"})

	proxy := j.server("pathways-proxy", cmp.Or(p.ProxyImage, pathwaysImages+"proxy_server:latest"), cpuAndMemory("16", "100G"), ProxyPort)
	proxy.Args = append(proxy.Args, managerAddress())
	if p.ElasticSlices > 0 {
		proxy.Args = append(proxy.Args, fmt.Sprint("--num_elastic_slices=", p.ElasticSlices))
	}
	proxy.Args = append(proxy.Args, literals(p.ProxyArgs)...)
	proxy.Env = []corev1.EnvVar{j.headAddress("PATHWAYS_HEAD")}

	if p.Headless {
		pod.Containers = []corev1.Container{manager, proxy}
		return rj
	}
	addSidecars(pod, manager, proxy)
	j.runCommand(&rj, 1, cpuAndMemory("24", "100G"), []corev1.EnvVar{
		j.headAddress("PATHWAYS_HEAD"),
		{Name: "JAX_PLATFORMS", Value: "proxy"},
		{Name: "XCLOUD_ENVIRONMENT", Value: "GCP"},
		{Name: "JAX_BACKEND_TARGET", Value: fmt.Sprint("grpc://$(PATHWAYS_HEAD):", ProxyPort)},
	})
	return rj
}

func (j job) workers() jobset.ReplicatedJob {
	p := j.Pathways
	rj := j.onMachines(workerJob)
	if j.needsWholePools() && !j.inPart() {
		rj.Template.Annotations = map[string]string{jobset.ExclusiveKey: catalog.LabelNodePool}
	}
	restarts := workerRestarts
	if p.ElasticSlices > 0 {
		restarts = p.MaxSliceRestarts
	}
	rj.Template.Spec.BackoffLimit = new(int32(restarts * j.shape.VMsPerSlice))

	// 8471 is the TPU runtime's port, and 8080 that of the coordinator between slices.
	worker := j.server("pathways-worker", j.serverImage(), j.limits(1), workerPort, workerPort+1, 8471, 8080)
	worker.Args = slices.Concat(worker.Args, []string{managerAddress()}, literals(p.WorkerArgs))
	worker.Env = lastWins(slices.Concat(jobNames(), []corev1.EnvVar{
		j.headAddress("PATHWAYS_HEAD"),
		j.headAddress("MEGASCALE_COORDINATOR_ADDRESS"),
		fromPod("MEGASCALE_NUM_SLICES", "labels", jobset.ReplicatedJobReplicas),
		fromPod("MEGASCALE_SLICE_ID", "labels", jobset.JobIndexKey),
		{Name: "MEGASCALE_GRPC_ENABLE_XOR_TRACER", Value: "false"},
		{Name: "TPU_MIN_LOG_LEVEL", Value: "0"},
		{Name: "TF_CPP_MIN_LOG_LEVEL", Value: "0"},
		{Name: "XCLOUD_ENVIRONMENT", Value: "GCP"},
	}, j.debugEnv()))

	pod := &rj.Template.Spec.Template.Spec
	pod.RestartPolicy, pod.Containers = corev1.RestartPolicyOnFailure, []corev1.Container{worker}
	j.mountRamdisk(pod)
	if p.SidecarImage != "" {
		mount(pod, "shared-tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
		addSidecars(pod, corev1.Container{
			Name: "colocated-python-sidecar", Image: p.SidecarImage,
			Ports:        []corev1.ContainerPort{{ContainerPort: sidecarPort}},
			VolumeMounts: pod.Containers[0].VolumeMounts,
			Env: []corev1.EnvVar{
				{Name: "GRPC_SERVER_ADDRESS", Value: fmt.Sprint("0.0.0.0:", sidecarPort)},
				{Name: "PYTHONUNBUFFERED", Value: "1"},
			},
		})
	}
	return rj
}

// server is one of Pathways' own programs, which serves on the first of its ports.
func (j job) server(name, image string, limits corev1.ResourceList, ports ...int32) corev1.Container {
	c := corev1.Container{
		Name: name, Image: image, Resources: corev1.ResourceRequirements{Limits: limits},
		Args: []string{fmt.Sprint("--server_port=", ports[0]), "--gcs_scratch_location=" + literal(j.Pathways.Scratch)},
	}
	for _, port := range ports {
		c.Ports = append(c.Ports, corev1.ContainerPort{ContainerPort: port})
	}
	return c
}

func (j job) serverImage() string {
	return cmp.Or(j.Pathways.ServerImage, pathwaysImages+"server:latest")
}

// HeadHost is the host name of a Pathways job's head, within its namespace.
func HeadHost(name string) string { return name + "-" + headJob + "-0-0." + name }

func (j job) headAddress(variable string) corev1.EnvVar {
	return corev1.EnvVar{Name: variable, Value: HeadHost(j.Name)}
}

func managerAddress() string {
	return fmt.Sprint("--resource_manager_address=$(PATHWAYS_HEAD):", managerPort)
}

func cpuAndMemory(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func literals(args []string) []string {
	escaped := make([]string, len(args))
	for i, arg := range args {
		escaped[i] = literal(arg)
	}
	return escaped
}
