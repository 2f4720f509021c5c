// Package core validates, plans and applies a configuration: it builds the graph, transforms it and walks it.
package core

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/environ"
	"github.com/loam/loam/core/internal/syncmap"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/core/timing"
	"github.com/loam/loam/plugin"
)

// Options are what an Engine needs for any of its work.
type Options struct {
	Config    *config.Config
	Providers map[addr.Provider]plugin.Source // by canonical address; all that the configuration and the state use
	Spellings map[addr.Provider]addr.Provider // from canonical to the address that new objects are stored under
	Workspace string
	Cwd       string      // path.cwd
	Dir       string      // where the provisioners run; empty for the working directory
	Env       environ.Env // of the provisioners; nil for that of the process
	// Parallelism bounds all provider operations that run at once. With 0, changes are made ten at a time, and each
	// provider configuration reads as many objects at once as it bears.
	Parallelism int
	Limits      *ProcessLimits   // nil unless it is shared with other engines
	Timings     *timing.Recorder // may be nil
	Observer    Observer
	StandIns    StandIns // nil outside tests
}

// StandIns replace parts of a configuration for a test. Each method returns nil to leave the part as it is.
type StandIns interface {
	// Provider serves all that uses a provider configuration.
	Provider(addr.ProviderConfig) plugin.Provider
	// Resource serves one instance, whose provisioners then do not run.
	Resource(addr.Instance, addr.ProviderConfig) plugin.Provider
	// Outputs replace the outputs of a module instance that have the same names.
	Outputs(addr.ModuleInstance) map[string]cty.Value
}

// Input is the value of a root variable, before it is converted to the variable's type.
type Input struct {
	Value cty.Value
	Range *hcl.Range // where a file sets it
}

// PlanOptions shape one plan.
type PlanOptions struct {
	Mode        plan.Mode
	Variables   map[string]Input // only declared ones; defaults fill the rest
	SkipRefresh bool
	Targets     []addr.Target
	Excludes    []addr.Target
	Replace     []addr.Instance
	Invoke      []addr.Target // run these actions and change nothing else
	Defer       bool          // put off what cannot be planned yet, where that would be an error
	// The patterns add to Targets, Excludes and Replace. The plan holds the addresses that they have matched.
	TargetPatterns, ExcludePatterns, ReplacePatterns []addr.Pattern
	// MinimalRefresh reads only the objects that would change, and those whose values flow into a change.
	MinimalRefresh bool
	// KeepGoing leaves out the resources that cannot be planned, with all that depends on them. The plan of the rest
	// is returned beside their errors, and is not Errored.
	KeepGoing bool
	// GenerateConfig lets an import block go without a resource block, and writes one into Change.Generated.
	GenerateConfig bool
	// KeepProviders leaves the providers running for an Apply that follows on the same Engine.
	KeepProviders bool
	// SkipWork leaves out Plan.Work, for a plan that is neither saved nor held to a fingerprint.
	SkipWork bool
	// OverrideGuards destroys objects in spite of prevent_destroy and protect, as the end of a test must.
	OverrideGuards bool

	avoidsFailures bool // the Excludes hold what KeepGoing leaves out
	// stranded are those of them whose machine does not answer.
	stranded *syncmap.Map[addr.Instance, addr.Target]
	// settled are the instances that an earlier round has planned.
	settled map[addr.Instance]bool
}

// Settle prepares the options for the round after a plan that has deferred blocks. What that plan has dealt with is not
// replaced again.
func (o *PlanOptions) Settle(applied *plan.Plan) {
	settled := map[addr.Instance]bool{}
	maps.Copy(settled, o.settled)
	for _, change := range applied.Changes {
		settled[change.Addr.Instance] = true
	}
	o.settled = settled
}

// ApplyOptions go with a plan into its apply.
type ApplyOptions struct {
	Journal   Journal
	Ephemeral map[string]Input // the root variables that a plan cannot hold: ephemeral ones, and values with marks
	// Undone, if set, hears at the end of each change that failed or was not begun. The blocker is the address of what
	// failed, which may be the object itself; it is empty where the apply was stopped.
	Undone func(object addr.Object, blocker string)
	// OnlyKnownOutputs leaves an output as it is stored if any part of it is unknown, as the refresh command does.
	// Otherwise a refresh-only plan stores null for those parts.
	OnlyKnownOutputs bool
}

// Journal is where an apply records each step before it takes the next.
type Journal interface {
	// Append makes the records durable, in order, before it returns. The first continues from the plan's Stored state.
	// It is called from many goroutines. After an error the apply starts nothing more.
	Append(ctx context.Context, records ...state.Record) error
}

// OverlappingJournal is a Journal that can be written while the apply goes on.
type OverlappingJournal interface {
	Journal
	// AppendLater fixes the place of the records and returns at once. They are durable, with all records before them,
	// once wait has returned nil. With no records, wait is for all that were appended so far.
	AppendLater(ctx context.Context, records ...state.Record) (wait func() error)
}

// Observer hears of the work as it happens, from many goroutines.
type Observer func(Event)

// Activity is one kind of work on an object.
type Activity uint8

// The activities.
const (
	Refreshing Activity = iota
	Importing
	Reading
	Creating
	Updating
	Destroying
	Forgetting
	Opening
	Renewing
	Closing
	Provisioning
	Invoking
	Reacting // to a notification
)

// Stage is how far an activity has come.
type Stage uint8

// The stages. Every activity that has Started ends as Done or Failed.
const (
	Started Stage = iota
	Output        // a line from a provisioner or an action
	Done
	Failed
)

// Event is one step of one activity.
type Event struct {
	Addr        addr.Object
	Activity    Activity
	Stage       Stage
	Action      plan.Action   // what the plan says for the object, during an apply
	IDKey, ID   string        // the attribute that best names the object, unless it is sensitive or unknown
	Elapsed     time.Duration // once it has ended
	Result      cty.Value     // the object that a create, an update or a read has left; otherwise cty.NilVal
	Provisioner string
	Line        string
}

// Concern is the Extra of a diagnostic about one object. It wraps the Extra that the diagnostic had before.
type Concern struct {
	Address string
	// Others counts the further instances that had the same diagnostic.
	Others int
	// Addresses are those of all the instances.
	Addresses []string
	// Check is the kind of block whose own condition failed, if that is what the diagnostic reports.
	Check state.CheckKind
	Inner any
}

// UnwrapDiagnosticExtra implements hcl.DiagnosticExtraUnwrapper.
func (c *Concern) UnwrapDiagnosticExtra() any { return c.Inner }
