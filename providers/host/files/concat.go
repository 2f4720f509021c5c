package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loam/loam/plugin/sdk"
	"github.com/loam/loam/providers/host/machine"
)

// concat has no attribute for its content, as its fragments may refer to it. It gathers them instead.
type concat struct {
	Path            machine.Path            `loam:"path,required,replace,id"`
	Ensure          machine.Presence        `loam:"ensure" default:"present"`
	Mode            sdk.Value[machine.Mode] `loam:"mode,optional,computed"`
	Owner           sdk.Value[machine.Word] `loam:"owner,optional,computed"`
	Group           sdk.Value[machine.Word] `loam:"group,optional,computed"`
	EnsureNewline   bool                    `loam:"ensure_newline" doc:"End each fragment with a newline if it has none."`
	ValidateCommand string                  `loam:"validate_command" doc:"A shell line that must accept the new file, whose path replaces %."`
	Backup          *bool                   `loam:"backup" doc:"False keeps no copy of what is overwritten or removed."`
	Assembled       *string                 `loam:"assembled,private"`    // from the last plan to the apply
	Awaited         string                  `loam:"awaited,private"`      // or else the fragment that was not known
	Written         string                  `loam:"written,private"`      // the checksum of the last content
	HoldsSecret     bool                    `loam:"holds_secret,private"` // that content had a sensitive fragment
	Adopted         bool                    `loam:",adopted"`
}

func (c *concat) ownership() ownership { return ownership{&c.Mode, &c.Owner, &c.Group} }

// asFile is the host_file that does the same.
func (c *concat) asFile() *file {
	f := &file{
		Path:            c.Path,
		Ensure:          machine.File,
		Mode:            c.Mode,
		Owner:           c.Owner,
		Group:           c.Group,
		ValidateCommand: c.ValidateCommand,
		Backup:          c.Backup,
	}
	if c.Ensure == machine.Absent {
		f.Ensure = machine.Nothing
	}
	if c.Assembled != nil {
		f.Content = sdk.Known(*c.Assembled)
	}
	return f
}

// A zero byte, which no path holds, ends these keys, so that none is a prefix of another.
func concatKey(path string) string   { return "concat:" + path + "\x00" }
func fragmentKey(path string) string { return "fragment:" + path + "\x00" }

type concats struct{ *machine.Machine }

func (h concats) Relate(c concat) sdk.Relations {
	f := c.asFile()
	f.Content = sdk.Unknown[string]()
	relations := files(h).Relate(*f)
	path := h.Canonical(string(c.Path))
	relations.Aliases = append(relations.Aliases, concatKey(path))
	if c.Ensure == machine.Present {
		relations.Aliases = append(relations.Aliases, machine.ContentKey.Of(path))
	}
	relations.Gathers = fragmentKey(path)
	relations.GathersType = "host_fragment"
	return relations
}

func (h concats) Read(ctx context.Context, c *concat) error {
	f := c.asFile()
	if err := files(h).Read(ctx, f); err != nil {
		return err
	}
	c.Mode = f.Mode
	c.Owner = f.Owner
	c.Group = f.Group
	return c.Ensure.Observe(f.Ensure != machine.Nothing)
}

func (h concats) Plan(ctx context.Context, plan *sdk.Plan[concat]) (err error) {
	c := plan.Planned
	if plan.Prior != nil {
		c.ownership().respell(ctx, h.Machine, plan.Prior.ownership())
	}
	if !plan.Gathered || c.Ensure == machine.Absent {
		return nil
	}
	c.HoldsSecret = plan.GathersSecret
	c.Assembled, c.Awaited, err = assemble(plan.Members, c.EnsureNewline)
	if err != nil {
		return err
	} else if c.Assembled == nil {
		plan.Acts = true
		plan.Remark = "Its content is known once that of " + c.Awaited + " is."
		return nil
	}
	access := machine.Access{UID: machine.Keep, GID: machine.Keep, Mode: plan.Config.Mode.Or("").Bits()}
	before := ""
	mode := shownMode(nil, access)
	entry, err := h.Open(string(c.Path))
	if err == nil {
		defer entry.Close()
	} else if !machine.Missing(err) {
		return err
	}
	isFile := err == nil && entry.Kind() == machine.File
	if isFile {
		before, err = entry.Describe(*c.Assembled)
		if err != nil {
			return err
		}
		mode = shownMode(entry, access)
	}
	plan.Acts = !isFile || before != *c.Assembled
	plan.Remark = machine.Diff(string(c.Path), before, *c.Assembled, mode)
	if prior := plan.Prior; prior != nil {
		if prior.HoldsSecret && plan.Acts {
			plan.Remark = "The content of " + string(c.Path) +
				" changes. It is not shown, as it had a sensitive fragment."
		}
		plan.Quiet = !plan.Acts && prior.Mode == c.Mode && prior.Owner == c.Owner && prior.Group == c.Group
		plan.Repairs = prior.Written == checksumOf(*c.Assembled)
	}
	if plan.Replaces {
		return files(h).rehearse(ctx, c.asFile(), plan.Config.ownership(), plan.Pending)
	}
	return nil
}

