package generate

import (
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// putPods stores the Jobs and pods of a running job.
func (g *generator) putPods(j *job, js *jobset.JobSet) {
	rj := &js.Spec.ReplicatedJobs[0]
	replicas := strconv.Itoa(int(rj.Replicas))
	for i, nodes := range slices.Collect(slices.Chunk(j.nodes, len(j.nodes)/int(rj.Replicas))) {
		index, count := strconv.Itoa(i), int32(len(nodes))
		marks := labels.Set{
			jobset.JobSetNameKey: js.Name, jobset.JobSetUIDKey: string(js.UID), jobset.JobKey: g.hex(40),
			jobset.ReplicatedJobNameKey: rj.Name, jobset.GroupNameKey: "default", "jobset.sigs.k8s.io/restart-attempt": "0",
			jobset.JobIndexKey: index, jobset.JobGlobalIndexKey: index, jobset.JobGroupIndexKey: index,
			jobset.ReplicatedJobReplicas: replicas, jobset.GlobalReplicasKey: replicas, jobset.GroupReplicasKey: replicas,
		}
		job := &batchv1.Job{
			ObjectMeta: g.child(js, fmt.Sprintf("%s-%s-%d", js.Name, rj.Name, i)), Spec: rj.Template.Spec,
			Status: batchv1.JobStatus{Active: count, Ready: &count, StartTime: &js.CreationTimestamp},
		}
		job.Labels, job.Annotations = marks, marks
		template := &job.Spec.Template
		template.Annotations = labels.Merge(template.Annotations, marks)
		template.Labels = labels.Merge(labels.Merge(template.Labels, marks), labels.Set{
			batchv1.JobNameLabel: job.Name, batchv1.ControllerUidLabel: string(job.UID), "job-name": job.Name, "controller-uid": string(job.UID),
			"kueue.x-k8s.io/cluster-queue-name": j.team.cluster.Name, "kueue.x-k8s.io/local-queue-name": j.team.local.Name, "kueue.x-k8s.io/podset": rj.Name,
		})
		manage(job, "batch/v1", "jobset", "kube-controller-manager")
		g.put(jobKeys, job)
		for rank, node := range nodes {
			g.put(podKeys, g.pod(j, job, rank, node))
		}
	}
}

func (g *generator) pod(j *job, job *batchv1.Job, rank int, node *corev1.Node) *corev1.Pod {
	template, at := &job.Spec.Template, job.CreationTimestamp
	host, index := fmt.Sprintf("%s-%d", job.Name, rank), labels.Set{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(rank)}
	pod := &corev1.Pod{ObjectMeta: g.child(job, host+"-"+g.hex(5)), Spec: *template.Spec.DeepCopy()}
	pod.Labels, pod.Annotations = labels.Merge(template.Labels, index), labels.Merge(template.Annotations, index)
	pod.Spec.NodeName, pod.Spec.Hostname, pod.Spec.Subdomain, pod.Spec.Priority = node.Name, host, j.name, &j.priority.value
	address := fmt.Sprintf("10.%d.%d.%d", g.random.IntN(256), g.random.IntN(256), g.random.IntN(256))
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, HostIP: address, PodIP: address, StartTime: &at, QOSClass: corev1.PodQOSBestEffort}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: at})
	}
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		c.Resources.Requests = c.Resources.Limits
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Ready: true, Started: new(true), Image: c.Image, ImageID: c.Image + "@sha256:" + g.hex(64), ContainerID: "containerd://" + g.hex(64),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}},
		})
	}
	manage(pod, "v1", "kube-controller-manager", "kubelet")
	return pod
}
