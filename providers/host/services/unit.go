package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/loam/loam/plugin/sdk"
	"github.com/loam/loam/providers/host/machine"
)

// definition only defines a unit. Whether that runs is the business of a service.
type definition struct {
	Name    unitName          `loam:"name,required,replace,id" pattern:"^[\\w:\\\\][\\w.@:\\\\-]*$" doc:"Such as backup.timer. Without a suffix it is a service."`
	DropIn  dropInName        `loam:"drop_in,replace,id" pattern:"^\\w[\\w.@-]*$" doc:"The name of a drop-in, to write instead of the unit's own file."`
	Ensure  machine.Presence  `loam:"ensure" default:"present"`
	Content sdk.Value[string] `loam:"content"`
	Mode    machine.Mode      `loam:"mode" default:"0644"`
	Adopted bool              `loam:",adopted"`
}

type unitName string

// Normalize adds the suffix that systemctl would.
func (n unitName) Normalize() unitName {
	if n == "" {
		return ""
	}
	return unitName(unit(string(n)))
}

// isTemplate tells a name such as getty@.service, of which only instances can be loaded.
func (n unitName) isTemplate() bool { return strings.HasSuffix(string(n), "@"+path.Ext(string(n))) }

type dropInName string

// Normalize takes off the suffix that its file gets.
func (n dropInName) Normalize() dropInName { return dropInName(strings.TrimSuffix(string(n), ".conf")) }

func (u *definition) document() machine.Document {
	d := machine.Document{Path: unitFolders[0] + "/" + string(u.Name), Text: u.Content.Or(""), Mode: u.Mode}
	if u.DropIn != "" {
		d.Path += ".d/" + string(u.DropIn) + ".conf"
	}
	return d
}

type definitions struct{ systemd }

// isBooted reports whether there is a systemd to tell. In a root folder or an image that is being built there is none.
func (h definitions) isBooted() bool {
	exists, _ := h.Exists("/run/systemd/system")
	return exists && !h.Confined()
}

func (definitions) Validate(u definition) error {
	if u.Ensure == machine.Present && u.Content.Or("") == "" && !u.Content.IsUnknown() {
		return errors.New("content must be set; to mask a unit, give a host_service mask = true")
	}
	return nil
}

func (h definitions) Relate(u definition) sdk.Relations {
	relations := u.document().Relate(h.Machine, u.Ensure)
	if u.DropIn != "" {
		relations.Aliases = append(relations.Aliases, machine.UnitKey.Of(string(u.Name)))
	} else {
		relations.Follow(machine.UnitKey.Of(string(u.Name))) // it may be whole only with its drop-ins
	}
	return relations
}

func (h definitions) Read(_ context.Context, u *definition) error {
	found, err := h.Inspect(u.document())
	if err != nil {
		return err
	}
	isMask := found.Target == "/dev/null"
	if u.Ensure == machine.Absent && (found.Kind == machine.Nothing || isMask) {
		return nil
	}
	u.Content = sdk.Known(found.Text)
	u.Mode = cmp.Or(found.Mode, u.Mode)
	return u.Ensure.Observe(found.Kind != machine.Nothing)
}

func (h definitions) Plan(ctx context.Context, plan *sdk.Plan[definition]) error {
	u := plan.Planned
	before := cmp.Or(plan.Prior, plan.Found)
	if before == nil || before.Ensure == machine.Absent || plan.Partial {
		return nil
	}
	if u.Ensure == machine.Absent {
		plan.Remark = h.DescribeRemoval(ctx, *u)
		return nil
	}
	if before.document() != u.document() || !h.isBooted() || u.Name.isTemplate() {
		return nil
	}
	stale, err := h.property(ctx, u.Name, "NeedDaemonReload")
	if stale == "yes" {
		plan.Acts, plan.Quiet = true, true
		plan.Remark = "The file is right, but systemd has yet to read it."
	}
	return err
}

func (h definitions) property(ctx context.Context, name unitName, property string) (string, error) {
	return h.ask(ctx, "show", "--value", "--property="+property, "--", string(name))
}

func (h definitions) Create(ctx context.Context, u *definition) error {
	return h.Update(ctx, definition{}, u)
}

