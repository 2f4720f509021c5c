package archives

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/loam/loam/providers/host/machine"
)

// manifest is what an archive has put on the machine, by the path below its own. That one is ".".
type manifest map[string]item

// sumLength is how many digits of a file's SHA-256 the state keeps.
const sumLength = 32

type item struct {
	Kind    machine.Kind `json:"k"`
	Content string       `json:"c,omitempty"` // the start of a file's checksum, or a link's target
	Mode    int          `json:"m"`
	// Found is set where something stood there before. A destroy leaves it, and a folder keeps its owner and mode.
	Found bool `json:"f,omitempty"`
}

// names has each folder before what it holds.
func (m manifest) names() []string {
	names := slices.Sorted(maps.Keys(m))
	if at := slices.Index(names, "."); at > 0 {
		names = slices.Insert(slices.Delete(names, at, at+1), 0, ".")
	}
	return names
}

// open finds the item's place. A folder may be a link to one that somebody has put there, as /usr/local/man is.
func (i item) open(m *machine.Machine, place string) (*machine.Entry, error) {
	if i.Kind == machine.Folder {
		entry, err := m.Follow(place)
		if err != nil || entry.Kind() == machine.Folder {
			return entry, err
		}
		entry.Close()
	}
	return m.Open(place)
}

// isAt reports whether an entry has the item's kind and content.
func (i item) isAt(entry *machine.Entry) (bool, error) {
	switch {
	case entry.Kind() != i.Kind:
		return false, nil
	case i.Kind == machine.File:
		sum, err := entry.Checksum()
		return err == nil && sum[:sumLength] == i.Content, err
	case i.Kind == machine.Link:
		target, err := entry.Target()
		return target == i.Content, err
	}
	return true, nil
}

// access adds the item's mode to the owner and the group that the resource asks for.
func (i item) access(owners machine.Access) machine.Access {
	if i.Found && i.Kind == machine.Folder {
		return machine.Unchanged
	}
	owners.Mode = i.Mode
	return owners
}

// others tells the places in which another resource has its say.
type others struct {
	*machine.Machine
	kept map[string]bool
}

func (h archives) othersOf(a *archive) others {
	o := others{h.Machine, map[string]bool{}}
	for _, place := range a.Kept {
		o.kept[place] = true
	}
	return o
}

// manage is true of a place that another resource manages, and of all below one that it keeps absent.
func (o others) manage(place string) bool {
	if len(o.kept) == 0 {
		return false
	}
	place = o.Canonical(place)
	for above := place; above != "/"; above = path.Dir(above) {
		if o.kept[above] {
			exists, _ := o.Exists(above)
			return above == place || !exists
		}
	}
	return false
}

// differences lists the steps that would bring the machine back to the manifest.
func (h archives) differences(
	ctx context.Context, a *archive, hasNewOwners bool, vacated []string,
) (steps []string, _ error) {
	if exists, err := h.Exists(string(a.Path)); !exists {
		return []string{fmt.Sprintf("restore %q", a.Path)}, err
	}
	if !a.Repair && !hasNewOwners {
		return nil, nil
	}
	owners, err := h.access(ctx, a)
	if _, toCome := errors.AsType[*machine.UnknownAccountError](err); toCome {
		return []string{"Its owners are compared when its turn comes."}, nil
	} else if err != nil {
		return nil, err
	}
	others := h.othersOf(a)
	for _, name := range a.Manifest.names() {
		place := a.place(name)
		if others.manage(place) {
			continue
		}
		isIntact, hasAccess, err := h.examine(a.Manifest[name], place, owners)
		willGo := len(vacated) > 0 && slices.Contains(vacated, machine.KeptKey.Of(h.Canonical(place)))
		switch {
		case err != nil:
			return nil, err
		case (!isIntact || willGo) && a.Repair:
			steps = append(steps, fmt.Sprintf("restore %q", place))
		case isIntact && !hasAccess:
			steps = append(steps, fmt.Sprintf("set the owner or mode of %q", place))
		}
	}
	return steps, nil
}

func (h archives) examine(one item, place string, owners machine.Access) (isIntact, hasAccess bool, _ error) {
	entry, err := one.open(h.Machine, place)
	if machine.Missing(err) {
		return false, false, nil
	} else if err != nil {
		return false, false, err
	}
	defer entry.Close()
	isIntact, err = one.isAt(entry)
	return isIntact, isIntact && entry.Has(one.access(owners)), err
}
