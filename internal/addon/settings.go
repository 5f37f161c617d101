package addon

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// configKey is the configuration file in a controller's ConfigMap.
const configKey = "controller_manager_config.yaml"

// settings is how a controller is told to behave.
type settings struct {
	args []string
	// config is the text of its configuration file.
	config string
}

// section is a part of a configuration file. It is untyped because its shape differs from release to release.
type section = map[string]any

// at returns the section under a path of keys, or nil.
func at(s section, keys ...string) section {
	for _, key := range keys {
		s, _ = s[key].(section)
	}
	return s
}

// carryover is settings on their way from one release to another.
type carryover struct {
	// from is empty if no controller is running.
	from, to string
	// oldArgs are the arguments that have not found a place in args.
	args, oldArgs []string
	// config is the cluster's, and stock is the one that the release ships.
	config, stock section
	notes         []string
}

func (o *carryover) notef(format string, args ...any) {
	o.notes = append(o.notes, fmt.Sprintf(format, args...))
}

// carry returns a release's settings with those of the cluster that it can still read, and notes on the rest.
// A controller exits on a flag or a key that it does not know.
func (c controller) carry(stock, live settings, from, to string) (settings, []string, error) {
	if sameLine(from, to) && live.config != "" {
		return live, nil, nil
	}
	o := &carryover{from: from, to: to, args: slices.Clone(stock.args)}
	if err := yaml.Unmarshal([]byte(stock.config), &o.stock); err != nil {
		return settings{}, nil, fmt.Errorf("read the configuration that %s %s ships: %w", c.Name, to, err)
	}
	if err := yaml.Unmarshal([]byte(live.config), &o.config); err != nil {
		return settings{}, nil, fmt.Errorf("ConfigMap %s/%s is not YAML; mend it or delete it: %w", c.namespace(), c.configName(), err)
	}
	for _, arg := range joinFlags(live.args) {
		switch name := flagName(arg); {
		case name == "config":
		case strings.HasPrefix(name, "zap-"): // Logging flags are controller-runtime's, and outlast releases.
			o.args = append(slices.DeleteFunc(o.args, func(a string) bool { return flagName(a) == name }), arg)
		case !slices.Contains(o.args, arg):
			o.oldArgs = append(o.oldArgs, arg)
		}
	}
	// The release's Services and probes expect its own ports.
	delete(o.config, "health")
	delete(at(o.config, "metrics"), "bindAddress")
	delete(at(o.config, "webhook"), "port")
	if c.tune != nil {
		c.tune(o)
	}
	if len(o.oldArgs) > 0 {
		o.notef("%s %s starts without these arguments of %s: %s", c.Name, to, from, strings.Join(o.oldArgs, " "))
	}
	delete(o.config, "apiVersion")
	merged := overlay(o.stock, o.config)
	if reflect.DeepEqual(merged, o.stock) {
		return settings{o.args, stock.config}, o.notes, nil
	}
	text, err := yaml.Marshal(merged)
	return settings{o.args, string(text)}, o.notes, err
}

// overlay returns base with the values of top. Lists are not merged.
func overlay(base, top section) section {
	merged := section{}
	maps.Copy(merged, base)
	for key, value := range top {
		if child, ok := value.(section); ok {
			value = overlay(at(base, key), child)
		}
		if value != nil {
			merged[key] = value
		}
	}
	return merged
}

// joinFlags spells "--name value" as "--name=value". The controllers take no other arguments.
func joinFlags(args []string) []string {
	var joined []string
	for _, arg := range args {
		if len(joined) > 0 && !strings.HasPrefix(arg, "-") {
			joined[len(joined)-1] += "=" + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return joined
}

func flagName(arg string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}
