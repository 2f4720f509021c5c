package core

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/baseline"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/eval"
	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/core/funcs"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/hierarchy"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/schema"
)

// inputRecorder writes down what a plan was made from, for the causes of the next plan.
type inputRecorder struct {
	*planner
	baseline.Builder
	isPartial bool // the walk has left out some blocks
	// feedsSecret has the values that flow into a secret which the state does not hold, marked or not.
	feedsSecret map[graph.Node]bool
	// readsSecretFile is set once a file or a lookup may be such a value.
	readsSecretFile bool
	secretKeys      map[string]bool // of the hierarchy
}

func (p *planner) recordInputs() baseline.Record {
	r := &inputRecorder{planner: p, feedsSecret: map[graph.Node]bool{}, secretKeys: map[string]bool{}}
	r.isPartial = p.selection.IsPartial() || slices.Contains(p.deferred, true)
	for _, node := range p.graph.All() {
		r.findSecrets(node)
	}
	r.Add(baseline.Module(p.root.Tree.Path))
	for _, node := range p.graph.All() {
		if r.mayHaveInstances(node.Head().Tree, func(*eval.Module) bool { return true }) {
			r.addNode(node)
		}
	}
	r.addFiles()
	return r.Record()
}

// mayHaveInstances keeps the record small: most of a large public module is switched off.
func (r *inputRecorder) mayHaveInstances(tree *config.Tree, hasAny func(*eval.Module) bool) bool {
	if r.isPartial {
		return true
	}
	return slices.ContainsFunc(r.modules(tree), func(module *eval.Module) bool {
		return !module.Placeholder && hasAny(module)
	})
}

func isWriteOnly(attribute *schema.Attribute) bool { return attribute.WriteOnly }
func isConcealed(attribute *schema.Attribute) bool { return attribute.WriteOnly || attribute.Sensitive }

func (r *inputRecorder) findSecrets(node graph.Node) {
	switch node := node.(type) {
	case *graph.Variable:
		if node.Config.Ephemeral {
			r.hide(node)
		}
	case *graph.Provider:
		r.hideArguments(node, node.Body, func(name string) bool {
			return baseline.IsCredential(node.Schema.Config(), name)
		})
	case *graph.Resource:
		r.hideArguments(node, node.Body, func(name string) bool {
			return baseline.Holds(node.Schema.Block, name, isWriteOnly)
		})
		for _, provisioner := range node.Provisioners {
			for _, connection := range provisioner.Connections {
				r.hideArguments(node, connection, func(name string) bool { return name != "host" })
			}
		}
	}
}

func (r *inputRecorder) hideArguments(node graph.Node, body *expr.Body, isSecret func(name string) bool) {
	if body == nil {
		return
	}
	for name, references := range body.Arguments() {
		if !isSecret(name) {
			continue
		}
		place := body.Range(cty.GetAttrPath(name))
		r.noteSecretCalls(slices.DeleteFunc(slices.Clone(body.Functions()), func(call expr.Call) bool {
			return !place.Overlaps(call.Range)
		}))
		for _, link := range node.Head().Links {
			isIn := func(reference hcl.Traversal) bool { return reference.SourceRange().Overlaps(link.Ref.Range) }
			if slices.ContainsFunc(references, isIn) {
				r.hide(link.To)
			}
		}
	}
}

// hide follows values back as far as the objects, whose attributes the state holds anyway.
func (r *inputRecorder) hide(node graph.Node) {
	if r.feedsSecret[node] {
		return
	}
	r.feedsSecret[node] = true
	var formula *expr.Expr
	switch node := node.(type) {
	case *graph.Variable:
		formula = node.Argument.Expr
	case *graph.Local:
		formula = node.Value.Expr
	case *graph.Output:
		formula = node.Value
	case *graph.Call:
		formula = node.Repetition.Expr
	case *graph.ModuleEnd:
		for _, output := range r.graph.Modules[node.Tree].Outputs {
			r.hide(output)
		}
	default:
		return
	}
	if formula != nil {
		r.noteSecretCalls(formula.Functions())
	}
	for _, link := range node.Head().Links {
		r.hide(link.To)
	}
}

func (r *inputRecorder) noteSecretCalls(calls []expr.Call) {
	for _, call := range calls {
		if strings.Contains(call.Name, "file") || call.Name == hierarchy.FunctionName {
			r.readsSecretFile = true
		}
	}
}

func (r *inputRecorder) addNode(node graph.Node) {
	path := node.Head().Tree.Path
	switch node := node.(type) {
	case *graph.Variable:
		r.addVariable(node)
	case *graph.Local:
		r.addFormula(baseline.Local(path, node.Name), node.Value.Expr, r.feedsSecret[node])
	case *graph.Output:
		isSecret := r.feedsSecret[node] || node.Config.Sensitive || node.Config.Ephemeral
		r.addFormula(baseline.Output(path, node.Config.Name), node.Value, isSecret)
	case *graph.Call:
		r.addBlock(baseline.Module(node.Child.Path), node.Child.Call.Repetition, r.feedsSecret[node])
	case *graph.Provider:
		r.addProvider(node)
	case *graph.Resource:
		r.addResource(node)
	}
}

