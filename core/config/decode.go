package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
)

func newModule(dir string) *Module {
	return &Module{
		Dir:               dir,
		RequiredProviders: map[string]*RequiredProvider{},
		ProviderMetas:     map[string]*ProviderMeta{},
		Providers:         map[ProviderName]*Provider{},
		Variables:         map[string]*Variable{},
		Locals:            map[string]*Local{},
		Outputs:           map[string]*Output{},
		Calls:             map[string]*Call{},
		Resources:         map[addr.Resource]*Resource{},
		Includes:          map[string]*Include{},
		Selects:           map[string]*Select{},
		Checks:            map[string]*Check{},
	}
}

// decoder turns the files of one folder into a Module. It first gathers the blocks and lays overrides over them,
// so that each is decoded once and nothing after it knows of override files.
type decoder struct {
	reader
	module   *Module
	blocks   hcl.Blocks
	declared map[declaration]*hcl.Block
	settings settings
	nodes    hcl.Blocks
	inNode   map[*hcl.Block]bool
	// chosenNode is the place of the node block that counts, if any.
	chosenNode hcl.Range
}

// declaration is what no two blocks of a module may share.
type declaration struct{ blockType, name string }

// decodeModule fills in the module, or returns the one that the cache has for the same files and node block.
func decodeModule(module *Module, files []file, choose nodeChooser, cache *Cache) (*Module, hcl.Diagnostics) {
	d := &decoder{module: module, declared: map[declaration]*hcl.Block{}, inNode: map[*hcl.Block]bool{}}
	for _, override := range []bool{false, true} {
		for _, file := range files {
			if file.override == override {
				d.gather(file)
			}
		}
		if !override {
			d.gatherNode(choose)
		}
	}
	// A module for another release may use syntax that this one lacks, and errors about that would only mislead.
	if diags := d.settings.checkVersions(module.Dir); diags.HasErrors() {
		return module, diags
	}
	if len(d.diags) > 0 {
		return d.decodeGathered()
	}
	return cache.decodeModule(module.Dir, files, d.chosenNode, d.decodeGathered)
}

func (d *decoder) decodeGathered() (*Module, hcl.Diagnostics) {
	for _, block := range d.blocks {
		d.decode(block)
	}
	if !d.diags.HasErrors() {
		d.checkModule()
	}
	return d.module, d.diags
}

func (d *decoder) gather(file file) {
	d.add(file.diags)
	for _, block := range file.blocks {
		switch {
		case block.Type == "terraform":
			d.terraform(block, file.override)
		case block.Type == "language":
			d.language(block, file.override)
		case block.Type == "locals":
			d.locals(block, file.override)
		case file.override:
			d.override(block)
		case block.Type == "node":
			if d.declare(block) {
				d.nodes = append(d.nodes, block)
			}
		case len(block.Labels) == 0, block.Type == "include" && d.isIncluded(block):
			d.blocks = append(d.blocks, block)
		default:
			if d.declare(block) {
				d.blocks = append(d.blocks, block)
			}
		}
	}
}

// isIncluded reports whether the module has an include block of the same name, which is no duplicate.
func (d *decoder) isIncluded(block *hcl.Block) bool {
	first := d.declared[declarationOf(block)]
	return first != nil && first.Type == "include"
}

var aliasSchema = bodySchema("alias")

func declarationOf(block *hcl.Block) declaration {
	name := strings.Join(block.Labels, ".")
	if block.Type == "provider" {
		var again reader // decoding the block reports the same mistakes
		c, _ := again.split(block.Body, aliasSchema)
		name = ProviderName{name, again.text(c.expr("alias"))}.String()
	}
	if block.Type == "include" {
		return declaration{"module", name} // both are module.NAME
	}
	return declaration{block.Type, name}
}

var duplicateSummaries = map[string]string{
	"provider": "Duplicate provider configuration", "variable": "Duplicate variable declaration",
	"output": "Duplicate output definition", "module": "Duplicate module call",
}

func (d *decoder) declare(block *hcl.Block) bool {
	key := declarationOf(block)
	first, taken := d.declared[key]
	if !taken {
		d.declared[key] = block
		return true
	}
	summary, ok := duplicateSummaries[block.Type]
	if !ok {
		summary = "Duplicate " + block.Type + " " + addr.Quote(block.Labels[0]) + " configuration"
	}
	cure := "Rename or remove one of them."
	if block.Type == "provider" {
		cure = "Give each its own alias."
	}
	d.errorf(block.DefRange, summary,
		"The %s %q is declared both at %s and at %s. %s", block.Type, key.name, first.DefRange, block.DefRange, cure)
	return false
}

func (d *decoder) decode(block *hcl.Block) {
	switch m := d.module; block.Type {
	case "provider":
		provider := d.provider(block)
		m.Providers[provider.ProviderName] = provider
	case "variable":
		m.Variables[block.Labels[0]] = d.variable(block)
	case "output":
		m.Outputs[block.Labels[0]] = d.output(block)
	case "module":
		m.Calls[block.Labels[0]] = d.call(block)
		m.Calls[block.Labels[0]].ofNode = d.inNode[block]
	case "include":
		m.addInclude(d.include(block))
	case "select":
		m.Selects[strings.Join(block.Labels, ".")] = d.selectBlock(block)
	case "hierarchy":
		d.hierarchy(block)
	case "check":
		m.Checks[block.Labels[0]] = d.check(block)
	case "moved":
		m.Moved = append(m.Moved, d.moved(block))
	case "removed":
		m.Removed = append(m.Removed, d.removed(block))
	case "import":
		m.Imports = append(m.Imports, d.importBlock(block))
	case "list":
		list := d.listBlock(block)
		m.Resources[list.Addr] = list
	default:
		resource := d.resource(block)
		m.Resources[resource.Addr] = resource
	}
}

func (d *decoder) locals(block *hcl.Block, override bool) {
	for _, attribute := range d.attributes(block.Body) {
		name := attribute.Name
		d.identifier(name, attribute.NameRange, "local value name")
		switch first := d.module.Locals[name]; {
		case first != nil && !override:
			d.errorf(attribute.Range, "Duplicate local value definition",
				"The local value %q is defined both at %s and at %s. Rename or remove one of them.",
				name, first.DeclRange, attribute.Range)
		case first == nil && override:
			d.errorf(attribute.Range, "Missing base local value definition to override",
				"No ordinary file of this module defines the local value %q. Define it in one, or remove it here.",
				name)
		default:
			d.module.Locals[name] = &Local{Name: name, Expr: attribute.Expr, DeclRange: attribute.Range}
		}
	}
}

// attributes reads a body that has no blocks, in the order of its text.
func (r *reader) attributes(body hcl.Body) []*hcl.Attribute {
	byName, diags := body.JustAttributes()
	r.add(diags)
	attributes := make([]*hcl.Attribute, 0, len(byName))
	for _, attribute := range byName {
		attributes = append(attributes, attribute)
	}
	slices.SortFunc(attributes, func(a, b *hcl.Attribute) int { return a.Range.Start.Byte - b.Range.Start.Byte })
	return attributes
}
