package manifest

import (
	"math/big"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// checkTemplateLimits runs before the parser, which recurses without a bound.
func checkTemplateLimits(name string, text []byte) error {
	if len(text) > MaxTemplateSize {
		return Origin{File: name}.Errorf("is larger than the limit of %d MiB for a template", MaxTemplateSize>>20)
	}
	if countAll(text, "\n", "${", "%{") > MaxTemplateParts {
		return Origin{File: name}.Errorf("has more than the limit of %d lines and placeholders for a template; split it", MaxTemplateParts)
	}
	tokens, _ := hclsyntax.LexTemplate(text, name, hcl.InitialPos) // the parser reports the same mistakes
	var brackets, blocks, length int
	for i, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl, hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace:
			brackets++
		case hclsyntax.TokenTemplateSeqEnd, hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace:
			brackets = max(brackets-1, 0)
		}
		if i > 0 && tokens[i-1].Type == hclsyntax.TokenTemplateControl {
			switch string(token.Bytes) {
			case "if", "for":
				blocks++
			case "endif", "endfor":
				blocks = max(blocks-1, 0)
			}
		}
		if length++; brackets == 0 {
			length = 0
		}
		if brackets+blocks > MaxDepth {
			return originOf(token.Range).Errorf("nests deeper than the limit of %d levels", MaxDepth)
		}
		if length > maxExpression {
			return originOf(token.Range).Errorf("the expression is longer than the limit of %d tokens", maxExpression)
		}
	}
	return nil
}

// meter stops a template that loops or grows without end while it runs: HCL
// builds its whole result in memory, so measuring that would be too late.
type meter struct {
	loops int
	// made is all the text so far, and held the size of the values that are still in use.
	made, held int
	exceeded   error
}

// meterWork rewires the loops and interpolations of expr to a new meter.
func meterWork(expr hclsyntax.Expression) *meter {
	m := &meter{}
	var loops, parts, texts, arguments []*hclsyntax.Expression
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.ForExpr:
			loops = append(loops, &node.CollExpr)
			parts = append(parts, &node.ValExpr)
		case *hclsyntax.FunctionCallExpr:
			for i := range node.Args {
				arguments = append(arguments, &node.Args[i])
			}
		case *hclsyntax.TemplateWrapExpr:
			parts = append(parts, &node.Wrapped)
		case *hclsyntax.TemplateExpr:
			for i := range node.Parts {
				parts, texts = append(parts, &node.Parts[i]), append(texts, &node.Parts[i])
			}
		}
		return nil
	})
	for _, e := range texts {
		*e = interpolated{*e}
	}
	for _, e := range loops {
		*e = metered{*e, m, m.countLoop}
	}
	for _, e := range parts {
		*e = metered{*e, m, m.countText}
	}
	for _, e := range arguments {
		*e = m.weighed(*e)
	}
	return m
}

// weighed counts only the size of e's value.
func (m *meter) weighed(e hclsyntax.Expression) metered {
	return metered{e, m, func(cty.Value, Origin) {}}
}

// hold adds a value to those in use. A list may name one large value many times over, and so be far larger than its memory.
func (m *meter) hold(value cty.Value, at Origin) {
	// maxExponent is about that of a float64. Writing a number out takes time by the square of its digits.
	const perValue, maxExponent = 64, 1100
	for _, part := range cty.DeepValues(value) {
		switch {
		case !part.IsKnown() || part.IsNull():
		case part.Type() == cty.String:
			m.held += len(part.AsString())
		case part.Type() == cty.Number:
			if exponent := part.AsBigFloat().MantExp(nil); max(exponent, -exponent) > maxExponent {
				m.exceeded = at.Errorf("a number has more than the limit of about 330 digits; if it is text, put it in quotes")
			}
		}
		if !value.Type().IsPrimitiveType() {
			m.held += perValue
		}
		if m.held > MaxSize {
			m.exceeded = tooMuchOutput(at)
		}
		if m.exceeded != nil {
			return
		}
	}
}

func (m *meter) countLoop(collection cty.Value, at Origin) {
	if collection.CanIterateElements() {
		m.loops += collection.LengthInt()
	}
	if m.loops > MaxLoops {
		m.exceeded = at.Errorf("loops take more than the limit of %d turns", MaxLoops)
	}
}

func (m *meter) countText(part cty.Value, at Origin) {
	if part.Type() == cty.String {
		m.made += len(part.AsString())
	}
	// Text is counted again by each block around it, hence the slack.
	if m.made > 4*MaxSize {
		m.exceeded = tooMuchOutput(at)
	}
}

func tooMuchOutput(at Origin) error {
	return at.Errorf("the template gives more than the limit of %d MiB", MaxSize>>20)
}

type metered struct {
	hclsyntax.Expression
	meter *meter
	count func(cty.Value, Origin)
}

// Value is unknown once a limit is passed, which makes HCL skip what is left.
func (e metered) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if e.meter.exceeded != nil {
		return cty.DynamicVal, nil
	}
	before := e.meter.held
	value, diags := e.Expression.Value(ctx)
	e.meter.held = before // What the value was made from is done with.
	if e.meter.exceeded == nil && value.IsKnown() && !value.IsNull() {
		e.meter.hold(value, originOf(e.Range()))
		e.count(value, originOf(e.Range()))
	}
	if e.meter.exceeded != nil {
		return cty.DynamicVal, nil
	}
	return value, diags
}

// interpolated is a part of a template. It writes whole numbers itself, because
// cty's search for the shortest form of a 512-bit float is most of a loop's time.
type interpolated struct{ hclsyntax.Expression }

func (e interpolated) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, diags := e.Expression.Value(ctx)
	if value.IsKnown() && !value.IsNull() && value.Type() == cty.Number {
		if n, accuracy := value.AsBigFloat().Int64(); accuracy == big.Exact && n != 0 {
			return cty.StringVal(strconv.FormatInt(n, 10)), diags
		}
	}
	return value, diags
}
