package relate

import (
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/diagnostic"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/plugin"
)

// PassedKeys finds the objects whose key now belongs to another address of their type. It maps new to old addresses.
func (o *Objects) PassedKeys() map[addr.Instance]addr.Instance {
	leaving := map[Key]*Object{}
	for address, object := range o.entries {
		notes := object.Notes
		if notes.PriorKey != "" && notes.PriorKey != notes.Key && address.Deposed == "" {
			leaving[object.key(notes.PriorKey)] = object
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	passed := map[addr.Instance]addr.Instance{}
	for _, object := range o.sorted() {
		key := object.key(object.Notes.Key)
		old := leaving[key]
		isSharer := object.Notes.PriorKey == object.Notes.Key // it has had the object all along
		if old != nil && !isSharer && old.hasTypeOf(object) {
			passed[object.Change.Addr.Instance] = old.Change.Addr.Instance
			delete(leaving, key)
		}
	}
	return passed
}

// keyIndex has the objects of each key and of each alias.
type keyIndex map[Key][]*Object

func (r *resolver) indexKeys() {
	r.planned, r.prior = keyIndex{}, keyIndex{}
	for _, object := range r.objects {
		key := object.key(object.Notes.Key)
		if rivals := r.planned[key]; rivals != nil && !object.sharesWith(rivals[0]) {
			r.refuseDuplicate(object, rivals[0])
		} else if key.Text != "" {
			r.planned[key] = append(rivals, object)
		}
		if prior := object.key(object.Notes.PriorKey); prior.Text != "" {
			r.prior[prior] = append(r.prior[prior], object)
		}
	}
	for _, object := range r.objects {
		index := r.prior
		if object.remains() {
			index = r.planned
		}
		for _, alias := range object.Notes.Aliases {
			index[object.key(alias)] = append(index[object.key(alias)], object)
		}
		for _, alias := range object.Notes.Former.Aliases {
			r.prior[object.key(alias)] = append(r.prior[object.key(alias)], object)
		}
	}
}

// destroyed keeps the objects that are destroyed.
func (index keyIndex) destroyed() keyIndex {
	kept := keyIndex{}
	for key, objects := range index {
		for _, object := range objects {
			if object.Change.Action.Destroys() {
				kept[key] = append(kept[key], object)
			}
		}
	}
	return kept
}

func (r *resolver) refuseDuplicate(object, rival *Object) {
	shown := object.Notes.Key
	if object.Change.After.ContainsMarked() || rival.Change.After.ContainsMarked() {
		shown = "the same object" // the key may have been made from a secret
	}
	cure := "Keep one of them."
	if object.terms() != "" || rival.terms() != "" {
		cure = "They can share it only if they have the same arguments, known at plan."
	}
	r.addConflict(object, diagnostic.ErrorAt(object.Node.Range, "Two resources manage one object",
		"This and %s, declared at %s:%d, both manage %s. %s",
		rival.Change.Addr, rival.Node.Range.Filename, rival.Node.Range.Start.Line, shown, cure))
}

// terms are those on which the object may be shared, or empty.
func (o *Object) terms() string {
	for _, alias := range o.Notes.Aliases {
		if strings.HasPrefix(alias, plugin.SharedOn) {
			return alias
		}
	}
	return ""
}

func (o *Object) hasTypeOf(other *Object) bool {
	return o.Change.Addr.Resource.Type == other.Change.Addr.Resource.Type
}

func (o *Object) sharesWith(other *Object) bool {
	return o.terms() != "" && o.terms() == other.terms() && o.hasTypeOf(other)
}

func (r *resolver) refuseConflicts() {
	for _, object := range r.objects {
		for _, alias := range object.Notes.Conflicts {
			rivals := r.planned[object.key(alias)]
			if len(rivals) == 0 {
				continue
			}
			place := rivals[0].Node.Range
			r.addConflict(object, diagnostic.ErrorAt(object.Node.Range, "Two resources undo each other",
				"This changes a part of what %s, declared at %s:%d, manages as a whole, so no run could satisfy both. "+
					"Make the change there, or let that resource leave this part alone.",
				rivals[0].Change.Addr, place.Filename, place.Start.Line))
		}
	}
}

// Conflict is the Extra of an error for which neither of two resources is to blame alone.
type Conflict struct{}

func (r *resolver) addConflict(object *Object, diag *hcl.Diagnostic) {
	diag.Extra = Conflict{}
	r.addFinding(object.Change.Addr, diag)
}

// handOver only forgets an object that a resource of another type takes over, or that one of its own type shares.
// Unless the resource that leaves had adopted it, the sharer inherits its record, which says that loam made it.
func (r *resolver) handOver() {
	for _, object := range r.objects {
		successors := r.planned[object.key(object.Notes.PriorKey)]
		if successors == nil {
			continue
		}
		switch successor := successors[0]; {
		case object.Change.Action == plan.Delete:
			object.Change.Action = plan.Forget
			if successor.terms() != "" && successor.hasTypeOf(object) && !object.Notes.Quiet {
				r.result.Heirs[successor.Change.Addr] = object.Change.Addr
			}
		case object.Change.Action.IsReplace() && object.Notes.PriorKey != object.Notes.Key && successor != object:
			object.Change.Action = plan.ForgetThenCreate
		}
	}
}
