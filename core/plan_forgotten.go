package core

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/diagnostic"
	"github.com/loam/loam/core/internal/lookalike"
	"github.com/loam/loam/core/move"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
)

// creation is what the search for forgotten moves must know of a new object, beside its change.
type creation struct {
	waits  bool // its configuration has unknown parts
	legacy bool
}

// addForgotten looks only at a whole plan, since a part may lack the object that makes a pair ambiguous. Unless some
// pair has all its arguments known, nothing suggests that the unknown ones will turn out as they were.
func (p *planner) addForgotten(result *plan.Plan) {
	if p.Mode != plan.Normal || p.selection.IsPartial() || p.diags.hasErrors() {
		return
	}
	result.Forgotten = p.findForgotten(result, p.moved.State, lookalike.Options{})
	if !slices.ContainsFunc(result.Forgotten.Moves, func(m plan.Move) bool { return !p.waits(m.To) }) {
		result.Forgotten.Moves = nil
	}
}

func (p *planner) waits(created addr.Instance) bool {
	made, _ := p.creations.Get(created)
	return made.waits
}

// findForgotten passes over the addresses that are occupied in a state, as by an object that was deleted outside.
func (p *planner) findForgotten(result *plan.Plan, occupied *state.State, options lookalike.Options) plan.Forgotten {
	type kindKey struct {
		provider addr.ProviderInstance
		typeName string
	}
	keyOf := func(change *plan.Change) kindKey {
		provider := change.Provider
		provider.Provider = provider.Provider.Canonical()
		return kindKey{provider, change.Addr.Resource.Type}
	}
	destroyed := map[kindKey][]*plan.Change{}
	for _, change := range result.Changes {
		if change.Action == plan.Delete && p.mayHaveMoved(change.Addr) {
			destroyed[keyOf(change)] = append(destroyed[keyOf(change)], change)
		}
	}
	created := map[kindKey][]*plan.Change{}
	for _, change := range result.Changes {
		if change.Action == plan.Create && destroyed[keyOf(change)] != nil && occupied.Objects[change.Addr] == nil {
			created[keyOf(change)] = append(created[keyOf(change)], change)
		}
	}
	var kinds []lookalike.Kind
	for key, changes := range created {
		kinds = append(kinds, p.kindOf(destroyed[key], changes))
	}
	found := lookalike.Find(kinds, options)
	// Objects are not known to be alike while their arguments are unknown.
	found.Ambiguous = slices.DeleteFunc(found.Ambiguous, func(a plan.Ambiguity) bool {
		return !slices.ContainsFunc(a.To, func(to addr.Instance) bool { return !p.waits(to) })
	})
	return found
}

func (p *planner) mayHaveMoved(address addr.Object) bool {
	stored := p.moved.State.Objects[address]
	return address.Resource.Mode == addr.Managed && address.Deposed == "" && stored != nil && !stored.Tainted &&
		p.graph.Resources[address.Block()].Removed == nil
}

func (p *planner) kindOf(destroyed, created []*plan.Change) (kind lookalike.Kind) {
	block := p.graph.Resources[created[0].Addr.Block()].Schema.Block
	for _, change := range destroyed {
		value, _ := change.Before.UnmarkDeep()
		kind.Old = append(kind.Old, lookalike.Object{Addr: change.Addr.Instance, Value: block.Configurable(value)})
	}
	for _, change := range created {
		made, _ := p.creations.Get(change.Addr.Instance)
		value, _ := change.After.UnmarkDeep()
		object := lookalike.Object{Addr: change.Addr.Instance, Value: block.Configurable(value), Waits: made.waits}
		kind.New = append(kind.New, object)
		kind.Legacy = made.legacy
	}
	return kind
}

// FoundMoves are the moved blocks that a configuration lacks.
type FoundMoves struct {
	Blocks []*config.Moved
	// Forgotten is what the blocks move, and what they leave out. A guess among these has proved right.
	plan.Forgotten
	// Changing are the new addresses of those objects that the next plan still changes.
	Changing []addr.Instance
}

// maxMoveRounds bounds the plans of FindMoves. Most refactorings need one or two, however deep their references are.
const maxMoveRounds = 12

