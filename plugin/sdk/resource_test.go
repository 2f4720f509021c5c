package sdk_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/plugin"
	"github.com/loam/loam/plugin/sdk"
	"github.com/loam/loam/plugin/sdk/sdktest"
)

func lines(each ...string) string { return strings.Join(each, "\n") }

func TestLifeOfAnObject(t *testing.T) {
	t.Parallel()
	d, provider := newDisk()
	p := sdktest.Start(t, provider, "")
	motd := p.Resource("test_file")

	change := motd.Apply(lines(`path = "/etc//motd"`, `text = "hello"`, `password = "s3cret"`))
	assert.Equal(t, sdktest.Create, change.Action)
	assert.Equal(t, "path:/etc/motd", change.Notes.Key)
	assert.Equal(t, []plugin.Edge{{"path:/etc", "path:/"}}, change.Notes.After)
	assert.True(t, change.Notes.Absorbs)
	stored := []string{motd.Get("path"), motd.Get("mode"), motd.Get("size"), motd.Get("password")}
	assert.Equal(t, []string{"/etc//motd", "0644", "5", "null"}, stored)

	change = motd.Apply(lines(`path = "/etc/motd"`, `text = "hello"`, `mode = "644"`))
	assert.Equal(t, sdktest.Nothing, change.Action, "only the spelling differs")

	change = motd.Apply(lines(`path = "/etc/motd"`, `text = ""`))
	assert.Equal(t, []string{"text"}, change.Changed)
	assert.False(t, change.After.GetAttr("size").IsKnown())
	assert.False(t, change.Notes.Absorbs)

	assert.Equal(t, sdktest.Update, motd.Drift(func() { d.put("/etc/motd", entry{"edited", "0644"}) }).Action)
	motd.Import("/etc//motd", "text")
	require.NoError(t, motd.Notify())
	assert.Equal(t, cty.StringVal("0644"), p.List("test_file")["/etc/motd"].GetAttr("mode"))

	assert.Equal(t, sdktest.Replace, motd.Apply(`path = "/etc/banner"`).Action)
	motd.Destroy()
	assert.Equal(t, []string{
		"write /etc/motd #1 s3cret", "write /etc/motd #2", "write /etc/motd #3", "touch /etc/motd", "remove /etc/motd",
		"write /etc/banner #1", "remove /etc/banner",
	}, d.events())
}

func TestAdoption(t *testing.T) {
	t.Parallel()
	d, provider := newDisk()
	d.put("/old", entry{"original", "0600"})
	old := sdktest.Start(t, provider, "").Resource("test_file")

	same := old.Plan(lines(`path = "/old"`, `mode = "600"`))
	assert.Equal(t, sdktest.Adopt, same.Action)
	assert.True(t, same.Notes.Quiet)
	assert.False(t, old.Plan(lines(`path = "/old"`, `text = unknown`)).Notes.Quiet)
	assert.Equal(t, sdktest.Create, old.Plan(`path = unknown`).Action)

	change := old.Apply(lines(`path = "/old"`, `text = "managed"`))
	assert.Equal(t, cty.StringVal("original"), change.Before.GetAttr("text"))
	assert.False(t, change.Notes.Quiet)
	assert.Equal(t, "0600", old.Get("mode"))
	old.Apply(lines(`path = "/old"`, `text = "again"`))
	old.Destroy()
	assert.Equal(t, entry{"again", "0600"}, d.files["/old"], "what was adopted is only forgotten")
}

