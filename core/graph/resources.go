package graph

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/eval"
	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/core/provision"
)

func (b *builder) addResource(tree *config.Tree, resource *config.Resource) {
	node := add(b, &Resource{Block: tree.Path.Block(resource.Addr), Config: resource}, tree, resource.DeclRange)
	b.Resources[node.Block] = node
	b.Ephemeral = b.Ephemeral || resource.Addr.Mode == addr.Ephemeral

	c := b.compiler(node)
	node.Repetition = c.repetition(resource.Repetition)
	c.dependsOn(resource.DependsOn)
	node.PreventDestroy = c.formula(resource.PreventDestroy)
	node.Protect = c.formula(resource.Protect)

	c.shape = node.Repetition.Shape
	c = c.into(&node.Refs)
	if b.bindProvider(node, resource.Provider, c) {
		b.findSchema(node, resource.TypeRange)
		b.checkConnection(node)
	}
	if node.Schema != nil {
		if b.WithoutArguments && resource.Addr.Mode == addr.Managed {
			node.Body, _ = expr.CompileBody(nil, node.Schema.Block) // it lacks what is required
		} else {
			node.Body = c.arguments(resource, node.Schema.Block)
		}
		b.compileMeta(node, c)
		b.compileIgnored(node)
		if resource.Addr.Mode == addr.List {
			b.compileListing(node, c)
		}
	}
	node.Preconditions = c.conditions(resource.Preconditions)
	for _, trigger := range resource.ReplaceTriggeredBy {
		node.ReplaceOn = append(node.ReplaceOn, c.reference(trigger, addr.Managed))
	}
	c.self = node
	node.Postconditions = c.conditions(resource.Postconditions)
	node.Provisioners = c.provisioners(resource.Provisioners)
	if len(resource.ActionTriggers) > 0 {
		b.addTriggers(node)
	}
}

func (b *builder) compileMeta(node *Resource, c compiler) {
	name := node.Config.Provider.Name
	meta := node.Tree.ProviderMetas[name]
	if meta == nil {
		return
	}
	if node.Provider.Schema.Meta() == nil {
		b.errorf(meta.DeclRange, "Provider takes no provider_meta",
			"The provider %s has no use for this block. Remove it.", name)
		return
	}
	node.Meta = c.body(meta.Body, node.Provider.Schema.Meta())
}

// checkConnection keeps a host resource that is meant for a server from changing the local machine.
func (b *builder) checkConnection(node *Resource) {
	place := node.Config.Connection
	if place == nil || node.Provider.Addr.Provider.Canonical() != addr.Host {
		return
	}
	const summary = "A connection block does not move a host resource"
	const cause = "It serves only provisioners: %s would change the machine on which loam runs. "
	connects := func(provisioner *config.Provisioner) bool { return provisioner.Type != "local-exec" }
	if slices.ContainsFunc(node.Config.Provisioners, connects) {
		b.warnf(*place, summary, cause+"If that is meant, move the block into the provisioner.", node)
	} else {
		b.errorf(*place, summary, cause+"Remove the block, and run loam or its agent on the other machine.", node)
	}
}

func (b *builder) compileIgnored(node *Resource) {
	node.Ignore.All = node.Config.IgnoreAll
	for _, traversal := range node.Config.IgnoreChanges {
		node.Ignore.Paths = append(node.Ignore.Paths, eval.PathOf(traversal))
		if b.checkedIgnores[traversal.SourceRange()] {
			continue // a module may stand in many places, and a selection pick many resources
		}
		b.checkedIgnores[traversal.SourceRange()] = true
		diags := node.Schema.Block.CheckTraversal(traversal)
		if diags.HasErrors() {
			b.diags = b.diags.Extend(diags)
		} else if a := node.Schema.Block.AttributeAt(eval.PathOf(traversal)); a != nil && !a.Optional && !a.Required {
			b.warnf(traversal.SourceRange(), "Redundant ignore_changes element",
				"The provider alone decides this attribute, so there is no configured value to ignore. "+
					"Remove it from the list.")
		} else if key, dotted := traversal[len(traversal)-1].(hcl.TraverseAttr); dotted && len(traversal) > 1 {
			parent := node.Schema.Block.AttributeAt(eval.PathOf(traversal[:len(traversal)-1]))
			if parent != nil && parent.Type.IsMapType() {
				b.warnf(traversal.SourceRange(), "Ineffective ignore_changes element",
					"This ignores nothing. Write the key of a map in brackets: [%q].", key.Name)
			}
		}
	}
}