func (r *inputRecorder) addVariable(node *graph.Variable) {
	tree, variable := node.Tree, node.Config
	isSecret := r.feedsSecret[node] || variable.Sensitive
	site := baseline.Variable(tree.Path, variable.Name)
	switch {
	case node.Argument.Expr != nil:
		r.addFormula(baseline.Module(tree.Path).Part(variable.Name), node.Argument.Expr, isSecret)
		if key := tree.Call.Bound[variable.Name]; key != "" && isSecret {
			r.secretKeys[key] = true
		}
	case tree.Call != nil:
		r.addValue(site, variable.Default, isSecret)
	default:
		value, _ := r.variableValue(node, r.root, nil) // a targeted walk may have left it out
		r.addValue(site, value, isSecret)
	}
}

func (r *inputRecorder) addValue(site baseline.Site, value cty.Value, isSecret bool) {
	if isSecret || value == cty.NilVal || value.ContainsMarked() {
		r.AddSecret(site)
	} else {
		r.AddValue(site, value)
	}
}

func (r *inputRecorder) addFormula(site baseline.Site, formula *expr.Expr, isSecret bool) {
	isMarking := func(call expr.Call) bool { return strings.TrimPrefix(call.Name, funcs.Namespace) == "sensitive" }
	if slices.ContainsFunc(formula.Functions(), isMarking) {
		isSecret = true
		r.noteSecretCalls(formula.Functions())
	}
	r.addExpression(site, formula.Source(), isSecret)
}

func (r *inputRecorder) addExpression(site baseline.Site, source hcl.Expression, isSecret bool) {
	if isSecret {
		r.AddSecretExpression(site, source)
	} else {
		r.AddExpression(site, source)
	}
}

func (r *inputRecorder) addBlock(site baseline.Site, repetition config.Repetition, isSecret bool) {
	r.Add(site)
	if name, source := baseline.RepetitionOf(repetition); source != nil {
		r.addExpression(site.Part(name), source, isSecret)
	}
}

func (r *inputRecorder) addProvider(node *graph.Provider) {
	block := node.Tree.ProviderBlock(node.Addr.Provider, node.Addr.Alias)
	if block == nil || node.Body == nil {
		return
	}
	site := baseline.Provider(node.Addr)
	r.addBlock(site, config.Repetition{ForEach: block.ForEach}, false)
	for name := range node.Body.Arguments() {
		if baseline.IsCredential(node.Schema.Config(), name) {
			continue
		}
		for _, source := range baseline.ArgumentOf(block.Body, node.Schema.Config(), name).Exprs {
			r.AddExpression(site.Part(name), source)
		}
	}
}

func (r *inputRecorder) addResource(node *graph.Resource) {
	if node.Config == nil || !isStored(node.Mode()) {
		return
	}
	site := baseline.Resource(node.Block)
	r.addBlock(site, node.Config.Repetition, false)
	hasAny := func(module *eval.Module) bool {
		family := module.Family(node.Block.Resource())
		return family == nil || len(family.Instances) > 0
	}
	if !r.mayHaveInstances(node.Tree, hasAny) {
		return
	}
	for name := range node.Body.Arguments() {
		isSecret := baseline.Holds(node.Schema.Block, name, isConcealed)
		amended := node.Config.Amended[name]
		sources := []hcl.Expression{amended.Own}
		if amended.By == nil {
			sources = baseline.ArgumentOf(node.Config.Body, node.Schema.Block, name).Exprs
		}
		for _, amendment := range amended.By {
			r.addExpression(site.Part(name).Part(amendment.Select.String()), amendment.Expr, isSecret)
		}
		for _, source := range sources {
			if source != nil {
				r.addExpression(site.Part(name), source, isSecret)
			}
		}
	}
}

func (r *inputRecorder) addData(key string, isSecret bool) {
	answer, _ := r.options.Config.Data.Lookup(key, hierarchy.First) // taking the first cannot fail
	for _, attempt := range answer.Trail {
		if attempt.Value != cty.NilVal {
			r.addValue(baseline.Data(attempt.Path, key), attempt.Value, isSecret)
		}
	}
}

// addFiles notes the files and the data that functions have read. Nothing tells which of them a secret came from, so
// where one did, all are left out.
func (r *inputRecorder) addFiles() {
	for _, key := range r.options.Config.Data.Asked() {
		r.addData(key, r.readsSecretFile || r.secretKeys[key])
	}
	digest := r.world.Functions(r.root.Tree)["filesha256"]
	for _, path := range r.filesRead.Values() {
		content, err := digest.Call([]cty.Value{cty.StringVal(path)})
		r.addValue(baseline.File(path), content, r.readsSecretFile || err != nil)
	}
}

// nextBaseline is the record that describes the objects after an apply.
func nextBaseline(p *plan.Plan, succeeded bool) baseline.Record {
	switch isWhole := succeeded && !p.IsPartial(); {
	case p.Mode == plan.Destroy && isWhole:
		return nil
	case p.Mode != plan.Normal || !p.HasChanges():
		return p.Stored.Baseline
	case isWhole || len(p.Stored.Objects) == 0:
		return p.Baseline
	default:
		return baseline.Record(p.Stored.Baseline).Intersect(p.Baseline)
	}
}
