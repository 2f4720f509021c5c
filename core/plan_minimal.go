package core

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/plugin"
	"github.com/loam/loam/schema/quick"
)

// readWhatChangesNeed follows a walk that took objects as they are stored. It reads those that would change and those
// whose values flow into a change, and reports whether any is not as the walk took it.
func (p *planner) readWhatChangesNeed() (differs bool) {
	taken := map[addr.Object]objectRead{}
	for address := range p.sourcesOfChanges() {
		stored := p.moved.State.Objects[address]
		if read, isKnown := p.reads.objects.Get(stored); isKnown && read.isTrusted {
			taken[address] = read
			p.toRead[stored] = true
		}
	}
	p.readAgain(taken)
	for address, before := range taken {
		now, isKnown := p.knownRead(p.moved.State.Objects[address], before.providerKey)
		if !isKnown || !isSameObject(before.refreshed, now.refreshed) {
			return true
		}
		p.diags.add(address, now.warnings)
	}
	return false
}

func (p *planner) readAgain(taken map[addr.Object]objectRead) {
	restarted := map[*graph.Provider]bool{}
	byInstance := map[*provider][]earlyRead{}
	for _, address := range slices.SortedFunc(maps.Keys(taken), addr.Object.Compare) {
		node := p.graph.Resources[address.Block()]
		if !restarted[node.Provider] {
			restarted[node.Provider] = true
			p.restartEnded(node.Provider)
		}
		if served := p.providers[node.Provider.ID][taken[address].providerKey]; served != nil {
			byInstance[served] = append(byInstance[served], earlyRead{node, address, func() {}})
		}
	}
	var reading sync.WaitGroup
	for served, objects := range byInstance {
		reading.Go(func() { p.readAll(served, objects) })
	}
	reading.Wait()
}

func isSameObject(a, b plugin.Object) bool {
	hasIdentity := a.Identity != cty.NilVal
	if hasIdentity != (b.Identity != cty.NilVal) || hasIdentity && !a.Identity.RawEquals(b.Identity) {
		return false
	}
	return quick.Equal(a.Value, b.Value) && bytes.Equal(a.Private, b.Private)
}

// countUnread counts the objects that the plan has taken as they are stored, for -minimal-refresh.
func (p *planner) countUnread() (unread int) {
	if p.toRead == nil {
		return 0
	}
	for _, read := range p.reads.objects.Values() {
		if read.isTrusted {
			unread++
		}
	}
	return unread
}
