package core

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/diagnostic"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/internal/relate"
	"github.com/loam/loam/core/internal/syncmap"
	"github.com/loam/loam/core/internal/window"
	"github.com/loam/loam/core/move"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/dag"
)

// planner is the walk that compares the configuration with the state.
type planner struct {
	*walk
	PlanOptions
	planStart
	stored             map[addr.Block][]addr.Object                 // after the moves
	movedTo            map[addr.Block][]addr.Block                  // where the objects of a block have moved
	storedDependencies syncmap.Map[addr.Block, map[addr.Block]bool] // what its stored objects depend on
	selection          graph.Selection
	targets, excludes  []graph.Subset           // of the addresses and the patterns
	callers            map[addr.Instance]bool   // those that -invoke may run an action for
	toDestroy          func(addr.Instance) bool // what a destroy takes
	spellings          spellings
	imports            imports
	draft              *draft
	walker             *dag.Walker[graph.Node]
	ahead              readAhead
	// createsFirst is the blocks that have create_before_destroy, or that a selected block with it depends on.
	createsFirst dag.Set
	objects      relate.Objects
	sent         syncmap.Map[addr.Object, sentArguments]
	creations    syncmap.Map[addr.Instance, creation]
	gatherers    syncmap.Map[addr.Object, gatherer]

	deposedAt        map[addr.Instance][]addr.Object       // sorted
	refreshedDeposed syncmap.Map[addr.Object, priorObject] // those that the plan of their instance has read already

	leavingTexts   syncmap.Map[addr.Block, map[string]bool] // the strings in those of its objects that are destroyed
	goesWithServer syncmap.Map[addr.Object, bool]           // no provider leads to its machine, which is destroyed

	// By node.
	deferred         []bool // it waits for a later round
	hasPendingChange []bool // it has a change, or waits for one
	isExpanded       []bool // all its instances are known
}

// Plan compares the configuration with a state, which may be nil. Beside errors the plan is nil, or marked as Errored,
// unless the options say KeepGoing.
func (e *Engine) Plan(ctx context.Context, stored *state.State, options PlanOptions) (*plan.Plan, hcl.Diagnostics) {
	if options.KeepGoing {
		options.stranded = &syncmap.Map[addr.Instance, addr.Target]{}
	}
	result, diags := e.planOnce(ctx, stored, options)
	if options.KeepGoing && options.Mode == plan.Normal && result != nil && result.Errored {
		return e.planAroundFailures(ctx, stored, options, result, diags)
	}
	return result, diags
}

func (e *Engine) planOnce(ctx context.Context, stored *state.State, options PlanOptions) (*plan.Plan, hcl.Diagnostics) {
	if stored == nil {
		stored = state.New()
	}
	moved, diags := move.Resolve(e.options.Config.Root, stored)
	diags = diags.Extend(options.check()).Extend(e.checkNode(stored))
	if diags.HasErrors() {
		return nil, diags
	}
	start := planStart{moved: moved, sharedReads: &reads{}, unmatched: map[patternInBlock]bool{}}
	if options.MinimalRefresh && options.Mode == plan.Normal {
		start.toRead = map[*state.Object]bool{}
	}
	p, more := e.walkToPlan(ctx, start, options)
	if p == nil {
		return nil, diags.Extend(more)
	}
	for p.prepareAnotherWalk() {
		_ = p.finish() // the next walk will say again whatever still holds
		p, more = e.walkToPlan(ctx, p.planStart, options)
		if p == nil {
			return nil, diags.Extend(more)
		}
	}
	p.diags.add(nil, diags.Extend(more))
	p.warnOfInterrupted(stored)
	result := p.finalPlan()
	p.checkHandovers(result, stored)
	p.addMetadata(result, stored)
	p.addForgotten(result)
	p.addWork(result)
	if options.Mode == plan.Normal && result.HasChanges() && !p.diags.hasErrors() {
		result.Baseline = p.recordInputs()
	}
	diags = p.finish()
	result.Errored = diags.HasErrors()
	return result, diags
}

// planStart is what one walk of a plan begins with.
type planStart struct {
	moved       move.Result
	displaced   map[addr.Object]bool // deposed to make room for an object whose key has passed to the address
	sharedReads *reads               // of all the walks of the plan
	// toRead, unless it is nil, are the only objects that are read. The others are taken as they are stored.
	toRead map[*state.Object]bool
	// unmatched are the blocks that a pattern touches, and whose keys have all turned out not to fit it.
	unmatched map[patternInBlock]bool
}

// prepareAnotherWalk reports whether the walk that has ended saw wrong values, and then mends its planStart.
func (p *planner) prepareAnotherWalk() bool {
	if p.narrowPatterns() {
		return true
	}
	if passed := p.objects.PassedKeys(); len(passed) > 0 && p.displaced == nil {
		// Those objects were planned under the wrong addresses.
		p.moved, p.displaced = rekey(p.moved, passed)
		return true
	}
	if p.toRead == nil || p.diags.hasErrors() || p.stopping.Err() != nil {
		return false
	}
	return p.readWhatChangesNeed()
}

