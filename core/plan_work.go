package core

import (
	"maps"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/digest"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/order"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/schema/quick"
)

// sentArguments is what a plan keeps of the configuration that an apply will send for one instance.
type sentArguments struct {
	known digest.Sum
	late  []string
}

// noteArguments leaves out what ignore_changes replaces as a whole, and what is write-only, which may be ephemeral.
func (p *planner) noteArguments(inst resourceInstance, change *plan.Change, config lifecycle.Config) {
	if p.SkipWork || change.Action == plan.NoOp {
		return
	}
	var sent sentArguments
	block := inst.node.Schema.Block
	for _, path := range block.WriteOnlyPaths(config.Value) {
		if step, isNamed := path[0].(cty.GetAttrStep); isNamed {
			sent.late = append(sent.late, step.Name)
		}
	}
	isIgnored := func(name string) bool {
		ignore := inst.node.Ignore
		return change.Action == plan.Update &&
			(ignore.All || slices.ContainsFunc(ignore.Paths, cty.GetAttrPath(name).Equals))
	}
	d := digest.New()
	stored := block.WithoutWriteOnly(config.Value)
	for _, name := range slices.Sorted(maps.Keys(inst.node.Body.Arguments())) {
		if isIgnored(name) {
			continue
		}
		value := stored.GetAttr(name)
		d.Add(name)
		d.AddValues(value)
		if !quick.Known(value) {
			sent.late = append(sent.late, name)
		}
	}
	sent.known = d.Sum()
	p.sent.Set(change.Addr, sent)
}

func (p *planner) addWork(result *plan.Plan) {
	if p.SkipWork || p.diags.hasErrors() {
		return
	}
	p.guard(func() bool {
		result.Work = p.describeWork(result)
		return true
	})
}

// describeWork orders the steps as the apply will, and notes what they rest on.
func (p *planner) describeWork(result *plan.Plan) *plan.Work {
	work := &plan.Work{Cwd: p.options.Cwd}
	if hasNothingToApply(result) {
		return work
	}
	a := &applier{walk: p.walk, plan: result}
	steps, ok := a.orderSteps()
	if !ok {
		return nil
	}
	blocks := map[addr.Block]*plan.BlockWork{}
	for node, sum := range orderOf(steps) {
		blocks[node.Block] = &plan.BlockWork{Block: node.Block, Order: sum}
	}
	for _, change := range result.Changes {
		if sent, isSent := p.sent.Get(change.Addr); isSent && change.Action != plan.NoOp {
			block := blocks[change.Addr.Block()]
			block.Arguments = digest.Of(string(block.Arguments[:]), string(sent.known[:]))
			block.Late = slices.Compact(slices.Sorted(slices.Values(append(block.Late, sent.late...))))
		}
	}
	for _, block := range slices.SortedFunc(maps.Keys(blocks), addr.Block.Compare) {
		work.Blocks = append(work.Blocks, *blocks[block])
	}
	work.Calls = a.outsideCalls(steps, blocks)
	for id, node := range p.graph.All() {
		if provider, isProvider := node.(*graph.Provider); isProvider && provider.OffersFunctions && steps.Needed[id] {
			work.Providers = append(work.Providers, provider.Addr)
		}
	}
	return work
}

// orderOf digests, for each resource that has steps, the nearest steps that those wait for and the dependencies that
// the state will record. What lies between steps leaves no trace, so the rest of the configuration does not count.
func orderOf(steps *order.Order) map[*graph.Resource]digest.Sum {
	shown := make([]digest.Sum, steps.Len()) // to those that wait for it; zero where no step is behind it
	byResource := map[*graph.Resource][]digest.Sum{}
	for _, id := range steps.Sorted() {
		if !steps.Needed[id] {
			continue
		}
		var awaited []digest.Sum
		for _, other := range steps.Waits(id) {
			awaited = append(awaited, shown[other])
		}
		shown[id] = sumOfSet(awaited)
		if resource, name := nameOfStep(steps.Node(id)); resource != nil {
			byResource[resource] = append(byResource[resource], digest.Of(name, string(shown[id][:])))
			shown[id] = digest.Of(name)
		}
	}
	sums := make(map[*graph.Resource]digest.Sum, len(byResource))
	for resource, all := range byResource {
		d := digest.New()
		d.AddSum(sumOfSet(all))
		for _, block := range resource.Dependencies {
			d.Add(block.String())
		}
		sums[resource] = d.Sum()
	}
	return sums
}

// nameOfStep returns nil for a step that calls no provider and checks no object.
func nameOfStep(step order.Step) (*graph.Resource, string) {
	switch node := step.Node.(type) {
	case *graph.Triggers:
		return node.Resource, node.String()
	case *graph.Resource:
		if step.Change != nil {
			return node, strconv.Itoa(int(step.Kind)) + " " + step.Change.Addr.String()
		}
		if step.Kind == order.Evaluate {
			return node, node.String()
		}
	}
	return nil, ""
}

// sumOfSet ignores order, repetition and zeros. The sum of one is itself, and that of none is zero.
func sumOfSet(sums []digest.Sum) digest.Sum {
	sums = slices.DeleteFunc(sums, func(sum digest.Sum) bool { return sum == digest.Sum{} })
	slices.SortFunc(sums, func(a, b digest.Sum) int { return slices.Compare(a[:], b[:]) })
	sums = slices.Compact(sums)
	switch len(sums) {
	case 0:
		return digest.Sum{}
	case 1:
		return sums[0]
	}
	d := digest.New()
	for _, sum := range sums {
		d.AddSum(sum)
	}
	return d.Sum()
}
