package blueprint

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/spec"
	"github.com/slipway-dev/slipway/internal/suggest"
)

// maxNames limits the variables, and the modules. The largest of the Toolkit's examples has a few dozen of each.
const maxNames = 1000

// load reads the files' outline, and evaluates nothing.
func (im *importer) load(in Input) {
	path, err := filepath.Abs(in.Blueprint)
	if err != nil {
		im.fail(spec.Invalidf("%s: %v", in.Blueprint, err))
	}
	im.folder = filepath.Dir(path)
	if root := im.loadFile(in.Blueprint); root != nil {
		im.loadBlueprint(root)
	}
	if in.Deployment != "" {
		if root := im.loadFile(in.Deployment); root != nil {
			im.loadVars(root.get("vars"))
			im.setAside(root, []string{"vars"}, "terraform_backend_defaults")
		}
	}
	for _, pair := range in.Vars {
		im.loadPair(pair)
	}
}

func (im *importer) loadFile(path string) *value {
	text, err := manifest.ReadFile(path)
	if err != nil {
		im.fail(spec.Invalidf("%v", err))
		return nil
	}
	if len(text) > manifest.MaxTemplateSize {
		im.fail(spec.Invalidf("%s: is larger than the limit of %d MiB for a blueprint", path, manifest.MaxTemplateSize>>20))
		return nil
	}
	return im.parse(path, text)
}

func (im *importer) parse(name string, text []byte) *value {
	node, err := manifest.Parse(name, text)
	if err != nil {
		im.fail(spec.Invalidf("%v", err))
		return nil
	}
	if node == nil {
		node = &manifest.Node{}
	}
	im.noteMentions(node)
	return &value{im: im, file: name, node: node, at: node.At}
}

func (im *importer) loadBlueprint(root *value) {
	if keys, _ := root.node.Value.(map[string]any); keys["deployment_groups"] == nil && keys["blueprint_name"] == nil {
		root.failf("this is not a blueprint, which has blueprint_name and deployment_groups; a deployment file goes after -d")
		return
	}
	im.loadVars(root.get("vars"))
	for _, group := range root.get("deployment_groups").items() {
		for _, entry := range group.get("modules").items() {
			im.loadModule(entry)
		}
		im.setAside(group, []string{"group", "modules"}, "terraform_backend", "terraform_providers")
	}
	im.setAside(root, []string{"blueprint_name", "vars", "deployment_groups"},
		"terraform_backend_defaults", "terraform_providers", "validators", "validation_level", "toolkit_modules_url", "toolkit_modules_version", "ghpc_version")
	for _, m := range im.modules {
		for _, id := range m.entry.get("use").items() {
			if used := im.module(id.text()); used != nil {
				m.uses = append(m.uses, used)
			} else {
				id.failf("%v", im.noModule(id.text()))
			}
		}
	}
}

// setAside lists a mapping's keys that only steer the Toolkit. As there, a key that is in neither list is a mistake.
func (im *importer) setAside(v *value, read []string, steering ...string) {
	for _, field := range v.fields() {
		switch {
		case slices.Contains(steering, field.key):
			field.leave("it steers Terraform or gcluster, and slipway uses neither")
			im.extras = append(im.extras, field)
		case !slices.Contains(read, field.key):
			field.failf("unknown key%s", suggest.Hint(field.key, slices.Concat(read, steering)))
		}
	}
}

func (im *importer) loadModule(entry *value) {
	m := &module{im: im, entry: entry, id: entry.get("id").text(), source: entry.get("source").text(), outputs: map[string]*value{}}
	switch {
	case m.id == "" || m.source == "":
		entry.failf("a module needs an id and a source")
	case im.module(m.id) != nil:
		entry.get("id").failf("two modules have the id %q", m.id)
	case len(im.modules) == maxNames:
		im.fail(spec.Invalidf("%s: has more than the limit of %d modules", entry.file, maxNames))
	default:
		im.setAside(entry, []string{"id", "source", "kind", "use", "settings", "outputs"})
		m.settings = entry.get("settings")
		entry.path, m.settings.path = m.id, m.id
		im.modules = append(im.modules, m)
	}
}

// loadVars replaces variables whole, except with nothing: the examples' deployment files are forms with blanks.
func (im *importer) loadVars(vars *value) {
	if len(vars.fields()) > maxNames {
		vars.failf("has more than the limit of %d variables", maxNames)
		return
	}
	for _, v := range vars.fields() {
		im.setVar(v)
	}
}

func (im *importer) setVar(v *value) {
	switch i := slices.IndexFunc(im.vars, func(old *value) bool { return old.key == v.key }); {
	case i < 0:
		im.vars = append(im.vars, v)
	case v.given():
		im.vars[i] = v
	}
}

func (im *importer) loadPair(pair string) {
	name, text, ok := strings.Cut(pair, "=")
	if name = strings.TrimSpace(name); !ok || name == "" {
		im.fail(spec.Invalidf("--vars takes NAME=VALUE, with commas between several"))
	} else if v := im.parse(fmt.Sprintf("--vars %s", name), []byte(text)); v != nil {
		v.file, v.at, v.key, v.path = "--vars", manifest.Position{}, name, "vars."+name
		im.setVar(v)
	}
}
