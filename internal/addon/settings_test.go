package addon

import (
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestSettingsAreKeptWhereTheReleaseCanReadThem(t *testing.T) {
	const (
		v1    = "apiVersion: " + configV1beta1 + "\n"
		v2    = "apiVersion: " + configV1beta2 + "\n"
		stock = "metrics: {bindAddress: ':8443'}\n"
		flags = "--config=c --zap-log-level=2"
	)
	for name, tc := range map[string]struct {
		from, to, args, config     string
		wantArgs, wantConfig, note string
	}{
		"a first install":         {to: "v0.17.8", wantArgs: flags, wantConfig: v2 + stock},
		"before the gate existed": {to: "v0.8.1", wantArgs: flags, wantConfig: v1 + stock},
		"while the gate is off":   {to: "v0.13.0", wantArgs: flags + " --feature-gates=TopologyAwareScheduling=true", wantConfig: v1 + stock},
		"a patch release changes nothing": {
			from: "v0.17.1", to: "v0.17.8", args: "--own=1", config: v1 + "own: 1",
			wantArgs: "--own=1", wantConfig: v1 + "own: 1",
		},
		"gates stay in the file": {
			from: "v0.12.2", to: "v0.13.0", args: flags, config: v1 + "featureGates: {MultiKueue: false}",
			wantArgs: flags, wantConfig: v1 + stock + "featureGates: {MultiKueue: false, TopologyAwareScheduling: true}",
		},
		"a gate turned off stays off": {
			from: "v0.9.0", to: "v0.10.0", args: "--feature-gates TopologyAwareScheduling=false", config: v1,
			wantArgs: flags + " --feature-gates=TopologyAwareScheduling=false", wantConfig: v1 + stock,
		},
		"an unknown gate": {
			from: "v0.8.1", to: "v0.17.8", args: "--feature-gates=QueueVisibility=true,PartialAdmission=false", config: v1,
			wantArgs: flags + " --feature-gates=PartialAdmission=false", wantConfig: v2 + stock, note: "feature gate QueueVisibility",
		},
		"an unknown flag": {
			from: "v0.12.2", to: "v0.17.8", args: "--config=old --zap-log-level=5 --enable-topology-aware-scheduling=true", config: v1,
			wantArgs: "--config=c --zap-log-level=5", wantConfig: v2 + stock, note: "v0.12.2: --enable-topology-aware-scheduling=true",
		},
		"blocks that were off go, and those that were on keep their defaults": {
			from: "v0.14.8", to: "v0.17.8", args: flags, config: v1 + "fairSharing: {enable: false}\nwaitForPodsReady: {enable: true}",
			wantArgs: flags, wantConfig: v2 + stock + "waitForPodsReady: {timeout: 5m, blockAdmission: true}",
		},
		"ports are the release's, and removed integrations go": {
			from: "v0.8.1", to: "v0.17.8", args: flags,
			config: v1 + "metrics: {bindAddress: ':8080', enableClusterQueueResources: true}\n" +
				"integrations: {frameworks: [pod, kubeflow.org/mxjob], podOptions: {namespaceSelector: {matchLabels: {a: b}}}}",
			wantArgs: flags, note: "podOptions",
			wantConfig: v2 + "metrics: {bindAddress: ':8443', enableClusterQueueResources: true}\n" +
				"integrations: {frameworks: [pod]}\nmanagedJobsNamespaceSelector: {matchLabels: {a: b}}",
		},
		"a file left by a newer release": {
			to: "v0.14.8", config: v2 + "fairSharing: {}",
			wantArgs: flags, wantConfig: v1 + stock, note: "cannot read",
		},
		"a default that changes": {
			from: "v0.17.8", to: "v0.19.2", args: flags, config: v2,
			wantArgs: flags, wantConfig: v2 + stock, note: "30 minutes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			shipped := settings{strings.Fields(flags), v2 + stock}
			if before(tc.to, "v0.15") {
				shipped.config = v1 + stock
			}
			live := settings{strings.Fields(tc.args), tc.config}
			// The second round is a run that resumes after the file was written, and before the Deployment was.
			for round := range 2 {
				got, notes, err := kueue().carry(shipped, live, tc.from, tc.to)
				if err != nil {
					t.Fatal(err)
				}
				if args := strings.Join(got.args, " "); args != tc.wantArgs {
					t.Errorf("round %d: got arguments %s, want %s", round, args, tc.wantArgs)
				}
				if !reflect.DeepEqual(parse[section](t, got.config), parse[section](t, tc.wantConfig)) {
					t.Errorf("round %d: got\n%s\nwant\n%s", round, got.config, tc.wantConfig)
				}
				if all := strings.Join(notes, "\n"); round == 0 && (!strings.Contains(all, tc.note) || tc.note == "" && all != "") {
					t.Errorf("got notes %q, want %q", all, tc.note)
				}
				live.config = got.config
			}
		})
	}
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}
