package core

import (
	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/plugin"
	"github.com/loam/loam/schema/quick"
)

// planManaged plans one instance that the configuration declares.
func (p *planner) planManaged(inst resourceInstance) bool {
	p.ahead.await(inst.address().Current())
	if earlier, isKnown := p.reads.noOps.Get(inst.address()); isKnown {
		subject, ok := p.newSubject(inst.node, inst.address(), earlier.answerer)
		if ok && p.isAnswered(inst, subject, earlier) {
			return p.planDeclared(inst, subject, earlier.key, earlier.repeat) // so its provider need not start again
		}
	}
	return p.withProviderOf(inst, func(subject lifecycle.Subject, key addr.Key) bool {
		return p.planDeclared(inst, subject, key, p.asking(inst, subject, key))
	})
}

func (p *planner) planDeclared(inst resourceInstance, subject lifecycle.Subject, key addr.Key, predict predictor) bool {
	prior, ok := p.refresh(inst.node, subject, subject.Addr.Current(), key)
	if !ok {
		return false
	}
	toImport := p.imports.claim(subject.Addr)
	if toImport != nil && p.moved.State.Objects[prior.address] != nil {
		toImport = nil // it is managed already
	}
	if toImport != nil {
		prior.Object, ok = p.importObject(subject, *toImport)
	} else {
		prior, ok = p.restoreDeposed(inst, subject, prior, key)
	}
	if !ok {
		return false
	}

	change, ok := p.planChange(inst, subject, prior, predict)
	if !ok {
		return false
	}
	change.Import = toImport
	if toImport != nil && inst.node.Config == nil && subject.Capabilities.GenerateConfig {
		toImport.Arguments = subject.Describe(p.ctx, prior.Object).Exact()
	}
	p.propose(change)
	inst.publish(change.After)

	if (change.Action == plan.Create || change.Action.IsReplace()) && !p.checkConnectionTypes(inst) {
		return false
	}
	if change.Action.Destroys() {
		if !p.checkGuards(inst.node, prior) {
			return false
		}
	}
	if !p.storePriorWithLifecycle(inst, subject, prior, change.Action) {
		return false
	}
	return p.checkPostconditions(inst)
}

func (p *planner) propose(change *plan.Change) {
	p.draft.add(change)
	if change.Action != plan.NoOp && p.Mode == plan.Normal {
		p.draft.markPending(change.Addr.Family)
	}
}

// planChange asks the provider what the configuration does to an object.
func (p *planner) planChange(
	inst resourceInstance, subject lifecycle.Subject, prior priorObject, predict predictor,
) (*plan.Change, bool) {
	change := prior.change()
	if inst.node.Config == nil {
		// Its configuration will be written from what the import found.
		setAfter(change, prior.Object)
		return change, prior.exists()
	}
	config, ok := p.unvalidatedArguments(inst, subject)
	if !ok {
		return nil, false
	}
	force, diags := p.forceReason(inst, prior)
	if !p.diags.add(inst, diags) {
		return nil, false
	}
	goal := p.goalOf(inst, prior.Object, config, force)
	prediction, diags := predict(goal)
	if !p.diags.add(inst, diags) {
		return nil, false
	}

	change.Action = prediction.Action
	change.Reason = prediction.Reason
	change.ReplacePaths = prediction.ReplacePaths
	setAfter(change, prediction.Planned)
	p.noteArguments(inst, change, config)
	if change.Action == plan.Create && len(p.stored) > 0 {
		p.creations.Set(subject.Addr, creation{waits: !quick.Known(config.Value), legacy: prediction.Legacy})
	}
	p.noteObject(inst.node, change, prediction.Notes, subject.Traits())
	if prediction.Notes.Gathers != "" {
		p.awaitMembers(gatherer{inst, subject, goal, prediction.Notes.GathersType})
	}
	if change.Action.IsReplace() {
		switch {
		case inst.node.Config.SkipDestroy:
			change.Action = plan.ForgetThenCreate
		case p.createsFirst[inst.node.ID]:
			change.Action = plan.CreateThenDelete
		}
	}
	return change, true
}

func (p *planner) goalOf(
	inst resourceInstance, prior plugin.Object, config lifecycle.Config, force plan.Reason,
) lifecycle.Goal {
	return lifecycle.Goal{
		Prior:    prior,
		Config:   config,
		Validate: true,
		Ignore:   inst.node.Ignore,
		Force:    force,
		Pending:  p.hasPendingChange[inst.node.ID],
	}
}

func setAfter(change *plan.Change, object plugin.Object) {
	change.After = object.Value
	change.AfterIdentity = object.Identity
	change.Private = object.Private
}

// storePriorWithLifecycle also records what the lifecycle block says, which changes no remote object.
func (p *planner) storePriorWithLifecycle(
	inst resourceInstance,
	subject lifecycle.Subject,
	prior priorObject,
	action plan.Action,
) bool {
	node := inst.node
	record := &prior.record
	if node.Config == nil || !prior.exists() {
		return p.storePrior(subject, prior)
	}
	if action == plan.NoOp {
		record.Dependencies = node.Dependencies
	} else {
		record.Dependencies = p.dependencies(node, record.Dependencies)
	}
	record.CreateBeforeDestroy = p.createsFirst[node.ID]
	record.SkipDestroy = node.Config.SkipDestroy
	protect, diags := knownFlag(node.Protect, inst.module)
	if record.Protected && !protect {
		p.diags.warnf(inst, node.Range, "Protection will be lifted",
			"The state protects this object, and its block no longer does. After this apply it can be destroyed.")
	}
	record.Protected = protect
	if !p.diags.add(inst, diags) {
		return false
	}
	return p.storePrior(subject, prior)
}
