package expr

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Probe tells with which arguments one call will be made, even where evaluating what stands around it does not reach
// it yet, as in a for expression over an unknown list.
type Probe struct {
	Call            // its Name is without core::
	Argument string // the argument or type of block that holds it, at the top of a body
	args     []hclsyntax.Expression
	expands  bool
	loops    []iteration // around it, the outermost first
}

// iteration is the head of a for expression or of a dynamic block.
type iteration struct {
	collection hcl.Expression
	names      func(key, element cty.Value) map[string]cty.Value
}

// Probes returns one for each call of a wanted function. The expression may be nil.
func (e *Expr) Probes(wanted func(name string) bool) []Probe {
	if e == nil || !e.needs.callsAny(wanted) {
		return nil
	}
	return probesIn(e.root, nil, wanted)
}

// Probes returns one for each call of a wanted function. The body may be nil.
func (b *Body) Probes(wanted func(name string) bool) []Probe {
	if b == nil {
		return nil
	}
	return b.probes(nil, wanted)
}

func (n *needs) callsAny(wanted func(string) bool) bool {
	return slices.ContainsFunc(n.calls, func(c Call) bool { return wanted(plainName(c.Name)) })
}

func (b *Body) probes(loops []iteration, wanted func(string) bool) (all []Probe) {
	for _, m := range b.members {
		if !m.needs.callsAny(wanted) {
			continue
		}
		var found []Probe
		if m.argument != nil {
			found = probesIn(m.argument.value, loops, wanted)
		} else {
			for _, source := range m.blocks.sources {
				found = append(found, source.probes(loops, wanted)...)
			}
		}
		for _, probe := range found {
			probe.Argument = m.name
			all = append(all, probe)
		}
	}
	return all
}

func (b *block) probes(loops []iteration, wanted func(string) bool) []Probe {
	if b.dynamic == nil {
		return b.body.probes(loops, wanted)
	}
	names := func(key, element cty.Value) map[string]cty.Value {
		iterator := cty.ObjectVal(map[string]cty.Value{"key": key, "value": element})
		return map[string]cty.Value{b.dynamic.iterator: iterator}
	}
	inner := append(slices.Clip(loops), iteration{b.dynamic.forEach, names})
	return slices.Concat(
		probesIn(b.dynamic.forEach, loops, wanted),
		probesIn(b.dynamic.label, inner, wanted),
		b.body.probes(inner, wanted),
	)
}

func probesIn(compiled hcl.Expression, loops []iteration, wanted func(string) bool) []Probe {
	tree, isNative := compiled.(hclsyntax.Expression)
	if !isNative {
		return nil
	}
	finder := &probeFinder{wanted: wanted, loops: slices.Clip(loops)}
	_ = hclsyntax.Walk(tree, finder) // the finder has no diagnostics
	return finder.found
}

// probeFinder walks a compiled tree. hcl wraps the parts of a for expression that see its names in a ChildScope.
type probeFinder struct {
	wanted func(string) bool
	heads  []loop // the for expressions that have been entered
	loops  []iteration
	found  []Probe
}

func bare(node hclsyntax.Node) hclsyntax.Node {
	if wrapper, isWrapped := node.(*remembered); isWrapped {
		return wrapper.Expression
	}
	return node
}

func (f *probeFinder) Enter(node hclsyntax.Node) hcl.Diagnostics {
	switch node := bare(node).(type) {
	case loop:
		f.heads = append(f.heads, node)
	case hclsyntax.ChildScope:
		head := f.heads[len(f.heads)-1]
		f.loops = append(f.loops, iteration{head.CollExpr, func(key, element cty.Value) map[string]cty.Value {
			return map[string]cty.Value{head.KeyVar: key, head.ValVar: element}
		}})
	case *call:
		if f.wanted(node.name) {
			f.found = append(f.found, Probe{
				Call:    Call{Name: node.name, Range: node.NameRange},
				args:    node.Args,
				expands: node.ExpandFinal,
				loops:   slices.Clone(f.loops),
			})
		}
	}
	return nil
}

func (f *probeFinder) Exit(node hclsyntax.Node) hcl.Diagnostics {
	switch bare(node).(type) {
	case loop:
		f.heads = f.heads[:len(f.heads)-1]
	case hclsyntax.ChildScope:
		f.loops = f.loops[:len(f.loops)-1]
	}
	return nil
}

// VariesByInstance reports whether the arguments may depend on count, each, self or caller.
func (p Probe) VariesByInstance() bool {
	var variables []hcl.Traversal
	for _, arg := range p.args {
		variables = append(variables, arg.Variables()...)
	}
	for _, around := range p.loops {
		variables = append(variables, around.collection.Variables()...)
	}
	return slices.ContainsFunc(variables, func(variable hcl.Traversal) bool {
		return slices.Contains([]string{"count", "each", "self", "caller"}, variable.RootName())
	})
}

// Each visits the arguments of every call that the loops around it make. A faulty argument is unknown.
func (p Probe) Each(ctx *Context, visit func(args []cty.Value)) { p.iterate(ctx.HCL(), p.loops, visit) }

func (p Probe) iterate(scope *hcl.EvalContext, loops []iteration, visit func([]cty.Value)) {
	if len(loops) == 0 {
		visit(p.arguments(scope))
		return
	}
	collection, marks := valueOrUnknown(loops[0].collection, scope).Unmark()
	if !isPresent(collection) || !collection.CanIterateElements() {
		p.iterate(bind(scope, loops[0].names(cty.DynamicVal, cty.DynamicVal)), loops[1:], visit)
		return
	}
	scope = withMemory(scope, siteOf(scope))
	for key, element := range collection.Elements() {
		names := loops[0].names(key.WithMarks(marks), element.WithMarks(marks))
		p.iterate(bind(scope, names), loops[1:], visit)
	}
}

func (p Probe) arguments(scope *hcl.EvalContext) (values []cty.Value) {
	for at, arg := range p.args {
		value := valueOrUnknown(arg, scope)
		list, marks := value.Unmark()
		if !p.expands || at < len(p.args)-1 || !isPresent(list) || !list.CanIterateElements() {
			values = append(values, value)
			continue
		}
		for _, element := range list.Elements() {
			values = append(values, element.WithMarks(marks))
		}
	}
	return values
}

func valueOrUnknown(compiled hcl.Expression, scope *hcl.EvalContext) cty.Value {
	value, diags := (&Expr{source: compiled, root: compiled}).Value(&Context{scope})
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}
