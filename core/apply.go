package core

import (
	"context"
	"maps"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/diagnostic"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/internal/syncmap"
	"github.com/loam/loam/core/order"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/dag"
)

// applier is the walk that carries out a plan.
type applier struct {
	*walk
	knownObjects
	plan             *plan.Plan
	journal          *journal
	onlyKnownOutputs bool

	// invocations are keyed by the instance that triggers them, and by their own where the user asked for them.
	invocations map[addr.Instance][]*plan.Invocation
	atDestroy   map[addr.Object][]*plan.Invocation
	// createBeforeDestroy is the flag as the state records it: it spreads only from the blocks that change.
	createBeforeDestroy dag.Set

	deposed    syncmap.Map[addr.Instance, addr.Object] // what a create has just set aside
	finalPlans syncmap.Map[addr.Instance, finalPlan]
	reacted    syncmap.Map[addr.Instance, bool] // it has reacted to a notification
}

type changeIndex map[addr.Object]*plan.Change

func indexChanges(changes []*plan.Change) changeIndex {
	index := make(changeIndex, len(changes))
	for _, change := range changes {
		index[change.Addr] = change
	}
	return index
}

// Apply carries out a plan. Beside errors it still returns the new state, which the caller must store.
// The state is nil only where nothing was begun.
func (e *Engine) Apply(ctx context.Context, p *plan.Plan, options ApplyOptions) (*state.State, hcl.Diagnostics) {
	inputs, diags := inputsOf(p, options.Ephemeral)
	if p.Errored {
		diags = diags.Extend(diagnostic.Error("Cannot apply incomplete plan",
			"Planning failed part of the way. Fix its errors and plan again."))
	}
	if diags.HasErrors() {
		return nil, diags
	}
	if hasNothingToApply(p) {
		return p.Prior.Clone(), diags // the usual run of a converged machine, which needs no second graph
	}

	input := e.graphInput(ctx, p.Prior)
	input.UndeclaredImports = true
	blocks, diags := graph.Build(input) // its warnings were shown with the plan
	if diags.HasErrors() {
		return nil, diags
	}
	w := e.newWalk(ctx, blocks, walkOptions{
		inputs:     inputs,
		planTime:   p.Timestamp,
		applying:   true,
		conditions: strictnessOf(p.Mode),
		counts:     countsOf(p.Changes),
		places:     placesIn(p.Prior, p.Changes),
	})
	a := &applier{
		walk:             w,
		knownObjects:     knownFromPlan(p),
		plan:             p,
		journal:          newJournal(w, options.Journal, p.Prior.Clone()),
		onlyKnownOutputs: options.OnlyKnownOutputs,
	}

	steps, ok := a.prepare()
	if ok {
		a.runSteps(steps, options.Undone)
	} else if options.Undone != nil {
		for _, change := range p.Changes {
			options.Undone(change.Addr, "")
		}
	}

	diags = a.finish()
	succeeded := !diags.HasErrors()
	result := a.finalState(succeeded)
	if p.Mode == plan.Destroy && p.IsPartial() && succeeded {
		a.updateOutputs(ctx, result)
	}
	return result, diags
}

// hasNothingToApply reports whether the prior state of a plan is already its result.
func hasNothingToApply(p *plan.Plan) bool {
	hasChecks := len(p.Checks) > 0 || len(p.Prior.Checks) > 0
	return p.Mode == plan.Normal && !p.HasChanges() && !hasChecks && len(p.Prior.Interrupted) == 0
}

// prepare orders the steps and writes the first records. No step may run unless it succeeds.
func (a *applier) prepare() (*order.Order, bool) {
	steps, ok := a.orderSteps()
	if !ok {
		return nil, false
	}
	return steps, a.journal.recordLearned(a.plan, steps, settlingRecords(a.plan, a.changes))
}

// inputsOf joins the variables that a plan holds with the ephemeral ones, which it cannot hold.
func inputsOf(p *plan.Plan, ephemeral map[string]Input) (map[string]Input, hcl.Diagnostics) {
	inputs := map[string]Input{}
	maps.Copy(inputs, ephemeral)
	for name, value := range p.Variables {
		if given, ok := inputs[name]; !ok || !given.Value.ContainsMarked() {
			inputs[name] = Input{Value: value}
		}
	}
	var diags hcl.Diagnostics
	for _, name := range p.Ephemeral {
		if _, isSet := inputs[name]; !isSet {
			diags = diags.Extend(diagnostic.Error("No value for required variable",
				"The variable %q is ephemeral, so the plan does not hold its value. "+
					"Give it again, with -var, -var-file or TF_VAR_%[1]s.", name))
		}
	}
	return inputs, diags
}

// plannedInstance finds the instance that a change is for.
func (a *applier) plannedInstance(address addr.Instance) (resourceInstance, bool) {
	inst, declared := a.findInstance(address)
	if !declared {
		return inst, a.failUndeclared(address)
	}
	return inst, true
}

func (a *applier) failUndeclared(address addr.Instance) bool {
	return a.diags.errorf(address, hcl.Range{}, "The plan no longer fits the configuration",
		"The plan has a change for this instance, which is not declared now. "+
			"A file that for_each reads may have changed. Plan again.")
}

// finalState adds to the state what no journal record holds.
func (a *applier) finalState(succeeded bool) *state.State {
	result := a.journal.state
	for _, change := range a.plan.Outputs {
		if change.Action == plan.Delete {
			delete(result.Outputs, change.Name)
		}
	}
	result.Checks = a.checks.results(a.plan.Checks)
	result.Baseline = nextBaseline(a.plan, succeeded)

	isTargeted := len(a.plan.Targets) > 0 || len(a.plan.Excludes) > 0
	if a.plan.Mode == plan.Destroy && succeeded && !isTargeted {
		maps.DeleteFunc(result.Objects, func(address addr.Object, _ *state.Object) bool {
			return address.Resource.Mode == addr.Data
		})
		result.Checks = nil
		result.Node = ""
		clear(result.Owed)
	}
	return result
}
