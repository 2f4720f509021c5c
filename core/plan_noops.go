package core

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/plugin"
)

// Under -minimal-refresh most plans take a second walk, in which nearly every question is the same as in the first.

// knownNoOp is a provider's answer that an object needs no change, with the question.
type knownNoOp struct {
	goal       lifecycle.Goal
	key        addr.Key // of the provider instance
	settings   cty.Value
	prediction lifecycle.Prediction
	warnings   hcl.Diagnostics
	// answerer may have ended since, and then can only tell the traits of a type.
	answerer plugin.Provider
}

// predictor tells what a provider would do to reach a goal.
type predictor func(lifecycle.Goal) (lifecycle.Prediction, hcl.Diagnostics)

func (k knownNoOp) repeat(lifecycle.Goal) (lifecycle.Prediction, hcl.Diagnostics) {
	return k.prediction, k.warnings
}

// asking returns a predictor that calls the provider, and keeps for the next walk what needs no change.
func (p *planner) asking(inst resourceInstance, subject lifecycle.Subject, key addr.Key) predictor {
	return func(goal lifecycle.Goal) (lifecycle.Prediction, hcl.Diagnostics) {
		prediction, diags := subject.Plan(p.ctx, goal)
		isFinal := prediction.Notes.Gathers == "" && !diags.HasErrors()
		if p.toRead != nil && prediction.Action == plan.NoOp && isFinal {
			p.reads.noOps.Set(subject.Addr, knownNoOp{
				goal:       goal,
				key:        key,
				settings:   p.settingsOf(inst.node, key),
				prediction: prediction,
				warnings:   diags,
				answerer:   subject.Provider,
			})
		}
		return prediction, diags
	}
}

// isAnswered reports whether an earlier walk has asked the provider all that this one would ask about an instance.
// It reports no fault, since the plan proper does.
func (p *planner) isAnswered(inst resourceInstance, subject lifecycle.Subject, earlier knownNoOp) bool {
	stored := p.moved.State.Objects[subject.Addr.Current()]
	read, isRead := p.knownRead(stored, earlier.key)
	if !isRead || len(p.deposedAt[subject.Addr]) > 0 {
		return false
	}
	key, diags := inst.providerKey()
	if diags.HasErrors() || key != earlier.key || !p.settingsOf(inst.node, key).RawEquals(earlier.settings) {
		return false
	}
	config, diags := evaluateBody(inst.node, subject, inst.scope())
	force, more := p.forceReason(inst, priorObject{Object: read.refreshed, record: *stored})
	return !diags.HasErrors() && !more.HasErrors() &&
		isSameGoal(earlier.goal, p.goalOf(inst, read.refreshed, config, force))
}

func isSameGoal(a, b lifecycle.Goal) bool {
	return a.Force == b.Force && a.Pending == b.Pending && a.Config.Equal(b.Config) && isSameObject(a.Prior, b.Prior)
}