func TestFailures(t *testing.T) {
	t.Parallel()
	_, provider := newDisk()
	f := sdktest.Start(t, provider, "").Resource("test_file")
	attempt := func(fault string) error {
		_, err := f.TryApply(lines(`path = "/a"`, `text = "`+fault+`"`, `fault = "`+fault+`"`))
		return err
	}

	require.EqualError(t, attempt("refuse"), "Cannot create test_file: text: the disk is full")
	require.ErrorContains(t, attempt("panic"), "The provider test panicked: torn cable")
	assert.True(t, f.Value().IsNull())
	require.ErrorContains(t, attempt("partial"), "no sync")
	assert.Equal(t, sdktest.Replace, f.Apply(`path = "/a"`).Action, "the half-made object was recorded")

	require.ErrorContains(t, attempt("refuse"), "Cannot update test_file")
	require.Error(t, attempt("panic"))
	assert.Equal(t, "null", f.Get("text"))
	require.Error(t, attempt("partial"))
	assert.Equal(t, "partial", f.Get("text"))

	for config, want := range map[string]string{
		`path = "relative"`:                   "path: must be absolute",
		lines(`path = "/a"`, `mode = "rwx"`):  "mode: must be octal.",
		lines(`path = "/a"`, `fault = "odd"`): "fault: must be one of refuse, partial, panic.",
	} {
		_, err := f.TryPlan(config)
		require.ErrorContains(t, err, want)
	}
	_, err := f.TryImport("/missing")
	require.ErrorContains(t, err, "no object")
}

type (
	sizeV0 struct {
		Label string `loam:"label"`
		Size  string `loam:"size"`
	}
	sizeV1 struct {
		Label     string `loam:"label"`
		Kilobytes int    `loam:"kilobytes"`
	}
	sizeV2 struct {
		Label string `loam:"label"`
		Bytes int    `loam:"bytes,required"`
		Tier  string `loam:"tier" default:"cold"`
	}
)

var (
	fromV0 = sdk.From(0, func(old sizeV0) (sizeV1, error) {
		kilobytes, err := strconv.Atoi(strings.TrimSuffix(old.Size, "k"))
		return sizeV1{old.Label, kilobytes}, err
	})
	fromV1 = sdk.From(1, func(old sizeV1) (sizeV2, error) {
		return sizeV2{old.Label, old.Kilobytes * 1024, "cold"}, nil
	})
)

func TestUpgrades(t *testing.T) {
	t.Parallel()
	declared := thing[sizeV2]()
	declared.Version = 2
	declared.Upgrades = []sdk.Upgrade{fromV1, fromV0}
	r := sdktest.Start(t, provide(declared), "").Resource("test_thing")

	for _, stored := range []struct {
		version    int64
		json, want string
	}{
		{0, `{"size":"big"}`, "from version 0"},
		{3, `{}`, "use a later one"},
		{1, `{"kilobytes":"x"}`, "does not fit version 1"},
	} {
		r.Restore(stored.version, stored.json)
		_, err := r.TryPlan(`bytes = 1`)
		require.ErrorContains(t, err, stored.want)
	}
	for version, stored := range []string{
		`{"label":"","size":"2k","removed":1}`,
		`{"label":"","kilobytes":2}`,
		`{"label":"","bytes":2048,"tier":"cold"}`,
	} {
		r.Restore(int64(version), stored)
		assert.Equal(t, sdktest.Nothing, r.Plan(lines(`bytes = 2048`, `label = ""`)).Action, stored)
	}
}

// command runs while its guard says so.
type command struct {
	Line string         `loam:"line,required"`
	Runs sdk.Value[int] `loam:"runs,computed,stable"`
}

type commands struct {
	idle[command]
	due *bool
}

func (c commands) Plan(_ context.Context, plan *sdk.Plan[command]) error {
	plan.Absorbs = *c.due
	if *c.due {
		plan.Planned.Runs = sdk.Unknown[int]()
		plan.Remark = "the guard holds"
	}
	if plan.Config.Line == "other" {
		plan.Replace("line")
	}
	return nil
}

func (c commands) Create(ctx context.Context, object *command) error {
	return c.Update(ctx, command{}, object)
}

func (c commands) Update(_ context.Context, prior command, object *command) error {
	if object.Runs.IsUnknown() {
		*c.due = false
		object.Runs = sdk.Known(prior.Runs.Or(0) + 1)
	}
	return nil
}

