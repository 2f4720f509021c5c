package machine

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loam/loam/plugin/sdk"
)

// Key is a kind of identity key or alias. The types share them, so that an edge can lead from one type to another.
type Key string

// The sorts of keys.
const (
	PathKey    Key = "path:"    // the one resource that owns a path
	PlaceKey   Key = "place:"   // whatever makes a path exist
	VoidKey    Key = "void:"    // whatever keeps a path absent
	KeptKey    Key = "kept:"    // whatever has a say in a path, which a folder therefore neither purges nor fills
	UserKey    Key = "user:"    // by name, and as an alias by number
	GroupKey   Key = "group:"   // likewise
	HomeKey    Key = "home:"    // the users whose home a path is
	PackageKey Key = "package:" // by name
	ContentKey Key = "content:" // whatever decides all the content of a file
	LineKey    Key = "line:"    // whatever puts a line of any form into a file
	PurgeKey   Key = "purge:"   // whatever purges a folder
	UnitKey    Key = "unit:"    // the drop-ins of a systemd unit, by its name
)

// AnyPackage is an alias of every package that is to be installed.
const AnyPackage = "any package"

// Of is the key of one object.
func (k Key) Of(name string) string { return string(k) + name }

// Take gives an object an alias that it can have only once any other has given it up, such as the number of a user.
func Take(relations *sdk.Relations, alias string) {
	relations.Aliases = append(relations.Aliases, alias)
	relations.Follow(alias)
}

// Own relates the resource that owns a path. It follows the nearest managed folder, and if both are to be absent it
// goes first.
func (m *Machine) Own(name string, absent bool) sdk.Relations {
	canonical := m.Canonical(name)
	relations := sdk.Relations{
		Key:     PathKey.Of(canonical),
		Aliases: []string{PlaceKey.Of(canonical), KeptKey.Of(canonical)},
	}
	relations.Follow(m.keysUpToRoot(PlaceKey, path.Dir(name))...)
	if absent {
		relations.Aliases[0] = VoidKey.Of(canonical)
		relations.Precede(m.keysUpToRoot(VoidKey, path.Dir(name))...)
	}
	return relations
}

// Share relates one of the resources that edit a file, through any of its names. The key tells it from the others of
// that file.
func (m *Machine) Share(name, key string) sdk.Relations {
	resolved := m.Resolved(name)
	relations := sdk.Relations{
		Key:       key + " in " + resolved,
		Aliases:   slices.Compact(append(m.Keep(name), m.Keep(resolved)...)),
		Conflicts: []string{ContentKey.Of(resolved)},
	}
	m.FollowPath(&relations, name)
	if resolved != m.Canonical(name) {
		m.FollowPath(&relations, resolved)
	}
	return relations
}

// Occupy adds to what Share gives that the file must exist. The resource takes it over, and its link to it, from one
// that leaves.
func (m *Machine) Occupy(relations *sdk.Relations, name string) {
	resolved := m.Resolved(name)
	relations.Conflicts = append(relations.Conflicts, VoidKey.Of(resolved))
	for _, name := range slices.Compact([]string{resolved, m.Canonical(name)}) {
		relations.Aliases = append(relations.Aliases, PathKey.Of(name))
	}
}

// Keep has the alias that keeps a folder from purging a path. An empty path is not known yet, and so may be any.
func (m *Machine) Keep(name string) []string {
	if name == "" {
		return []string{KeptKey.Of(sdk.AnyRest)}
	}
	return []string{KeptKey.Of(m.Canonical(name))}
}

// Resolved is Canonical, but goes on through a link at the end.
func (m *Machine) Resolved(name string) string {
	if !path.IsAbs(name) {
		return name
	}
	entry, err := m.Follow(name)
	if err != nil {
		return m.Canonical(name)
	}
	defer entry.Close()
	return entry.Path
}

// FollowPackages orders what would make a missing file after every package, since one of them may bring that file.
func (m *Machine) FollowPackages(relations *sdk.Relations, name string) {
	if exists, _ := m.Exists(name); !exists {
		relations.Follow(AnyPackage)
	}
}

// FollowPath orders an object after whatever makes the path, or else the nearest of its folders.
func (m *Machine) FollowPath(relations *sdk.Relations, name string) {
	if path.IsAbs(name) {
		relations.Follow(m.keysUpToRoot(PlaceKey, name)...)
	}
}

// SourceKey is the alias of whatever makes a file of the caller's, whose path does not start at the root folder.
func (m *Machine) SourceKey(source string) string {
	source, _ = filepath.Abs(source)
	if inside, within := strings.CutPrefix(source, m.Root()+"/"); within {
		return PlaceKey.Of(m.Canonical("/" + inside))
	}
	return PlaceKey.Of((&Machine{}).Canonical(source))
}

// FollowAccounts orders an object after its user and its group. Either may be empty.
func FollowAccounts(relations *sdk.Relations, user, group string) {
	if user != "" {
		relations.Follow(UserKey.Of(user))
	}
	if group != "" {
		relations.Follow(GroupKey.Of(group))
	}
}

// keysUpToRoot has the keys of a path and its folders, the nearest first: those that it is spelled with, which may be
// links, and then those that it is really in.
func (m *Machine) keysUpToRoot(kind Key, name string) []string {
	var keys []string
	for _, name := range []string{name, path.Dir(m.Canonical(path.Join(name, "x")))} {
		for ; len(name) > 1; name = path.Dir(name) {
			if key := kind.Of(m.Canonical(name)); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
