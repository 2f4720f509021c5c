package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/diagnostic"
	"github.com/loam/loam/core/eval"
	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/core/internal/suggest"
	"github.com/loam/loam/schema"
)

// use is a reference that is still to be resolved.
type use struct {
	ref  addr.Reference
	tree *config.Tree
	role Role
}

// compiler compiles expressions for a node and notes their references. A copy with other fields serves another place.
type compiler struct {
	*builder
	node Node
	tree *config.Tree
	role Role
	refs *[]addr.Reference

	shape     eval.Shape // which of count and each may be used
	anyShape  bool
	self      *Resource // set where self may be used
	byAddress bool      // self may also be named by its address
	hasCaller bool
}

func (b *builder) compiler(node Node) compiler {
	return compiler{builder: b, node: node, tree: node.Head().Tree}
}

// into gathers the references that a context for the expressions will need.
func (c compiler) into(refs *[]addr.Reference) compiler {
	c.refs = refs
	return c
}

func (c compiler) expr(source hcl.Expression) *expr.Expr {
	if source == nil {
		return nil
	}
	compiled := expr.Compile(source)
	c.warnOfPickedOutputs(source)
	c.scan(compiled.Variables(), compiled.Functions())
	return compiled
}

func (c compiler) formula(source hcl.Expression) Formula {
	var formula Formula
	formula.Expr = c.into(&formula.Refs).expr(source)
	return formula
}

func (c compiler) body(source hcl.Body, block *schema.Block) *expr.Body {
	compiled, diags := expr.CompileBody(source, block)
	c.scanBody(source, compiled, diags)
	return compiled
}

func (c compiler) arguments(resource *config.Resource, block *schema.Block) *expr.Body {
	c.hasCaller = resource.Addr.Mode == addr.Action
	compiled, diags := resource.CompileBody(block)
	c.scanBody(resource.Body, compiled, diags)
	return compiled
}

func (c compiler) scanBody(source hcl.Body, compiled *expr.Body, diags hcl.Diagnostics) {
	c.warnOfPickedOutputs(source)
	c.diags = c.diags.Extend(diags)
	c.scan(compiled.Variables(), compiled.Functions())
}

func (c compiler) conditions(blocks []*config.Condition) []eval.Condition {
	conditions := make([]eval.Condition, len(blocks))
	for at, block := range blocks {
		conditions[at] = eval.Condition{
			Test:    c.expr(block.Expr),
			Message: c.expr(block.Message),
			Range:   block.DeclRange,
		}
	}
	return conditions
}

func (c compiler) repetition(block config.Repetition) eval.Repetition {
	c.role = ForExpansion
	formula := c.formula(cmp.Or(block.Count, block.ForEach, block.Enabled))
	return eval.Repetition{Shape: shapeOf(block), Expr: formula.Expr, Refs: formula.Refs}
}

func (c compiler) dependsOn(traversals []hcl.Traversal) {
	c.role = ForOrder
	c.refs = nil
	c.self, c.byAddress = c.node.(*Resource) // waiting for itself does no harm
	for _, traversal := range traversals {
		ref, diags := addr.ParseReference(traversal)
		if !diags.HasErrors() && (len(ref.Rest) > 0 || ref.Kind == addr.RefSelf) {
			c.errorf(traversal.SourceRange(), "Invalid depends_on reference",
				"depends_on names whole blocks, such as TYPE.NAME or module.NAME, and no attributes.")
		} else {
			c.scan([]hcl.Traversal{traversal}, nil)
		}
	}
}

// address compiles the computed keys of an address, which itself is no reference.
func (c compiler) address(source hcl.Expression) eval.Address {
	address, diags := eval.CompileAddress(source, c.expr)
	c.diags = c.diags.Extend(diags)
	return address
}

// reference compiles the address of a resource that the node waits for and does not read.
func (c compiler) reference(source hcl.Expression, mode addr.Mode) eval.Address {
	address := c.address(source)
	if len(address) == 0 {
		return nil
	}
	ref, diags := addr.ParseReference(address.Fixed())
	if diags.HasErrors() || ref.Kind != addr.RefResource || ref.Resource.Mode != mode {
		c.errorf(source.Range(), "Invalid reference", "Only the address of a %s may stand here.",
			map[addr.Mode]string{addr.Managed: "managed resource", addr.Action: "declared action"}[mode])
		return nil
	}
	c.note(ref, ForOrder)
	return address
}

func (c compiler) note(ref addr.Reference, role Role) {
	head := c.node.Head()
	head.uses = append(head.uses, use{ref, c.tree, role})
}

func (c compiler) scan(traversals []hcl.Traversal, calls []expr.Call) {
	for _, traversal := range traversals {
		ref, diags := c.parseReference(traversal)
		c.diags = c.diags.Extend(diags)
		if diags.HasErrors() {
			continue
		}
		if !c.admit(ref) {
			continue
		}
		if c.refs != nil {
			*c.refs = append(*c.refs, ref)
		}
		switch {
		case ref.Kind == addr.RefResource && c.byAddress && c.self.Block.Resource() == ref.Resource:
			c.self.UsesItself = c.self.UsesItself || c.role != ForOrder
			c.checkAttributes(c.self, ref)
		case ref.Kind.Declared():
			c.note(ref, c.role)
		}
	}
	for _, call := range calls {
		if strings.HasPrefix(call.Name, "provider::") {
			c.providerFunction(call)
		}
	}
}

