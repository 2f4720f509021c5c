package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/loam/loam/plugin/sdk"
	"github.com/loam/loam/providers/host/machine"
)

// tree brings what a folder holds into line with recurse, source and purge. The same walk serves plan and apply.
type tree struct {
	*file
	machine *machine.Machine
	access  machine.Access
	check   func(path string) error
	// others has the paths that other resources manage as true, and their folders as false.
	others  map[string]bool
	vacated []string // the aliases of resources that are destroyed first, with their files
	acting  bool
	steps   []string // other than removals

	// mayPurge tells the paths that the purge may remove, and purged lists them as they are met, quoted.
	mayPurge func(path string) bool
	purged   []string
	removals []string // the steps
}

const mostSteps = 50

func (h files) planTree(ctx context.Context, plan *sdk.Plan[file]) error {
	f := plan.Planned
	kept := []string{}
	unplaced := ""
	for _, member := range plan.Members {
		if strings.HasSuffix(member.Key, sdk.AnyRest) {
			unplaced = member.Address
		} else {
			kept = append(kept, strings.TrimPrefix(member.Key, string(machine.KeptKey)))
		}
	}
	f.Kept = &kept
	f.Purged = nil
	entry, err := h.Open(string(f.Path))
	if machine.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer entry.Close()
	if entry.Kind() != machine.Folder || plan.Partial {
		return nil
	}
	t, err := h.newTree(ctx, f, plan.Config.ownership())
	t.vacated = plan.Vacated
	t.mayPurge = func(string) bool { return true }
	if plan.Reviewed != nil {
		t.mayPurge = plan.Reviewed.wasShown()
	}
	if err == nil {
		err = t.start(entry)
	}
	if _, toCome := errors.AsType[*machine.UnknownAccountError](err); toCome || machine.Missing(err) {
		t.steps = []string{"What it holds is compared when its turn comes: " + err.Error()}
		err = nil
	}
	if unplaced != "" && len(t.purged) > 0 {
		sdk.Warn(ctx, "Nothing is purged in this run",
			"The path of "+unplaced+" is known only after apply, and may be in this directory. "+
				"The next run will purge the directory.")
		t.purged, t.removals = nil, nil
	}
	f.Purged = &t.purged
	plan.Purges = len(t.removals)
	if len(t.steps) > mostSteps {
		t.steps = append(t.steps[:mostSteps], fmt.Sprintf("and %d more", len(t.steps)-mostSteps))
	}
	plan.Acts = len(t.steps)+len(t.removals) > 0
	plan.Remark = strings.Join(slices.Concat(t.removals, t.steps), "\n")
	plan.Quiet = plan.Quiet && !plan.Acts
	plan.Repairs = plan.Acts && plan.Prior != nil && plan.Prior.Applied == t.digest()
	return err
}

// wasShown tells the paths that a plan has found to purge.
func (f *file) wasShown() func(path string) bool {
	shown := map[string]bool{}
	if f.Purged != nil {
		for _, quoted := range *f.Purged {
			shown[quoted] = true
		}
	}
	return func(path string) bool { return shown[strconv.Quote(path)] }
}

