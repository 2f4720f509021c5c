package config

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/internal/compose"
)

// Nodes tells which of the root module's node blocks counts.
type Nodes struct {
	Labels []string // of all the blocks; none where the configuration is the same for every node
	Chosen string   // empty where none matches
	Name   string   // of the node, if there are any blocks and it is known
}

// nodeChooser picks one of the node blocks of the root module, or nil.
type nodeChooser func(*reader, hcl.Blocks) *hcl.Block

// chooseNode is the loader's nodeChooser.
func (l *loader) chooseNode(r *reader, blocks hcl.Blocks) (chosen *hcl.Block) {
	nodes := &l.config.Nodes
	for _, block := range blocks {
		nodes.Labels = append(nodes.Labels, block.Labels[0])
	}
	r.add(compose.CheckNodes(blocks))
	if l.composer.AnyNode {
		chosen = blocks[l.config.options.nodeBlock]
	} else {
		nodes.Name = l.config.machine.node().AsString()
		var diags hcl.Diagnostics
		chosen, diags = compose.ChooseNode(blocks, nodes.Name)
		r.add(diags)
	}
	if chosen != nil {
		nodes.Chosen = chosen.Labels[0]
	}
	return chosen
}

// gatherNode adds the content of the node block that counts to the module, as if it were one more file.
func (d *decoder) gatherNode(choose nodeChooser) {
	switch {
	case len(d.nodes) == 0:
	case choose == nil:
		d.errorf(d.nodes[0].DefRange, "Node block outside the root module",
			"Move this block to the root module, and include this module from it.")
	default:
		chosen := choose(&d.reader, d.nodes)
		d.nodes = nil
		if chosen == nil {
			return
		}
		d.chosenNode = chosen.DefRange
		blocks := d.content(chosen.Body, fileSchema).Blocks
		for _, block := range blocks {
			d.inNode[block] = true
		}
		d.gather(file{blocks: blocks})
		if len(d.nodes) > 0 {
			d.errorf(d.nodes[0].DefRange, "Nested node block",
				"A node block cannot hold another. Move this one to the top of the file.")
		}
	}
}

// LoadEach is Load, except that without a Machine it loads once for each node block. That is enough to install and to
// validate all that any node may need.
func LoadEach(options Options) ([]*Config, hcl.Diagnostics) {
	var configs []*Config
	var r reader
	for {
		loaded, diags := Load(options)
		configs = append(configs, loaded)
		r.add(diags)
		options.nodeBlock++
		if options.Machine.Name != nil || options.nodeBlock >= len(loaded.Nodes.Labels) {
			return configs, r.distinct()
		}
	}
}
