package core

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/internal/syncmap"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/plugin"
)

// reads are what the providers have answered in one plan, so that a second walk asks for nothing again.
type reads struct {
	objects syncmap.Map[*state.Object, objectRead]
	data    syncmap.Map[addr.Instance, dataRead]
	noOps   syncmap.Map[addr.Instance, knownNoOp]
}

// objectRead is a stored object after its upgrade, and as the refresh found it.
type objectRead struct {
	upgraded, refreshed plugin.Object
	warnings            hcl.Diagnostics
	providerKey         addr.Key
	// isTrusted is set where the object has not been read, and is taken as it is stored.
	isTrusted bool
}

// mustRead reports whether the plan looks at the remote object.
func (p *planner) mustRead(stored *state.Object) bool {
	return !p.SkipRefresh && (p.toRead == nil || p.toRead[stored])
}

// knownRead returns what is known of an object, if that is enough for this walk.
func (p *planner) knownRead(stored *state.Object, key addr.Key) (objectRead, bool) {
	read, isKnown := p.reads.objects.Get(stored)
	return read, isKnown && read.providerKey == key && read.isTrusted != p.mustRead(stored)
}

// dataRead is the value of a data source for the arguments and the provider configuration that it was read with.
type dataRead struct {
	arguments, settings, value cty.Value
	warnings                   hcl.Diagnostics
}

// readObject upgrades and reads a stored object, once in a plan.
func (p *planner) readObject(
	node *graph.Resource,
	subject lifecycle.Subject,
	address addr.Object,
	key addr.Key,
) (objectRead, bool) {
	read, isKnown := p.knownRead(p.moved.State.Objects[address], key)
	if !isKnown {
		read = p.askProvider(node, subject, address, key)
	}
	return read, p.diags.add(address, read.warnings)
}

// askProvider remembers the answer, unless its warnings have an error.
func (p *planner) askProvider(
	node *graph.Resource, subject lifecycle.Subject, address addr.Object, key addr.Key,
) objectRead {
	stored := p.moved.State.Objects[address]
	read := objectRead{providerKey: key, isTrusted: !p.mustRead(stored)}
	switch previous := p.previous(address.Instance); {
	case previous.Resource.Type != address.Resource.Type:
		read.upgraded, read.warnings = subject.Convert(p.ctx, previous, stored)
	case read.isTrusted && p.MinimalRefresh:
		read.upgraded, read.warnings = subject.Trust(p.ctx, stored)
	default:
		read.upgraded, read.warnings = subject.Upgrade(p.ctx, stored)
	}
	read.refreshed = read.upgraded
	if !read.isTrusted && !read.warnings.HasErrors() {
		p.prefetch(node, subject, key)
		reading := p.begin(Event{Addr: address, Activity: Refreshing}, read.upgraded.Value)
		refreshed, diags := subject.Read(p.ctx, read.upgraded)
		reading.end(!diags.HasErrors(), refreshed.Value)
		read.refreshed = refreshed
		read.warnings = read.warnings.Extend(diags)
	}
	if !read.warnings.HasErrors() {
		p.reads.objects.Set(stored, read)
	}
	return read
}

// readData reads a data source, unless an earlier walk of the plan has asked just the same.
func (w *walk) readData(
	inst resourceInstance,
	subject lifecycle.Subject,
	config lifecycle.Config,
	key addr.Key,
) (cty.Value, hcl.Diagnostics) {
	read := dataRead{arguments: subject.Storable(config), settings: w.settingsOf(inst.node, key)}
	earlier, isKnown := w.reads.data.Get(subject.Addr)
	if isKnown && earlier.arguments.RawEquals(read.arguments) && earlier.settings.RawEquals(read.settings) {
		return earlier.value, earlier.warnings
	}
	reading := w.begin(Event{Addr: subject.Addr.Current(), Activity: Reading, Action: plan.Read}, cty.NilVal)
	read.value, read.warnings = subject.ReadData(w.ctx, config)
	ok := !read.warnings.HasErrors()
	reading.end(ok, read.value)
	if ok {
		w.reads.data.Set(subject.Addr, read)
	}
	return read.value, read.warnings
}