// FindMoves finds the blocks for the forgotten moves of a whole plan in the normal mode, which may have failed. They
// are meant for a file of the given name in the root module.
//
// An object that refers to one that moves has unknown arguments in that plan. So FindMoves plans again as if the
// objects had moved, without reading them again, and keeps a guess only if the provider then finds nothing to change.
func (e *Engine) FindMoves(
	ctx context.Context, planned *plan.Plan, variables map[string]Input, filename string,
) (FoundMoves, hcl.Diagnostics) {
	moves := planned.Forgotten.Moves
	if len(moves) == 0 && !planned.Errored {
		return FoundMoves{Forgotten: planned.Forgotten}, nil
	}
	resolved, _ := move.Resolve(e.options.Config.Root, planned.Stored) // the plan has said it all
	s := moveSearch{planned: planned, occupied: resolved.State, refuted: map[plan.Move]bool{}, filename: filename}
	options := PlanOptions{Variables: variables, SkipRefresh: true, Defer: true, OverrideGuards: true, SkipWork: true}
	for range maxMoveRounds {
		start := planStart{moved: move.Result{State: withMoves(planned.Prior, moves)}, sharedReads: &reads{}}
		p, diags := e.walkToPlan(ctx, start, options)
		if p == nil {
			return FoundMoves{}, diags
		}
		next := s.judge(p, moves)
		if diags := p.finish(); diags.HasErrors() {
			return FoundMoves{}, errorsOf(diags)
		}
		if slices.Equal(next, moves) {
			return s.found, s.faults
		}
		moves = next
	}
	return s.found, s.faults.Extend(diagnostic.Warning("There may be more forgotten moves",
		"The search ended after %d plans. Run it again, with another file.", maxMoveRounds))
}

// moveSearch is what the rounds of FindMoves share.
type moveSearch struct {
	planned  *plan.Plan
	occupied *state.State
	filename string
	refuted  map[plan.Move]bool

	// Of the last round that refuted nothing.
	found  FoundMoves
	faults hcl.Diagnostics
}

// judge looks at the plan that some moves lead to, and returns the moves to try next.
func (s *moveSearch) judge(p *planner, moves []plan.Move) []plan.Move {
	result := p.finalPlan()
	if p.diags.hasErrors() {
		return nil
	}
	isUnchanged := map[addr.Object]bool{}
	for _, change := range result.Changes {
		isUnchanged[change.Addr] = change.Action == plan.NoOp
	}
	var found FoundMoves
	for _, m := range moves {
		switch {
		case isUnchanged[m.To.Current()]:
			found.Moves = append(found.Moves, m)
		case m.Guess:
			s.refuted[m] = true
		default:
			found.Moves = append(found.Moves, m)
			found.Changing = append(found.Changing, m.To)
		}
	}
	if len(found.Moves) < len(moves) {
		return found.Moves // what else this plan shows may rest on the wrong guesses
	}
	more := p.findForgotten(result, s.occupied, lookalike.Options{Settled: moves, Namesakes: true})
	found.Ambiguous = more.Ambiguous
	wish := p.wishFor(moves, result)
	found.Blocks, s.faults = move.Write(p.root.Tree, s.planned.Stored, wish, declaredInstances{p.walk}, s.filename)
	s.found = found
	return slices.Concat(moves, slices.DeleteFunc(more.Moves, func(m plan.Move) bool { return s.refuted[m] }))
}

func (p *planner) wishFor(moves []plan.Move, result *plan.Plan) move.Wish {
	wish := move.Wish{To: destinations(moves), Pinned: map[addr.Instance]bool{}}
	for _, change := range result.Changes {
		if change.Action == plan.Forget || p.graph.Resources[change.Addr.Block()].Removed != nil {
			wish.Pinned[change.Addr.Instance] = true
		}
	}
	return wish
}

func destinations(moves []plan.Move) map[addr.Instance]addr.Instance {
	to := make(map[addr.Instance]addr.Instance, len(moves))
	for _, m := range moves {
		to[m.From] = m.To
	}
	return to
}

func withMoves(before *state.State, moves []plan.Move) *state.State {
	after := before.Clone()
	to := destinations(moves)
	maps.DeleteFunc(after.Objects, func(address addr.Object, _ *state.Object) bool {
		_, moves := to[address.Instance]
		return moves
	})
	for address, object := range before.Objects {
		if instance, moves := to[address.Instance]; moves {
			after.Objects[addr.Object{Instance: instance, Deposed: address.Deposed}] = object
		}
	}
	return after
}
