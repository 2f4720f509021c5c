package core

import (
	"slices"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/move"
)

// dependencies adds the configured dependencies of a block to those of an object that was made under other ones.
// Where the two disagree on which of two blocks needs the other, the objects that exist know better.
func (p *planner) dependencies(node *graph.Resource, stored []addr.Block) []addr.Block {
	if slices.Equal(stored, node.Dependencies) {
		return stored
	}
	merged := slices.Clone(stored)
	for _, block := range node.Dependencies {
		if !p.storedDependsOn(block, node.Block) {
			merged = append(merged, block)
		}
	}
	slices.SortFunc(merged, addr.Block.Compare)
	return slices.Compact(merged)
}

// storedDependsOn reports whether any stored object of one block depends on another block.
func (p *planner) storedDependsOn(user, base addr.Block) bool {
	return p.storedDependencies.Obtain(user, func() map[addr.Block]bool {
		bases := map[addr.Block]bool{}
		for _, address := range p.stored[user] {
			for _, block := range p.followMoves(user, p.moved.State.Objects[address].Dependencies) {
				bases[block] = true
			}
		}
		return bases
	})[base]
}

func movedBlocks(moved move.Result) map[addr.Block][]addr.Block {
	movedTo := map[addr.Block][]addr.Block{}
	for to, from := range moved.From {
		if old, heir := from.Block(), to.Block(); old != heir && !slices.Contains(movedTo[old], heir) {
			movedTo[old] = append(movedTo[old], heir)
		}
	}
	return movedTo
}

// followMoves adds the new names of the stored dependencies that have moved. Without them, an object that has left
// the configuration could outlive what it is built on.
func (p *planner) followMoves(owner addr.Block, stored []addr.Block) []addr.Block {
	if len(p.movedTo) == 0 {
		return stored
	}
	followed := slices.Clone(stored)
	for _, block := range stored {
		followed = append(followed, p.movedTo[block]...)
	}
	slices.SortFunc(followed, addr.Block.Compare)
	return slices.DeleteFunc(slices.Compact(followed), func(block addr.Block) bool { return block == owner })
}
