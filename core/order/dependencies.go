package order

import (
	"slices"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/dag"
)

// role tells apart the steps of a block that are ordered alike.
type role uint8

const (
	makes         role = iota // creates and updates
	earlyDestroys             // destroys that make way for new objects
	lateDestroys              // destroys under create_before_destroy
)

// rank says which edges give way where not all can hold: the later ones.
type rank uint8

const (
	usersGoFirst    rank = iota // an old object outlasts the old objects that use it
	mayUseEachOther             // the same, where each was built on the other's block, and so at most one edge is true
	usersMoveAway               // under create_before_destroy, it also outlasts their updates
	wayIsCleared                // otherwise it goes before its users change
	baseIsKept                  // and what it depends on does not change until it has gone
	weakest
	rankCount
)

type groupKey struct {
	role       role
	block      addr.Block
	module     addr.ModuleInstance
	everywhere bool // in every instance of the module
}

// group is steps that wait for its entry, and that its exit waits for.
//
// Old objects of one block that were built on different things stand in different groups. After a dependency has been
// reversed, two blocks each hold an object that uses the other, and the objects outside that cycle keep their order.
type group struct {
	groupKey
	entry, exit dag.ID
	builtOn     []addr.Block   // the stored dependencies of the objects that it destroys
	needs       [][]addr.Block // what its objects depend on; each list is sorted
}

func (b *builder) addDestroy(resource *graph.Resource, change *plan.Change) dag.ID {
	id := b.addStep(Destroy, resource, change)
	b.Connect(id, resource.Provider.ID)
	for _, action := range b.Blocks.ActionsOf(resource, graph.AtDestroy) {
		b.Connect(id, action.Provider.ID)
	}
	b.destroyed[change.Addr.Instance] = id
	b.addToGroup(b.destroyRole(resource, change), id, nil)
	return id
}

// destroyRole tells whether an object goes before the changes to its users, or after them.
func (b *builder) destroyRole(resource *graph.Resource, change *plan.Change) role {
	stored := b.Prior.Objects[change.Addr]
	switch {
	case change.Action == plan.DeleteThenCreate:
		return earlyDestroys
	case change.Action == plan.CreateThenDelete || change.Addr.Deposed != "":
		return lateDestroys
	case (stored != nil && stored.CreateBeforeDestroy) || b.destroyedLate[resource.Block]:
		return lateDestroys
	default:
		return earlyDestroys
	}
}

// blocksDestroyedLate are those that a stored object with create_before_destroy depends on.
func blocksDestroyedLate(prior *state.State) map[addr.Block]bool {
	blocks := map[addr.Block]bool{}
	for _, object := range prior.Objects {
		if object.CreateBeforeDestroy {
			for _, block := range object.Dependencies {
				blocks[block] = true
			}
		}
	}
	return blocks
}

// addToGroup puts a step into its group, with the stored dependencies of its object and the configured ones.
func (b *builder) addToGroup(stepRole role, id dag.ID, configured []addr.Block) {
	object := b.Node(id).Change.Addr
	var stored, builtOn []addr.Block
	if prior := b.Prior.Objects[object]; prior != nil {
		stored = prior.Dependencies
	}
	if stepRole != makes {
		builtOn = stored
	}
	g := b.groupOf(groupKey{role: stepRole, block: object.Block(), module: object.Module}, builtOn)
	b.Connect(id, g.entry)
	b.Connect(g.exit, id)
	g.need(configured)
	g.need(stored)
}

func (g *group) need(blocks []addr.Block) {
	isSame := func(known []addr.Block) bool { return slices.Equal(known, blocks) }
	if len(blocks) > 0 && !slices.ContainsFunc(g.needs, isSame) {
		g.needs = append(g.needs, blocks)
	}
}

