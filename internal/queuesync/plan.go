package queuesync

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/plan"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

// StepID names the step that writes the queues.
const StepID plan.ID = "queues"

// work is what takes the queues from how they are to how they should be.
type work struct {
	*queue.Result
	// removed are Stale, and what has left the user's file.
	removed []*unstructured.Unstructured
	// record is nil if the cluster's is right.
	record *unstructured.Unstructured
}

// Plan compares the queues with what the planned pools need. Its step asks actual for the pools
// that then exist, since quota for a pool that failed would admit jobs that cannot run.
func (s *State) Plan(ctx context.Context, planned []queue.Pool, actual func() []queue.Pool) (p plan.Plan, err error) {
	if config := s.request.Config; config != nil && len(config.Unknown) > 0 && s.intended() <= queue.Known {
		return p, config.Unknown
	}
	w, err := s.work(ctx, planned, s.intended())
	if err != nil {
		return p, err
	}
	if err := s.check(w); err != nil {
		return p, err
	}
	p.Notes = append(s.fileNotes(), w.Notes...)
	for _, limit := range w.Overruled {
		p.Notes = append(p.Notes, limit.Message)
	}
	unlabelled, err := missingLabels(ctx, s.request.Cluster.Client(), w.Topological)
	if err != nil {
		return p, err
	}
	p.Notes = append(p.Notes, unlabelled...)
	// Until Kueue is upgraded, the cluster can be compared only in the API that it serves now.
	upgrading := s.current() != s.intended()
	if upgrading {
		if w, err = s.work(ctx, planned, s.current()); err != nil {
			return p, err
		}
	}
	changes, err := s.changes(ctx, w)
	if err != nil || len(changes) == 0 && !upgrading {
		return p, err
	}
	p.Add(plan.Step{ID: StepID, Title: "Set up the queues", Changes: changes, Run: func(ctx context.Context) error {
		return s.request.run(ctx, actual(), changes, p.Notes)
	}})
	return p, nil
}

// check refuses what this run was given and cannot honour. What an earlier run left is only noted.
func (s *State) check(w *work) error {
	r := s.request
	problems := slices.DeleteFunc(slices.Clone(w.Overruled), func(p spec.Problem) bool {
		given := p.Path == "cpu_limit" && r.Spec.CPULimit != nil || p.Path == "memory_limit" && r.Spec.MemoryLimit != nil
		return !given && r.Config == nil
	})
	if r.Config != nil {
		staying := slices.DeleteFunc(slices.Clone(s.live), func(live *unstructured.Unstructured) bool {
			return slices.ContainsFunc(w.removed, func(o *unstructured.Unstructured) bool { return kube.Key(o) == kube.Key(live) })
		})
		problems = append(problems, r.Config.Dangling(w.Result, append(staying, r.Manifests...))...)
	}
	return problems.Err()
}

func (s *State) work(ctx context.Context, pools []queue.Pool, r queue.Release) (*work, error) {
	in := s.input(pools, r)
	result, err := queue.Build(in)
	if err != nil {
		return nil, err
	}
	w := &work{Result: result, removed: result.Stale}
	next := record{Settings: in.Settings, Objects: s.record.Objects, Growing: s.record.Growing}
	if !s.request.FromNodes {
		next.Growing = slices.DeleteFunc(slices.Clone(pools), func(p queue.Pool) bool { return !p.Autoscales && !p.Flex })
		slices.SortFunc(next.Growing, func(a, b queue.Pool) int { return cmp.Compare(a.Name, b.Name) })
	}
	if s.request.Config != nil {
		next.Objects = recordable(in.Objects)
		if err := s.findDropped(ctx, w); err != nil {
			return nil, err
		}
	}
	if encode(next) != encode(s.record) {
		w.record = next.object()
	}
	return w, nil
}