// digest stands for all that is asked of the folder's contents. While it stays the same, any step repairs drift.
func (t *tree) digest() string {
	hash := sha256.New()
	fmt.Fprintln(hash, t.Recurse, t.Purge, t.access)
	if name, copied := t.Source.Get(); copied {
		if source, err := findSource(name); err == nil {
			defer source.Close()
			writeListing(hash, source)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// writeListing passes over what it cannot read, which the walk reports.
func writeListing(to io.Writer, folder *machine.Entry) {
	_ = folder.Children(nil, func(name string, entry *machine.Entry) error {
		content := ""
		switch entry.Kind() {
		case machine.File:
			content, _ = entry.Checksum()
		case machine.Link:
			content, _ = entry.Target()
		case machine.Folder:
			writeListing(to, entry)
		case machine.Nothing, machine.Special:
		}
		fmt.Fprintf(to, "%q %s %q\n", name, entry.Kind(), content)
		return nil
	})
}

func (h files) applyTree(ctx context.Context, entry *machine.Entry, f *file, configured ownership) error {
	t, err := h.newTree(ctx, f, configured)
	if err != nil {
		return err
	}
	t.acting = true
	t.mayPurge = f.wasShown()
	if err := t.start(entry); err != nil {
		return err
	}
	f.Applied = t.digest()
	return nil
}

func (h files) newTree(ctx context.Context, f *file, configured ownership) (t *tree, err error) {
	t = &tree{
		file:    f,
		machine: h.Machine,
		access:  machine.Unchanged,
		check:   validator(ctx, h.Machine, f.ValidateCommand),
		others:  map[string]bool{},
	}
	for _, name := range *f.Kept {
		for above := path.Dir(name); len(above) > 1 && !t.others[above]; above = path.Dir(above) {
			t.others[above] = false
		}
	}
	for _, name := range *f.Kept {
		t.others[name] = true
	}
	if f.Recurse {
		t.access, err = configured.access(ctx, h.Machine)
	}
	return t, err
}

func (t *tree) start(top *machine.Entry) error {
	name, copied := t.Source.Get()
	if !copied {
		return t.walk(top, nil)
	}
	source, err := findSource(name)
	if err != nil {
		return sdk.At("source", err)
	}
	defer source.Close()
	switch {
	case source.Kind() == machine.Nothing:
		_, err = source.Reader()
	case source.Kind() != machine.Folder:
		err = errors.New(name + " is not a directory")
	case strings.HasPrefix(top.Outside()+"/", source.Path+"/") || strings.HasPrefix(source.Path, top.Outside()+"/"):
		err = errors.New("a directory and its source cannot be inside each other")
	default:
		return t.walk(top, source)
	}
	return sdk.At("source", err)
}

// step notes a change, and makes it if this is the apply.
func (t *tree) step(verb string, entry *machine.Entry, change func() error) error {
	t.steps = append(t.steps, fmt.Sprintf("%s %q", verb, entry.Path))
	if t.acting {
		return change()
	}
	return nil
}

// walk visits a folder beside its source, which may be nil.
func (t *tree) walk(folder, source *machine.Entry) error {
	var offered []string
	if source != nil {
		if err := source.Children(nil, func(name string, _ *machine.Entry) error {
			offered = append(offered, name)
			return nil
		}); err != nil {
			return err
		}
	}
	return folder.Children(offered, func(name string, entry *machine.Entry) error {
		managed, leadsToManaged := t.others[entry.Path]
		_, inSource := slices.BinarySearch(offered, name)
		isOurTemporary := t.acting && strings.HasPrefix(name, machine.TemporaryPrefix)
		switch {
		case managed || entry.MountPoint() || entry.HoldsBackups() || isOurTemporary:
			return nil
		case inSource:
			return t.copy(entry, path.Join(source.Path, name))
		case entry.Kind() == machine.Nothing:
			return nil
		case t.Purge && !leadsToManaged:
			_, err := t.purge(entry)
			return err
		default:
			return t.adjust(entry, nil)
		}
	})
}

// purge removes an entry with all that it holds, as far as it may, and reports whether that was all of it.
func (t *tree) purge(entry *machine.Entry) (isGone bool, err error) {
	if !t.mayPurge(entry.Path) || entry.MountPoint() {
		return false, nil
	}
	t.purged = append(t.purged, strconv.Quote(entry.Path))
	isGone = true
	before := len(t.removals)
	if entry.Kind() == machine.Folder {
		err = entry.Children(nil, func(_ string, child *machine.Entry) error {
			childIsGone, err := t.purge(child)
			isGone = isGone && childIsGone
			return err
		})
	}
	if err != nil || !isGone {
		return false, err
	}
	t.removals = append(t.removals[:before], fmt.Sprintf("remove %q", entry.Path)) // which stands for all within
	if t.acting {
		return true, t.inTurn(entry, func(now *machine.Entry) error {
			return now.Remove(machine.Removal{Unsaved: t.unsaved()})
		})
	}
	return true, nil
}

// inTurn changes an entry as it is once its turn has come, since a resource that leaves may be editing or removing it.
func (t *tree) inTurn(entry *machine.Entry, change func(now *machine.Entry) error) error {
	defer t.machine.Lock(entry.Path)()
	now, err := t.machine.Open(entry.Path)
	if machine.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer now.Close()
	if now.Kind() != entry.Kind() {
		return nil
	}
	return change(now)
}

func (t *tree) accessFor(kind machine.Kind) machine.Access {
	if kind == machine.Folder {
		return t.access.Searchable()
	}
	return t.access
}

// adjust sees to the access of an entry that has the right kind and content, and to what it holds.
func (t *tree) adjust(entry, source *machine.Entry) error {
	if access := t.accessFor(entry.Kind()); !entry.Has(access) {
		give := func(now *machine.Entry) error { return now.Give(access) }
		if err := t.step("set the owner or mode of", entry, func() error { return t.inTurn(entry, give) }); err != nil {
			return err
		}
	}
	if entry.Kind() == machine.Folder {
		return t.walk(entry, source)
	}
	return nil
}

func (t *tree) copy(entry *machine.Entry, from string) error {
	source, err := outside.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if same, err := alike(entry, source); err != nil {
		return err
	} else if same && !slices.Contains(t.vacated, machine.KeptKey.Of(entry.Path)) {
		return t.adjust(entry, source)
	}
	return t.step("copy", entry, func() error {
		if source.Kind() == machine.Folder || entry.Kind() == machine.Folder && source.Kind() == machine.Link {
			if err := remove(entry, t.removal()); err != nil {
				return err
			}
		}
		return t.place(entry, source)
	})
}

func (t *tree) place(entry, source *machine.Entry) error {
	access := t.accessFor(source.Kind())
	if entry.Kind() != source.Kind() {
		access = access.Or(modeOfCopy(source.Access().Mode))
	}
	switch source.Kind() {
	case machine.Folder:
		if err := entry.MakeFolder(access); err != nil {
			return err
		}
		return t.walk(entry, source)
	case machine.Link:
		target, err := source.Target()
		if err != nil {
			return err
		}
		return entry.MakeLink(target, access, t.unsaved())
	default:
		content, err := source.Reader()
		if err != nil {
			return err
		}
		defer content.Close()
		check := thenClear(t.check, entry, t.removal())
		return entry.Write(machine.Draft{Content: content, Access: access, Check: check, Unsaved: t.unsaved()})
	}
}

// modeOfCopy keeps a source private or executable, and lets only its owner write to the copy.
func modeOfCopy(source int) machine.Access {
	return machine.Access{UID: machine.Keep, GID: machine.Keep, Mode: source & 0o755}
}

// alike compares kind and content, but not what folders hold.
func alike(a, b *machine.Entry) (bool, error) {
	content := (*machine.Entry).Checksum
	switch {
	case a.Kind() != b.Kind() || a.Kind() == machine.File && a.Size() != b.Size():
		return false, nil
	case a.Kind() == machine.Link:
		content = (*machine.Entry).Target
	case a.Kind() != machine.File:
		return true, nil
	}
	one, errOne := content(a)
	other, errOther := content(b)
	return one == other, errors.Join(errOne, errOther)
}

// removeCopies takes out of a folder what is still as its source has it.
func removeCopies(folder *machine.Entry, source string) error {
	top, err := findSource(source)
	if err != nil {
		return err
	}
	defer top.Close()
	return folder.Children(nil, func(name string, entry *machine.Entry) error {
		original, err := outside.Open(path.Join(top.Path, name))
		if err != nil {
			return nil // without its source it is no copy
		}
		defer original.Close()
		same, err := alike(entry, original)
		if err == nil && same && entry.Kind() == machine.Folder {
			err = removeCopies(entry, original.Path)
		}
		if err != nil || !same {
			return err
		}
		return remove(entry, machine.Removal{Unsaved: true})
	})
}
