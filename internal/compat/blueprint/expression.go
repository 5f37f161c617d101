package blueprint

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/slipway-dev/slipway/internal/manifest"
	"github.com/slipway-dev/slipway/internal/manifest/tffunc"
	"github.com/slipway-dev/slipway/internal/suggest"
)

// maxWork is the most bytes that all of a blueprint's expressions may take in and give.
// A few variables that each repeat the one before would otherwise fill any memory.
const maxWork = 4 << 20

// expand evaluates the $(...) in a text. One that stands alone keeps its type.
func (v *value) expand(text string) (cty.Value, error) {
	if strings.HasSuffix(text, "))") {
		if strings.HasPrefix(text, `\((`) {
			return cty.StringVal(text[1:]), nil
		}
		if strings.HasPrefix(text, "((") {
			expr, err := manifest.ParseExpression(text[2 : len(text)-2])
			if err != nil {
				return cty.NilVal, v.errorf("%v", err)
			}
			return v.run(expr, true)
		}
	}
	var out strings.Builder
	var errs []error
	for rest := text; rest != ""; {
		before, after, found := strings.Cut(rest, "$(")
		if !found {
			out.WriteString(before)
			break
		}
		// Backslashes in front are halved, and an odd one makes the $( plain text.
		slashes := len(before) - len(strings.TrimRight(before, `\`))
		out.WriteString(before[:len(before)-slashes+slashes/2])
		if slashes%2 == 1 {
			out.WriteString("$(")
			rest = after
			continue
		}
		alone := len(after) == len(text)-len("$(")
		expr, after, err := v.im.cutExpression(after)
		if err != nil {
			return cty.NilVal, v.errorf("%v", err)
		}
		part, err := v.run(expr, false)
		if rest = after; alone && rest == "" {
			return part, err
		}
		if err == nil {
			err = v.interpolate(&out, part)
		}
		errs = append(errs, err)
	}
	return cty.StringVal(out.String()), join(errs...)
}

func (v *value) interpolate(out *strings.Builder, part cty.Value) error {
	text, err := convert.Convert(part, cty.String)
	if err != nil || text.IsNull() {
		return v.errorf("a $(...) inside text must give text, a number or a switch; use join or jsonencode")
	}
	out.WriteString(text.AsString())
	return nil
}

// cutExpression ends an expression at the first ) at which it parses.
func (im *importer) cutExpression(text string) (expr manifest.Expression, rest string, err error) {
	err = errors.New("there is no ) to end it")
	for end, c := range text {
		if c != ')' {
			continue
		}
		if err := im.spend(end); err != nil {
			return expr, "", err
		}
		if expr, err = manifest.ParseExpression(text[:end]); err == nil {
			return expr, text[end+1:], nil
		}
	}
	return expr, "", fmt.Errorf(`cannot read the $(...) here, which as plain text is written \$(: %w`, err)
}

func (im *importer) spend(bytes int) error {
	// Small things have a cost too.
	const least = 16
	if im.work += bytes + least; im.work > maxWork {
		return fmt.Errorf("the blueprint's expressions come to more than the limit of %d MiB", maxWork>>20)
	}
	return nil
}

// run evaluates the references of an expression, and then the expression.
// Raw Terraform says var.NAME and module.ID.OUTPUT for vars.NAME and ID.OUTPUT.
func (v *value) run(expr manifest.Expression, raw bool) (cty.Value, error) {
	var errs []error
	named := scope{}
	for _, reference := range expr.Variables() {
		names := leadingNames(reference)
		target, parts, err := v.im.resolve(names, raw)
		if err != nil {
			errs = append(errs, v.errorf("%v", err))
			continue
		}
		result, err := target()
		errs = append(errs, err)
		named.set(names[:parts], result)
	}
	if err := join(errs...); err != nil {
		return cty.NilVal, err
	}
	ctx := (&hcl.EvalContext{Functions: tffunc.All()}).NewChild()
	ctx.Variables, ctx.Functions = named.values(), map[string]function.Function{"ghpc_stage": v.im.stage()}
	result, err := expr.Value(ctx)
	if err == nil {
		err = cty.Walk(result, func(_ cty.Path, part cty.Value) (bool, error) {
			if part.Type() == cty.String && part.IsKnown() && !part.IsNull() {
				return true, v.im.spend(len(part.AsString()))
			}
			return true, v.im.spend(0)
		})
	}
	if err != nil {
		return cty.NilVal, v.errorf("%v", err)
	}
	return result, nil
}

func leadingNames(reference hcl.Traversal) []string {
	names := []string{reference.RootName()}
	for _, step := range reference[1:] {
		attribute, ok := step.(hcl.TraverseAttr)
		if !ok {
			break
		}
		names = append(names, attribute.Name)
	}
	return names
}

// resolve finds what a reference starts with, and how many of its names that takes.
func (im *importer) resolve(names []string, raw bool) (target func() (cty.Value, error), parts int, err error) {
	switch {
	case len(names) >= 2 && (raw && names[0] == "var" || !raw && names[0] == "vars"):
		if v := im.variable(names[1]); v != nil {
			return v.required, 2, nil
		}
		var known []string
		for _, v := range im.vars {
			known = append(known, v.key)
		}
		return nil, 0, fmt.Errorf("there is no variable %q%s", names[1], suggest.Hint(names[1], known))
	case raw && len(names) >= 3 && names[0] == "module":
		parts = 3
	case raw:
		return nil, 0, fmt.Errorf("%s is neither var.NAME nor module.ID.OUTPUT", strings.Join(names, "."))
	case len(names) >= 2:
		parts = 2
	default:
		return nil, 0, fmt.Errorf(`%s is neither vars.NAME nor MODULE.OUTPUT; as plain text, $( is written \$(`, names[0])
	}
	m := im.module(names[parts-2])
	if m == nil {
		return nil, 0, im.noModule(names[parts-2])
	}
	return m.output(names[parts-1]).eval, parts, nil
}

func (im *importer) variable(name string) *value {
	if i := slices.IndexFunc(im.vars, func(v *value) bool { return v.key == name }); i >= 0 {
		return im.vars[i]
	}
	return nil
}

// required evaluates a variable. The examples leave those that users must give blank, or as <what-goes-here>.
func (v *value) required() (cty.Value, error) {
	if v.used = true; !v.given() || placeholder().MatchString(v.node.Text) {
		return cty.NilVal, emptyVar(v.key)
	}
	return v.eval()
}

var (
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^<[-\w ]+>(/\d+)?$`) })
	mention     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bvars?\.([-\w]+)`) })
)

func (im *importer) noteMentions(n *manifest.Node) {
	for _, match := range mention().FindAllStringSubmatch(n.Text, -1) {
		im.mentioned[match[1]] = true
	}
	for _, child := range n.Children {
		im.noteMentions(child)
	}
}

// stage is ghpc_stage. The Toolkit copies the file and names the copy; here it stays where it is.
func (im *importer) stage() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "path", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(im.absolute(args[0].AsString())), nil
		},
	})
}

// scope holds just the values that one expression names.
type scope map[string]*binding

type binding struct {
	inner scope
	value cty.Value
}

func (s scope) set(names []string, value cty.Value) {
	if s[names[0]] == nil {
		s[names[0]] = &binding{inner: scope{}, value: value}
	}
	if len(names) > 1 {
		s[names[0]].inner.set(names[1:], value)
	}
}

func (s scope) values() map[string]cty.Value {
	values := map[string]cty.Value{}
	for name, b := range s {
		if values[name] = b.value; len(b.inner) > 0 {
			values[name] = cty.ObjectVal(b.inner.values())
		}
	}
	return values
}
