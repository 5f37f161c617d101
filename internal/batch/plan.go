package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/workload"
)

// maxUncounted is how many pods of one job may run on the system pool, where no quota holds them back.
const maxUncounted = 8

// Prepare reads a cluster, and fits the job to it.
func (s *Spec) Prepare(ctx context.Context, c *kube.Client, cluster *gcp.Cluster) (*Submission, error) {
	snapshot, err := workload.Observe(ctx, c, cluster, s.workload())
	if err != nil {
		return nil, err
	}
	return s.Plan(snapshot)
}

// workload is what the job has in common with one.
func (s *Spec) workload() *spec.Workload {
	return &spec.Workload{Name: s.Name, Queue: s.value("partition"), Team: s.Team, Priority: s.Priority, Storage: s.Storage}
}

// Plan fits the job to a cluster. It refuses, with spec.Problems, one that
// could never be admitted, or never run once admitted.
func (s *Spec) Plan(snapshot *workload.Snapshot) (*Submission, error) {
	route, err := snapshot.Route(s.workload())
	if problems, ok := errors.AsType[spec.Problems](err); ok && problems[0].Path == "" {
		problems[0].Where = s.given["partition"].Where
	}
	if err != nil {
		return nil, err
	}
	sub, err := s.build(snapshot.Cluster, snapshot.Namespace, route.Queue)
	if err != nil {
		return nil, err
	}
	sub.Warnings = route.Warnings
	p := placer{Spec: s, sub: sub, route: route, wanted: cmp.Or(s.value("constraint"), s.chips.model)}
	if route.ClusterQueue == nil {
		err = p.placeUnseen()
	} else {
		p.all = machinesOf(snapshot, route.ClusterQueue)
		err = p.place()
	}
	return sub, cmp.Or(err, route.Mount(&sub.Job.Spec))
}

// placer chooses a job's machines.
type placer struct {
	*Spec
	sub   *Submission
	route *workload.Route
	all   []machines
	// wanted is the name of the machines that were asked for, if any were.
	wanted string
}

// place uses the first machines that can hold the job. One that asks for CPUs and no
// chips gets an accelerator's host only by naming it, since it would slow the jobs there.
func (p placer) place() error {
	suited := slices.DeleteFunc(slices.Clone(p.all), func(m machines) bool {
		if p.chips.count > 0 {
			return m.chip != p.chips.resource || !m.called(p.wanted)
		}
		return !m.called(p.wanted) || m.chip != "" && (p.wanted == "" || m.onOrder)
	})
	// An idle shell should not keep a job that needs a whole CPU machine waiting.
	if (len(suited) == 0 || p.File == "") && p.canGoUncounted() {
		job := &p.sub.Job.Spec
		if job.Parallelism = new(min(*job.Parallelism, maxUncounted)); p.File != "" {
			p.sub.warnf("queue %s has no CPU machines, so the job runs on the system pool, outside the quota and at most %d tasks at once", p.route.Queue, maxUncounted)
		}
		return nil
	}
	if i := slices.IndexFunc(p.all, func(m machines) bool { return !m.onOrder }); len(suited) == 0 && p.asksForNothing() && i >= 0 {
		suited = p.all[i : i+1]
		p.sub.warnf("queue %s has no CPU machines, so each task gets one CPU of the %s hosts, and no accelerator", p.route.Queue, suited[0])
	}
	if len(suited) == 0 {
		return p.noMachines()
	}
	var refusals spec.Problems
	for _, m := range suited {
		err := p.placeOn(m)
		problems, refused := errors.AsType[spec.Problems](err)
		if !refused {
			return err
		}
		refusals = append(refusals, problems...)
	}
	return slices.Compact(refusals)
}

func (p placer) asksForNothing() bool {
	return p.wanted == "" && p.milliCPU == 0 && p.memoryMiB == 0 && p.chips.count == 0
}

// canGoUncounted reports whether the pods request nothing, and Kueue would admit them with no flavor.
// It would not where it counts pods, or places every job by topology.
func (p placer) canGoUncounted() bool {
	return p.asksForNothing() && p.nodes <= maxUncounted &&
		slices.ContainsFunc(p.all, func(m machines) bool { return m.flavor.Spec.TopologyName == nil }) &&
		!slices.ContainsFunc(p.route.ClusterQueue.Spec.ResourceGroups, func(g kueue.ResourceGroup) bool {
			return slices.Contains(g.CoveredResources, corev1.ResourcePods)
		})
}

