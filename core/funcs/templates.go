package funcs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/core/source"
)

// renderer renders templates, which may render others in turn.
type renderer struct {
	folder folder
	others table
	parsed sync.Map     // of template to *expr.Expr
	plain  func() table // every function, as outside a template
	cache  expr.Cache
}

// template is remembered by its text, since a file may change during an apply.
type template struct{ name, text string }

func newRenderer(f folder, others table) *renderer {
	r := &renderer{folder: f, others: others}
	r.plain = sync.OnceValue(func() table {
		all := maps.Clone(others)
		maps.Copy(all, r.functions(nil))
		return withNamespace(all)
	})
	return r
}

// functions returns the template functions for the templates of a descent, or for nil those that begin one.
func (r *renderer) functions(outer *descent) table {
	path, data := text("path"), text("data")
	path.AllowMarked = true
	data.AllowMarked = true
	path.AllowUnknown = true
	data.AllowUnknown = true
	vars := dynamic("vars")
	vars.AllowUnknown = true
	markedVars := vars // only what a string uses makes it sensitive, while a file is so if any variable is
	markedVars.AllowMarked = true
	call := func(find func(string) (template, error)) body {
		return func(args []cty.Value) (cty.Value, error) {
			given, _ := args[0].Unmark()
			variables, _ := args[1].Unmark()
			if !given.IsKnown() || !variables.IsKnown() {
				return cty.DynamicVal.WithSameMarks(args...), nil
			}
			t, err := find(given.AsString())
			if err != nil {
				return cty.NilVal, function.NewArgError(0, err)
			}
			value, err := r.render(t, variables, cmp.Or(outer, &descent{}))
			return value.WithSameMarks(args...), err
		}
	}
	return table{
		"templatefile": direct("Renders the template in a file with the given variables.", params{path, vars}, nil,
			r.admitted(call(func(path string) (template, error) {
				content, err := r.folder.readText(path)
				return template{path, content}, err
			}))),
		"templatestring": direct("Renders the template in a string with the given variables.",
			params{data, markedVars}, nil,
			call(func(content string) (template, error) { return template{"<templatestring>", content}, nil })),
	}
}

// admitted announces the file even while the variables are unknown, since a later call will read it.
func (r *renderer) admitted(render body) body {
	return func(args []cty.Value) (cty.Value, error) {
		if path, _ := args[0].Unmark(); path.IsKnown() && r.folder.withholds(path.AsString()) {
			return cty.DynamicVal.WithSameMarks(args...), nil
		}
		return render(args)
	}
}

func (r *renderer) render(t template, vars cty.Value, d *descent) (cty.Value, error) {
	d.depth++
	defer func() { d.depth-- }()
	if err := d.admit(t, vars, r.folder.env); err != nil {
		return cty.NilVal, err
	}
	compiled, err := r.compile(t)
	if err != nil {
		return cty.NilVal, err
	}
	if !isKeyed(vars.Type()) {
		return refuse(1, "the variables of a template are given as a map, and this is a %s",
			vars.Type().FriendlyName())
	}
	names := vars.AsValueMap()
	for name := range names {
		if !hclsyntax.ValidIdentifier(name) {
			return refuse(1, "%q cannot name a variable; "+
				"begin with a letter, and go on with letters, digits and underscores", name)
		}
	}
	for _, variable := range compiled.Variables() {
		if _, given := names[variable.RootName()]; !given {
			return refuse(1, "vars map does not contain key %q, referenced at %s",
				variable.RootName(), variable[0].SourceRange())
		}
	}
	value, diags := compiled.Value(r.context(compiled, names, d))
	if d.abandoned != nil {
		return cty.NilVal, d.abandoned
	}
	if diags.HasErrors() {
		return cty.NilVal, cause(diags)
	}
	return value, nil
}

func (r *renderer) compile(t template) (*expr.Expr, error) {
	if compiled, ok := r.parsed.Load(t); ok {
		return compiled.(*expr.Expr), nil
	}
	tree, diags := source.ParseTemplate(t.name, []byte(t.text))
	if diags.HasErrors() {
		return nil, diags
	}
	compiled := expr.Compile(tree)
	r.parsed.Store(t, compiled)
	return compiled, nil
}

// context lays the template functions of the descent over the others. Each depth has its own, so that package expr
// does not take a result that met the limit of depth for that of a shallower call.
func (r *renderer) context(compiled *expr.Expr, names map[string]cty.Value, d *descent) *expr.Context {
	ctx := r.cache.NewContext(names, r.plain())
	if slices.ContainsFunc(compiled.Functions(), rendersTemplate) {
		for len(d.levels) < d.depth {
			d.levels = append(d.levels, withNamespace(r.functions(d)))
		}
		ctx.HCL().Functions = d.levels[d.depth-1]
	}
	return ctx
}

func rendersTemplate(call expr.Call) bool {
	name := strings.TrimPrefix(call.Name, Namespace)
	return name == "templatefile" || name == "templatestring"
}
