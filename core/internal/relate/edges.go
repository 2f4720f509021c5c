package relate

import (
	"slices"

	"github.com/loam/loam/plugin"
)

// addAutomaticEdges turns the keys in the edges that providers know of into addresses.
func (r *resolver) addAutomaticEdges() {
	destroyed := r.prior.destroyed()
	for _, object := range r.objects {
		notes := object.Notes
		if object.remains() {
			object.followEdges(notes.After, notes.Before, r.planned)
		}
		if object.Change.Action.Destroys() {
			object.followEdges(notes.After, notes.Before, r.prior)
		}
		object.followEdges(notes.Former.After, notes.Former.Before, destroyed)
		if object.gathered != nil {
			r.orderLeavers(object)
		}
	}
}

// orderLeavers lets the former members of an object go first, since it may put something in their place.
func (r *resolver) orderLeavers(gatherer *Object) {
	for _, address := range gatherer.gathered.leavers {
		switch leaver, isPlanned := r.byAddress[address]; {
		case !isPlanned || leaver == gatherer:
		case !leaver.remains():
			leaver.follow(gatherer)
		case leaver.Change.Action.IsReplace():
			leaver.Change.Notes.Vacates = append(leaver.Change.Notes.Vacates, gatherer.Change.Addr.Instance)
		}
	}
}

func (o *Object) followEdges(after, before []plugin.Edge, index keyIndex) {
	for _, edge := range after {
		for _, other := range o.edgeTargets(edge, index) {
			o.follow(other)
		}
	}
	for _, edge := range before {
		for _, other := range o.edgeTargets(edge, index) {
			other.follow(o)
		}
	}
}

// edgeTargets returns the objects of the first key of an edge that another object has.
func (o *Object) edgeTargets(edge plugin.Edge, index keyIndex) []*Object {
	for _, text := range edge {
		others := index[o.key(text)]
		if len(others) > 1 || (len(others) == 1 && others[0] != o) {
			return others
		}
	}
	return nil
}

func (o *Object) follow(base *Object) {
	notes := o.Change.Notes
	address := base.Change.Addr.Instance
	if base != o && !slices.Contains(notes.Follows, address) {
		notes.Follows = append(notes.Follows, address)
	}
}
