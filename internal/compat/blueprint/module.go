package blueprint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/slipway-dev/slipway/internal/suggest"
)

// The modules that carry over, by the end of their source.
const (
	clusterModule         = "scheduler/gke-cluster"
	existingClusterModule = "scheduler/pre-existing-gke-cluster"
	nodePoolModule        = "compute/gke-node-pool"
	policyModule          = "compute/resource-policy"
	kubectlApplyModule    = "management/kubectl-apply"
	vpcModule             = "network/vpc"
	multiVPCModule        = "network/multivpc"
	rdmaVPCModule         = "network/gpu-rdma-vpc"
	filestoreModule       = "file-system/filestore"
	existingStorageModule = "file-system/pre-existing-network-storage"
	volumeModule          = "file-system/gke-persistent-volume"
	existingVPCModule     = "network/pre-existing-vpc"
)

// module is an entry of a deployment group.
type module struct {
	im              *importer
	id, source      string
	entry, settings *value
	uses            []*module
	// implicit are the inputs that were read and came from variables of their name.
	implicit []*value
	outputs  map[string]*value
	// carried says that the module is in the cluster, apart from the settings that nothing read.
	carried bool
}

// kind is the last two folders of the source, which may be built in, local or in a git repository.
func (m *module) kind() string {
	path, _, _ := strings.Cut(m.source, "?")
	folders := strings.Split(strings.TrimRight(path, "/"), "/")
	return strings.Join(folders[max(len(folders)-2, 0):], "/")
}

// label is the id as the Toolkit puts it in names.
func (m *module) label() string {
	return strings.Map(func(r rune) rune {
		if r == '-' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(m.id))
}

func (im *importer) module(id string) *module {
	if i := slices.IndexFunc(im.modules, func(m *module) bool { return m.id == id }); i >= 0 {
		return im.modules[i]
	}
	return nil
}

func (im *importer) noModule(id string) error {
	ids := []string{"vars"}
	for _, m := range im.modules {
		ids = append(ids, m.id)
	}
	return fmt.Errorf("there is no module %q%s", id, suggest.Hint(id, ids))
}

// input is the first of: the module's setting, the output of a module that it uses, and the variable of that name.
func (m *module) input(name string) *value {
	setting := m.settings.get(name)
	if setting.node != nil || setting.given() {
		return setting
	}
	if providers := m.providers(name); len(providers) > 0 {
		setting.compute = providers[0].output(name).eval
		return setting
	}
	if i := slices.IndexFunc(m.implicit, func(v *value) bool { return v.key == name }); i >= 0 {
		return m.implicit[i]
	}
	if v := m.im.variable(name); v != nil {
		setting.file, setting.at, setting.compute = v.file, v.at, v.required
		m.implicit = append(m.implicit, setting)
	}
	return setting
}

// requiredInput is an input that has no default.
func (m *module) requiredInput(name string) *value {
	v := m.input(name)
	if !v.given() {
		v.compute = func() (cty.Value, error) { return cty.NilVal, emptyVar(name) }
	}
	return v
}

// listInput is an input to which every used module adds. As in the Toolkit, a later one's entries go in front.
func (m *module) listInput(name string) []*value {
	providers := m.providers(name)
	if m.settings.get(name).node != nil || len(providers) == 0 {
		return m.input(name).items()
	}
	var items []*value
	for _, provider := range slices.Backward(providers) {
		items = append(items, provider.output(name).items()...)
	}
	return items
}

func (m *module) providers(name string) []*module {
	return slices.DeleteFunc(slices.Clone(m.uses), func(used *module) bool { return used.formulas()[name] == nil })
}

// formulas work out a module's outputs from its inputs, by the outputs' names.
type formulas map[string]func() cty.Value

func (m *module) formulas() formulas {
	switch m.kind() {
	case clusterModule, existingClusterModule:
		return m.clusterOutputs()
	case nodePoolModule:
		return m.poolOutputs()
	case policyModule:
		return m.policyOutputs()
	case vpcModule, existingVPCModule, multiVPCModule, rdmaVPCModule:
		return m.networkOutputs()
	}
	return nil
}

// output fails as any of the inputs that it reads does.
func (m *module) output(name string) *value {
	if m.outputs[name] == nil {
		v := m.entry.child(name, 0)
		v.compute = func() (cty.Value, error) {
			formula := m.formulas()[name]
			if formula == nil {
				return cty.NilVal, unknowable(v.path)
			}
			var result cty.Value
			err := m.im.attempt(func() { result = formula() })
			if err == nil && !result.IsWhollyKnown() {
				err = unknowable(v.path)
			}
			return result, err
		}
		m.outputs[name] = v
	}
	return m.outputs[name]
}

// textOrNull is an output that is null where it does not apply.
func textOrNull(text string) cty.Value {
	if text == "" {
		return cty.NullVal(cty.String)
	}
	return cty.StringVal(text)
}

func whole(n int) cty.Value { return cty.NumberIntVal(int64(n)) }
