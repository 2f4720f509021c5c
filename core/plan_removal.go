package core

import (
	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/eval"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
)

// orphans lists the selected objects of a block that no instance stands for.
func (p *planner) orphans(node *graph.Resource) []addr.Object {
	var orphans []addr.Object
	for _, address := range p.stored[node.Block] {
		_, declared := p.findInstance(address.Instance)
		if (!declared || address.Deposed != "") && p.selection.Covers(address.Instance) {
			orphans = append(orphans, address)
		}
	}
	return orphans
}

func (p *planner) planOrphan(node *graph.Resource, address addr.Object) bool {
	p.ahead.await(address)
	if p.forgetWithServer(node, address) {
		return true
	}
	key := p.storedKey(node, address)
	return p.withProvider(node, address.Instance, key, func(subject lifecycle.Subject) bool {
		prior, ok := p.refreshedDeposed.Get(address)
		if !ok {
			prior, ok = p.refresh(node, subject, address, key)
		}
		if !ok {
			return false
		}
		if !p.storePrior(subject, prior) {
			return false
		}
		return p.planRemoval(node, subject, prior, p.orphanReason(node, prior))
	})
}

func (p *planner) orphanReason(node *graph.Resource, prior priorObject) plan.Reason {
	res := p.findResource(prior.address.Family)
	kind := prior.address.Key.Kind()
	switch {
	case prior.address.Deposed != "":
		return plan.NoReason
	case node.Config == nil && prior.previous != prior.address.Instance:
		return plan.DeleteNoMoveTarget
	case node.Config == nil:
		return plan.DeleteNoConfig
	case res == nil:
		return plan.DeleteNoModule
	case kind != res.family.Shape.KeyKind():
		return plan.DeleteWrongRepetition
	case res.family.Shape == eval.Enabled:
		return plan.DeleteDisabled
	case kind == addr.KindIndex:
		return plan.DeleteCountIndex
	default:
		return plan.DeleteEachKey
	}
}

// planRemoval destroys or forgets an object, unless it is gone already.
func (p *planner) planRemoval(
	node *graph.Resource,
	subject lifecycle.Subject,
	prior priorObject,
	reason plan.Reason,
) bool {
	if !prior.exists() {
		return true
	}
	change := prior.change()
	change.Action = plan.Forget
	change.Reason = reason
	change.After = subject.Absent().Value
	change.Private = prior.Private
	if skipsDestroy(node, prior) {
		p.propose(change)
		return true
	}
	private, notes, diags := subject.PlanDestroy(p.ctx, prior.Object)
	if !p.diags.add(prior.address, diags) {
		return false
	}
	p.noteObject(node, change, notes, subject.Traits())
	if notes.Quiet { // the object was adopted, and stays
		p.propose(change)
		return true
	}
	change.Action = plan.Delete
	change.Private = private
	p.propose(change)
	return p.checkGuards(node, prior)
}

// skipsDestroy reports whether an object that leaves the state is to stay in the world.
func skipsDestroy(node *graph.Resource, prior priorObject) bool {
	switch {
	case node.Removed != nil:
		return !node.Removed.Destroy
	case node.Config != nil:
		return node.Config.SkipDestroy
	default:
		return prior.record.SkipDestroy
	}
}