func (c compiler) provisioners(blocks []*config.Provisioner) []Provisioner {
	var compiled []Provisioner
	c.byAddress = true
	for _, block := range blocks {
		kind, known := provision.Lookup(block.Type)
		if !known {
			c.errorf(block.DeclRange, "Unknown provisioner",
				"There is no provisioner %q. Use local-exec, remote-exec or file.", block.Type)
			continue
		}
		provisioner := Provisioner{Config: block, Kind: kind, Body: c.body(block.Body, kind.Schema)}
		for _, connection := range block.Connections {
			provisioner.Connections = append(provisioner.Connections, c.body(connection, provision.ConnectionSchema))
		}
		compiled = append(compiled, provisioner)
	}
	return compiled
}

func (b *builder) addImports() {
	for tree := range b.Root.All() {
		for _, block := range tree.Imports {
			node := add(b, &Import{Config: block}, tree, block.DeclRange)
			c := b.compiler(node)
			node.Repetition = c.repetition(config.Repetition{ForEach: block.ForEach})
			node.Repetition.AnyKey = true
			c.shape = node.Repetition.Shape
			c = c.into(&node.Refs)
			node.To = c.address(block.To)
			node.ByID = c.expr(block.ID)
			node.ByIdentity = c.expr(block.Identity)
			node.Target = b.importTarget(tree, block)
			if node.Target != nil {
				b.connect(node.Target, node)
			}
		}
	}
}

func (b *builder) importTarget(tree *config.Tree, block *config.Import) *Resource {
	address := below(tree.Path, block.Block.Module()).Block(block.Block.Resource())
	if target := b.Resources[address]; target != nil {
		return target
	}
	if !b.UndeclaredImports || !address.Module().IsRoot() || block.ForEach != nil {
		b.errorf(block.To.Range(), "Configuration for import target does not exist",
			"No resource block declares %s. Write one, or correct the address. "+
				"For a single resource of the root module, plan -generate-config-out=FILE writes the block for you.",
			address)
		return nil
	}
	target := add(b, &Resource{Block: address, Imported: true}, b.Root, block.DeclRange)
	b.Resources[address] = target
	provider := config.ProviderRef{
		ProviderName: config.ProviderName{Name: address.Resource().ImpliedProvider()},
		Range:        block.DeclRange,
	}
	if block.Provider != nil {
		provider = *block.Provider
	}
	if b.bindProvider(target, provider, b.compiler(target)) {
		b.findSchema(target, block.To.Range())
	}
	return target
}

// below reads a relative module address from the module that holds it.
func below(base, relative addr.Module) addr.Module {
	for _, name := range relative.Names() {
		base = base.Child(name)
	}
	return base
}

// addOrphans adds the managed blocks that only the state still knows.
func (b *builder) addOrphans() {
	removals := b.removals()
	for _, block := range slices.SortedFunc(maps.Keys(b.Stored), addr.Block.Compare) {
		if b.Resources[block] != nil || block.Resource().Mode != addr.Managed {
			continue
		}
		node := add(b, &Resource{Block: block}, b.Root, hcl.Range{})
		b.Resources[block] = node
		if b.bindStoredProvider(node, b.Stored[block]) {
			b.findSchema(node, hcl.Range{})
		}
		found, ok := removals[addr.Target{Module: block.Module().Unkeyed(), Resource: block.Resource()}]
		for module := block.Module(); !ok && !module.IsRoot(); module = module.Parent() {
			found, ok = removals[addr.Target{Module: module.Unkeyed()}]
		}
		if ok {
			node.Removed = found
			node.Range = found.DeclRange
			c := b.compiler(node).into(&node.Refs)
			c.self = node
			c.anyShape = true
			node.Provisioners = c.provisioners(found.Provisioners)
		}
	}
}

func (b *builder) removals() map[addr.Target]*config.Removed {
	removals := map[addr.Target]*config.Removed{}
	for tree := range b.Root.All() {
		for _, removed := range tree.Removed {
			module := below(tree.Path, removed.From.Module.Module()).Unkeyed()
			removals[addr.Target{Module: module, Resource: removed.From.Resource}] = removed
		}
	}
	return removals
}
