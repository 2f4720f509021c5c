package core

import (
	"sync"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/plugin"
	"github.com/loam/loam/schema/quick"
)

// priorObject is an object as the plan finds it.
type priorObject struct {
	plugin.Object
	address  addr.Object
	previous addr.Instance
	record   state.Object // all that the state says beside the content
	// displaced is set for an object that this very plan deposes. Its guards still hold.
	displaced bool
}

func (o priorObject) exists() bool { return !o.Value.IsNull() }

// change is the beginning of any change to the object.
func (o priorObject) change() *plan.Change {
	return &plan.Change{
		Addr:           o.address,
		Previous:       o.previous,
		Provider:       o.record.Provider,
		Before:         o.Value,
		BeforeIdentity: o.Identity,
	}
}

// refresh upgrades and reads a stored object, and notes its drift. There need not be one.
func (p *planner) refresh(
	node *graph.Resource,
	subject lifecycle.Subject,
	address addr.Object,
	key addr.Key,
) (priorObject, bool) {
	prior := priorObject{Object: subject.Absent(), address: address, previous: p.previous(address.Instance)}
	prior.displaced = p.displaced[address]
	stored := p.moved.State.Objects[address]
	if stored != nil {
		prior.record = *stored
	}
	prior.record.Provider = p.spellings.of(node, key, stored)
	if stored == nil {
		return prior, true
	}
	prior.record.Dependencies = p.followMoves(node.Block, stored.Dependencies)

	read, ok := p.readObject(node, subject, address, key)
	if !ok {
		return prior, false
	}
	if p.Mode == plan.Destroy {
		prior.previous = address.Instance // an object that is about to go does not count as moved
	}
	prior.Object = read.upgraded
	drift := prior.change()
	prior.Object = read.refreshed
	p.noteDrift(drift, prior)
	return prior, true
}

// previous is where the stored state has an instance.
func (p *planner) previous(address addr.Instance) addr.Instance {
	if from, moved := p.moved.From[address]; moved {
		return from
	}
	return address
}

func (p *planner) noteDrift(drift *plan.Change, prior priorObject) {
	drift.After, drift.AfterIdentity = prior.Value, prior.Identity
	switch {
	case prior.address.Deposed != "" || p.Mode == plan.Destroy:
		return
	case !prior.exists():
		drift.Action = plan.Delete
	case !quick.Equal(drift.Before, drift.After):
		drift.Action = plan.Update
	case !drift.Moved() || p.Mode != plan.RefreshOnly:
		return
	}
	p.draft.edit(func(draft *plan.Plan) { draft.Drift = append(draft.Drift, drift) })
}

// storePrior puts an object into the prior state.
func (p *planner) storePrior(subject lifecycle.Subject, prior priorObject) bool {
	if !prior.exists() {
		p.draft.setPrior(prior.address, nil)
		return true
	}
	object, diags := subject.Encode(prior.Object, prior.record)
	if object != nil {
		p.draft.setPrior(prior.address, object)
	}
	return p.diags.add(prior.address, diags)
}

// storedKey is the key of the provider instance that serves an object which the configuration says nothing about.
func (p *planner) storedKey(node *graph.Resource, address addr.Object) addr.Key {
	if node.Provider.Repetition.Expr == nil {
		return addr.NoKey
	}
	if inst, declared := p.findInstance(address.Instance); declared {
		if key, diags := inst.providerKey(); !diags.HasErrors() {
			return key
		}
	}
	return p.moved.State.Objects[address].Provider.Key
}

// prefetch has a provider read all the stored objects of a type with one call, before the first of them is refreshed.
func (p *planner) prefetch(node *graph.Resource, subject lifecycle.Subject, key addr.Key) {
	if !subject.Traits().Prefetch {
		return
	}
	typeName := subject.Addr.Resource.Type
	once := p.providers[node.Provider.ID][key].prefetched.Obtain(typeName, func() *sync.Once { return new(sync.Once) })
	once.Do(func() {
		var objects []*state.Object
		for _, user := range node.Provider.Users {
			if user.Mode() != addr.Managed || user.Block.Resource().Type != typeName || !p.selection.Nodes[user.ID] {
				continue
			}
			for _, address := range p.stored[user.Block] {
				if object := p.moved.State.Objects[address]; object.Provider.Key == key {
					objects = append(objects, object)
				}
			}
		}
		// Each object is still read by itself, which is where a real fault will show.
		p.diags.add(nil, asWarnings(subject.Prefetch(p.ctx, objects)))
	})
}
