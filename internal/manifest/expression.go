package manifest

import (
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Expression is one expression of Terraform's language, under the limits of a template.
// Its errors name no place, since it is cut from a longer text.
type Expression struct{ syntax hclsyntax.Expression }

// ParseExpression reads what a template would hold between ${ and }.
func ParseExpression(text string) (Expression, error) {
	if err, ok := errors.AsType[*Error](checkTemplateLimits("", []byte("${"+text+"}"))); ok {
		return Expression{}, err.Err
	}
	syntax, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	return Expression{syntax}, firstDiagnostic(diags)
}

// Variables returns the references that Value needs.
func (e Expression) Variables() []hcl.Traversal { return e.syntax.Variables() }

// Value evaluates the expression.
func (e Expression) Value(ctx *hcl.EvalContext) (cty.Value, error) {
	work := meterWork(e.syntax)
	value, diags := work.weighed(e.syntax).Value(ctx)
	if err, ok := errors.AsType[*Error](work.exceeded); ok {
		return cty.NilVal, err.Err
	}
	return value, firstDiagnostic(diags)
}

func firstDiagnostic(diags hcl.Diagnostics) error {
	if !diags.HasErrors() {
		return nil
	}
	return errors.New(diags[0].Summary + ": " + strings.Join(strings.Fields(diags[0].Detail), " "))
}
