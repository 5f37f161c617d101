package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/slipway-dev/slipway/internal/sandbox"
)

// verdict is one target held against one run.
type verdict struct {
	Work     string `json:"work"`
	Target   string `json:"target"`
	Measured string `json:"measured"`
	Result   string `json:"result"`
}

const met, missed, notRun = "met", "MISSED", "not run"

// decide gives no verdict unless every figure behind it was measured.
func decide(work, target string, measured, ok bool, format string, args ...any) verdict {
	switch {
	case !measured:
		return verdict{work, target, absent, notRun}
	case ok:
		return verdict{work, target, fmt.Sprintf(format, args...), met}
	}
	return verdict{work, target, fmt.Sprintf(format, args...), missed}
}

func (r row) String() string { return r.Work + " (" + r.Table + ")" }

func (r row) within(times float64, of string, yardstick time.Duration) verdict {
	ratio := r.Wall.Seconds() / yardstick.Seconds()
	return decide(r.String(), fmt.Sprintf("at most %gx %s", times, of), r.Wall > 0 && yardstick > 0, ratio <= times, "%.2fx", ratio)
}

func (r row) faster(times float64, than string, rival time.Duration) verdict {
	ratio := rival.Seconds() / r.Wall.Seconds()
	return decide(r.String(), fmt.Sprintf("%gx as fast as %s", times, than), r.Wall > 0 && rival > 0, ratio >= times, "%.1fx", ratio)
}

func (r row) under(limit int64) verdict {
	return decide(r.String(), "under "+megabytes(limit), r.Wall > 0, r.PeakBytes < limit, "%s", megabytes(r.PeakBytes))
}

// ownStart is the sandbox's boot and its slower controller's start, if the work included them.
func (r row) ownStart() time.Duration {
	var controller time.Duration
	for name, took := range r.Starts {
		if name != sandbox.Boot {
			controller = max(controller, took)
		}
	}
	return r.Starts[sandbox.Boot] + controller
}

// judge holds a run against the targets. Those with kubectl as the unit stand in where no rival is at hand.
func judge(all rows) (verdicts []verdict) {
	get := func(table, work string) row { return *cmp.Or(all.find(table, work), &row{Table: table, Work: work}) }
	add := func(more ...verdict) { verdicts = append(verdicts, more...) }

	for _, work := range []string{help, completion, completeWord} {
		add(get(offline, work).within(1, "kubectl --help", get(offline, help).Others[kubectl].Wall))
	}
	const oneGet = "kubectl get workloads"
	lists, xpkAgain := get(small, listWorkloads).Others, get(small, createAgain).Others[xpk].Wall
	unit, fasterList := lists[kubectl].Wall, min(cmp.Or(lists[xpk].Wall, lists[gcluster].Wall), cmp.Or(lists[gcluster].Wall, lists[xpk].Wall))
	for _, work := range []string{listWorkloads, listClusters, describe, info, why} {
		r := get(small, work)
		add(r.faster(10, "the faster rival's job list", fasterList), r.within(1, oneGet, unit))
	}
	r := get(small, submit)
	add(r.faster(100, "xpk", r.Others[xpk].Wall), r.within(2, oneGet, unit))
	for _, work := range []string{createAgain, applyAgain} {
		r := get(small, work)
		add(r.faster(150, "xpk", xpkAgain), r.within(6, oneGet, unit), decide(r.String(), "no write", r.Wall > 0, r.Writes == 0, "%d", r.Writes))
	}
	for _, work := range []string{createFresh, applyFresh} {
		// From nothing xpk downloads its add-ons, so it cannot run here. It does all of a re-run's work and more.
		r := get(small, work)
		over := r.Wall - r.ownStart()
		add(r.faster(6, "xpk's re-run", xpkAgain),
			decide(r.String(), "within 2 s of boot and controller start", r.ownStart() > 0, over <= 2*time.Second, "%+.2f s", over.Seconds()))
	}
	for _, work := range []string{createSlices, createH200Pool} {
		r := get(slow, work)
		add(r.within(1.05, "the critical path", r.CriticalPath))
	}
	r = get(large, listWorkloads)
	add(r.within(1.2, "the Workloads as JSON", get(large, workloadsAsJSON).Floor), r.faster(4, "gcluster", r.Others[gcluster].Wall), r.under(120*megabyte))
	r = get(large, describe)
	add(r.faster(30, "xpk", r.Others[xpk].Wall), r.under(120*megabyte))
	for _, work := range []string{listWorkloads, submit, why} {
		r := get(far, work)
		add(decide(r.String(), "at most 4 round trips in series", r.InSeries > 0, r.InSeries <= 4, "%d", r.InSeries))
	}
	for _, table := range []string{crowded, large} {
		r := get(table, why)
		add(decide(r.String(), "under 1 s", r.Wall > 0, r.Wall < time.Second, "%.2f s", r.Wall.Seconds()))
	}
	add(growth(all, "time", func(r *row) float64 { return r.Wall.Seconds() })...)
	add(growth(all, "memory", func(r *row) float64 { return float64(r.PeakBytes) })...)
	return verdicts
}

// growth gives a verdict for each command that grows faster than the cluster, or else one for the worst.
func growth(all rows, what string, of func(*row) float64) (verdicts []verdict) {
	const limit = 10
	target := fmt.Sprintf("at most %dx the %s on a tenth", limit, what)
	worst, name := 0.0, ""
	for _, big := range all {
		little := all.find(tenth, big.Work)
		if big.Table != large || little == nil || of(little) == 0 {
			continue
		}
		ratio := of(big) / of(little)
		if ratio > limit {
			verdicts = append(verdicts, decide(big.String(), target, true, false, "%.1fx", ratio))
		}
		if ratio > worst {
			worst, name = ratio, big.Work
		}
	}
	if len(verdicts) > 0 {
		return verdicts
	}
	return []verdict{decide("every command (large)", target, worst > 0, true, "%.1fx at worst: %s", worst, name)}
}