// walkToPlan builds the graph and walks it. The planner is nil where the graph has errors.
func (e *Engine) walkToPlan(ctx context.Context, start planStart, options PlanOptions) (*planner, hcl.Diagnostics) {
	input := e.graphInput(ctx, start.moved.State)
	input.Planning = true
	input.UndeclaredImports = options.GenerateConfig || options.Mode != plan.Normal
	blocks, diags := graph.Build(input)
	if diags.HasErrors() {
		return nil, diags
	}
	p := e.newPlanner(ctx, blocks, start, options)
	if p.selectNodes() {
		p.createsFirst = p.spreadCreateBeforeDestroy()
		p.walkSelection()
	}
	return p, diags
}

func (o PlanOptions) check() (diags hcl.Diagnostics) {
	refuse := func(detail string, args ...any) {
		diags = diags.Extend(diagnostic.Error("Incompatible plan options", detail, args...))
	}
	if len(o.Targets)+len(o.TargetPatterns) > 0 && len(o.Excludes)+len(o.ExcludePatterns) > 0 && !o.avoidsFailures {
		refuse("-target and -exclude cannot be used together. Use one of them.")
	}
	if o.Mode == plan.RefreshOnly && o.SkipRefresh {
		refuse("-refresh-only does nothing but refresh, so it cannot go with -refresh=false.")
	}
	if o.MinimalRefresh && (o.Mode == plan.RefreshOnly || o.SkipRefresh) {
		refuse("-minimal-refresh reads some objects, so it goes with neither -refresh-only nor -refresh=false.")
	}
	checkReplace := func(address fmt.Stringer, mode addr.Mode) {
		if mode != addr.Managed || o.Mode != plan.Normal {
			refuse("%s cannot be replaced: -replace takes a managed resource, "+
				"and goes with neither -destroy nor -refresh-only.", address)
		}
	}
	for _, address := range o.Replace {
		checkReplace(address, address.Resource.Mode)
	}
	for _, pattern := range o.ReplacePatterns {
		checkReplace(pattern, pattern.Mode())
	}
	return diags
}

func (e *Engine) newPlanner(ctx context.Context, blocks *graph.Graph, start planStart, options PlanOptions) *planner {
	if len(options.Invoke) > 0 {
		options.Mode = plan.RefreshOnly
	}
	w := e.newWalk(ctx, blocks, walkOptions{
		inputs:         options.Variables,
		planTime:       time.Now().UTC().Truncate(time.Second),
		conditions:     strictnessOf(options.Mode),
		validateUnused: true,
		places:         placesIn(start.moved.State, nil),
	})
	if options.stranded != nil {
		w.onStranded = func(address addr.Instance) { options.stranded.Set(address, relate.TargetOf(address)) }
	}
	w.reads = start.sharedReads
	p := &planner{
		walk:             w,
		PlanOptions:      options,
		planStart:        start,
		movedTo:          movedBlocks(start.moved),
		spellings:        e.spellingsIn(start.moved.State),
		draft:            newDraft(start.moved.State),
		deferred:         make([]bool, blocks.Len()),
		hasPendingChange: make([]bool, blocks.Len()),
		isExpanded:       make([]bool, blocks.Len()),
	}
	p.indexStoredObjects()
	p.ahead.position = sync.OnceValue(func() []int { return positionsIn(blocks) })
	if options.KeepProviders || start.toRead != nil {
		w.keepsProvider = p.isWorthKeeping
	}
	return p
}

func (p *planner) walkSelection() {
	p.walker = p.graph.NewWalker(p.selection.Nodes)
	workers := p.workers()
	if !p.isBounded {
		workers += window.Most // those of one provider may all be waiting for its reads
		workers += p.countBlocksOverSSH()
	}
	clock := p.newChainClock(p.graph.Len())
	p.walker.Run(workers, func(id dag.ID, node graph.Node) bool {
		defer clock.end(id)
		return p.guard(func() bool { return p.visit(node) })
	})
	p.ahead.running.Wait()
	clock.record("plan", p.graph.Waits, func(id dag.ID) string {
		if resource, isResource := p.graph.Node(id).(*graph.Resource); isResource {
			return resource.String()
		}
		return ""
	})
}

// isWorthKeeping spares the memory of many providers: it keeps a few, and some more that have something to change.
func (p *planner) isWorthKeeping(node *graph.Provider) bool {
	hasChanges := func(user *graph.Resource) bool { return p.draft.hasChanges(user.Block) }
	if slices.ContainsFunc(node.Users, hasChanges) {
		return p.pool.keptCount() < 2*busyProcesses()
	}
	return p.pool.keptCount() < busyProcesses()
}

// indexStoredObjects lists the objects of the state by block, and the deposed ones by instance.
func (p *planner) indexStoredObjects() {
	p.stored = map[addr.Block][]addr.Object{}
	p.deposedAt = map[addr.Instance][]addr.Object{}
	blocks := map[addr.Family]addr.Block{}
	for address := range p.moved.State.Objects {
		block, known := blocks[address.Family]
		if !known {
			block = address.Block()
			blocks[address.Family] = block
		}
		p.stored[block] = append(p.stored[block], address)
		if address.Deposed != "" {
			p.deposedAt[address.Instance] = append(p.deposedAt[address.Instance], address)
			slices.SortFunc(p.deposedAt[address.Instance], addr.Object.Compare)
		}
	}
}
