package core

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
)

func (a *applier) destroy(node *graph.Resource, change *plan.Change) bool {
	address := change.Addr
	if deposed, ok := a.deposed.Get(address.Instance); ok && change.Action == plan.CreateThenDelete {
		address = deposed
	}
	return a.withProvider(node, address.Instance, change.Provider.Key, func(subject lifecycle.Subject) bool {
		if !a.invoke(a.atDestroy[change.Addr], beforeEvents) {
			return false
		}
		working := a.begin(Event{Addr: address, Activity: Destroying, Action: change.Action}, change.Before)
		ok := a.destroyAt(address, node, subject, change)
		working.end(ok, cty.NilVal)
		if !ok {
			return false
		}
		return a.invoke(a.atDestroy[change.Addr], afterEvents)
	})
}

// destroyAt runs the destroy-time provisioners and has the provider delete the object. The intent covers both.
func (a *applier) destroyAt(
	address addr.Object,
	node *graph.Resource,
	subject lifecycle.Subject,
	change *plan.Change,
) bool {
	if !a.journal.recordIntent(address, state.Destroying, reachOf(node)) {
		return false
	}
	stored := a.plan.Prior.Objects[change.Addr]
	if address.Deposed == "" && !stored.Tainted && a.hasProvisioners(node, address.Instance, whenDestroying) {
		if !a.runProvisioners(node, address, a.destroyScope(node, change), whenDestroying) {
			a.journal.recordResult(state.Record{Ends: &address})
			return false
		}
	}
	remains, diags := subject.Destroy(a.ctx, a.objectBefore(change))
	if !a.diags.add(address, diags) {
		metadata := *stored
		metadata.CreateBeforeDestroy = false // its users have moved away by now
		a.recordOutcome(subject, change, address, remains, metadata)
		return false
	}
	result := objectRecord(address, nil)
	result.Ends = &address
	return a.journal.recordResult(result)
}

func (a *applier) forget(change *plan.Change) bool {
	working := a.begin(Event{Addr: change.Addr, Activity: Forgetting, Action: change.Action}, change.Before)
	ok := a.journal.recordResult(objectRecord(change.Addr, nil))
	working.end(ok, cty.NilVal)
	return ok
}
