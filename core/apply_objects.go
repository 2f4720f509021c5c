package core

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/plugin"
)

// applyChange creates, updates or reads one object.
func (a *applier) applyChange(change *plan.Change) bool {
	inst, ok := a.plannedInstance(change.Addr.Instance)
	if !ok || !a.checkStillOverSSH(inst.node, change) {
		return false
	}
	return a.withProvider(inst.node, change.Addr.Instance, change.Provider.Key, func(subject lifecycle.Subject) bool {
		if change.Action == plan.Read {
			return a.readDuringApply(inst, subject, change)
		}
		final, ok := a.planAgain(inst, subject, change)
		if !ok {
			return false
		}
		if invocations := a.invocations[subject.Addr]; len(invocations) > 0 {
			inst.publish(final.Planned.Value) // for caller
			if !a.invoke(invocations, beforeEvents) {
				return false
			}
		}
		if !a.createOrUpdate(inst, subject, change, final) {
			return false
		}
		return a.checkPostconditions(inst)
	})
}

// planAgain plans an object with the values learned since the plan, and holds the result to what was reviewed.
func (a *applier) planAgain(
	inst resourceInstance,
	subject lifecycle.Subject,
	change *plan.Change,
) (lifecycle.Prediction, bool) {
	config, ok := a.unvalidatedArguments(inst, subject)
	if !ok {
		return lifecycle.Prediction{}, false
	}
	goal := lifecycle.Goal{
		Prior:          subject.Absent(),
		Config:         config,
		Validate:       true,
		Ignore:         inst.node.Ignore,
		Gathering:      a.gathering(change),
		PlannedPrivate: change.Private,
	}
	if change.Action == plan.Update {
		goal.Prior = a.objectBefore(change)
	}
	final, diags := subject.Confirm(a.ctx, goal, change.After)
	a.finalPlans.Set(subject.Addr, finalPlan{
		payload: final.Notes.Payload,
		quiet:   final.Notes.Quiet || final.Action == plan.NoOp,
	})
	return final, a.diags.add(inst, diags)
}

// objectBefore is the object that a change starts from.
func (a *applier) objectBefore(change *plan.Change) plugin.Object {
	object := plugin.Object{Value: change.Before, Private: change.Private, Identity: change.BeforeIdentity}
	if stored := a.plan.Prior.Objects[change.Addr]; stored != nil && change.Action != plan.Delete {
		object.Private = stored.Private
	}
	return object
}

// readDuringApply reads a data source that the plan had to leave for later.
func (a *applier) readDuringApply(inst resourceInstance, subject lifecycle.Subject, change *plan.Change) bool {
	config, ok := a.arguments(inst, subject)
	if !ok {
		return false
	}
	if !config.Value.IsWhollyKnown() {
		return a.failUndeclared(subject.Addr)
	}
	object, ok := a.readAndPublish(inst, subject, config, change.Provider)
	// A read can be done again, so it need not be durable.
	a.journal.updateState(objectRecord(change.Addr, object))
	return ok
}

// createOrUpdate journals the intent, calls the provider, journals the result, and provisions a new object.
func (a *applier) createOrUpdate(
	inst resourceInstance,
	subject lifecycle.Subject,
	change *plan.Change,
	final lifecycle.Prediction,
) bool {
	metadata, diags := a.metadataFor(inst, change)
	if !a.diags.add(inst, diags) {
		return false
	}
	prior := subject.Absent().Value
	activity, verb := Creating, state.Creating
	if change.Action == plan.Update {
		prior = change.Before
		activity, verb = Updating, state.Updating
	}

	// A change of sensitivity alone needs no call, and so no intent.
	callsProvider := final.ChangesRemote(prior)
	if callsProvider {
		if !a.journal.recordIntent(change.Addr, verb, reachOf(inst.node)) {
			return false
		}
	}
	working := a.begin(Event{Addr: change.Addr, Activity: activity, Action: change.Action}, prior)
	result := final.Planned
	if callsProvider {
		result, diags = subject.Apply(a.ctx, prior, final)
	}
	applied := a.diags.add(inst, diags)

	isCreate := verb == state.Creating
	// Until its provisioners are done a new object is tainted, so that a kill cannot leave it half set up in silence.
	needsProvisioning := isCreate && a.hasProvisioners(inst.node, subject.Addr, whenCreating)
	metadata.Tainted = isCreate && (!applied || needsProvisioning)
	if before := a.plan.Prior.Objects[change.Addr]; !applied && !isCreate && before != nil {
		// The object may still use what it did. The plan has added to those what it is to use.
		metadata.Dependencies = before.Dependencies
	}
	stored, recorded := a.recordOutcome(subject, change, change.Addr, result, metadata)
	if !applied || !recorded {
		working.end(false, cty.NilVal)
		return false
	}
	inst.publish(result.Value)

	ok := true
	if needsProvisioning {
		ok = a.provisionAndUntaint(inst, change.Addr, *stored)
	}
	if ok {
		absorbed := callsProvider && final.Notes.Absorbs
		ok = a.react(subject, result, absorbed)
	}
	working.end(ok, result.Value)
	return ok
}

