package manifest

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/slipway-dev/slipway/internal/manifest/tffunc"
	"github.com/slipway-dev/slipway/internal/suggest"
	"github.com/slipway-dev/slipway/internal/trust"
)

// Render fills in a template as Terraform's templatefile does, after Text has
// cleaned it. Every variable that the template names must be given, even in a
// branch that is not taken; spare ones are fine.
func Render(name string, template []byte, vars Vars) ([]byte, error) {
	text, err := Text(name, template)
	if err != nil {
		return nil, err
	}
	if err := checkTemplateLimits(name, text); err != nil {
		return nil, err
	}
	expr, diags := hclsyntax.ParseTemplate(text, name, hcl.InitialPos)
	if diags.HasErrors() {
		// What follows the first syntax error is usually its echo.
		return nil, diagnosticError(name, diags[:1], nil)
	}
	if err := checkVariables(name, expr, vars); err != nil {
		return nil, err
	}

	work := meterWork(expr)
	value, diags := expr.Value(&hcl.EvalContext{Variables: vars, Functions: tffunc.All()})
	if work.exceeded != nil {
		return nil, work.exceeded
	}
	if diags.HasErrors() {
		return nil, diagnosticError(name, diags, vars)
	}
	// A template that is a single ${ } keeps the type of what is in it.
	value, err = convert.Convert(value, cty.String)
	if err != nil || value.IsNull() || !value.IsKnown() {
		return nil, Origin{File: name}.Errorf("the template does not give text; use yamlencode or jsonencode")
	}
	if len(value.AsString()) > MaxSize {
		return nil, tooMuchOutput(Origin{File: name})
	}
	return []byte(value.AsString()), nil
}

func checkVariables(file string, expr hcl.Expression, vars Vars) error {
	var problems []error
	given := slices.Sorted(maps.Keys(vars))
	for _, name := range given {
		if !hclsyntax.ValidIdentifier(name) {
			problems = append(problems, Origin{File: file}.Errorf("%q cannot name a variable; use a letter, then letters, digits, _ and -", name))
		}
	}
	var reported []string
	for _, use := range expr.Variables() {
		name := use.RootName()
		if _, ok := vars[name]; ok || slices.Contains(reported, name) || len(reported) == MaxProblems {
			continue
		}
		reported = append(reported, name)
		hint := suggest.Hint(name, given)
		if hint == "" {
			hint = "; give it a value, or write $${ to keep a ${ as it is"
		}
		problems = append(problems, originOf(use.SourceRange()).Errorf("the template variable %q is not set%s", name, hint))
	}
	return errors.Join(problems...)
}

// diagnosticError reports each mistake once, though a loop meets it on every turn.
func diagnosticError(file string, diags hcl.Diagnostics, vars Vars) error {
	var problems []error
	seen := map[string]bool{}
	for _, d := range diags {
		at := Origin{File: file}
		if d.Subject != nil {
			at = originOf(*d.Subject)
		}
		if key := at.String() + d.Summary; !seen[key] && len(problems) < MaxProblems {
			seen[key] = true
			problems = append(problems, at.Errorf("%s: %s", d.Summary, strings.Join(strings.Fields(vars.hide(d.Detail)), " ")))
		}
	}
	return errors.Join(problems...)
}

// hide takes out of a function's complaint the variables that it quotes, which may be bound for a Secret.
func (vars Vars) hide(message string) string {
	for _, value := range vars {
		for _, part := range cty.DeepValues(value) {
			if part.Type() == cty.String && !part.IsNull() && part.AsString() != "" {
				message = strings.ReplaceAll(message, strconv.Quote(part.AsString()), trust.Hidden)
			}
		}
	}
	return message
}

func originOf(r hcl.Range) Origin { return Origin{r.Filename, r.Start.Line} }
