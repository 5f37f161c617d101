package blueprint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/slipway-dev/slipway/internal/clusterfile"
)

// Leftover is a module, a setting or a variable that is not in the cluster file.
type Leftover struct {
	// Path is a module's id, or a path such as pool.disk_type or vars.labels.
	Path   string
	Reason string
}

// String is one line, whatever the blueprint calls things, so that it cannot break out of a comment.
func (l Leftover) String() string {
	return strings.Join(strings.FieldsFunc(l.Path+": "+l.Reason, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

// File returns the cluster file, under a comment that lists what is left behind.
func (r *Result) File() ([]byte, error) {
	body, err := clusterfile.Marshal(r.Cluster)
	if err != nil {
		return nil, err
	}
	text := []byte("# Imported from a Cluster Toolkit blueprint.\n")
	if len(r.LeftBehind) > 0 {
		text = append(text, "#\n# Left behind:\n"...)
	}
	for _, l := range r.LeftBehind {
		text = fmt.Appendf(text, "#   %s\n", l)
	}
	return append(text, body...), nil
}

func (im *importer) leftovers() []Leftover {
	var all []Leftover
	for _, m := range im.modules {
		if !m.carried {
			all = append(all, Leftover{m.id, fmt.Sprintf("the whole module (%s); %s", m.kind(), cmp.Or(m.entry.reason, m.whyLeft()))})
			continue
		}
		for _, setting := range slices.Concat(m.settings.fields(), m.implicit) {
			all = append(all, setting.unread()...)
		}
	}
	// A variable that an expression names is left behind with that setting, if at all.
	for _, v := range im.vars {
		if v.given() && !v.used && !im.mentioned[v.key] {
			all = append(all, Leftover{v.path, "nothing that carries over takes this variable"})
		}
	}
	for _, v := range im.extras {
		all = append(all, v.unread()...)
	}
	return all
}

// unread returns the largest parts of v that nothing has accounted for.
func (v *value) unread() []Leftover {
	switch {
	case !v.given():
		return nil
	case v.reason != "":
		return []Leftover{{v.path, v.reason}}
	case v.used:
		return nil
	case !v.opened:
		return []Leftover{{v.path, "the cluster file has no such setting"}}
	}
	var all []Leftover
	for _, child := range v.children {
		all = append(all, child.unread()...)
	}
	return all
}

func (m *module) whyLeft() string {
	switch m.kind() {
	case "project/service-account":
		return "slipway makes no Google service accounts"
	case "file-system/cloud-storage-bucket":
		return "slipway makes no buckets for data"
	case volumeModule:
		return "what it mounts is left behind; attach that with `slipway storage attach`"
	case "compute/gke-job-template":
		return "submit jobs with `slipway workload create`"
	case policyModule, vpcModule, multiVPCModule, rdmaVPCModule, existingVPCModule:
		return "nothing that carries over uses it"
	}
	return "the cluster file has nothing like it"
}