func (b *builder) groupOf(key groupKey, builtOn []addr.Block) *group {
	for _, known := range b.groups[key] {
		if slices.Equal(known.builtOn, builtOn) {
			return known
		}
	}
	g := &group{groupKey: key, entry: b.Add(Step{}), exit: b.Add(Step{}), builtOn: builtOn}
	b.groups[key] = append(b.groups[key], g)
	if !key.everywhere {
		b.instanceGroups = append(b.instanceGroups, g)
		all := b.groupOf(groupKey{role: key.role, block: key.block, everywhere: true}, builtOn)
		b.Connect(g.entry, all.entry)
		b.Connect(all.exit, g.exit)
	}
	return g
}

// followDependencies orders each group, the user, against those of the blocks that it depends on, its bases.
func (b *builder) followDependencies() {
	for _, user := range b.instanceGroups {
		for _, blocks := range user.needs {
			for _, block := range blocks {
				if block != user.block {
					b.orderAgainst(user, block)
				}
			}
		}
	}
}

// orderAgainst adds the preferred edges between a group and the groups of one block that it depends on.
func (b *builder) orderAgainst(user *group, block addr.Block) {
	before := func(edgeRank rank, baseRole role) {
		for _, base := range b.baseGroups(user, baseRole, block) {
			b.prefer(edgeRank, base.entry, user.exit)
		}
	}
	after := func(edgeRank rank, baseRole role) {
		for _, base := range b.baseGroups(user, baseRole, block) {
			b.prefer(edgeRank, user.entry, base.exit)
		}
	}
	switch user.role {
	case makes:
		after(wayIsCleared, earlyDestroys)
		before(usersMoveAway, lateDestroys)
		return
	case earlyDestroys:
		before(baseIsKept, makes)
	case lateDestroys:
		after(weakest, makes)
	}
	old := slices.Concat(b.baseGroups(user, earlyDestroys, block), b.baseGroups(user, lateDestroys, block))
	for _, base := range old {
		edgeRank := usersGoFirst
		if slices.Contains(base.builtOn, user.block) {
			edgeRank = mayUseEachOther
		}
		b.prefer(edgeRank, base.entry, user.exit)
	}
}

// baseGroups returns the steps of a block that concern the user.
func (b *builder) baseGroups(user *group, stepRole role, block addr.Block) []*group {
	if block.Module() == user.block.Module() {
		return b.groups[groupKey{role: stepRole, block: block, module: user.module}]
	}
	return b.groups[groupKey{role: stepRole, block: block, everywhere: true}]
}

// followAutomaticEdges adds the order that providers know of, such as that of a file and its folder.
func (b *builder) followAutomaticEdges() {
	for _, id := range b.work {
		step := b.Node(id)
		if step.Change.Notes == nil {
			continue
		}
		for _, base := range step.Change.Notes.Follows {
			made, isMade := b.made[base]
			if isMade && step.Kind == Make {
				b.prefer(weakest, id, made)
			}
			movesAway := step.Change.Action == plan.Update && !isMade
			if other, ok := b.destroyed[base]; ok && (step.Kind == Destroy || movesAway) {
				b.prefer(weakest, other, id)
			}
		}
	}
}

// removeLeaversFirst destroys an object that leaves before what it follows is made, such as a file before an archive
// is unpacked around it. These edges give way to the other automatic ones.
func (b *builder) removeLeaversFirst() {
	for _, id := range b.work {
		step := b.Node(id)
		if step.Kind != Destroy || step.Change.Notes == nil {
			continue
		}
		successors := step.Change.Notes.Vacates
		if step.Change.Action == plan.Delete {
			successors = step.Change.Notes.Follows
		}
		for _, base := range successors {
			if other, ok := b.made[base]; ok {
				b.prefer(weakest, other, id)
			}
		}
	}
}

// prefer makes one step wait for another, if that closes no cycle.
func (b *builder) prefer(edgeRank rank, from, to dag.ID) {
	b.preferred[edgeRank] = append(b.preferred[edgeRank], dag.Edge{From: from, To: to})
}

func (b *builder) addPreferred() { b.Prefer(slices.Concat(b.preferred[:]...)) }
