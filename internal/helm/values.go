package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/slipway-dev/slipway/internal/kube"
	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/plan"
)

// Values are a release's values, in the types that Helm gives those of a file.
type Values map[string]any

// ReadValues reads a values file. As in Helm, each document overrides those before it.
func ReadValues(file string) (Values, error) {
	text, err := manifest.ReadFile(file)
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Mappings(file, text)
	if err != nil {
		return nil, err
	}
	all := map[string]any{}
	for _, document := range documents {
		override(all, document.Object)
	}
	return ValuesOf(all)
}

// override is With in place, which keeps a file of many documents from costing their square.
func override(values, with map[string]any) {
	for key, value := range with {
		below, wasMap := values[key].(map[string]any)
		if above, isMap := value.(map[string]any); wasMap && isMap {
			override(below, above)
		} else {
			values[key] = value
		}
	}
}

// ValuesOf converts anything that encodes as a JSON object.
func ValuesOf(v any) (values Values, err error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &values)
	}
	return values, err
}

// With returns v overridden by other. Mappings are merged, and lists replaced.
func (v Values) With(other Values) Values { return loader.MergeMaps(v, other) }

// Diff lists what changes from v to next, hiding what looks secret and what is part of secrets.
func (v Values) Diff(next Values, secrets []string) []plan.Field {
	from, to := v.leaves(), next.leaves()
	all := maps.Clone(from)
	maps.Copy(all, to)
	var fields []plan.Field
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if a, b := from[path], to[path]; a.json != b.json {
			secret := a.secret || b.secret || a.within(secrets) || b.within(secrets)
			fields = append(fields, plan.Field{Path: path, From: a.show(secret), To: b.show(secret)})
		}
	}
	return fields
}

// Secrets returns the values that look secret.
func (v Values) Secrets() []string {
	var secrets []string
	for _, l := range v.leaves() {
		if l.secret {
			secrets = append(secrets, l.text())
		}
	}
	return secrets
}

type leaf struct {
	json   string
	secret bool
}

func (l leaf) text() string {
	text := l.json
	_ = json.Unmarshal([]byte(l.json), &text) // A number stays as it is.
	return text
}

// within lets a value as short as "1" count only as a whole secret, since it is part of most.
func (l leaf) within(secrets []string) bool {
	text := l.text()
	return text != "" && slices.ContainsFunc(secrets, func(s string) bool {
		return s == text || len(text) >= kube.ShortestSecret && strings.Contains(s, text)
	})
}

const longestValue = 120

func (l leaf) show(secret bool) string {
	switch {
	case l.json == "":
		return ""
	case secret:
		return kube.Hidden
	case len(l.json) > longestValue:
		return fmt.Sprintf("%.*s…", longestValue, l.json)
	}
	return l.json
}

var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|private|auth|licen[sc]e|salt|dsn|connection_?string|webhook_?url|keys?$`)
	})
	// A URL with a password, a private key, or a setting inside a longer text.
	secretText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)://[^/\s]*:[^/\s]*@|PRIVATE KEY|(password|secret|token|api_?key)\w*"?\s*[:=]`)
	})
)

func (v Values) leaves() map[string]leaf {
	leaves := map[string]leaf{}
	var walk func(path string, node any, secret bool)
	walk = func(path string, node any, secret bool) {
		fields, _ := node.(map[string]any)
		items, _ := node.([]any)
		// An environment variable says what it is in its name. A toleration's or selector's key is no secret.
		name, _ := fields["name"].(string)
		selector := fields["operator"] != nil || fields["effect"] != nil
		for key, child := range fields {
			walk(path+"."+key, child, secret || !selector && secretName().MatchString(key) || key == "value" && secretName().MatchString(name))
		}
		for i, child := range items {
			walk(fmt.Sprintf("%s[%d]", path, i), child, secret)
		}
		if len(fields)+len(items) > 0 {
			return
		}
		text, isText := node.(string)
		_, isNumber := node.(float64)
		data, _ := json.Marshal(node) // It came from JSON.
		leaves[path] = leaf{string(data), secret && (isText || isNumber) || secretText().MatchString(text)}
	}
	if len(v) > 0 {
		walk("values", map[string]any(v), false)
	}
	return leaves
}
