package review

import (
	"fmt"
	"strings"

	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
)

// Totals counts objects as the last line of a plan does: a replacement both adds and destroys.
type Totals struct{ Import, Add, Change, Destroy, Forget, Invoke int }

// Totals counts the plan's changes.
func (r *Review) Totals() Totals {
	t := Totals{Invoke: len(r.Plan.Invocations)}
	for _, e := range r.Entries {
		if e.Import != nil {
			t.Import++
		}
		if e.Kind == Create || e.Kind == Replace {
			t.Add++
		}
		switch {
		case e.Kind == Update:
			t.Change++
		case e.Action.Destroys():
			t.Destroy++
		case e.Action == plan.Forget || e.Action == plan.ForgetThenCreate:
			t.Forget++
		}
	}
	return t
}

// Plus adds the totals of two plans.
func (t Totals) Plus(other Totals) Totals {
	return Totals{
		Import:  t.Import + other.Import,
		Add:     t.Add + other.Add,
		Change:  t.Change + other.Change,
		Destroy: t.Destroy + other.Destroy,
		Forget:  t.Forget + other.Forget,
		Invoke:  t.Invoke + other.Invoke,
	}
}

// Adoptions is a line that tells how many of the objects to add exist already, and is empty if none does.
func (r *Review) Adoptions() string {
	unchanged, overwritten := 0, 0
	for _, e := range r.Entries {
		if e.Kind != Create || !e.Adopts() {
			continue
		}
		if r.AdoptsAsItIs(e) {
			unchanged++
		} else {
			overwritten++
		}
	}
	if unchanged+overwritten == 0 {
		return ""
	}
	return fmt.Sprintf("Of those to add, %d to adopt unchanged and %d to adopt and overwrite.", unchanged, overwritten)
}

// AdoptsAsItIs reports whether an entry takes over an object and changes nothing about it.
func (r *Review) AdoptsAsItIs(e Entry) bool {
	if e.Kind != Create || !e.Adopts() || e.Notes.Overwrites {
		return false
	}
	differences, _ := r.Sides(e)
	return string(differences) == "{}"
}

// String is the line that scripts look for.
func (t Totals) String() string {
	line := "Plan: "
	if t.Import > 0 {
		line += fmt.Sprintf("%d to import, ", t.Import)
	}
	line += fmt.Sprintf("%d to add, %d to change, %d to destroy", t.Add, t.Change, t.Destroy)
	if t.Forget > 0 {
		line += fmt.Sprintf(", %d to forget", t.Forget)
	}
	if t.Invoke > 0 {
		line += fmt.Sprintf(". Actions: %d to invoke", t.Invoke)
	}
	return line + "."
}

// Headline is the plan in one line. A plan that failed has no totals, since they would count only a part.
func (r *Review) Headline() string {
	switch p := r.Plan; {
	case p.Errored:
		return "Planning failed. This plan is incomplete and cannot be applied."
	case len(r.Entries)+len(p.Invocations)+len(p.Deferred) > 0:
		return r.Totals().String()
	case p.HasChanges():
		return "Applying this plan changes only the state, and no real object."
	case p.Mode == plan.Destroy:
		return "No changes. No objects need to be destroyed."
	case p.Mode == plan.RefreshOnly:
		return "No changes. Your infrastructure still matches the configuration."
	default:
		return "No changes. Your infrastructure matches the configuration."
	}
}

// Caveats are what a reviewer must know about the plan as a whole. They hold no text of the user's.
func (r *Review) Caveats() (caveats []string) {
	switch r.Plan.Mode {
	case plan.Destroy:
		caveats = append(caveats, "This plan was made with -destroy.")
	case plan.RefreshOnly:
		caveats = append(caveats, "This plan is refresh-only: it records what changed outside, and undoes none of it.")
	case plan.Normal:
	}
	if len(r.Plan.Targets)+len(r.Plan.Excludes) > 0 {
		caveats = append(caveats, "This plan covers only a part of the configuration, because of -target or -exclude.")
	}
	if len(r.Plan.Deferred) > 0 {
		caveats = append(caveats, "Some blocks are deferred to a later round, and the totals leave them out.")
	}
	if unread := r.Unread(); unread != "" {
		caveats = append(caveats, unread)
	}
	if len(r.Failures()) > 0 {
		caveats = append(caveats, "Some checks fail.")
	}
	return caveats
}

// Unread says how many objects the plan has not read. It is empty where it has read all.
func (r *Review) Unread() string {
	switch r.Plan.Unread {
	case 0:
		return ""
	case 1:
		return "With -minimal-refresh, 1 object was not read. What has changed in it outside of loam is not shown."
	default:
		return fmt.Sprintf("With -minimal-refresh, %d objects were not read. "+
			"What has changed in them outside of loam is not shown.", r.Plan.Unread)
	}
}

// Failures lists the conditions that do not hold, each with its address.
func (r *Review) Failures() (failures []string) {
	for _, check := range r.Plan.Checks {
		for _, instance := range check.Instances {
			if instance.Status == state.CheckFail {
				failures = append(failures, instance.Address+": "+strings.Join(instance.Failures, " "))
			}
		}
	}
	return failures
}

// Deferrals lists the blocks that wait for a later round, each with its reason.
func (r *Review) Deferrals() (deferrals []string) {
	for _, d := range r.Plan.Deferred {
		deferrals = append(deferrals, d.Addr.String()+" is deferred because "+d.Reason)
	}
	return deferrals
}
