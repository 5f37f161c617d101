package blueprint

import (
	"strings"

	"github.com/slipway-dev/slipway/internal/spec"
)

// fields builds part of a GKE resource from the settings that are set. Paths have dots between their keys.
type fields spec.Raw

// at returns the mapping at a path, which it makes if need be.
func (f fields) at(path string) fields {
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if f[key] == nil {
			f[key] = fields{}
		}
		f = f[key].(fields)
	}
	return f
}

func (f fields) set(path string, value any) {
	last := strings.LastIndex(path, ".") + 1
	f.at(path[:last])[path[last:]] = value
}

func (f fields) text(path string, v *value) {
	if text := v.text(); text != "" {
		f.set(path, text)
	}
}

func (f fields) number(path string, v *value) {
	if v.known() {
		f.set(path, v.number(0))
	}
}

func (f fields) flag(path string, v *value) {
	if on := v.toggle(); on != nil {
		f.set(path, *on)
	}
}

// labels merges mappings of text. A later one overrides an earlier one.
func (f fields) labels(path string, mappings ...*value) {
	for _, mapping := range mappings {
		for _, label := range mapping.fields() {
			if label.known() {
				f.at(path)[label.key] = label.text()
			}
		}
	}
}

// labels are the blueprint's and then the module's own. Unlike other inputs, the two are merged.
func (m *module) labels() []*value {
	own := m.settings.get("labels")
	if shared := m.im.variable("labels"); shared != nil {
		shared.used = true
		return []*value{shared, own}
	}
	return []*value{own}
}

// nodeFields are the fields of GKE's NodePool that both modules set: gke-cluster, under a prefix, for its system pool.
func (m *module) nodeFields(prefix string) fields {
	f := fields{}
	f.number("config.diskSizeGb", m.input(prefix+"disk_size_gb"))
	f.text("config.diskType", m.input(prefix+"disk_type"))
	f.text("config.imageType", m.input(prefix+"image_type"))
	f.flag("config.shieldedInstanceConfig.enableSecureBoot", m.input(prefix+"enable_secure_boot"))
	f.labels("config.labels", m.input(prefix+"kubernetes_labels"))
	f.labels("config.resourceLabels", m.labels()...)
	f.text("config.serviceAccount", m.input("service_account_email"))
	return f
}
