package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Vars are the variables of a template.
type Vars map[string]cty.Value

// ParseVars reads NAME=VALUE pairs from flags. As with Terraform's -var, every
// value is a string and the last one for a name wins.
func ParseVars(pairs []string) (Vars, error) {
	vars := Vars{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, &Error{Err: errors.New("a template variable must be given as NAME=VALUE")}
		}
		vars[name] = cty.StringVal(value)
	}
	return vars, nil
}

// VarsFrom takes decoded YAML or JSON. The values get the types that
// Terraform's jsondecode would give them.
func VarsFrom(values map[string]any) (Vars, error) {
	vars := Vars{}
	for name, value := range values {
		var typed ctyjson.SimpleJSONValue
		data, err := json.Marshal(value)
		if err == nil {
			err = typed.UnmarshalJSON(data)
		}
		if err != nil {
			return nil, &Error{Err: fmt.Errorf("template variable %q: %w", name, err)}
		}
		vars[name] = typed.Value
	}
	return vars, nil
}
