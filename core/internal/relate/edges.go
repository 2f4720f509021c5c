package relate

import (
	"slices"

	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/plugin"
)

// addAutomaticEdges turns the keys in the edges that providers know of into addresses.
func (r *resolver) addAutomaticEdges() {
	destroyed := r.prior.destroyed()
	places := r.placesTaken()
	for _, object := range r.objects {
		notes := object.Notes
		if object.remains() {
			object.followEdges(notes.After, notes.Before, r.planned)
		}
		if object.Change.Action.Destroys() {
			object.followEdges(notes.After, notes.Before, r.prior)
		}
		object.followEdges(notes.Former.After, notes.Former.Before, destroyed)
		makeWay(object, places)
		if object.gathered != nil {
			r.orderLeavers(object)
		}
	}
}

// orderLeavers lets the former members of an object go first, since it may put something in their place.
func (r *resolver) orderLeavers(gatherer *Object) {
	for _, address := range gatherer.gathered.leavers {
		if leaver, isPlanned := r.byAddress[address]; isPlanned {
			leaver.leaveBefore(gatherer)
		}
	}
}

// makeWay lets an object go before those that take a place which it has had as an alias, as an archive goes before its
// folder or the next archive there.
func makeWay(leaver *Object, places keyIndex) {
	given := leaver.Notes.Former.Aliases
	if !leaver.remains() {
		given = leaver.Notes.Aliases
	}
	for _, alias := range given {
		for _, holder := range places[leaver.key(alias)] {
			if leaver.Change.Action == plan.Update {
				holder.follow(leaver)
			} else {
				leaver.leaveBefore(holder)
			}
		}
	}
}

// placesTaken finds each planned object by its key, and by those of its aliases that it also follows.
func (r *resolver) placesTaken() keyIndex {
	places := keyIndex{}
	for key, holders := range r.planned {
		isNamed := func(edge plugin.Edge) bool { return slices.Contains(edge, key.Text) }
		for _, holder := range holders {
			if holder.Notes.Key == key.Text || slices.ContainsFunc(holder.Notes.After, isNamed) {
				places[key] = append(places[key], holder)
			}
		}
	}
	return places
}

// leaveBefore has the object destroyed, if it is, before another is made.
func (o *Object) leaveBefore(successor *Object) {
	switch notes := o.Change.Notes; {
	case !o.remains():
		o.follow(successor)
	case o.Change.Action.IsReplace() && o != successor:
		notes.Vacates = append(notes.Vacates, successor.Change.Addr.Instance)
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
