package plan

import "testing"

func TestBeyondFindsWhatWasNotShown(t *testing.T) {
	pool := func(uid string, jobs ...string) Change {
		return Change{Action: Delete, Kind: "pool", Name: "a", UID: uid, Risk: "stops " + jobs[0], Stakes: jobs}
	}
	override := func(owner, path string) Change {
		return Change{Action: Update, Kind: "Deployment", Name: "web", Risk: "overrides " + owner, Fields: []Field{{Path: path}}}
	}
	release, member := Change{Action: Delete, Kind: "release", Risk: "it has left"}, Change{Action: Delete, Kind: "ConfigMap"}
	accepted := Plan{Steps: []Step{{Changes: []Change{pool("1", "x", "y"), override("ann", "replicas"), release}}}}
	for name, tc := range map[string]struct {
		now  []Change
		want int
	}{
		"the same":                    {accepted.Changes(), 0},
		"a job has ended":             {[]Change{pool("1", "y")}, 0},
		"a job has started":           {[]Change{pool("1", "x", "y", "z")}, 1},
		"made again":                  {[]Change{pool("2", "x", "y")}, 1},
		"another field":               {[]Change{override("ann", "image")}, 1},
		"another risk":                {[]Change{override("bob", "replicas")}, 1},
		"more to create":              {[]Change{release, {Action: Create, Kind: "pool", Name: "b"}}, 0},
		"a removal that never asks":   {[]Change{member}, 0},
		"a removal under a step risk": {[]Change{release, member}, 1},
	} {
		now := Plan{Steps: []Step{{Changes: tc.now}}}
		if got := now.Beyond(&accepted); len(got) != tc.want {
			t.Errorf("%s: got %v, want %d", name, got, tc.want)
		}
	}
}
