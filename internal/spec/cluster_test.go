package spec

import (
	"slices"
	"strings"
	"testing"
)

func TestATeamCannotTakeAReservedNamespace(t *testing.T) {
	for name, want := range map[string]bool{"default": true, "kube-system": true, "kube-x": true, "kubernetes": false} {
		problems := (&Cluster{Teams: []Team{{Name: "a", Share: 1}, {Name: name, Share: 1}}}).Validate()
		if slices.ContainsFunc(problems, func(p Problem) bool { return p.Path == "teams[1].name" && strings.Contains(p.Message, "reserved") }) != want {
			t.Errorf("team %s: %v", name, problems)
		}
	}
}
