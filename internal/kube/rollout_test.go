package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func fromYAML[T any](t *testing.T, text string) *T {
	t.Helper()
	var v T
	if err := yaml.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return &v
}

func TestWhatCountsAsReady(t *testing.T) {
	const job, pod, custom = "apiVersion: batch/v1, kind: Job, ", "apiVersion: v1, kind: Pod, ", "apiVersion: example.com/v1, kind: Widget, "
	// The first state is that of a rollout, and the second that of a hook.
	for text, want := range map[string]string{
		job + "status: {startTime: t, active: 1}":                         "pending pending",
		job + "status: {startTime: t, active: 1, ready: 1}":               "ready pending",
		job + "spec: {suspend: true}":                                     "ready pending",
		job + "status: {startTime: t, completionTime: t}":                 "ready ready",
		job + "status: {conditions: [{type: Failed, status: 'True'}]}":    "failed failed",
		pod + "status: {phase: Failed}":                                   "failed failed",
		pod + "status: {phase: Succeeded}":                                "ready ready",
		custom + "spec: {}":                                               "ready ready",
		custom + "status: {conditions: [{type: Ready, status: 'False'}]}": "pending pending",
		custom + "status: {conditions: fine}":                             "ready ready",
		pod + "status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}": "pending pending",
	} {
		var got []string
		for _, finish := range []bool{false, true} {
			switch lacks, err := (Rollout{Finish: finish}).Pending(fromYAML[unstructured.Unstructured](t, "{"+text+"}")); {
			case err != nil:
				got = append(got, "failed")
			case lacks != "":
				got = append(got, "pending")
			default:
				got = append(got, "ready")
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestWhyAPodIsNotReady(t *testing.T) {
	for status, want := range map[string]Holdup{
		"conditions: [{type: Ready, status: 'True'}]":                                                                        {},
		"conditions: [{type: PodScheduled, reason: Unschedulable, message: no GPU}]":                                         {Cause: Unschedulable, Text: "is unschedulable: no GPU"},
		"initContainerStatuses: [{image: i, state: {waiting: {reason: ErrImagePull, message: denied}}}]":                     {Cause: Unpullable, Text: "cannot pull i: denied"},
		"containerStatuses: [{image: I, state: {waiting: {reason: InvalidImageName, message: bad}}}]":                        {Cause: Hopeless, Text: "cannot pull I: bad"},
		"containerStatuses: [{name: c, state: {waiting: {reason: CreateContainerConfigError, message: no Secret}}}]":         {Cause: Refused, Text: "cannot start container c: no Secret"},
		"containerStatuses: [{restartCount: 3, lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}]":                {Cause: Crashing, Text: "keeps crashing (OOMKilled, exit code 137)"},
		"containerStatuses: [{restartCount: 1, lastState: {terminated: {exitCode: 1}}}]":                                     {Text: "is not ready yet"},
		"phase: Failed, containerStatuses: [{state: {terminated: {}}}, {state: {terminated: {reason: Error, exitCode: 2}}}]": {Cause: Crashing, Text: "failed (Error, exit code 2)"},
	} {
		got := PodHoldup(fromYAML[corev1.Pod](t, "{metadata: {namespace: ns, name: p}, status: {"+status+"}}"))
		if got.Cause != want.Cause || strings.TrimPrefix(got.Text, "pod ns/p ") != want.Text {
			t.Errorf("%s: got cause %d, %q", status, got.Cause, got.Text)
		}
	}
}
