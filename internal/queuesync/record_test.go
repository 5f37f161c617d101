package queuesync

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/queue"
	"github.com/slipway-dev/slipway/internal/spec"
)

func TestWhatIsLeftOutKeepsItsRecordedValue(t *testing.T) {
	r := record{Settings: queue.Settings{Teams: []spec.Team{{Name: "b", Share: 1}}, CPULimit: new(resource.MustParse("8")), TopologyAware: new(true)}}
	const rest = `"cpu_limit":"8","topology_aware":true}`
	for _, c := range []struct {
		spec spec.Cluster
		want string
	}{
		{spec.Cluster{}, `{"teams":[{"name":"b","share":1}],` + rest},
		{spec.Cluster{Partial: true, Teams: []spec.Team{{Name: "b", Share: 3}, {Name: "a", Share: 2}}}, `{"teams":[{"name":"a","share":2},{"name":"b","share":3}],` + rest},
		{spec.Cluster{Teams: []spec.Team{{Name: "a", Share: 2}}}, `{"teams":[{"name":"a","share":2}],` + rest},
		{spec.Cluster{Teams: []spec.Team{}, CPULimit: new(resource.MustParse("4")), TopologyAware: new(false)}, `{"cpu_limit":"4","topology_aware":false}`},
	} {
		if got := encode(r.settings(&c.spec)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "queues.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(t.Context(), &manifest.Loader{}, spec.Kueue{ConfigPath: path})
}

func TestTheRecordHoldsNoSecret(t *testing.T) {
	config, err := load(t, "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {token: hunter2}}")
	if err != nil {
		t.Fatal(err)
	}
	if text := encode(recordable(config.Objects)); strings.Contains(text, "hunter2") || !strings.Contains(text, `"name":"key"`) {
		t.Error(text)
	}
}

func TestEveryMistakeInAFileIsBadInputWithItsLine(t *testing.T) {
	_, err := load(t, "kind: ClusterQueue\nmetadata: {name: q}\n---\n- a list\n")
	if problems, _ := errors.AsType[spec.Problems](err); len(problems) != 2 || !strings.HasSuffix(problems[1].Where, "queues.yaml:4") {
		t.Errorf("got %#v", err)
	}
}
