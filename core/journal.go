package core

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/order"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/core/timing"
)

// journal keeps the state of an apply in step with the durable Journal. It is safe for concurrent use.
//
// Whatever has an effect outside loam first waits until all records so far are durable. A result waits for nothing, so
// it shares its write with the intent of the next step. That step has the result's slot and cannot begin before, so no
// more is in doubt after a kill than was in flight.
type journal struct {
	walk    *walk
	durable OverlappingJournal
	failed  atomic.Bool // a write has failed, so nothing more may start

	mu    sync.Mutex
	state *state.State
	// withheld are the intents that need no write of their own, and go with their results.
	withheld map[addr.Object]state.Record
	// isProven is set once a write has succeeded. Until then each is waited for, so that a store which takes none is
	// found out before the first change.
	isProven atomic.Bool
}

func newJournal(w *walk, durable Journal, st *state.State) *journal {
	overlapping, canOverlap := durable.(OverlappingJournal)
	if !canOverlap {
		overlapping = immediateJournal{durable}
	}
	return &journal{walk: w, durable: overlapping, state: st, withheld: map[addr.Object]state.Record{}}
}

// immediateJournal writes each record at once. Without a Journal it writes nothing.
type immediateJournal struct{ Journal }

func (j immediateJournal) AppendLater(ctx context.Context, records ...state.Record) (wait func() error) {
	var err error
	if j.Journal != nil && len(records) > 0 {
		err = j.Append(ctx, records...)
	}
	return func() error { return err }
}

// recordLearned journals what the plan has learned, if later records will build on it.
func (j *journal) recordLearned(p *plan.Plan, steps *order.Order, settling []state.Record) bool {
	for _, record := range settling {
		j.state.Replay(record)
	}
	if !steps.ChangesObjects() {
		return true
	}
	records := settling
	if learned := state.Step(p.Stored, p.Prior); !learned.IsEmpty() {
		records = append(records, learned)
	}
	if len(records) == 0 {
		return true
	}
	if j.isImmediate() {
		return j.write(records...)
	}
	j.durable.AppendLater(j.walk.ctx, records...) // the providers start meanwhile, and the first change waits for it
	return true
}

func (j *journal) isImmediate() bool {
	_, isImmediate := j.durable.(immediateJournal)
	return isImmediate
}

// reach is whether a change has an effect outside loam.
type reach uint8

const (
	outside reach = iota
	stateOnly
)

func reachOf(node *graph.Resource) reach {
	if node.Provider.Addr.Provider == addr.Builtin && len(node.Provisioners) == 0 {
		return stateOnly
	}
	return outside
}

// recordIntent must succeed before a provider is asked to change anything.
func (j *journal) recordIntent(address addr.Object, verb state.Verb, effect reach) bool {
	if j.failed.Load() {
		return false
	}
	intent := state.Record{Begins: &state.Operation{Addr: address, Verb: verb, Started: time.Now().UTC()}}
	if effect == stateOnly && j.isProven.Load() {
		j.withhold(intent)
		return true
	}
	if !j.write(intent) {
		return false
	}
	j.updateState(intent)
	return true
}

func (j *journal) withhold(intent state.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.withheld[intent.Begins.Addr] = intent
}

// recordResult keeps a result in the state even where the write fails, so that the caller can still save it.
func (j *journal) recordResult(result state.Record) bool {
	records := append(j.takeWithheld(result.Ends), result)
	j.updateState(result)
	if j.isImmediate() || !j.isProven.Load() {
		return j.write(records...)
	}
	j.durable.AppendLater(j.walk.ctx, records...)
	return true
}

// recordTaint marks an object that exists for replacement.
func (j *journal) recordTaint(address addr.Object) bool {
	j.mu.Lock()
	tainted := *j.state.Objects[address]
	j.mu.Unlock()
	tainted.Tainted = true
	return j.recordResult(objectRecord(address, &tainted))
}

func (j *journal) takeWithheld(ending *addr.Object) []state.Record {
	if ending == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	intent, isWithheld := j.withheld[*ending]
	if !isWithheld {
		return nil
	}
	delete(j.withheld, *ending)
	return []state.Record{intent}
}

// flush must succeed before anything that has no intent of its own acts outside loam, as a provisioner does.
func (j *journal) flush() bool { return !j.failed.Load() && j.write() }

// updateState changes the state in memory, and makes nothing durable.
func (j *journal) updateState(record state.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.state.Replay(record)
}

// write makes records durable, and all before them. Only the first failure gives a diagnostic.
func (j *journal) write(records ...state.Record) bool {
	wait := j.durable.AppendLater(j.walk.ctx, records...)
	stop := j.walk.options.Timings.Start(timing.Store, "wait for the journal", "")
	err := wait()
	stop()
	if err == nil {
		if len(records) > 0 {
			j.isProven.Store(true)
		}
		return true
	}
	hadFailed := j.failed.Swap(true)
	if !hadFailed {
		j.walk.diags.errorf(nil, hcl.Range{}, "Failed to record progress",
			"The journal cannot be written, so the apply starts nothing more: %s", err)
	}
	return false
}

// setOutput stores an output, or removes it if it is null.
func (j *journal) setOutput(name string, output state.Output) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if output.Value.IsNull() {
		delete(j.state.Outputs, name)
	} else {
		j.state.Outputs[name] = output
	}
}

// objectRecord is the record that puts an object at an address. A nil object empties the address.
func objectRecord(address addr.Object, object *state.Object) state.Record {
	return state.Record{Writes: []state.Write{{Addr: address, Object: object}}}
}
