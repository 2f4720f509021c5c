// Package accounts has host_user and host_group, which work through the commands of the shadow suite.
package accounts

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/loam/loam/plugin/sdk"
	"github.com/loam/loam/providers/host/machine"
)

// Types declares them.
func Types(m *machine.Machine) []sdk.Type {
	return []sdk.Type{
		sdk.Resource[user]{
			Name:    "host_user",
			Doc:     "A local user.",
			Handler: users{shadow{m}},
			Unnamed: func(u user) []string { return m.Keep(string(u.Home)) },
			Needs:   []sdk.Condition{sdk.Command("useradd")},
		},
		sdk.Resource[group]{
			Name:    "host_group",
			Doc:     "A local group.",
			Handler: groups{shadow{m}},
			Needs:   []sdk.Condition{sdk.Command("groupadd")},
		},
	}
}

// shadow runs the commands, one at a time since they lock the same files.
type shadow struct{ *machine.Machine }

// options are each one word, as in --shell=/bin/sh, so that no value can pass for an option.
type options []string

func (o *options) add(when bool, option string) {
	if when {
		*o = append(*o, option)
	}
}

func (s shadow) command(program string, o options) machine.Command {
	// Only root can confine them with a chroot.
	o.add(s.Confined() && machine.Privileged(), "--root")
	o.add(s.Confined() && !machine.Privileged(), "--prefix")
	o.add(s.Confined(), s.Root())
	return machine.Program(program, o...)
}

func (s shadow) run(ctx context.Context, program string, o options, account name) error {
	defer s.Lock("accounts")()
	if s.Confined() {
		if err := s.Furnish([]string{"/etc"}, "/etc/passwd", "/etc/group"); err != nil {
			return err
		}
	}
	ctx, err := machine.ToTheEnd(ctx)
	if err != nil {
		return err
	}
	command := s.command(program, o).Then("--", string(account))
	command.Public = true // a password goes to chpasswd alone
	return s.Do(ctx, command)
}

// name is the name of an account.
type name string

// Validate implements the SDK's check.
func (n name) Validate() error {
	if _, err := strconv.Atoi(string(n)); err == nil || strings.ContainsAny(string(n), ":,/") {
		return errors.New("cannot be a number, nor hold a colon, a comma or a slash")
	}
	return machine.Word(n).Validate()
}

type group struct {
	Name    name             `loam:"name,required,replace,id"`
	Ensure  machine.Presence `loam:"ensure" default:"present"`
	GID     *int             `loam:"gid,optional,computed" min:"0"`
	System  bool             `loam:"system" doc:"Choose a new group's number from those of the system."`
	Adopted bool             `loam:",adopted"`
}

type groups struct{ shadow }

func (groups) Relate(g group) sdk.Relations {
	relations := sdk.Relations{Key: machine.GroupKey.Of(string(g.Name))}
	if g.GID != nil {
		machine.Take(&relations, machine.GroupKey.Of(strconv.Itoa(*g.GID)))
	}
	return relations
}

func (s shadow) group(wanted name) (*machine.Group, error) {
	all, err := s.Groups()
	if i := slices.IndexFunc(all, func(g machine.Group) bool { return g.Name == string(wanted) }); i >= 0 {
		return &all[i], nil
	}
	return nil, err
}

func (h groups) Read(_ context.Context, g *group) error {
	actual, err := h.group(g.Name)
	if err != nil {
		return err
	}
	if actual != nil {
		g.GID = &actual.GID
	}
	return g.Ensure.Observe(actual != nil)
}

func (groups) Plan(_ context.Context, plan *sdk.Plan[group]) error {
	if plan.Prior != nil && plan.Prior.Ensure == machine.Absent && plan.Planned.Ensure == machine.Present {
		plan.Replace("ensure") // so that its number is chosen anew
	}
	return nil
}

func (h groups) Create(ctx context.Context, g *group) error { return h.Update(ctx, group{}, g) }

func (h groups) Update(ctx context.Context, _ group, g *group) error {
	if g.Ensure == machine.Absent {
		g.Adopted = true
		return h.Delete(ctx, *g)
	}
	actual, err := h.group(g.Name)
	var o options
	if wanted := sdk.ConfigOf[group](ctx).GID; wanted != nil {
		o.add(actual == nil || actual.GID != *wanted, "--gid="+strconv.Itoa(*wanted))
	}
	switch {
	case err != nil:
	case actual == nil:
		o.add(g.System, "--system")
		err = h.run(ctx, "groupadd", o, g.Name)
	case len(o) > 0:
		err = h.run(ctx, "groupmod", o, g.Name)
	}
	if err != nil {
		return err
	}
	return h.Read(ctx, g)
}

func (h groups) Delete(ctx context.Context, g group) error {
	if actual, err := h.group(g.Name); actual == nil {
		return err
	}
	return h.run(ctx, "groupdel", nil, g.Name)
}

func (h groups) List(context.Context) (all []group, err error) {
	found, err := h.Groups()
	for _, g := range found {
		all = append(all, group{Name: name(g.Name), Ensure: machine.Present, GID: &g.GID})
	}
	return all, err
}
