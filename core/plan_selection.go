package core

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/dag"
)

// selectNodes decides which part of the graph the plan covers.
func (p *planner) selectNodes() bool {
	p.targets = p.subsets(p.Targets, p.TargetPatterns)
	p.excludes = p.subsets(p.Excludes, p.ExcludePatterns)
	p.toDestroy = func(addr.Instance) bool { return true }
	if len(p.Invoke) > 0 {
		return p.selectInvoked()
	}
	var stranded []addr.Target
	if p.avoidsFailures {
		stranded = p.stranded.Values()
	}
	p.selection = p.graph.SelectDespite(p.targets, p.excludes, stranded)
	if !p.selection.IsPartial() {
		return true
	}
	p.warnOfSelection()
	if p.Mode == plan.Destroy {
		p.selectForDestroy()
	}
	ok := true
	for to, from := range p.moved.From {
		switch node := p.graph.Resources[to.Block()]; {
		case node == nil || (p.selection.Nodes[node.ID] && p.selection.Covers(to)):
			continue
		case len(p.excludes) > 0 && p.selection.Covers(to) && p.selection.Covers(from):
			p.diags.warnf(nil, hcl.Range{}, "A moved object is not planned",
				"%s moves to %s, which depends on something that is excluded. "+
					"It gets its new address and no change.", from, to)
		default:
			ok = p.diags.errorf(nil, hcl.Range{}, "Moved resource instances excluded by targeting",
				"%s moves to %s, and this plan leaves it out. "+
					"Include it, as with -target=%[2]q, so that the move is reviewed.", from, to)
		}
	}
	return ok
}

// selectForDestroy turns the selection round for a destroy: a target takes its dependents along, and an exclude keeps
// its dependencies.
func (p *planner) selectForDestroy() {
	stored, ids, named := p.storedGraph()
	isTargeted := len(p.targets) > 0
	var reached dag.Set
	if isTargeted {
		reached = stored.Downstream(named...)
	} else {
		reached = stored.Upstream(named...)
	}
	p.toDestroy = func(instance addr.Instance) bool {
		id := ids[instance.Block()]
		isReached := reached[id]
		if slices.Contains(named, id) {
			isReached = p.isNamed(instance)
		}
		// A destroy takes what -target reaches, and what -exclude does not.
		return isReached == isTargeted
	}
	var nodes []dag.ID
	for _, node := range p.graph.Resources {
		if p.destroysAnyOf(node) {
			nodes = append(nodes, node.ID)
		}
	}
	p.selection.Nodes = p.graph.Around(nodes)
}

// storedGraph links the blocks of the state by their dependencies. It also lists those that have a named object.
func (p *planner) storedGraph() (blocks *dag.Graph[addr.Block], ids map[addr.Block]dag.ID, named []dag.ID) {
	blocks = new(dag.Graph[addr.Block])
	ids = map[addr.Block]dag.ID{}
	for block := range p.stored {
		ids[block] = blocks.Add(block)
	}
	for block, addresses := range p.stored {
		dependencies := map[addr.Block]bool{}
		for _, address := range addresses {
			stored := p.moved.State.Objects[address].Dependencies
			if node := p.graph.Resources[block]; node != nil {
				stored = p.dependencies(node, stored)
			}
			for _, dependency := range stored {
				dependencies[dependency] = true
			}
			if p.isNamed(address.Instance) {
				named = append(named, ids[block])
			}
		}
		for dependency := range dependencies {
			if to, exists := ids[dependency]; exists {
				blocks.Connect(ids[block], to)
			}
		}
	}
	return blocks, ids, named
}

// isNamed reports whether a -target or an -exclude contains an instance.
func (p *planner) isNamed(instance addr.Instance) bool {
	return anyContains(p.targets, instance) || anyContains(p.excludes, instance)
}

func anyContains[S interface{ Contains(addr.Instance) bool }](subsets []S, instance addr.Instance) bool {
	return slices.ContainsFunc(subsets, func(subset S) bool { return subset.Contains(instance) })
}

// isPlanned reports whether a block is selected, and not deferred.
func (p *planner) isPlanned(node *graph.Resource) bool {
	return p.selection.Nodes[node.ID] && !p.deferred[node.ID]
}

// destroysAnyOf reports whether a destroy takes any object of a block.
func (p *planner) destroysAnyOf(node *graph.Resource) bool {
	return slices.ContainsFunc(p.stored[node.Block], func(address addr.Object) bool {
		return p.toDestroy(address.Instance)
	})
}

// skipUntargeted gives an instance that the plan leaves out its stored value, and reports whether it is one.
func (p *planner) skipUntargeted(inst resourceInstance) bool {
	if !p.selection.IsPartial() || p.selection.Covers(inst.address()) {
		return false
	}
	p.checks.skip(inst.checkable())
	inst.publish(lifecycle.Recall(inst.node.Schema, p.moved.State.Objects[inst.address().Current()]))
	return true
}

// spreadCreateBeforeDestroy passes the flag on only from the blocks that are selected, as the other tools do.
func (p *planner) spreadCreateBeforeDestroy() dag.Set {
	var flagged []dag.ID
	for _, node := range p.graph.Resources {
		if p.selection.Nodes[node.ID] && node.Config != nil && node.Config.CreateBeforeDestroy {
			flagged = append(flagged, node.ID)
		}
	}
	return p.graph.Upstream(flagged...)
}
