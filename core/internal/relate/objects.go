package relate

import (
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/plugin"
)

// Object is a change, with what its provider has added to the plan: identity keys, automatic edges and the like.
type Object struct {
	Node   *graph.Resource
	Change *plan.Change
	Notes  plugin.Notes
	Traits plugin.Traits

	gathered *gathered
}

// Key names an object among all that one provider instance manages.
type Key struct {
	Provider addr.ProviderInstance // canonical
	Text     string
}

func (o *Object) key(text string) Key { return Key{o.Change.Provider.Canonical(), text} }

func (o *Object) remains() bool { return !o.Change.After.IsNull() }

// PlanNotes are what a plan shows of a provider's notes. They are nil for the objects of a stock provider.
func PlanNotes(notes plugin.Notes, traits plugin.Traits) *plan.Notes {
	hasEdges := len(notes.Aliases)+len(notes.After)+len(notes.Before) > 0
	hasTexts := notes.Key+notes.PriorKey+notes.Remark+notes.Gathers != ""
	if traits == (plugin.Traits{}) && !hasEdges && !hasTexts && notes.Found == cty.NilVal && !notes.Quiet {
		return nil
	}
	return &plan.Notes{
		Found:      notes.Found,
		Overwrites: notes.Found != cty.NilVal && !notes.Quiet,
		Remark:     notes.Remark,
		Purges:     notes.Purges,
		Waits:      notes.Waits,
		Batched:    traits.Batched,
		Identified: notes.Key != "" || notes.Found != cty.NilVal,
	}
}

// Objects are those of a plan that have notes. The zero value is empty. Add and SetGathered may be called from many
// goroutines; the other methods are for when the walk is over.
type Objects struct {
	mu      sync.Mutex
	entries map[addr.Object]*Object
}

// Add ignores a change that has no PlanNotes.
func (o *Objects) Add(object Object) {
	if object.Change.Notes == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.entries == nil {
		o.entries = map[addr.Object]*Object{}
	}
	o.entries[object.Change.Addr] = &object
}

// Owners gives the block of each planned object that has a key.
func (o *Objects) Owners() map[Key]*graph.Resource {
	owners := map[Key]*graph.Resource{}
	for _, object := range o.entries {
		if object.Notes.Key != "" {
			owners[object.key(object.Notes.Key)] = object.Node
		}
	}
	return owners
}

func (o *Objects) sorted() []*Object {
	byAddress := func(a, b *Object) int { return a.Change.Addr.Compare(b.Change.Addr) }
	return slices.SortedFunc(maps.Values(o.entries), byAddress)
}