func checksumOf(text string) string {
	sum, _ := machine.Checksum(strings.NewReader(text)) // a string can always be read
	return sum
}

// piece is what a fragment tells its concat. The content is nil while it is not known.
type piece struct {
	Order   string
	Content *string
}

// assemble joins the fragments by order, numbers first, and then by address. Or else it names one that is not known.
func assemble(members []sdk.Member, newlines bool) (content *string, awaited string, err error) {
	pieces := make([]piece, len(members))
	for i, member := range members {
		if err := json.Unmarshal([]byte(member.Payload), &pieces[i]); err != nil || pieces[i].Content == nil {
			return nil, member.Address, err
		}
	}
	slices.SortStableFunc(pieces, func(a, b piece) int {
		x, errX := strconv.ParseFloat(a.Order, 64)
		y, errY := strconv.ParseFloat(b.Order, 64)
		switch {
		case errX == nil && errY == nil:
			return cmp.Compare(x, y)
		case errX == nil:
			return -1
		case errY == nil:
			return 1
		}
		return strings.Compare(a.Order, b.Order)
	})
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(*p.Content)
		if newlines && !strings.HasSuffix(*p.Content, "\n") {
			text.WriteByte('\n')
		}
	}
	return new(text.String()), "", nil
}

func (h concats) Create(ctx context.Context, c *concat) error {
	return h.Update(ctx, concat{Ensure: machine.Absent}, c)
}

func (h concats) Update(ctx context.Context, prior concat, c *concat) error {
	switch {
	case c.Awaited != "":
		return fmt.Errorf("the content of %s is still not known, as it comes after this file; "+
			"write its target as a path, not as a reference", c.Awaited)
	case c.Assembled == nil && c.Ensure == machine.Present && prior.Ensure == machine.Absent:
		return errors.New("the file can be made only by a plan that has all its fragments; " +
			"fix any errors of the plan, and leave out -target and -exclude")
	}
	c.Adopted = machine.Adopts(c.Adopted, prior.Ensure == machine.Absent, c.Ensure == machine.Absent)
	f := c.asFile()
	config := sdk.ConfigOf[concat](ctx)
	err := files(h).apply(ctx, f, config.ownership())
	c.Mode = f.Mode
	c.Owner = f.Owner
	c.Group = f.Group
	if c.Assembled != nil {
		c.Written = checksumOf(*c.Assembled)
	}
	c.Assembled = nil
	return err
}

func (h concats) Delete(ctx context.Context, c concat) error {
	return files(h).Delete(ctx, *c.asFile())
}

// fragment exists only in the state.
type fragment struct {
	Target  machine.Path      `loam:"target,required,id" doc:"The path of the host_concat."`
	Content sdk.Value[string] `loam:"content,required"`
	Order   sdk.Value[string] `loam:"order" default:"10" doc:"Numbers come first and by size, then other texts. Ties go by address."`
}

type fragments struct{ *machine.Machine }

func (h fragments) Relate(f fragment) sdk.Relations {
	told := piece{Order: f.Order.Or("")}
	if content, known := f.Content.Get(); known && !f.Order.IsUnknown() {
		told.Content = &content
	}
	payload, _ := json.Marshal(told) // strings always encode
	path := h.Canonical(string(f.Target))
	relations := sdk.Relations{Aliases: []string{fragmentKey(path)}, Gathers: concatKey(path), Payload: string(payload)}
	relations.GathersType = "host_concat"
	relations.Precede(concatKey(path))
	return relations
}

func (fragments) Plan(_ context.Context, plan *sdk.Plan[fragment]) error {
	switch target := plan.Planned.Target; {
	case target == "":
		return sdk.At("target", errors.New("must be known at plan, for the file's plan to be true"))
	case plan.Gathered && len(plan.Members) == 0:
		return sdk.At("target", fmt.Errorf("no host_concat has the path %s; declare one", target))
	}
	return nil
}

func (fragments) Create(context.Context, *fragment) error           { return nil }
func (fragments) Read(context.Context, *fragment) error             { return nil }
func (fragments) Update(context.Context, fragment, *fragment) error { return nil }
func (fragments) Delete(context.Context, fragment) error            { return nil }
