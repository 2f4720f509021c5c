package runreport

import (
	"cmp"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/command/view/review"
	"github.com/loam/loam/core"
	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/plan"
)

// round is one plan, and what became of it.
type round struct {
	plan          *plan.Plan
	applied, over bool
	work          map[addr.Object]*work
}

// work is all that an apply did about one object.
type work struct {
	started, ended time.Time
	result         cty.Value
	notified       bool
	failed         bool
	undone         bool
	blocker        string
}

func (r *round) workOn(object addr.Object) *work {
	if r.work[object] == nil {
		r.work[object] = &work{}
	}
	return r.work[object]
}

// leave keeps the first blocker: the second half of a replacement is only blocked by the first.
func (w *work) leave(blocker string) {
	w.undone = true
	w.blocker = cmp.Or(w.blocker, blocker)
}

func (r *round) observe(e core.Event) {
	if e.Action == plan.CreateThenDelete {
		e.Addr.Deposed = "" // the old object was set aside under a key that the plan does not know
	}
	if e.Activity == core.Provisioning {
		return // it is part of a create or a destroy
	}
	w := r.workOn(e.Addr)
	now := time.Now().UTC()
	w.started = cmp.Or(w.started, now)
	w.ended = now
	w.failed = w.failed || e.Stage == core.Failed
	w.notified = w.notified || e.Activity == core.Reacting
	if e.Stage == core.Done && e.Result != cty.NilVal {
		w.result = e.Result
	}
}

// outcome is the plan with the results in place of its predictions.
func (r *round) outcome() *plan.Plan {
	outcome := *r.plan
	outcome.Changes = make([]*plan.Change, len(r.plan.Changes))
	for at, change := range r.plan.Changes {
		// What the provider fills in for an object that it leaves as it is would look like a change.
		isLeftAsFound := change.Action == plan.Create && change.Notes != nil &&
			!change.Notes.Found.IsNull() && !change.Notes.Overwrites
		if w := r.work[change.Addr]; w != nil && w.result != cty.NilVal && !isLeftAsFound {
			change = new(*change)
			change.After = w.result
		}
		outcome.Changes[at] = change
	}
	return &outcome
}

// events also keeps in objects the latest event of each managed object, or one that says that it is unchanged.
func (r *round) events(faults map[string]string, objects map[string]Event) (events []Event) {
	for _, change := range r.plan.Changes {
		if address := change.Addr.String(); change.Addr.Resource.Mode == addr.Managed && objects[address].Status == "" {
			objects[address] = Event{Status: Unchanged}
		}
	}
	done := review.New(r.outcome(), false)
	for _, entry := range done.Entries {
		e := describe(done, entry)
		w := r.workOn(entry.Addr)
		idle := e.Action == "read" || (e.Action == "refresh" || e.adoptsAsItIs) && !w.notified
		r.fillOutcome(&e, w, faults)
		if e.Status == Changed && idle {
			e.Status = Unchanged
		}
		events = append(events, e)
		if entry.Addr.Resource.Mode == addr.Managed {
			objects[e.Address] = e
		}
	}
	for _, invocation := range r.plan.Invocations {
		e := Event{Address: invocation.Addr.String(), Action: "invoke", Notes: []string{review.When(invocation)}}
		w := r.workOn(invocation.Addr.Current())
		w.undone = w.started.IsZero()
		r.fillOutcome(&e, w, faults)
		events = append(events, e)
	}
	return events
}

func describe(done *review.Review, entry review.Entry) Event {
	e := Event{
		Address: entry.Addr.String(), Action: entry.Kind.String(), Notes: done.Notes(entry),
		Corrective: done.Vanished(entry) || done.Repairs(entry) || len(done.Undoes(entry)) > 0,
	}
	switch {
	case entry.Kind == review.Create && entry.Adopts():
		e.Action = "adopt"
		e.adoptsAsItIs = done.AdoptsAsItIs(entry)
	case entry.OnlyRefreshes():
		e.Action = "refresh"
	}
	e.Before, e.After = done.Sides(entry)
	var marks []byte
	for _, line := range done.Body(entry) {
		e.Diff = append(e.Diff, line.String())
		marks = append(marks, line.Op.Symbol()...)
	}
	e.Marks = string(marks)
	return e
}

func (r *round) fillOutcome(e *Event, w *work, faults map[string]string) {
	e.Started = w.started
	e.Seconds = w.ended.Sub(w.started).Round(time.Microsecond).Seconds()
	switch {
	case !r.applied:
		e.Status = Pending
	case w.failed || w.blocker == e.Address:
		e.Status = Failed
		e.Reason = faults[e.Address]
	case w.blocker != "":
		e.Status = Skipped
		e.Blocker = w.blocker
		e.Reason = "it waits for " + w.blocker + ", which failed"
	case w.undone:
		e.Status, e.Reason = Skipped, "the run was stopped before its turn"
	default:
		e.Status = Changed
	}
}

func (r *round) deferrals() (events []Event) {
	for _, deferral := range r.plan.Deferred {
		events = append(events, Event{
			Address: deferral.Addr.String(),
			Action:  "defer",
			Status:  Skipped,
			Reason:  deferral.Reason,
		})
	}
	return events
}
