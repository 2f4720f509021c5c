package expr

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// evaluated hands a result that is already known to a stock node.
type evaluated struct {
	hclsyntax.Expression
	value cty.Value
	diags hcl.Diagnostics
}

func evaluate(node hclsyntax.Expression, scope *hcl.EvalContext) *evaluated {
	value, diags := node.Value(scope)
	return &evaluated{node, value, diags}
}

func (e *evaluated) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return e.value, e.diags }

// splat has a scope of its own, because hcl keeps the current element by scope and goroutines share scopes.
type splat struct{ *hclsyntax.SplatExpr }

func (s splat) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	return s.SplatExpr.Value(bind(scope, nil))
}

// loop gives a for expression a memory, for the parts that do not depend on the element.
type loop struct{ *hclsyntax.ForExpr }

func (l loop) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	collection := evaluate(l.CollExpr, scope)
	stock := *l.ForExpr
	stock.CollExpr = collection
	value, diags := stock.Value(withMemory(scope, siteOf(scope)))
	concealDuplicateKeys(diags, l.KeyExpr)
	if collection.value.IsMarked() {
		concealElements(diags)
	}
	return value, diags
}

// conditional finds the common type of its results in linear time, and once for as long as their types stay.
type conditional struct{ *hclsyntax.ConditionalExpr }

type unification struct{ yes, no, common cty.Type }

func (c *conditional) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	condition, yes, no := evaluate(c.Condition, scope), evaluate(c.TrueResult, scope), evaluate(c.FalseResult, scope)
	common := c.commonType(scope, yes.value.Type(), no.value.Type())
	test, _ := condition.value.Unmark()
	switch {
	case common == cty.NilType || test.IsNull() || len(condition.diags) > 0:
	case !test.IsKnown():
		if isStructural(yes.value.Type()) || isStructural(no.value.Type()) {
			return unknownChoice(common, yes.value, no.value).WithSameMarks(condition.value, yes.value, no.value), nil
		}
	case test.Type() == cty.Bool:
		chosen := no
		if test.True() {
			chosen = yes
		}
		if value, ok := cacheOf(scope).conform(chosen.value, common); ok {
			return value.WithSameMarks(condition.value, yes.value, no.value), chosen.diags
		}
	}
	stock := hclsyntax.ConditionalExpr{Condition: condition, TrueResult: yes, FalseResult: no, SrcRange: c.SrcRange}
	return stock.Value(scope)
}

// commonType is NilType where hcl has to decide.
func (c *conditional) commonType(scope *hcl.EvalContext, yes, no cty.Type) cty.Type {
	switch {
	case yes == cty.DynamicPseudoType || no == cty.DynamicPseudoType:
		return cty.NilType
	case sameType(yes, no):
		return yes
	}
	at := siteOf(scope)
	latest, isKnown := at.unifications.Get(c)
	if !isKnown || !sameType(latest.yes, yes) || !sameType(latest.no, no) {
		latest = &unification{yes, no, Unify([]cty.Type{yes, no})}
		at.unifications.Set(c, latest)
	}
	return latest.common
}

// unknownChoice is what is known of a value that is one of two.
func unknownChoice(ty cty.Type, yes, no cty.Value) cty.Value {
	yes, _ = yes.Unmark()
	no, _ = no.Unmark()
	switch {
	case yes.IsNull() && no.IsNull():
		return cty.NullVal(ty)
	case yes.Range().DefinitelyNotNull() && no.Range().DefinitelyNotNull():
		return cty.UnknownVal(ty).RefineNotNull()
	default:
		return cty.UnknownVal(ty)
	}
}