// admit checks the references whose meaning depends on where they stand.
func (c compiler) admit(ref addr.Reference) bool {
	refuse := func(summary, detail string, args ...any) bool {
		c.errorf(ref.Range, summary, detail, args...)
		return false
	}
	switch {
	case ref.Kind == addr.RefCount && c.shape != eval.Counted && !c.anyShape:
		return refuse(`Reference to "count" in non-counted context`,
			"%s has a value only within a block that sets count.", ref)
	case ref.Kind == addr.RefEach && c.shape != eval.Keyed && !c.anyShape:
		return refuse(`Reference to "each" in context without for_each`,
			"%s has a value only within a block that sets for_each.", ref)
	case ref.Kind == addr.RefSelect && c.role != ForOrder:
		return refuse("Invalid reference",
			"A selection has no value. Name it in depends_on, before, notify or subscribe.")
	case ref.Kind == addr.RefCaller && !c.hasCaller:
		return refuse(`Invalid "caller" reference`,
			"caller has a value only in the config block of an action, and in the condition of an action_trigger.")
	case ref.Kind == addr.RefSelf && c.self == nil:
		return refuse(`Invalid "self" reference`,
			"self has a value only in a provisioner, a connection block or a postcondition.")
	case ref.Kind == addr.RefSelf && c.self.Schema != nil:
		c.diags = c.diags.Extend(c.self.Schema.Block.CheckTraversal(ref.Rest))
	case fixedNames[ref.Kind] != nil:
		if names := fixedNames[ref.Kind]; !slices.Contains(names, ref.Name) {
			return refuse(fmt.Sprintf("Invalid %q attribute", ref.Root),
				"There is no %s. The attributes of %s are: %s.",
				ref, ref.Root, strings.Join(names, ", "))
		}
		c.Ephemeral = c.Ephemeral || ref.Name == "applying"
		c.UsesWorkspace = c.UsesWorkspace || ref.Name == "workspace"
	}
	return true
}

var fixedNames = map[addr.RefKind][]string{
	addr.RefCount:     {"index"},
	addr.RefEach:      {"key", "value"},
	addr.RefPath:      {"module", "root", "cwd"},
	addr.RefLoam:      {"node", "facts"},
	addr.RefTerraform: {"workspace", "applying"},
}

// providerFunction resolves provider::NAME::FUNCTION, or provider::NAME::ALIAS::FUNCTION.
func (c compiler) providerFunction(call expr.Call) {
	parts := strings.Split(call.Name, "::")
	if len(parts) < 3 {
		return
	}
	local, name := parts[1], parts[len(parts)-1]
	if c.tree.RequiredProviders[local] == nil {
		c.errorf(call.Range, "Unknown function provider",
			"To call %s, this module must list the provider %q in required_providers.", call.Name, local)
		return
	}
	provider := c.tree.ProviderSource(local).Canonical()
	offered := c.schemaOf(provider, call.Range)
	if offered == nil {
		return
	}
	function := Function{Provider: provider, Name: name, Signature: offered.Functions()[name]}
	if function.Signature == nil {
		configuration := config.ProviderName{Name: local, Alias: strings.Join(parts[2:len(parts)-1], "::")}
		function.Configured = c.awaitFunctions(config.ProviderRef{ProviderName: configuration, Range: call.Range})
	}
	if function.Signature == nil && function.Configured == nil {
		c.errorf(call.Range, "Function not found in provider", "The provider %s has no function %q.%s",
			provider.Short(), name, suggest.Name(name, maps.Keys(offered.Functions())))
		return
	}
	module := c.Modules[c.tree]
	if module.Functions == nil {
		module.Functions = map[string]Function{}
	}
	module.Functions[call.Name] = function
}

// awaitFunctions makes the node wait for a provider block, which may give its provider further functions. It returns
// nil where there is no such block.
func (c compiler) awaitFunctions(ref config.ProviderRef) *Provider {
	binding, diags := c.tree.Bind(ref)
	if c.isQuery || diags.HasErrors() || binding.Key != nil || c.providerBlock(binding.Config) == nil {
		return nil
	}
	provider := c.provider(binding.Config, ref.Range)
	c.diags = c.diags.Extend(provider.faults)
	provider.faults = nil
	provider.OffersFunctions = true
	c.connect(c.node, provider)
	return provider
}

func (b *builder) errorf(place hcl.Range, summary, detail string, args ...any) {
	b.diags = b.diags.Append(diagnostic.ErrorAt(place, summary, detail, args...))
}

func (b *builder) warnf(place hcl.Range, summary, detail string, args ...any) {
	b.diags = b.diags.Append(diagnostic.WarningAt(place, summary, detail, args...))
}
