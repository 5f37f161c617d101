package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-dev/slipway/internal/addon"
	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/testkit"
)

func TestTheManualListsTheAPIsAndRoles(t *testing.T) {
	const page, start, end = "docs/first-cluster.md", "<!-- Generated from internal/doctor/needs.go. -->\n", "<!-- End of the table. -->\n"
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), page))
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(manual), start)
	_, after, _ := strings.Cut(rest, end)
	code := func(names []string) string {
		if names == nil {
			return ""
		}
		return "`" + strings.Join(names, "`, `") + "`"
	}
	table := "\n| Check | Needed for | APIs | Roles |\n| --- | --- | --- | --- |\n"
	for _, need := range Needs() {
		var roles []string
		for _, role := range need.Roles {
			roles = append(roles, role.Name)
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", need.Name, need.For, code(need.APIs), code(roles))
	}
	testkit.Golden(t, filepath.Join("../../..", page), []byte(before+start+table+"\n"+end+after))
}

func TestOnlyWhatStopsTheUserFails(t *testing.T) {
	refused := &gcp.Error{Kind: gcp.ErrPermission, Message: "no"}
	for name, tc := range map[string]struct {
		project
		want string
	}{
		"all is well":                  {project{making: true}, ""},
		"GKE is off":                   {project{disabled: []string{"container.googleapis.com"}}, "clusters=failed"},
		"an optional API is off":       {project{making: true, disabled: []string{"file.googleapis.com"}}, "filestore=warning"},
		"cannot make a cluster":        {project{making: true, lacked: []string{"container.clusters.create"}}, "clusters=failed"},
		"only uses a cluster":          {project{lacked: []string{"container.clusters.create"}}, "clusters=warning"},
		"may hold it on the account":   {project{making: true, lacked: []string{"iam.serviceAccounts.actAs"}}, "clusters=warning"},
		"a lack beside an unread part": {project{making: true, apisErr: refused, lacked: []string{"compute.networks.list"}}, "apis=warning clusters=failed"},
	} {
		var got []string
		for _, c := range tc.judge() {
			if c.Status != OK {
				got = append(got, c.Name+"="+string(c.Status))
			}
			if (c.Fix == "") != (c.Status == OK) {
				t.Errorf("%s: %+v has the wrong fix", name, c)
			}
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s: got %v, want %s", name, got, tc.want)
		}
	}
	if got := (project{permissionsErr: refused}).judge(); len(got) != 1 {
		t.Errorf("needs whose permissions were not read passed: %+v", got)
	}
}

func TestAControllersFixDependsOnItsOwner(t *testing.T) {
	for _, tc := range []struct {
		health addon.Health
		err    error
		want   string
	}{
		{addon.Health{}, nil, "slipway cluster adapt"},
		{addon.Health{}, errors.New("lost"), "--verbose"},
		{addon.Health{Deployment: "d", Version: "v0.6.1", Oldest: "v0.8.1"}, nil, "slipway cluster create"},
		{addon.Health{Deployment: "d", Namespace: "n", Fault: "it crashes", Owner: "Flux"}, nil, "deployment/d -n n\nMend it through Flux"},
	} {
		if got := judgeController("Kueue", tc.health, tc.err); got.Status != Failed || !strings.Contains(got.Fix, tc.want) {
			t.Errorf("got %+v, want a failure with the fix %q", got, tc.want)
		}
	}
}