// findDropped adds what was in the user's file and no longer is. What holds their data stays, as do xpk's PriorityClasses.
func (s *State) findDropped(ctx context.Context, w *work) error {
	kept := map[string]bool{}
	for _, want := range w.Wants {
		kept[kube.Key(want.Unstructured)] = true
	}
	for _, was := range s.record.Objects {
		standard := was.GetKind() == "PriorityClass" && slices.ContainsFunc(queue.Priorities(), func(p queue.Priority) bool { return p.Name == was.GetName() })
		if kept[kube.Key(was)] || standard || slices.Contains([]string{"Namespace", "CustomResourceDefinition", "PersistentVolume", "PersistentVolumeClaim"}, was.GetKind()) {
			continue
		}
		probe := was.DeepCopy()
		if probe.GroupVersionKind().Group == kube.KueueGroup {
			version := s.current().Version(was.GetKind())
			if version == "" {
				continue
			}
			probe.SetAPIVersion(kube.KueueGroup + "/" + version)
		}
		live, err := s.request.Cluster.Client().Live(ctx, probe)
		if err != nil {
			return err
		}
		if live != nil && live.GetDeletionTimestamp() == nil {
			w.removed = append(w.removed, live)
		}
	}
	return nil
}

func (s *State) changes(ctx context.Context, w *work) (changes []plan.Change, err error) {
	wants := slices.DeleteFunc(slices.Clone(w.Wants), func(want kube.Want) bool {
		return slices.ContainsFunc(w.Replaced, func(o *unstructured.Unstructured) bool { return kube.Key(o) == kube.Key(want.Unstructured) })
	})
	deltas, err := s.request.Cluster.Client().Diff(ctx, wants)
	if err != nil {
		return nil, err
	}
	for _, change := range deltas.Changes() {
		if change.Kind == "ClusterQueue" {
			tidy(&change, slices.Contains(w.Contested, change.Name))
		}
		changes = append(changes, change)
	}
	for _, live := range w.Replaced {
		change := kube.ChangeOf(plan.Replace, live)
		change.Detail, change.Risk = "it cannot be changed in place", w.risk(live, "moves")
		changes = append(changes, change)
	}
	for _, live := range w.removed {
		change := kube.ChangeOf(plan.Delete, live)
		change.Risk = w.risk(live, "strands")
		changes = append(changes, change)
	}
	if w.record != nil {
		change := kube.ChangeOf(plan.Update, w.record)
		if encode(s.record) == encode(record{}) {
			change.Action = plan.Create
		}
		change.Detail = "the settings that later runs keep"
		changes = append(changes, change)
	}
	return changes, nil
}

// tidy takes the bookkeeping out of a ClusterQueue's change. Whoever last wrote one of its lists owns all
// of it, but what they added has been kept, so nothing of theirs is overridden unless the user's file does so.
func tidy(change *plan.Change, contested bool) {
	change.Fields = slices.DeleteFunc(change.Fields, func(f plan.Field) bool { return strings.HasSuffix(f.Path, queue.AnnotationWritten) })
	overrides := false
	for i, f := range change.Fields {
		if strings.HasPrefix(f.Path, "spec.resourceGroups") && !contested || strings.HasPrefix(f.Path, "spec.admissionChecks") {
			change.Fields[i].Owner = ""
		}
		overrides = overrides || change.Fields[i].Owner != ""
	}
	if !overrides {
		change.Risk = ""
	}
}

// run reads the cluster afresh, since Kueue and the pools have come up since the plan was made.
func (r Request) run(ctx context.Context, pools []queue.Pool, shown []plan.Change, noted []string) error {
	var s *State
	err := kube.Retry(ctx, func() (err error) {
		s, err = Observe(ctx, r)
		return err
	})
	if err != nil {
		return err
	}
	c := r.Cluster.Client()
	if s.served.from == 0 {
		return fmt.Errorf("%w in cluster %s to set up queues in", kube.ErrNoKueue, c.Name)
	}
	w, err := s.work(ctx, pools, s.current())
	if err != nil {
		return err
	}
	if err := w.spareUnconfirmed(ctx, shown); err != nil {
		return err
	}
	if err := c.Delete(ctx, w.Replaced...); err != nil {
		return err
	}
	if err := c.Sync(ctx, w.Wants); err != nil {
		return err
	}
	if err := c.Delete(ctx, w.removed...); err != nil {
		return err
	}
	// The record goes last, because it is how a run that was cut short still finds what left the user's file.
	if w.record != nil {
		if err := c.Apply(ctx, []kube.Want{kube.Stated(w.record)}); err != nil {
			return err
		}
	}
	unlabelled, err := missingLabels(ctx, c, w.Topological)
	for _, note := range append(w.Notes, unlabelled...) {
		if !slices.Contains(noted, note) {
			plan.Warnf(ctx, "%s", note)
		}
	}
	return err
}