func TestAGuardRunsAtPlan(t *testing.T) {
	t.Parallel()
	due := true
	declared := sdk.Resource[command]{Name: "test_exec", Handler: commands{due: &due}}
	r := sdktest.Start(t, provide(declared), "").Resource("test_exec")
	r.Apply(`line = "make"`)
	due = true
	change := r.Apply(`line = "make"`)
	assert.Equal(t, sdktest.Update, change.Action)
	assert.Equal(t, "the guard holds", change.Notes.Remark)
	assert.True(t, change.Notes.Absorbs)
	r.Apply(`line = "make all"`)
	assert.Equal(t, "2", r.Get("runs"))
	assert.Equal(t, sdktest.Replace, r.Apply(`line = "other"`).Action)
}

type account struct {
	Region string `loam:"region" default:"north" env:"TEST_REGION" oneof:"north south"`
	Token  string `loam:"token,sensitive"`
}

type lookup struct {
	Name   string `loam:"name,required"`
	Answer string `loam:"answer,computed"`
}

func TestProviderBlockDataAndFunctions(t *testing.T) {
	config := &account{}
	provider := provide(
		sdk.DataSource[lookup]{Name: "test_lookup", Read: func(_ context.Context, l *lookup) error {
			l.Answer = l.Name + "." + config.Region
			return nil
		}},
		sdk.Function{
			Name:   "join",
			Params: []string{"separator", "parts"},
			Func: func(separator *string, parts ...string) (string, error) {
				if separator == nil {
					return "", sdk.At("separator", errors.New("is null"))
				}
				return strings.Join(parts, *separator), nil
			},
		},
	)
	provider.Config = config
	answer := func(block string) (string, error) {
		value, err := sdktest.Start(t, provider, block).Data("test_lookup", `name = "www"`)
		if err != nil {
			return "", err
		}
		return value.GetAttr("answer").AsString(), nil
	}
	for _, c := range []struct{ variable, block, want string }{
		{"", "", "www.north"},
		{"south", "", "www.south"},
		{"south", `region = "north"`, "www.north"},
	} {
		t.Setenv("TEST_REGION", c.variable)
		got, err := answer(c.block)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
	_, err := answer(`region = unknown`)
	require.ErrorContains(t, err, "not configured")

	p := sdktest.Start(t, provider, "")
	joined, err := p.Call("join", cty.StringVal("-"), cty.StringVal("a"), cty.StringVal("b"))
	require.NoError(t, err)
	assert.Equal(t, cty.StringVal("a-b"), joined)
	_, err = p.Call("join", cty.NullVal(cty.String))
	require.EqualError(t, err, "is null")
}

// digest plans a private field, as a provider does for what it must not show.
type digest struct {
	Text string `loam:"text"`
	Sum  int    `loam:"sum,private"`
}

type digests struct {
	idle[digest]
	seen *[][2]int
}

func (digests) Plan(_ context.Context, plan *sdk.Plan[digest]) error {
	plan.Planned.Sum = len(plan.Config.Text)
	return nil
}

func (d digests) Update(_ context.Context, prior digest, planned *digest) error {
	*d.seen = append(*d.seen, [2]int{prior.Sum, planned.Sum})
	if planned.Text == "fail" {
		return errors.New("refused")
	}
	return nil
}

func TestPlannedPrivateFieldsWaitForTheirUpdate(t *testing.T) {
	t.Parallel()
	var seen [][2]int
	declared := sdk.Resource[digest]{Name: "test_digest", Handler: digests{seen: &seen}}
	r := sdktest.Start(t, provide(declared), "").Resource("test_digest")
	r.Apply(`text = "a"`)
	_, err := r.TryApply(`text = "fail"`)
	require.Error(t, err)
	r.Apply(`text = "ab"`)
	r.Apply(`text = "abc"`)
	assert.Equal(t, [][2]int{{1, 4}, {1, 2}, {2, 3}}, seen)
}
