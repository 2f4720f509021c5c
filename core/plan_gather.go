package core

import (
	"slices"

	"github.com/loam/loam/core/internal/relate"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/plugin"
)

// gatherer is an object whose plan depends on which others there are: a file made of fragments, a folder that is
// purged. Those may refer to it, so it cannot wait for them. It is planned again after the walk, and may then change no
// value.
type gatherer struct {
	resourceInstance
	subject    lifecycle.Subject
	goal       lifecycle.Goal
	memberType string // empty for any
}

func (p *planner) awaitMembers(g gatherer) {
	p.neededAfterWalk.Set(g.node.Provider, true)
	p.gatherers.Set(g.address().Current(), g)
}

// gather plans each gatherer again, with its members.
func (p *planner) gather() {
	gatherers := p.gatherers.Values()
	if len(gatherers) == 0 {
		return
	}
	isWhole := !p.selection.IsPartial() && !slices.Contains(p.deferred, true)
	leftOut := p.typesLeftOut()
	gatherings := p.objects.Gatherings()
	workers := p.options.Parallelism
	if slices.ContainsFunc(gatherers, func(g gatherer) bool { return usesSSH(g.node.Provider) }) {
		workers = len(gatherers)
	}
	eachWith(p.walk, workers, gatherers, func(g gatherer) bool {
		if !isWhole && (g.memberType == "" || leftOut[g.memberType]) {
			p.diags.warnf(g.resourceInstance, g.node.Range, "Planned only in part",
				"What this should hold depends on other resources, some of which this plan leaves out. "+
					"A whole plan will see to it.")
			return true
		}
		planAgain := func() bool { return p.planGathered(g, gatherings[g.address().Current()]) }
		if !p.isBounded && usesSSH(g.node.Provider) {
			return planAgain()
		}
		return p.inSlot(planAgain)
	})
}

// typesLeftOut has the types of which the plan may lack an instance.
func (p *planner) typesLeftOut() map[string]bool {
	types := map[string]bool{}
	for block, node := range p.graph.Resources {
		if !p.isPlanned(node) || p.selection.Splits(block) {
			types[block.Resource().Type] = true
		}
	}
	return types
}

func (p *planner) planGathered(g gatherer, found relate.Gathering) bool {
	g.goal.Gathering = gathering(found.Members)
	g.goal.Gathering.HasSecret = found.HasSecret
	g.goal.Gathering.Vacated = found.Vacated
	g.goal.Validate = false
	prediction, diags := g.subject.Plan(p.ctx, g.goal)
	if !p.diags.add(g.resourceInstance, diags) {
		return false
	}
	p.objects.SetGathered(g.address().Current(), found, prediction.Notes, prediction.Planned.Private)
	return true
}

func gathering(members []plan.Member) *plugin.Gathering {
	result := &plugin.Gathering{Members: make([]plugin.Member, len(members))}
	for i, m := range members {
		result.Members[i] = plugin.Member{Address: m.Addr.String(), Key: m.Key, Payload: m.Payload}
	}
	return result
}