// provisionAndUntaint runs the provisioners of a new object, and then records it as sound.
func (a *applier) provisionAndUntaint(inst resourceInstance, address addr.Object, object state.Object) bool {
	if !a.journal.flush() {
		return false
	}
	if !a.runProvisioners(inst.node, address, inst.selfScope(), whenCreating) {
		return false
	}
	object.Tainted = false
	return a.journal.recordResult(objectRecord(address, &object))
}

// metadataFor is all that the state says of a new or updated object beside its content.
func (a *applier) metadataFor(inst resourceInstance, change *plan.Change) (state.Object, hcl.Diagnostics) {
	var metadata state.Object
	if stored := a.plan.Prior.Objects[change.Addr]; stored != nil && change.Action == plan.Update {
		metadata = *stored
	}
	protected, diags := knownFlag(inst.node.Protect, inst.module)
	metadata.Protected = protected
	metadata.Provider = change.Provider
	metadata.Dependencies = inst.node.Dependencies
	metadata.CreateBeforeDestroy = a.createBeforeDestroy[inst.node.ID]
	metadata.SkipDestroy = inst.node.Config.SkipDestroy
	return metadata, diags
}

// recordOutcome ends an operation with what the provider has left at an address. If nobody knows what that is, the
// operation stays open; if it is nothing, the state keeps what it had.
func (a *applier) recordOutcome(
	subject lifecycle.Subject,
	change *plan.Change,
	address addr.Object,
	outcome plugin.Object,
	metadata state.Object,
) (*state.Object, bool) {
	if outcome.Value == cty.NilVal {
		return nil, false
	}
	result := state.Record{Ends: &address}
	if outcome.Value.IsNull() {
		return nil, a.journal.recordResult(result)
	}
	object, diags := subject.Encode(outcome, metadata)
	if !a.diags.add(address, diags) {
		return nil, false
	}
	result.Writes = []state.Write{{Addr: address, Object: object}}
	if change.Action == plan.CreateThenDelete && address == change.Addr {
		// The old object is deposed by the same record, so it is never without a successor.
		deposed := addr.Object{Instance: address.Instance, Deposed: newDeposedKey()}
		a.deposed.Set(address.Instance, deposed)
		result.Writes = append(result.Writes, state.Write{Addr: deposed, Object: a.plan.Prior.Objects[address]})
	}
	return object, a.journal.recordResult(result)
}

func newDeposedKey() addr.DeposedKey {
	return addr.DeposedKey(fmt.Sprintf("%08x", rand.Uint32())) //nolint:gosec // only a label
}

// gathering is what the plan gathered for a change, with the payloads of those members that have been made since.
func (a *applier) gathering(change *plan.Change) *plugin.Gathering {
	if change.Notes == nil || !change.Notes.Gathered {
		return nil
	}
	members := slices.Clone(change.Notes.Members)
	for i := range members {
		if final, isPlanned := a.finalPlans.Get(members[i].Addr); isPlanned {
			members[i].Payload = final.payload
		}
	}
	result := gathering(members)
	result.Reviewed = change.Private
	result.HasSecret = a.gathersSecret(change)
	return result
}

// gathersSecret reports whether a sensitive member adds to the object.
func (a *applier) gathersSecret(change *plan.Change) bool {
	return slices.ContainsFunc(change.Notes.Members, func(member plan.Member) bool {
		planned := a.changes[member.Addr.Current()]
		return member.Payload != "" && planned != nil && planned.After.ContainsMarked()
	})
}
