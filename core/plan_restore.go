package core

import (
	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
)

// restoreDeposed takes a replacement back. If the configuration no longer fits the current object, and does fit one
// that an unfinished replacement has deposed, the two change places. To create a third would clash with the deposed
// one, or share its remote object and lose that when the deposed one is destroyed.
//
// It returns the object to plan from.
func (p *planner) restoreDeposed(
	inst resourceInstance,
	subject lifecycle.Subject,
	current priorObject,
	key addr.Key,
) (priorObject, bool) {
	candidates := p.deposedAt[subject.Addr]
	if len(candidates) == 0 || inst.node.Config == nil {
		return current, true
	}
	// A fault in the arguments is reported by the plan proper.
	config, diags := evaluateBody(inst.node, subject, inst.scope())
	requested, more := p.requestedReplacement(inst)
	if diags.HasErrors() || more.HasErrors() || requested != plan.NoReason {
		return current, true
	}
	fits := func(object priorObject) bool {
		goal := lifecycle.Goal{Prior: object.Object, Config: config, Validate: true, Ignore: inst.node.Ignore}
		prediction, diags := subject.Plan(p.ctx, goal)
		return !diags.HasErrors() && !prediction.Action.IsReplace()
	}
	if current.exists() && fits(current) {
		return current, true
	}
	for _, address := range candidates {
		deposed, ok := p.refresh(inst.node, subject, address, key)
		if !ok {
			return current, false
		}
		p.refreshedDeposed.Set(address, deposed)
		if p.isRestorable(deposed) && fits(deposed) {
			return p.swap(inst, current, deposed), true
		}
	}
	return current, true
}

// isRestorable reports whether a deposed object could serve again.
func (p *planner) isRestorable(deposed priorObject) bool {
	_, wasInterrupted := p.moved.State.Interrupted[deposed.address]
	mayBeGone := wasInterrupted && p.SkipRefresh
	return deposed.exists() && !deposed.record.Tainted && !deposed.displaced && !mayBeGone
}

// swap deposes the current object, and returns the deposed one as the current.
func (p *planner) swap(inst resourceInstance, current, deposed priorObject) priorObject {
	p.diags.warnf(inst, inst.node.Range, "A deposed object is restored",
		"An unfinished replacement set an object aside, and the configuration now fits that one again. "+
			"It becomes the current object, and the one that was to replace it is removed.")
	current.address, deposed.address = deposed.address, current.address
	current.displaced = true
	p.refreshedDeposed.Set(current.address, current)
	p.draft.markAltered(inst.familyAddr)
	return deposed
}
