package main

import (
	"slices"
	"testing"
	"time"

	"github.com/slipway-dev/slipway/internal/sandbox"
	"github.com/slipway-dev/slipway/internal/sandbox/wire"
)

const ms = time.Millisecond

func TestNothingMeasuredMeetsNoTarget(t *testing.T) {
	for _, v := range judge(nil) {
		if v.Result != notRun {
			t.Errorf("got %+v", v)
		}
	}
}

func TestAMissIsReportedAsAMiss(t *testing.T) {
	verdicts := judge(rows{
		{Table: small, Work: listWorkloads, cost: cost{Wall: 80 * ms}, Others: map[tool]cost{kubectl: {Wall: 100 * ms}, xpk: {Wall: 3000 * ms}, gcluster: {Wall: 720 * ms}}},
		{Table: small, Work: createAgain, cost: cost{Wall: 700 * ms}, Writes: 1},
		{Table: small, Work: createFresh, cost: cost{Wall: 8000 * ms}, Starts: map[string]time.Duration{sandbox.Boot: 3000 * ms, "kueue": 2500 * ms, "jobset": 500 * ms}},
		{Table: tenth, Work: info, cost: cost{Wall: 10 * ms, PeakBytes: 50}},
		{Table: large, Work: info, cost: cost{Wall: 110 * ms, PeakBytes: 100}},
	})
	for _, want := range []verdict{
		{"workload list (small)", "10x as fast as the faster rival's job list", "9.0x", missed},
		{"workload list (small)", "at most 1x kubectl get workloads", "0.80x", met},
		{"cluster create, no change (small)", "at most 6x kubectl get workloads", "7.00x", missed},
		{"cluster create, no change (small)", "150x as fast as xpk", absent, notRun},
		{"cluster create, no change (small)", "no write", "1", missed},
		{"cluster create, from nothing (small)", "within 2 s of boot and controller start", "+2.50 s", missed},
		{"info (large)", "at most 10x the time on a tenth", "11.0x", missed},
		{"every command (large)", "at most 10x the memory on a tenth", "2.0x at worst: info", met},
	} {
		if !slices.Contains(verdicts, want) {
			t.Errorf("no verdict %+v", want)
		}
	}
}

func TestQuestionsAndDryRunsAreNoWrites(t *testing.T) {
	trace := wire.Trace{Requests: []wire.Request{
		{Method: "GET", URI: "/api/v1/nodes"},
		{Method: "PATCH", URI: "/api/v1/namespaces/a?dryRun=All"},
		{Method: "POST", URI: "/v3/projects/p:testIamPermissions?alt=json"},
		{Method: "DELETE", URI: "/api/v1/namespaces/wait"},
	}}
	if got := writes(trace); got != 1 {
		t.Errorf("counted %d writes, want 1", got)
	}
}