func (p placer) noMachines() error {
	var have []string
	way := "Add some with `slipway cluster create --device-type n2-standard-32-1`"
	for _, m := range slices.Backward(p.all) {
		if have = append(have, m.String()); m.chip != "" && !m.onOrder {
			way = "Pass --device-type " + m.String() + " to use the CPUs of those hosts, or add CPU machines with `slipway cluster create --device-type n2-standard-32-1`"
		}
	}
	slices.Sort(have)
	lack := "CPU machines for a job that asks for no accelerator"
	switch {
	case p.chips.count > 0:
		lack = strings.TrimSpace(p.wanted + " machines with " + string(p.chips.resource))
		way = "Choose with --device-type and --gpus-per-task, or add a pool with `slipway cluster create`"
	case p.wanted != "":
		lack = "standing " + p.wanted + " machines"
	}
	return spec.Problems{{
		Where:   cmp.Or(p.given["constraint"].Where, p.given["gres"].Where, p.given["gpus"].Where, p.given["gpus-per-node"].Where, p.given["gpus-per-task"].Where),
		Message: fmt.Sprintf("queue %s has no %s; it has %s. %s", p.route.Queue, lack, cmp.Or(strings.Join(slices.Compact(have), ", "), "none"), way),
	}}
}

// placeOn ties the job to machines, and lets as much of an array run at once as their quota could hold.
func (p placer) placeOn(m machines) error {
	if p.chips.count > 0 && m.shape.Kind == catalog.TPU && (m.shape.MultiHost() || p.chips.count != m.shape.ChipsPerVM) {
		return spec.Invalidf("a job must take all the chips of a %s slice; submit it with `slipway workload create`", m)
	}
	job := &p.sub.Job.Spec
	pod := job.Template.Spec.DeepCopy()
	m.bind(pod)
	requests := pod.Containers[0].Resources.Requests
	if p.chips.count == 0 && p.milliCPU == 0 {
		requests[corev1.ResourceCPU] = *resource.NewQuantity(p.cpus(), resource.DecimalSI)
	}
	room, perMachine := m.room(), maxTasks
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		need := requests[name]
		if has, known := room[name]; known {
			if perMachine = min(perMachine, int(has.MilliValue()/need.MilliValue())); need.Cmp(has) > 0 {
				return spec.Invalidf("each node of the job needs %s of %s, and a %s machine has %s for jobs. Ask for less, or spread the tasks with --nodes", &need, name, m, &has)
			}
		}
	}
	fits := func(count int) (levels []string, err error) {
		if levels, err = p.route.Admits(pod, count, m.shape); err != nil || count <= perMachine {
			return levels, err
		}
		// Quota adds up what is left over on each machine, which no pod can use. So count the machines too.
		full, unit := (count-1)/perMachine, cmp.Or(m.chip, corev1.ResourceCPU)
		whole, need := pod.DeepCopy(), room[unit].DeepCopy()
		need.Mul(int64(full))
		need.Add(*resource.NewQuantity(1, resource.DecimalSI))
		whole.Containers[0].Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{unit: need}}
		if _, err := p.route.Admits(whole, 1, m.shape); err != nil {
			return nil, spec.Invalidf("the job needs %d %s machines, which is more than queue %s can have. Ask for less, or add machines", full+1, m, p.route.Queue)
		}
		return levels, nil
	}
	count := int(*job.Parallelism)
	if p.array != nil {
		count = max(1, sort.Search(count, func(i int) bool { _, err := fits(i + 1); return err != nil }))
	}
	levels, err := fits(count)
	if err != nil {
		return err
	}
	if count < int(*job.Parallelism) {
		p.sub.warnf("the array runs %d at a time, which is all that queue %s has room for", count, p.route.Queue)
	}
	job.Template.Spec, job.Parallelism = *pod, new(int32(count))
	if len(levels) > 0 {
		metav1.SetMetaDataAnnotation(&job.Template.ObjectMeta, kueue.PodSetPreferredTopologyAnnotation, levels[len(levels)-1])
	}
	return nil
}

// placeUnseen is for a user who may not read the queues. It can only keep the job off the wrong kind of flavor.
func (p placer) placeUnseen() error {
	m := machines{flavor: &kueue.ResourceFlavor{}}
	if p.chips.count > 0 {
		m.chip = p.chips.resource
	}
	if p.wanted != "" {
		shape, err := catalog.Parse(p.wanted)
		if err != nil {
			return spec.Invalidf("you may not read the queues, so --device-type must name the machines in full: %v", err)
		}
		m = identify(&kueue.ResourceFlavor{Spec: kueue.ResourceFlavorSpec{NodeLabels: shape.NodeLabels()}}, nil)
	}
	m.bind(&p.sub.Job.Spec.Template.Spec)
	return nil
}
