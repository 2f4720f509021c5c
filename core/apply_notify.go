package core

import (
	"slices"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/internal/relate"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/plugin"
)

// react delivers the notification that a subscriber is owed, unless its own change has absorbed it.
func (a *applier) react(subject lifecycle.Subject, object plugin.Object, absorbed bool) bool {
	owed := relate.TargetOf(subject.Addr)
	if !a.plan.Prior.Owed[owed] {
		return true
	}
	if !absorbed && subject.Traits().Refresh && a.isStillNotified(subject.Addr) {
		if !a.journal.flush() {
			return false
		}
		a.reacted.Set(subject.Addr, true)
		reacting := a.begin(Event{Addr: subject.Addr.Current(), Activity: Reacting}, object.Value)
		diags := subject.React(a.ctx, object)
		ok := a.diags.add(subject.Addr, diags)
		reacting.end(ok, object.Value)
		if !ok {
			return false
		}
	}
	return a.journal.recordResult(state.Record{Pays: []addr.Target{owed}})
}

// finalPlan is what the provider said of an object when it planned it again, just before its change.
type finalPlan struct {
	payload string // what the object adds to a gatherer
	quiet   bool   // it changes nothing that a subscriber should hear of
}

// isStillNotified is false where every notifier turned out to have nothing to do, like a command whose guard said no.
func (a *applier) isStillNotified(subscriber addr.Instance) bool {
	notes := a.changes[subscriber.Current()].Notes
	if notes == nil || notes.Refresh == nil || notes.Refresh.Owed || notes.Refresh.More > 0 {
		return true
	}
	return slices.ContainsFunc(notes.Refresh.Causes, func(cause addr.Instance) bool {
		final, isPlanned := a.finalPlans.Get(cause)
		_, hasReacted := a.reacted.Get(cause)
		change := a.changes[cause.Current()]
		return !isPlanned || hasReacted || !final.quiet || change == nil || change.Action.IsReplace()
	})
}
