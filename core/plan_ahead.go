package core

import (
	"cmp"
	"slices"
	"sync"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/internal/syncmap"
	"github.com/loam/loam/core/internal/window"
	"github.com/loam/loam/dag"
)

// readAhead reads the stored objects before the walk comes to them. A read needs only the stored object and a
// configured provider, so it can begin as soon as the provider's block has been evaluated.
//
// It reports nothing. The walk finds each answer in the plan's reads, and where there is none, it asks again by itself:
// an object that was turned away in a crowd gets a second chance, and an error is told in its proper place.
type readAhead struct {
	running sync.WaitGroup
	pending syncmap.Map[addr.Object, chan struct{}] // each is closed once its object has been dealt with
	// position is the place of each node in an order in which the walk could visit them.
	position func() []int
}

// await must be called outside a slot.
func (r *readAhead) await(address addr.Object) {
	if done, isPending := r.pending.Get(address); isPending {
		<-done
	}
}

// earlyRead is one object to read outside the order of the graph.
type earlyRead struct {
	node    *graph.Resource
	address addr.Object
	ended   func()
}

// startReadingAhead is part of the visit of a provider.
func (p *planner) startReadingAhead(node *graph.Provider) {
	isRemote := node.Addr.Provider != addr.Builtin && p.options.StandIns == nil
	if !isRemote || p.SkipRefresh || p.deferred[node.ID] {
		return
	}
	byInstance := map[*provider][]earlyRead{}
	for _, user := range p.usersToReadAhead(node) {
		// The block takes up no worker until its first object has been read.
		var release func()
		for _, address := range slices.SortedFunc(slices.Values(p.stored[user.Block]), addr.Object.Compare) {
			served := p.storedProvider(user, address)
			if served == nil || !p.needsRead(address, served) {
				continue
			}
			if release == nil {
				release = sync.OnceFunc(p.walker.Hold(user.ID))
			}
			done := make(chan struct{})
			p.ahead.pending.Set(address, done)
			byInstance[served] = append(byInstance[served], earlyRead{user, address, func() {
				close(done)
				release()
			}})
		}
	}
	for served, objects := range byInstance {
		p.ahead.running.Go(func() { p.readAll(served, objects) })
	}
}

// usersToReadAhead lists the selected resources of a provider in the order of the walk. It leaves out those that wait
// for an ephemeral resource which the provider does not: that may be the tunnel through which they are reached.
func (p *planner) usersToReadAhead(node *graph.Provider) []*graph.Resource {
	behindEphemeral := p.behindEphemerals(node)
	users := slices.DeleteFunc(slices.Clone(node.Users), func(user *graph.Resource) bool {
		isLater := behindEphemeral != nil && behindEphemeral[user.ID]
		return user.Mode() != addr.Managed || !p.selection.Nodes[user.ID] || isLater
	})
	position := p.ahead.position()
	slices.SortFunc(users, func(a, b *graph.Resource) int { return cmp.Compare(position[a.ID], position[b.ID]) })
	return users
}

// behindEphemerals is what waits for an ephemeral resource that is not yet open. It is nil where there is none.
func (p *planner) behindEphemerals(node *graph.Provider) dag.Set {
	var ephemerals []dag.ID
	for _, resource := range p.graph.Resources {
		if resource.Mode() == addr.Ephemeral {
			ephemerals = append(ephemerals, resource.ID)
		}
	}
	if len(ephemerals) == 0 {
		return nil
	}
	open := p.graph.Upstream(node.ID)
	return p.graph.Downstream(slices.DeleteFunc(ephemerals, func(id dag.ID) bool { return open[id] })...)
}

func positionsIn(blocks *graph.Graph) []int {
	positions := make([]int, blocks.Len())
	for position, id := range blocks.Sorted() {
		positions[id] = position
	}
	return positions
}

// storedProvider is the provider instance that the state names for an object, or nil if that is no longer declared.
func (p *planner) storedProvider(node *graph.Resource, address addr.Object) *provider {
	key := addr.NoKey
	if node.Provider.Repetition.Expr != nil {
		key = p.moved.State.Objects[address].Provider.Key
	}
	return p.providers[node.Provider.ID][key]
}

func (p *planner) needsRead(address addr.Object, served *provider) bool {
	stored := p.moved.State.Objects[address]
	_, isKnown := p.knownRead(stored, served.addr.Key)
	return p.mustRead(stored) && p.selection.Covers(address.Instance) && !isKnown
}

// readAll starts a provider instance once it is its turn, and has it read the objects.
func (p *planner) readAll(served *provider, objects []earlyRead) {
	if !served.isOverSSH() {
		endTurn := p.pool.takeTurnToRead(served.addr.Provider)
		defer endTurn()
	}
	// After an error the walk skips much, and reads the rest by itself.
	isWanted := func() bool { return p.stopping.Err() == nil && !p.diags.hasErrors() }
	if isWanted() {
		p.guard(func() bool { return p.connect(served) != nil }) // so that its start does not count as latency
	}
	read := func(object earlyRead) bool {
		defer object.ended()
		return isWanted() && p.guard(func() bool { return p.readEarly(served, object) })
	}
	if !p.isBounded && served.isOverSSH() {
		inParallel(len(objects), objects, func(object earlyRead) { read(object) })
		return
	}
	if !p.isBounded {
		typeOf := func(index int) string { return objects[index].address.Resource.Type }
		window.Run(len(objects), typeOf, func(index int) bool { return read(objects[index]) })
		return
	}
	inParallel(p.options.Parallelism, objects, func(object earlyRead) {
		release := p.slots.acquire()
		defer release()
		read(object)
	})
}

func (p *planner) readEarly(served *provider, object earlyRead) bool {
	subject, ok := p.connectSubject(object.node, object.address.Instance, served.addr.Key)
	if !ok {
		return false
	}
	defer p.timeWork(object.node)()
	return !p.askProvider(object.node, subject, object.address, served.addr.Key).warnings.HasErrors()
}
