package relate

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/plugin"
)

// Gathering is the members of an object whose plan depends on which others there are: a file made of fragments, a
// folder that is purged.
type Gathering struct {
	Members []plan.Member
	// HasSecret is set where a member is sensitive, or was, and may still be in the object.
	HasSecret bool
	// Vacated are the aliases of the leavers that are destroyed.
	Vacated []string
	// leavers were members. Their remains are no drift.
	leavers []addr.Object
}

// gathered is a Gathering with what the provider has made of it.
type gathered struct {
	Gathering
	notes   plugin.Notes
	private []byte
}

// alias is one of the names by which an object may be gathered.
type alias struct {
	text     string
	object   *Object
	isFormer bool // the object gives it up
}

// aliases are sorted by their text.
type aliases []alias

func (all aliases) withPrefix(prefix string) aliases {
	first, _ := slices.BinarySearchFunc(all, prefix, func(a alias, text string) int {
		return strings.Compare(a.text, text)
	})
	end := first
	for end < len(all) && strings.HasPrefix(all[end].text, prefix) {
		end++
	}
	return all[first:end]
}

// mayHave picks, among aliases that end in plugin.AnyRest, those that may turn out to have a prefix.
func (all aliases) mayHave(prefix string) (picked aliases) {
	for _, a := range all {
		start := strings.TrimSuffix(a.text, plugin.AnyRest)
		if strings.HasPrefix(prefix, start) || strings.HasPrefix(start, prefix) {
			picked = append(picked, a)
		}
	}
	return picked
}

// Gatherings answers each object that has asked for its members.
func (o *Objects) Gatherings() map[addr.Object]Gathering {
	var all, incomplete aliases
	for _, object := range o.entries {
		for _, text := range object.Notes.Aliases {
			named := alias{text: text, object: object, isFormer: !object.remains()}
			if strings.HasSuffix(text, plugin.AnyRest) {
				incomplete = append(incomplete, named)
			} else {
				all = append(all, named)
			}
		}
		for _, text := range object.Notes.Former.Aliases {
			all = append(all, alias{text: text, object: object, isFormer: true})
		}
	}
	slices.SortFunc(all, func(a, b alias) int { return strings.Compare(a.text, b.text) })
	gatherings := map[addr.Object]Gathering{}
	for address, object := range o.entries {
		if prefix := object.Notes.Gathers; prefix != "" {
			gatherings[address] = object.gather(slices.Concat(all.withPrefix(prefix), incomplete.mayHave(prefix)))
		}
	}
	return gatherings
}

func (o *Object) gather(candidates aliases) (gathering Gathering) {
	for _, candidate := range candidates {
		change := candidate.object.Change
		payload := candidate.object.Notes.Payload
		if change.Before.ContainsMarked() && (candidate.isFormer || !change.After.ContainsMarked()) {
			gathering.HasSecret = true
		}
		if candidate.object.key("") != o.key("") {
			continue
		}
		if candidate.isFormer {
			gathering.leavers = append(gathering.leavers, change.Addr)
			if change.Action.Destroys() {
				gathering.Vacated = append(gathering.Vacated, candidate.text)
			}
			continue
		}
		member := plan.Member{Addr: change.Addr.Instance, Key: candidate.text, Payload: payload}
		gathering.Members = append(gathering.Members, member)
		if payload != "" && change.After.ContainsMarked() {
			gathering.HasSecret = true
		}
	}
	slices.SortFunc(gathering.Members, func(a, b plan.Member) int { return a.Addr.Compare(b.Addr) })
	return gathering
}

// SetGathered takes the notes and the private data of the plan that an object has had with its members.
func (o *Objects) SetGathered(address addr.Object, gathering Gathering, notes plugin.Notes, private []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.entries[address].gathered = &gathered{gathering, notes, private}
}

func (r *resolver) addGathered() {
	for _, object := range r.objects {
		replanned := object.gathered
		change := object.Change
		if replanned == nil {
			continue
		}
		change.Notes.Gathered = true
		change.Notes.Members = replanned.Members
		object.Notes.Quiet = replanned.notes.Quiet
		change.Notes.Overwrites = object.Notes.Found != cty.NilVal && !replanned.notes.Quiet
		object.Notes.Repairs = replanned.notes.Repairs && len(replanned.leavers) == 0
		object.Notes.Absorbs = replanned.notes.Absorbs
		change.Notes.Purges = replanned.notes.Purges
		if !replanned.HasSecret {
			change.Notes.Remark = replanned.notes.Remark
		}
		if change.Action == plan.NoOp && replanned.notes.Acts {
			change.Action = plan.Update
		}
		if change.Action != plan.NoOp {
			change.Private = replanned.private
		}
	}
}

// findRepairs lists as drift the objects that have changed where no attribute shows it.
func (r *resolver) findRepairs() {
	for _, object := range r.objects {
		if change := object.Change; object.Notes.Repairs && change.Action == plan.Update {
			r.result.Drift = append(r.result.Drift, &plan.Change{
				Addr:     change.Addr,
				Previous: change.Previous,
				Provider: change.Provider,
				Action:   plan.Update,
				Before:   change.Before,
				After:    change.Before,
			})
		}
	}
}
