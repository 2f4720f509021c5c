package accounts

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/loam/loam/plugin/sdk"
	"github.com/loam/loam/providers/host/machine"
)

type user struct {
	Name       name             `loam:"name,required,replace,id"`
	Ensure     machine.Presence `loam:"ensure" default:"present"`
	UID        *int             `loam:"uid,optional,computed" min:"0"`
	GID        machine.Word     `loam:"gid,optional,computed" doc:"The primary group, by name or number."`
	Groups     *[]name          `loam:"groups,set" doc:"All of its further groups."`
	KeepGroups bool             `loam:"keep_other_groups" doc:"Leave it in groups that are not listed."`
	Shell      machine.Path     `loam:"shell,optional,computed" pattern:"^[^:\\n]*$"`
	Home       machine.Path     `loam:"home,optional,computed" pattern:"^[^:\\n]*$"`
	ManageHome bool             `loam:"manage_home" doc:"Make the home directory, move it, and remove it with the user."`
	Comment    *machine.Line    `loam:"comment" pattern:"^[^:]*$"`
	Password   *machine.Line    `loam:"password,sensitive" pattern:"^[^:]*$" doc:"The hash, as /etc/shadow holds it."`
	System     bool             `loam:"system" doc:"Choose a new user's number from those of the system."`
	// What was there before the user, and so outlasts it.
	FoundHome  bool `loam:"found_home,private"`
	FoundGroup bool `loam:"found_group,private"`
	Adopted    bool `loam:",adopted"`
}

func (u *user) groups() []name {
	if u.Groups == nil {
		return nil
	}
	return *u.Groups
}

type users struct{ shadow }

func (h users) Relate(u user) sdk.Relations {
	relations := sdk.Relations{Key: machine.UserKey.Of(string(u.Name))}
	relate := relations.Follow
	if u.Ensure == machine.Absent {
		relate = relations.Precede // a group cannot go while it is somebody's primary one
	}
	for _, group := range append(u.groups(), u.Name, cmp.Or(name(u.GID), u.Name)) {
		relate(machine.GroupKey.Of(string(group)))
	}
	if u.UID != nil {
		machine.Take(&relations, machine.UserKey.Of(strconv.Itoa(*u.UID)))
	}
	if u.GID == "" || string(u.GID) == string(u.Name) { // useradd makes that group
		relations.Aliases = append(relations.Aliases, machine.GroupKey.Of(string(u.Name)))
	}
	if home := h.Canonical(h.home(&u)); u.ManageHome && u.Ensure == machine.Present {
		relations.Aliases = append(relations.Aliases, machine.PlaceKey.Of(home), machine.KeptKey.Of(home))
		machine.Take(&relations, machine.HomeKey.Of(home))
		h.FollowPath(&relations, home[:strings.LastIndex(home, "/")])
	}
	return relations
}

func (h users) user(wanted name) (*machine.User, error) {
	all, err := h.Users()
	if i := slices.IndexFunc(all, func(u machine.User) bool { return u.Name == string(wanted) }); i >= 0 {
		return &all[i], nil
	}
	return nil, err
}

func (h users) memberships(of name) ([]name, error) {
	all, err := h.Groups()
	names := []name{}
	for _, g := range all {
		if slices.Contains(g.Members, string(of)) {
			names = append(names, name(g.Name))
		}
	}
	return names, err
}

func (h users) hash(of name) (machine.Line, error) {
	for _, file := range []string{"/etc/shadow", "/etc/passwd"} {
		lines, err := h.Find(machine.Record{
			File:   file,
			Claims: func(line string) bool { return strings.HasPrefix(line, string(of)+":") },
		})
		if err != nil {
			return "", sdk.At("password", err)
		} else if len(lines) > 0 {
			return machine.Line(strings.Split(lines[0], ":")[1]), nil
		}
	}
	return "", nil
}

func (h users) Read(ctx context.Context, u *user) error {
	actual, err := h.user(u.Name)
	if err != nil {
		return err
	}
	if err := u.Ensure.Observe(actual != nil); err != nil || actual == nil {
		return err
	}
	if !u.Adopted && u.Home != "" && string(u.Home) != actual.Home {
		u.FoundHome = true // somebody else has chosen this folder
	}
	u.UID = &actual.UID
	u.Shell = machine.Path(actual.Shell)
	u.Home = machine.Path(actual.Home)
	u.GID = machine.Word(h.OwningGroups().Name(ctx, actual.GID, string(u.GID)))
	var errGroups, errHash, errHome error
	if u.Comment != nil {
		u.Comment = new(machine.Line(actual.Comment))
	}
	if u.Groups != nil {
		var groups []name
		groups, errGroups = h.memberships(u.Name)
		u.Groups = new(slices.DeleteFunc(groups, func(g name) bool {
			return u.KeepGroups && !slices.Contains(u.groups(), g)
		}))
	}
	if u.Password != nil {
		u.Password = new(machine.Line)
		*u.Password, errHash = h.hash(u.Name)
	}
	if u.ManageHome {
		u.ManageHome, errHome = h.Exists(actual.Home)
	}
	return errors.Join(errGroups, errHash, errHome)
}

func (h users) Plan(ctx context.Context, plan *sdk.Plan[user]) error {
	prior, u := plan.Prior, plan.Planned
	if before := cmp.Or(prior, plan.Found); before != nil && u.Ensure == machine.Absent && u.ManageHome {
		plan.Remark = h.describeHomeRemoval(before.Name)
	}
	if prior == nil {
		return nil
	}
	if prior.Ensure == machine.Absent && u.Ensure == machine.Present {
		plan.Replace("ensure") // so that what is not configured is chosen anew
	}
	if u.GID != "" && h.OwningGroups().Same(ctx, string(u.GID), string(prior.GID)) {
		u.GID = prior.GID
	}
	return nil
}

func (h users) Import(_ context.Context, id string, u *user) error {
	u.Name = name(id)
	u.Groups = &[]name{}
	u.Comment = new(machine.Line)
	u.FoundHome = true
	u.FoundGroup = true
	return u.Name.Validate()
}

func (h users) List(ctx context.Context) ([]user, error) {
	found, err := h.Users()
	all := make([]user, len(found))
	for i, one := range found {
		all[i] = user{Name: name(one.Name), Groups: &[]name{}, Comment: new(machine.Line)}
		err = errors.Join(err, h.Read(ctx, &all[i]))
	}
	return all, err
}