func (h definitions) Update(ctx context.Context, prior definition, u *definition) error {
	u.Adopted = machine.Adopts(u.Adopted, prior.Ensure == machine.Absent, u.Ensure == machine.Absent)
	if u.Ensure == machine.Absent {
		return h.Delete(ctx, *u)
	}
	if !h.isBooted() {
		return h.Publish(u.document())
	}
	defer h.Lock(machine.UnitKey.Of(string(u.Name)))()
	undo, err := h.undoing(u.document())
	if err != nil {
		return err
	}
	began := time.Now()
	if err := h.Publish(u.document()); err != nil {
		return err
	}
	if err := h.rereadUnits(ctx); err != nil || u.Name.isTemplate() {
		return err
	}
	state, err := h.property(ctx, u.Name, "LoadState")
	if state != "bad-setting" && state != "error" {
		return err
	}
	refusal := fmt.Errorf("it was taken back, since systemd could not load %s", u.Name)
	refusal = h.withJournal(ctx, refusal, string(u.Name), began)
	return errors.Join(sdk.At("content", refusal), undo(), h.rereadUnits(ctx))
}

// undoing returns the function that brings back what stands at a document's path now.
func (h definitions) undoing(d machine.Document) (undo func() error, _ error) {
	found, err := h.Inspect(d)
	switch {
	case err != nil:
		return nil, err
	case found.Kind == machine.File:
		d.Mode = found.Mode
		d.Text, err = h.ReadFile(d.Path)
		return func() error { return h.Publish(d) }, err
	case found.Kind == machine.Link:
		return func() error {
			entry, err := h.Open(d.Path)
			if err != nil {
				return err
			}
			defer entry.Close()
			return entry.MakeLink(found.Target, machine.Unchanged, true)
		}, nil
	default:
		return func() error { return h.Withdraw(d) }, nil
	}
}

// isOnlyDefinition reports whether the unit ceases to exist without this file.
func (h definitions) isOnlyDefinition(u *definition) bool {
	if found, _ := h.Inspect(u.document()); u.DropIn != "" || found.Kind != machine.File {
		return false
	}
	for _, folder := range []string{"/run", "/usr/local/lib", "/usr/lib", "/lib"} {
		if exists, _ := h.Exists(folder + "/systemd/system/" + string(u.Name)); exists {
			return false
		}
	}
	return true
}

func (h definitions) DescribeRemoval(_ context.Context, u definition) string {
	if !h.isOnlyDefinition(&u) {
		return ""
	}
	return string(u.Name) + " is stopped and disabled first."
}

func (h definitions) Delete(ctx context.Context, u definition) error {
	if found, err := h.Inspect(u.document()); err != nil || found.Target == "/dev/null" {
		return err
	}
	if h.isOnlyDefinition(&u) {
		if err := h.retire(ctx, u.Name); err != nil {
			return err
		}
	}
	if err := h.Withdraw(u.document()); err != nil || !h.isBooted() {
		return err
	}
	return h.rereadUnits(ctx)
}

// retire stops and disables a unit while systemd still knows how. It would otherwise run on, and leave dead links.
func (h definitions) retire(ctx context.Context, name unitName) error {
	if h.isBooted() {
		instances := string(name)
		if name.isTemplate() {
			instances = strings.Replace(instances, "@.", "@*.", 1)
		}
		state, _ := h.ask(ctx, "is-active", "--", instances)
		if state != "inactive" && state != "" {
			if err := h.perform(ctx, instances, stop); err != nil {
				return err
			}
		}
	}
	if state, _ := h.ask(ctx, "is-enabled", "--", string(name)); state != "enabled" && state != "indirect" {
		return nil
	}
	return h.enable(ctx, string(name), false)
}

// Import takes NAME, or NAME,DROP_IN.
func (definitions) Import(_ context.Context, id string, u *definition) error {
	name, dropIn, _ := strings.Cut(id, ",")
	if name == "" || strings.Contains(id, "/") {
		return errors.New("the ID is the name of a unit, or NAME,DROP_IN")
	}
	u.Name, u.DropIn = unitName(name), dropInName(dropIn)
	return nil
}
