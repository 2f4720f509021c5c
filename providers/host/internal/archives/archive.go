// Package archives has host_archive.
//
// An archive is fetched, checked and unpacked in a private folder first. Only then are its entries put in place, each
// as a host_file would be. The state keeps a manifest of them, by which a plan finds drift without a download, and a
// destroy tells loam's bytes from all others.
package archives

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/loam/loam/plugin/sdk"
	"github.com/loam/loam/providers/host/files"
	"github.com/loam/loam/providers/host/machine"
)

// Types declares host_archive.
func Types(m *machine.Machine) []sdk.Type {
	return []sdk.Type{sdk.Resource[archive]{
		Name:    "host_archive",
		Doc:     "A download with a checksum, unpacked into a directory or kept as one file.",
		Handler: archives{m},
		Unnamed: func(a archive) []string { return m.Keep(string(a.Path)) },
	}}
}

type archive struct {
	Path     machine.Path        `loam:"path,required,replace" doc:"The directory to unpack into, or with unpack = false the file."`
	URL      sdk.Value[string]   `loam:"url" conflicts:"source" requires:"checksum"`
	Source   sdk.Value[string]   `loam:"source,localpath" pattern:"." doc:"A local file to use instead, outside the root directory."`
	Checksum sdk.Value[checksum] `loam:"checksum,optional,computed" doc:"The SHA-256 or SHA-512 of the archive, in hexadecimal."`
	Headers  map[string]string   `loam:"headers" requires:"url" doc:"For the request, such as Authorization."`
	Timeout  time.Duration       `loam:"timeout" default:"30m" doc:"For the whole download."`
	Unpack   bool                `loam:"unpack,replace" default:"true"`
	Strip    int                 `loam:"strip_components" min:"0" doc:"How many leading directories to drop from each name."`
	Mode     machine.Mode        `loam:"mode" doc:"Of a file that is not unpacked."`
	Owner    machine.Word        `loam:"owner" doc:"Of all that the archive holds."`
	Group    machine.Word        `loam:"group"`
	Repair   bool                `loam:"repair" default:"true" doc:"False leaves later changes to the files alone."`

	Manifest manifest `loam:"manifest,private"`
	// Unpacked is the recipe of the last apply that got to its end.
	Unpacked string `loam:"unpacked,private"`
	// Kept has the paths below that other resources manage, as of the last whole plan.
	Kept []string `loam:"kept,private"`
}

// recipe stands for all that decides what the manifest holds.
func (a *archive) recipe() string { return fmt.Sprintln(a.Checksum, a.Strip, a.Mode) }

type archives struct{ *machine.Machine }

func (archives) Validate(a archive) error {
	switch {
	case a.URL.IsNull() && a.Source.IsNull():
		return errors.New("url or source must be set")
	case a.Unpack && a.Mode != "":
		return sdk.At("mode", errors.New("needs unpack = false; what is unpacked has the modes that the archive gives"))
	case !a.Unpack && a.Strip > 0:
		return sdk.At("strip_components", errors.New("needs unpack = true"))
	}
	if text, known := a.URL.Get(); known {
		if parsed, err := url.Parse(text); err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
			return sdk.At("url", errors.New("must start with https:// or http://; for a local file, set source"))
		}
	}
	return nil
}

// Relate lets several archives fill one folder, and other resources have their say in what lies within.
func (h archives) Relate(a archive) sdk.Relations {
	place := h.Canonical(string(a.Path))
	relations := h.Own(string(a.Path), false)
	if a.Unpack {
		relations.Key = ""
		if sum, known := a.Checksum.Get(); known {
			relations.Key = fmt.Sprintf("the archive %.16s in %s", sum, place)
		}
		relations.Gathers = machine.KeptKey.Of(strings.TrimSuffix(h.Resolved(string(a.Path)), "/") + "/")
		relations.Conflicts = []string{machine.PurgeKey.Of(place), machine.VoidKey.Of(place)}
		// It follows the resource of the folder, or takes the folder over from one that leaves.
		machine.Take(&relations, machine.PathKey.Of(place))
	} else {
		relations.Aliases = append(relations.Aliases, machine.ContentKey.Of(place))
	}
	machine.FollowAccounts(&relations, string(a.Owner), string(a.Group))
	if source, known := a.Source.Get(); known {
		relations.Follow(h.SourceKey(source))
	}
	return relations
}

// Read leaves it to the plan to compare, as only that knows which paths others manage.
func (archives) Read(context.Context, *archive) error { return nil }

const mostRemarks = 50

func (h archives) Plan(ctx context.Context, plan *sdk.Plan[archive]) error {
	a := plan.Planned
	if plan.Config.Checksum.IsNull() {
		if err := planChecksum(plan); err != nil {
			return sdk.At("source", err)
		}
	}
	if plan.Gathered {
		a.Kept = nil
		for _, member := range plan.Members {
			a.Kept = append(a.Kept, strings.TrimPrefix(member.Key, string(machine.KeptKey)))
		}
	}
	switch {
	case a.Unpacked != a.recipe():
		plan.Acts = plan.Prior != nil
		if exists, _ := h.Exists(string(a.Path)); exists {
			plan.Remark = "Files in its way that loam did not write go to the backups."
		}
		return nil
	case plan.Partial || a.Unpack && !plan.Gathered:
		plan.Quiet = !plan.Partial
		return nil
	}
	isAsBefore := plan.Prior.Owner == a.Owner && plan.Prior.Group == a.Group
	steps, err := h.differences(ctx, a, !isAsBefore, plan.Vacated)
	if len(steps) > mostRemarks {
		steps = append(slices.Clip(steps[:mostRemarks]), fmt.Sprintf("and %d more", len(steps)-mostRemarks))
	}
	plan.Remark = strings.Join(steps, "\n")
	plan.Acts = len(steps) > 0
	plan.Quiet = !plan.Acts
	plan.Repairs = isAsBefore
	return err
}

// planChecksum takes the checksum from the source. It is unknown while an earlier step may still make that.
func planChecksum(plan *sdk.Plan[archive]) error {
	a := plan.Planned
	a.Checksum = sdk.Unknown[checksum]()
	name, known := a.Source.Get()
	if !known || plan.Pending {
		return nil
	}
	source, err := files.OpenSource(name)
	if machine.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	sum, err := machine.Checksum(source)
	a.Checksum = sdk.Known(checksum(sum))
	return err
}

func (h archives) access(ctx context.Context, a *archive) (machine.Access, error) {
	uid, errOwner := h.Owners().ID(ctx, string(a.Owner))
	gid, errGroup := h.OwningGroups().ID(ctx, string(a.Group))
	access := machine.Access{UID: uid, GID: gid, Mode: machine.Keep}
	return access, errors.Join(sdk.At("owner", errOwner), sdk.At("group", errGroup))
}

// place is the path on the machine of an entry in the manifest.
func (a *archive) place(name string) string { return path.Join(string(a.Path), name) }
