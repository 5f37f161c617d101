package top

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/slipway-dev/slipway/internal/catalog"
	"github.com/slipway-dev/slipway/internal/explain"
	"github.com/slipway-dev/slipway/internal/queuesync"
	"github.com/slipway-dev/slipway/internal/testkit"
	"github.com/slipway-dev/slipway/internal/workload"
)

func busyCluster(waiting int) *Snapshot {
	now := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	s := &Snapshot{Cluster: "research", Time: now, Pools: []Pool{
		{Name: "flex", Type: "v5p-128", Slice: true},
		{Name: "h100", Type: "h100-80gb-8", Tally: Tally{Free: 199, Busy: 100, Unhealthy: 1}, Jobs: []string{"eval"}},
		{Name: "v6e-0", Type: "v6e-16", Slice: true, Tally: Tally{Busy: 4}, Jobs: []string{"train"}},
		{Name: "v6e-1", Type: "v6e-16", Slice: true, Tally: Tally{Free: 3, Unhealthy: 1}},
		{Name: "v6e-2", Type: "v6e-16", Slice: true, Tally: Tally{Free: 4}},
	}}
	s.Queues = []queuesync.Queue{{Name: "vision", Running: 2, Waiting: int32(waiting), Resources: []queuesync.Resource{
		{Flavor: "v6e-16", Name: catalog.ResourceTPU, Quota: new(resource.MustParse("48")), Used: resource.MustParse("16")},
	}}, {Name: "speech", Inactive: "stopped"}}
	add := func(name string, state workload.State, reason string, place *explain.Place) {
		s.Jobs = append(s.Jobs, workload.Status{
			Name: name, Namespace: "vision", State: state, Reason: reason, Place: place, Type: "v6e-16", VMs: 4,
			Created: now.Add(time.Duration(len(s.Jobs)-200) * time.Minute),
		})
	}
	add("old", workload.Failed, "its command failed", nil)
	for i := range waiting {
		add(fmt.Sprint("sweep-", i), workload.Queued, "waiting for quota", &explain.Place{Position: waiting - i, Of: waiting})
	}
	add("a-long-name-for-a-job-that-has-been-held", workload.Queued, "deactivated, and will not start until it is resumed", nil)
	add("train", workload.Running, "", nil)
	slices.SortFunc(s.Jobs, inOrder)
	return s
}

func TestScreens(t *testing.T) {
	broken := busyCluster(0)
	broken.broken, broken.Unread = broken.Time, []string{"nodes: you may not watch these"}
	var all strings.Builder
	for _, s := range []screen{
		{Snapshot: busyCluster(2), width: 80, height: 24},
		{Snapshot: busyCluster(100), width: 132, height: 20, job: "vision/sweep-50"},
		{Snapshot: broken, width: 40, height: 12},
		{Snapshot: &Snapshot{Cluster: "new", Time: broken.Time}, width: 80, height: 12},
		{Snapshot: busyCluster(2), width: 80, height: 14, page: poolsPage},
		{Snapshot: busyCluster(2), width: 40, height: 12, page: logsPage, job: "vision/train", scroll: 1, text: append(slices.Repeat([]string{"early\n"}, 9),
			"\x1b[31mred\x1b[0m\tand\x1b]0;title\a\r\n", "10%\r100%\n", strings.Repeat("long ", 10), "below the screen")},
	} {
		fmt.Fprintf(&all, "%s\n%s\n", strings.Repeat("=", s.width), ansi.Strip(s.render()))
	}
	testkit.Golden(t, "screens.txt", []byte(all.String()+"\n"+busyCluster(1).Text()+"\n"))
}

func TestAnyTextFitsAnySizeAndSendsNoCodes(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		pieces := []string{"a", " ", "\n", "\r", "\t", "\a", "\x1b[2J", "\x1b]52;c;eA==\a", "\x1b[8m", "\x1b", "\u009b", "\x9b", "語", strings.Repeat("w", 50)}
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "text"), "")
		s := screen{
			Snapshot: busyCluster(rapid.IntRange(0, 40).Draw(t, "waiting")), job: text, text: []string{text},
			width: rapid.IntRange(minWidth, 200).Draw(t, "width"), height: rapid.IntRange(minHeight, 60).Draw(t, "height"),
			page: page(rapid.IntRange(0, int(logsPage)).Draw(t, "page")), scroll: rapid.IntRange(0, 99).Draw(t, "scroll"),
		}
		s.Cluster, s.Unread, s.Jobs[0].Name, s.Jobs[1].Reason, s.Queues[0].Resources[0].Flavor = text, []string{text}, text, text, text
		s.Pools[0] = Pool{Name: text, Type: text, Jobs: []string{text}}
		var own []string
		for _, code := range []string{"", "1", "2", "7", "31", "32", "33", "34"} {
			own = append(own, "\x1b["+code+"m", "")
		}
		lines := strings.Split(strings.NewReplacer(own...).Replace(s.render()), "\n")
		if len(lines) != s.height {
			t.Fatalf("%d lines", len(lines))
		}
		for _, line := range lines {
			if ansi.StringWidth(line) > s.width || strings.ContainsAny(line, "\x1b\r\t\a\u009b") || strings.ToValidUTF8(line, "") != line {
				t.Fatalf("line %q", line)
			}
		}
	})
}

func TestSelectionFollowsTheJob(t *testing.T) {
	m := &model{screen: screen{Snapshot: busyCluster(3), width: 80, height: 24}}
	m.press("down")
	m.Update(busyCluster(5))
	if got := m.Jobs[m.selected()]; got.Name != "sweep-2" || got.Place.Position != 3 {
		t.Errorf("after two jobs went ahead of sweep-2, the selection is %+v", got)
	}
}

func TestSliceThatLacksAHostIsUnhealthy(t *testing.T) {
	var nodes []*node
	for i, ready := range []corev1.ConditionStatus{"True", "True", "Unknown"} {
		n := &node{}
		n.Metadata.Name, n.Status.Conditions = fmt.Sprint(i), []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
		n.Metadata.Labels = map[string]string{catalog.LabelNodePool: "p", catalog.LabelInstanceType: "ct6e-standard-4t", catalog.LabelTPUTopology: "4x4"}
		nodes = append(nodes, n)
	}
	worker, daemon := &pod{}, &pod{}
	worker.Spec.NodeName, worker.Metadata.OwnerReferences = "0", []metav1.OwnerReference{{Kind: "Job", Name: "train"}}
	daemon.Spec.NodeName, daemon.Metadata.OwnerReferences = "1", []metav1.OwnerReference{{Kind: "DaemonSet", Name: "agent"}}
	want := []Pool{{Name: "empty"}, {Name: "p", Type: "v6e-16", Slice: true, Tally: Tally{Free: 1, Busy: 1, Unhealthy: 2}, Jobs: []string{"train"}}}
	if diff := cmp.Diff(want, tally([]Pool{{Name: "p"}, {Name: "empty"}}, nodes, []*pod{worker, daemon})); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkScreenOf1000Jobs(b *testing.B) {
	s := screen{Snapshot: busyCluster(1000), width: 120, height: 40}
	for b.Loop() {
		s.render()
	}
}

func TestAReasonKeepsItsNamesAndCommandsWhole(t *testing.T) {
	s := screen{page: whyPage, width: 40}
	got := s.wrap([]string{"  - It ended a while ago on node gke-tpu-0001.", "Read it with `slipway workload logs a --worker 0-2`."})
	want := []string{"  - It ended a while ago on node", "    gke-tpu-0001.", "Read it with", "`slipway workload logs a --worker 0-2`."}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
