package core

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/placement"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/dag"
)

// findServers is part of the visit of a provider. The server of a machine is an object that the provider block
// depends on, and that has the machine's host or server_id among its values. A machine whose server is yet to be made
// is planned as if its host were unknown, and one whose server is destroyed need not answer.
func (p *planner) findServers(node *graph.Provider) {
	if node.Addr.Provider != addr.Host {
		return
	}
	upstream := p.graph.Upstream(node.ID)
	if p.hasPendingChange[node.ID] {
		p.awaitNewServers(node, upstream)
	}
	for _, user := range node.Users {
		for _, address := range p.stored[user.Block] {
			place, leaves := p.leavingServerOf(address, upstream)
			if !leaves {
				continue
			}
			served := p.storedProvider(user, address)
			if served.isOverSSH() {
				served.leavingServers[place] = true
			} else {
				p.goesWithServer.Set(address, true)
			}
		}
	}
}

func (p *planner) awaitNewServers(node *graph.Provider, upstream dag.Set) {
	texts := map[string]bool{}
	for _, change := range p.draft.creations() {
		if upstream[p.graph.Resources[change.Addr.Block()].ID] {
			textsIn(change.After, texts)
		}
	}
	for _, served := range p.providers[node.ID] {
		if served.isOverSSH() && (texts[served.sshText("host")] || texts[served.sshText("server_id")]) {
			served.config = withUnknownHost(served.config)
		}
	}
}

// leavingServerOf reports whether the plan destroys the server of an object. Of the blocks in the configuration, only
// those upstream of the object's provider have been visited.
func (p *planner) leavingServerOf(address addr.Object, upstream dag.Set) (placement.Place, bool) {
	stored := p.moved.State.Objects[address]
	if p.Mode == plan.RefreshOnly || !placement.IsRecord(stored.Private) {
		return placement.Place{}, false
	}
	record, _ := placement.Decode(stored.Private) // the provider reports a faulty one
	isServer := func(block addr.Block) bool {
		node := p.graph.Resources[block]
		if node == nil || node.Provider.Addr.Provider == addr.Host || (node.Config != nil && !upstream[node.ID]) {
			return false
		}
		texts := p.leavingTexts.Obtain(block, func() map[string]bool { return p.textsOfDestroyed(node) })
		return texts[record.Host] || texts[record.ServerID]
	}
	return record.Place, slices.ContainsFunc(p.followMoves(address.Block(), stored.Dependencies), isServer)
}

// textsOfDestroyed has the strings in those objects of a block that the plan destroys for good.
func (p *planner) textsOfDestroyed(node *graph.Resource) map[string]bool {
	texts := map[string]bool{}
	if !p.isPlanned(node) {
		return texts
	}
	for _, address := range p.stored[node.Block] {
		stored := p.moved.State.Objects[address]
		_, isDeclared := p.findInstance(address.Instance)
		leaves := !isDeclared
		if p.Mode == plan.Destroy {
			leaves = p.toDestroy(address.Instance)
		}
		if leaves && p.selection.Covers(address.Instance) && !skipsDestroy(node, priorObject{record: *stored}) {
			textsIn(lifecycle.Recall(node.Schema, stored), texts)
		}
	}
	return texts
}

// forgetWithServer drops an object whose server is destroyed, and to whose machine no ssh block leads any more.
// It reports whether the object is such a one.
func (p *planner) forgetWithServer(node *graph.Resource, address addr.Object) bool {
	if goes, _ := p.goesWithServer.Get(address); !goes {
		return false
	}
	stored := p.moved.State.Objects[address]
	p.propose(&plan.Change{
		Addr:     address,
		Previous: p.previous(address.Instance),
		Provider: stored.Provider,
		Action:   plan.Forget,
		Before:   lifecycle.Recall(node.Schema, stored),
		After:    cty.NullVal(node.Schema.Block.Type()),
		Notes:    &plan.Notes{Remark: "It goes with its server."},
	})
	return true
}

// isOnLeavingServer reports whether an instance is served by a machine that the plan destroys.
func (p *planner) isOnLeavingServer(inst resourceInstance) bool {
	if !usesSSH(inst.node.Provider) {
		return false
	}
	key, _ := inst.providerKey() // a fault in it is reported when the instance is planned
	served := p.providers[inst.node.Provider.ID][key]
	return served != nil && len(served.leavingServers) > 0
}

// textsIn adds every known string within a value to a set.
func textsIn(value cty.Value, texts map[string]bool) {
	value, _ = value.UnmarkDeep()
	for _, part := range cty.DeepValues(value) {
		if part.Type() == cty.String && part.IsKnown() && !part.IsNull() && part.AsString() != "" {
			texts[part.AsString()] = true
		}
	}
}

// withUnknownHost is the configuration of a provider whose machine does not exist yet.
func withUnknownHost(config cty.Value) cty.Value {
	attributes := maps.Clone(config.AsValueMap())
	attributes[sshBlock] = cty.UnknownVal(attributes[sshBlock].Type())
	return cty.ObjectVal(attributes)
}
