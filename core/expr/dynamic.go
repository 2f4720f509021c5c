package expr

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/schema"
)

// dynamic is the head of a dynamic block.
type dynamic struct {
	forEach  hcl.Expression
	iterator string
	label    hcl.Expression // nil unless the blocks form a map
}

func (b *block) compileDynamic(source *hcl.Block, nested *schema.NestedBlock, outer *needs) hcl.Diagnostics {
	layout := &hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "for_each", Required: true}, {Name: "iterator"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "content"}},
	}
	if nested.Nesting == schema.Map {
		layout.Attributes = append(layout.Attributes, hcl.AttributeSchema{Name: "labels", Required: true})
	}
	content, diags := source.Body.Content(layout)
	b.dynamic = &dynamic{iterator: source.Labels[0], forEach: hcl.StaticExpr(cty.DynamicVal, source.DefRange)}

	if iterator := content.Attributes["iterator"]; iterator != nil {
		b.dynamic.iterator = hcl.ExprAsKeyword(iterator.Expr)
		if b.dynamic.iterator == "" {
			diags = diags.Extend(failure(iterator.Expr.Range(), "Invalid dynamic iterator name",
				"The iterator must be one name, without quotes, such as: iterator = rule"))
		}
	}
	var inner needs
	if labels := content.Attributes["labels"]; labels != nil {
		if list, _ := hcl.ExprList(labels.Expr); len(list) == 1 {
			b.dynamic.label = inner.expression(list[0])
		} else {
			diags = diags.Extend(failure(labels.Expr.Range(), "Invalid dynamic block labels",
				"A %q block has one label, so write a list of one element here.", source.Labels[0]))
		}
	}
	if len(content.Blocks) == 0 {
		b.body, _ = CompileBody(nil, nested.Block)
		return diags.Extend(failure(content.MissingItemRange, "Missing dynamic content block",
			"A dynamic block needs a content block, which holds the body of the blocks that it generates."))
	}
	if len(content.Blocks) > 1 {
		diags = diags.Extend(failure(content.Blocks[1].DefRange, "Extraneous dynamic content block",
			"A dynamic block has only one content block."))
	}
	if !diags.HasErrors() {
		b.dynamic.forEach = outer.expression(content.Attributes["for_each"].Expr)
	}
	var more hcl.Diagnostics
	b.body, more = CompileBody(content.Blocks[0].Body, nested.Block)
	inner.add(b.body.needs)
	outer.add(inner, b.dynamic.iterator)
	return diags.Extend(more)
}

// generate returns the blocks that a dynamic block stands for, if it is known which those are.
func (b *block) generate(scope *hcl.EvalContext) (items []item, known bool, diags hcl.Diagnostics) {
	collection, diags := b.dynamic.forEach.Value(scope)
	collection, marks := collection.Unmark()
	switch {
	case diags.HasErrors():
		return nil, false, diags
	case collection.IsNull():
		return nil, false, invalid(b.dynamic.forEach, scope, "Invalid dynamic for_each value",
			"Cannot use a null value in for_each. For no blocks, give an empty collection.")
	case collection.Type() != cty.DynamicPseudoType && !collection.CanIterateElements():
		return nil, false, invalid(b.dynamic.forEach, scope, "Invalid dynamic for_each value",
			"Cannot use a "+collection.Type().FriendlyName()+" value in for_each. Give a list, a set or a map.")
	case !collection.IsKnown():
		return nil, false, diags
	}

	scope = withMemory(scope, siteOf(scope))
	known = true
	for key, element := range collection.Elements() {
		iterator := cty.ObjectVal(map[string]cty.Value{"key": key, "value": element})
		inner := bind(scope, map[string]cty.Value{b.dynamic.iterator: iterator})
		label, wrong := b.dynamic.labelIn(inner)
		value, more := b.body.memo.Value(inner)
		items = append(items, item{b, label, b.marked(value, marks)})
		known = known && !wrong.HasErrors()
		diags = diags.Extend(wrong).Extend(more)
	}
	if len(marks) > 0 {
		concealElements(diags)
	}
	return items, known, diags
}

// marked puts the marks of a for_each on each argument of a block that it generated, and on the nested blocks that
// use the iterator.
func (b *block) marked(value cty.Value, marks cty.ValueMarks) cty.Value {
	if len(marks) == 0 {
		return value
	}
	isIterator := func(variable hcl.Traversal) bool { return variable.RootName() == b.dynamic.iterator }
	value, _ = b.body.assemble(func(m *member) (cty.Value, hcl.Diagnostics) {
		if m.argument == nil && !slices.ContainsFunc(m.needs.variables, isIterator) {
			return value.GetAttr(m.name), nil
		}
		return value.GetAttr(m.name).WithMarks(marks), nil
	})
	return value
}

func (d *dynamic) labelIn(scope *hcl.EvalContext) (string, hcl.Diagnostics) {
	if d.label == nil {
		return "", nil
	}
	label, diags := d.label.Value(scope)
	if diags.HasErrors() {
		return "", diags
	}
	if label, ok := stockConvert(label, cty.String); ok && isText(label) {
		return label.AsString(), diags
	}
	return "", invalid(d.label, scope, "Invalid dynamic block label",
		"A label must be a string that is known at plan time, and neither null, sensitive nor ephemeral.")
}

func invalid(source hcl.Expression, scope *hcl.EvalContext, summary, detail string) hcl.Diagnostics {
	diags := failure(source.Range(), summary, "%s", detail)
	diags[0].Expression = source
	diags[0].EvalContext = scope
	return diags
}
