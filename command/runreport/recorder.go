package runreport

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/command/view"
	"github.com/loam/loam/core"
	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/diagnostic"
	"github.com/loam/loam/core/plan"
)

// Recorder makes the report of a run. It is safe for concurrent use, and a nil Recorder records nothing.
type Recorder struct {
	mu          sync.Mutex
	run         Run
	started     time.Time
	rounds      []*round
	diagnostics []Diagnostic
}

// Begin starts the clock.
func Begin(run Run) *Recorder {
	return &Recorder{run: run, started: time.Now().UTC(), diagnostics: []Diagnostic{}}
}

func (r *Recorder) locked(work func()) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		work()
	}
}

// Locate tells whose run it is, once that is known.
func (r *Recorder) Locate(node, workspace string) {
	r.locked(func() { r.run.Node, r.run.Workspace = node, workspace })
}

// Cite tells where the run's catalog came from.
func (r *Recorder) Cite(environment, commit string) {
	r.locked(func() { r.run.Environment, r.run.Commit = environment, commit })
}

// Planned takes a plan, whose changes are pending until Applying is called. A run that defers has several.
func (r *Recorder) Planned(p *plan.Plan) {
	r.locked(func() {
		if p != nil && (len(r.rounds) == 0 || r.rounds[len(r.rounds)-1].plan != p) {
			r.rounds = append(r.rounds, &round{plan: p, work: map[addr.Object]*work{}})
		}
	})
}

// Applying tells that a plan is about to be carried out, and returns the engine's ApplyOptions.Undone.
func (r *Recorder) Applying(p *plan.Plan) (undone func(addr.Object, string)) {
	r.Planned(p)
	r.locked(func() {
		current := r.rounds[len(r.rounds)-1]
		current.applied = true
		undone = func(object addr.Object, blocker string) {
			r.locked(func() { current.workOn(object).leave(blocker) })
		}
	})
	return undone
}

// Observe is a core.Observer.
func (r *Recorder) Observe(e core.Event) {
	r.locked(func() {
		if last := len(r.rounds) - 1; last >= 0 && r.rounds[last].applied && !r.rounds[last].over {
			r.rounds[last].observe(e)
		}
	})
}

// Applied ends what Applying began. Begun is false where the engine refused the plan and did nothing.
func (r *Recorder) Applied(begun bool) {
	r.locked(func() {
		current := r.rounds[len(r.rounds)-1]
		current.applied, current.over = begun, true
	})
}

// Note takes errors and warnings.
func (r *Recorder) Note(diags hcl.Diagnostics) {
	r.locked(func() {
		for _, diag := range diags {
			described := view.Describe(diag, nil) // which removes secrets
			noted := Diagnostic{Severity: described.Severity, Summary: described.Summary, Detail: described.Detail}
			if concern, ok := hcl.DiagnosticExtra[*core.Concern](diag); ok {
				noted.Addresses = concern.Addresses
			}
			if diag.Subject != nil && diag.Subject.Filename != "" {
				noted.Place = fmt.Sprintf("%s:%d", diag.Subject.Filename, diag.Subject.Start.Line)
			}
			r.diagnostics = append(r.diagnostics, noted)
		}
	})
}

func isError(d Diagnostic) bool { return d.Severity == "error" }

// End returns the report of a run that ended with this error, which is noted unless some error has been.
func (r *Recorder) End(failure error) *Report {
	if failure != nil && !r.hasErrors() {
		diags, ok := errors.AsType[hcl.Diagnostics](failure)
		if !ok {
			diags = diagnostic.Error("The run did not finish", "%s", failure)
		}
		r.Note(diags)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	report := &Report{
		Version:     Version,
		Run:         r.run,
		Started:     r.started,
		Finished:    time.Now().UTC(),
		Events:      []Event{},
		Diagnostics: r.diagnostics,
	}
	faults := faultsOf(r.diagnostics)
	objects := map[string]Event{}
	for at, one := range r.rounds {
		report.Events = append(report.Events, one.events(faults, objects)...)
		if at == len(r.rounds)-1 {
			report.Events = append(report.Events, one.deferrals()...)
		}
	}
	slices.SortStableFunc(report.Events, func(a, b Event) int {
		return cmp.Compare(cmp.Or(a.Started, report.Finished).UnixNano(), cmp.Or(b.Started, report.Finished).UnixNano())
	})
	report.Counts = count(objects)
	report.Status = r.status(report.Events)
	return report
}

func (r *Recorder) hasErrors() (found bool) {
	r.locked(func() { found = slices.ContainsFunc(r.diagnostics, isError) })
	return found
}

// faultsOf gives each address its first error.
func faultsOf(diagnostics []Diagnostic) map[string]string {
	faults := map[string]string{}
	for _, d := range slices.Backward(diagnostics) {
		for _, address := range d.Addresses {
			if isError(d) {
				faults[address] = d.Summary
			}
		}
	}
	return faults
}

func (r *Recorder) status(events []Event) Status {
	has := func(status Status) bool {
		return slices.ContainsFunc(events, func(e Event) bool { return e.Status == status })
	}
	switch {
	case slices.ContainsFunc(r.diagnostics, isError):
		return Failed
	case has(Changed):
		return Changed
	case has(Pending):
		return Pending
	default:
		return Unchanged
	}
}

func count(objects map[string]Event) Counts {
	counts := Counts{Resources: len(objects)}
	by := map[Status]int{}
	for _, e := range objects {
		by[e.Status]++
		if e.Corrective {
			counts.Drifted++
		}
		switch {
		case e.Action != "adopt" || e.Status == Failed || e.Status == Skipped:
		case e.adoptsAsItIs:
			counts.Adopted++
		default:
			counts.Overwritten++
		}
	}
	counts.Unchanged = by[Unchanged]
	counts.Changed = by[Changed]
	counts.Pending = by[Pending]
	counts.Skipped = by[Skipped]
	counts.Failed = by[Failed]
	return counts
}

// Undone is the engine's ApplyOptions.Undone for the plan that was last given to Applying.
func (r *Recorder) Undone(object addr.Object, blocker string) {
	r.locked(func() { r.rounds[len(r.rounds)-1].workOn(object).leave(blocker) })
}
