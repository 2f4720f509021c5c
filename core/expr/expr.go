// Package expr evaluates expressions and bodies as hcl does, in time that stays linear where hcl's does not.
//
// Compiling copies hcl's syntax tree and replaces the few nodes that can be slow. Each replacement takes a short
// way to the usual results and leaves every other case, and every error, to the stock node. Only the marks of a
// comparison with null differ, on purpose.
// Everything here is safe for concurrent use. Compile a block once, and use it for all its instances.
package expr

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/diagnostic"
)

// Context gives names their values. A nil Context has neither names nor functions.
type Context struct{ scope *hcl.EvalContext }

// NewContext is Cache.NewContext for a context that shares nothing with others.
func NewContext(vars map[string]cty.Value, funcs map[string]function.Function) *Context {
	return new(Cache).NewContext(vars, funcs)
}

// NewContext is NewContextAt for the root module.
func (c *Cache) NewContext(vars map[string]cty.Value, funcs map[string]function.Function) *Context {
	return c.NewContextAt(addr.Module{}, vars, funcs)
}

// NewContextAt returns the context of one block in one instance of a module. The maps must not change afterwards.
func (c *Cache) NewContextAt(
	module addr.Module, vars map[string]cty.Value, funcs map[string]function.Function,
) *Context {
	return &Context{withMemory(&hcl.EvalContext{Variables: vars, Functions: funcs}, c.siteAt(module))}
}

// With returns the context of one instance. What does not use the new names is evaluated once for all instances.
func (c *Context) With(vars map[string]cty.Value) *Context {
	return &Context{bind(c.HCL(), vars)}
}

// Cache returns the cache that the context was made with.
func (c *Context) Cache() *Cache { return cacheOf(c.HCL()) }

// HCL returns the context as hcl knows it, for the EvalContext of a diagnostic.
func (c *Context) HCL() *hcl.EvalContext {
	if c == nil {
		return &hcl.EvalContext{}
	}
	return c.scope
}

// bind hands the functions down, since hcl looks for suggestions only in the innermost scope.
func bind(parent *hcl.EvalContext, vars map[string]cty.Value) *hcl.EvalContext {
	child := parent.NewChild()
	child.Variables = vars
	child.Functions = parent.Functions
	return child
}

// Call is one place that calls a function.
type Call struct {
	Name  string
	Range hcl.Range
}

// Expr is a compiled expression.
type Expr struct {
	source hcl.Expression
	root   hcl.Expression
	needs  needs
}

// Compile prepares an expression of either syntax.
func Compile(source hcl.Expression) *Expr {
	e := &Expr{source: source}
	e.root = e.needs.expression(source)
	return e
}

// Value evaluates the expression, and keeps its marks.
func (e *Expr) Value(ctx *Context) (value cty.Value, diags hcl.Diagnostics) {
	defer recoverAsError(e.source.Range(), cty.DynamicPseudoType, &value, &diags)
	return e.root.Value(ctx.HCL())
}

// Source is the expression as it was written.
func (e *Expr) Source() hcl.Expression { return e.source }

// Variables lists the references in the expression. The caller must not change the result.
func (e *Expr) Variables() []hcl.Traversal { return e.needs.variables }

// Functions lists the calls in the expression. The caller must not change the result.
func (e *Expr) Functions() []Call { return e.needs.calls }

// recoverAsError turns a panic into a diagnostic. The panic's own text may hold a secret, so only its type is told.
func recoverAsError(place hcl.Range, ty cty.Type, value *cty.Value, diags *hcl.Diagnostics) {
	if cause := recover(); cause != nil {
		*value = cty.UnknownVal(ty)
		*diags = failure(place, "Expression cannot be evaluated",
			"The evaluation stopped on an internal error (%T). Check that the values here have consistent types, "+
				"and please report this as a bug in loam.", cause)
	}
}

func failure(place hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{diagnostic.ErrorAt(place, summary, detail, args...)}
}
