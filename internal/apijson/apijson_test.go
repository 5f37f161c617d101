package apijson

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	container "google.golang.org/api/container/v1beta1"
)

func tree(t *testing.T, text string) (out Tree) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestRawFieldsAreSentAsTheAPISpellsThem(t *testing.T) {
	for raw, want := range map[string]string{
		`{"maxPodsConstraint": {"maxPodsPerNode": 32}}`:             `{"maxPodsConstraint":{"maxPodsPerNode":"32"}}`,
		`{"config": {"diskSizeGb": "200", "labels": {"a": true}}}`:  `{"config":{"diskSizeGb":200,"labels":{"a":"true"}}}`,
		`{"management": {"autoRepair": false}}`:                     `{"management":{"autoRepair":false}}`,
		`{"config": {"tags": []}}`:                                  `{"config":{"tags":[]}}`,
		`{"config": {"taints": [{"effect": "no_schedule"}]}}`:       `{"config":{"taints":[{"effect":"NO_SCHEDULE"}]}}`,
		`{"config": {"disk_size_gb": 1}}`:                           `raw.config.disk_size_gb: GKE's NodeConfig has no field "disk_size_gb"; did you mean "diskSizeGb"?`,
		`{"config": {"diskSizeGb": "big", "tags": "a", "spot": 2}}`: "diskSizeGb: this must be a whole number, but is \"big\"\nraw.config.spot: this must be true or false, but is \"2\"\nraw.config.tags: this must be a list",
		`{"config": null}`:                                          `raw.config: this must hold keys and values`,
		`{"config": {"accelerators": [{"gpuDriverInstallationConfig": {"gpuDriverVersion": "LATSET"}}]}}`: `"LATSET" is not one of DEFAULT, LATEST, INSTALLATION_DISABLED`,
	} {
		fields, problems := Normalize[container.NodePool](tree(t, raw), "raw")
		got := problems.Error()
		if len(problems) == 0 {
			got = Text(Of(Decode[container.NodePool](fields)))
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s gave\n%s\nwant\n%s", raw, got, want)
		}
	}
}

func TestDiffComparesOnlyWhatIsStated(t *testing.T) {
	for _, tc := range []struct{ want, live, paths string }{
		{`{"a": {"b": 1}}`, `{"a": {"b": 1, "c": 2}, "d": 3}`, `[]`},
		{`{"a": {"off": false, "none": [], "zero": "0"}}`, `{}`, `[]`},
		{`{"a": {"off": false}}`, `{"a": {"off": true}}`, `[a.off]`},
		{`{"tags": ["x", "y"]}`, `{"tags": ["y", "x"]}`, `[]`},
		{`{"tags": ["x"]}`, `{"tags": ["y", "x"]}`, `[tags]`},
		{`{"blocks": [{"cidr": "a"}]}`, `{"blocks": [{"cidr": "a", "name": "n"}]}`, `[]`},
		{`{"network": "projects/p/global/networks/n", "clusterIpv4CidrBlock": "/14"}`, `{"network": "n", "clusterIpv4CidrBlock": "10.0.0.0/14"}`, `[]`},
		{`{"network": "m"}`, `{"network": "n"}`, `[network]`},
	} {
		var paths []string
		for _, d := range Diff(tree(t, tc.want), tree(t, tc.live)) {
			paths = append(paths, d.Path)
		}
		if got := fmt.Sprint(paths); got != tc.paths {
			t.Errorf("%s against %s: %s, want %s", tc.want, tc.live, got, tc.paths)
		}
	}
}
