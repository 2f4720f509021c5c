package plan

import (
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/digest"
	"github.com/loam/loam/core/mark"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/schema"
)

var writeFixture = flag.Bool("write-fixture", false, "write the sample as the fixture of the current file version")

var builtin = addr.ProviderInstance{ProviderConfig: addr.ProviderConfig{Provider: addr.Builtin}}

func instance(text string) addr.Instance {
	parsed, err := addr.ParseInstance(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func thing(id, input cty.Value) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"id": id, "input": input})
}

// sample sets every field of every part of a file.
func sample() *File {
	f := sampleOfVersion1()
	f.Plan.Unread = 3
	f.Plan.RemoteSecrets = []cty.Value{cty.StringVal("secret")}
	from, to := instance("terraform_data.old"), instance("terraform_data.new[0]")
	f.Plan.Forgotten = Forgotten{[]Move{{from, to, true}}, []Ambiguity{{[]addr.Instance{from}, []addr.Instance{to}}}}
	f.Plan.Work = &Work{
		Cwd: "/work",
		Blocks: []BlockWork{
			{f.Plan.Changes[0].Addr.Block(), digest.Of("order"), digest.Of("sent"), []string{"input"}},
		},
		Calls:     []Call{{"main.tf", 12, "filesha256", []string{"env.yaml"}, digest.Of("content")}},
		Providers: []addr.ProviderConfig{f.Plan.Changes[0].Provider.ProviderConfig},
	}
	f.Plan.Invocations[0].Deposed = "0badcafe"
	f.Plan.Baseline = []byte("digest")
	f.Plan.Errors = []Error{{"Summary", "Detail.", "terraform_data.b", "main.tf", 4}}
	f.Plan.Changes[0].Notes.Identified = true
	f.Plan.Changes[0].Notes.Overwrites = true
	f.Plan.Changes[0].Notes.Vacates = f.Plan.Changes[0].Notes.Follows
	f.SchemaExcerpts = map[string][]byte{"a": {1, 2}, "b": {3}}
	return f
}

func sampleOfVersion1() *File {
	a, b := instance(`module.m["k"].terraform_data.a[0]`), instance(`terraform_data.b`)
	stored := state.New()
	stored.Lineage, stored.Serial, stored.WrittenBy = "lineage", 7, "1.15.0"
	stored.Objects[b.Current()] = &state.Object{Provider: builtin, Attributes: json.RawMessage(`{"id":"1"}`)}
	prior := stored.Clone()
	prior.Objects = map[addr.Object]*state.Object{a.Current(): stored.Objects[b.Current()]}
	prior.Outputs["o"] = state.Output{Value: cty.StringVal("x"), Sensitive: true}
	identity := cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal("n")})
	unknownID := cty.UnknownVal(cty.String).Refine().NotNull().StringPrefixFull("i-").NewValue()
	change := &Change{
		Addr:     addr.Object{Instance: a, Deposed: "0000abcd"},
		Previous: b,
		Action:   DeleteThenCreate,
		Reason:   ReplaceCannotUpdate,
		Provider: addr.ProviderInstance{
			ProviderConfig: addr.ProviderConfig{Module: a.Module.Module(), Provider: addr.Builtin, Alias: "x"},
			Key:            addr.NameKey("y"),
		},
		Before:         thing(cty.StringVal("1"), cty.MustParseNumberVal("0.1")),
		After:          thing(unknownID, cty.StringVal("s").Mark(mark.Sensitive)),
		Private:        []byte("private"),
		BeforeIdentity: identity,
		AfterIdentity:  identity,
		ReplacePaths:   []cty.Path{cty.GetAttrPath("input").IndexString("k").IndexInt(1)},
		Import:         &Import{ID: "1", Identity: identity},
		Generated:      "resource {}",
		WaitsFor:       []addr.Block{a.Block()},
		Notes: &Notes{
			Refresh: &Refresh{Causes: []addr.Instance{b}, More: 2, Owed: true},
			Found:   thing(cty.StringVal("0"), cty.NumberIntVal(3)),
			Remark:  "remark",
			Waits:   "waits",
			Batched: true,
			Follows: []addr.Instance{b},
		},
	}
	block := func() *schema.Block {
		return &schema.Block{Attributes: map[string]*schema.Attribute{"id": {Type: cty.String, Computed: true}}}
	}
	return &File{
		Release: "v0.1.0",
		Stamp:   json.RawMessage(`{"serial":7}`),
		Sources: config.Snapshot{
			Files:   map[string][]byte{"main.tf": []byte("# é")},
			Modules: map[string]config.SnapshotModule{"": {Dir: "."}},
		},
		Providers: []Selection{{addr.ImpliedProvider("null"), "3.2.4", []string{"h1:x"}}},
		Plan: &Plan{
			Mode:        Destroy,
			Timestamp:   time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
			Errored:     true,
			Variables:   map[string]cty.Value{"v": cty.SetVal([]cty.Value{cty.True})},
			Ephemeral:   []string{"token"},
			Targets:     []addr.Target{{Module: a.Module}},
			Excludes:    []addr.Target{{Resource: b.Resource}},
			Stored:      stored,
			Prior:       prior,
			Changes:     []*Change{change},
			Drift:       []*Change{change},
			Outputs:     []*OutputChange{{"o", Update, cty.StringVal("x"), cty.DynamicVal}},
			Invocations: []*Invocation{{instance("action.say.hello"), builtin, identity, b, "", "after_create", 1, 2}},
			Deferred:    []Deferral{{addr.Target{Module: a.Module}, "its count is not known"}},
			Checks: []state.CheckResult{{
				Kind:    state.CheckBlock,
				Address: "check.c",
				Status:  state.CheckFail,
				Instances: []state.CheckInstance{
					{Address: "check.c", Status: state.CheckFail, Failures: []string{"no"}},
				},
			}},
			Relevant: []Attribute{{b, cty.GetAttrPath("id")}},
			Schemas: Schemas{
				Providers: map[addr.Provider]*schema.Block{addr.Builtin: block()},
				Resources: map[Type]*schema.Resource{
					{addr.Builtin, addr.Managed, "terraform_data"}: {Version: 1, Block: block()},
				},
			},
		},
	}
}

func encode(t require.TestingT, f *File) []byte {
	data, err := f.Encode()
	require.NoError(t, err)
	return data
}

// A field that is added to a plan fails here until the layout stores it.
func TestEveryFieldIsStored(t *testing.T) {
	t.Parallel()
	data := encode(t, sample())
	f, err := Decode(data)
	require.NoError(t, err)
	p := f.Plan
	parts := []any{
		*f, *p, p.Schemas, *p.Work, p.Work.Blocks[0], p.Work.Calls[0], p.Errors[0],
		*p.Changes[0], *p.Changes[0].Import, *p.Outputs[0], *p.Invocations[0], p.Deferred[0], p.Relevant[0],
	}
	for _, part := range parts {
		for field, value := range reflect.ValueOf(part).Fields() {
			name := fmt.Sprintf("%T.%s", part, field.Name)
			assert.Equal(t, name == "plan.Import.Arguments", value.IsZero(), name)
		}
	}
	want := sample().Plan
	assert.Equal(t, want.Prior.Addresses(), p.Prior.Addresses())
	assert.Equal(t, want.Prior.Outputs, p.Prior.Outputs)
	assert.Equal(t, want.Changes[0].Provider, p.Changes[0].Provider)
	assert.True(t, want.Changes[0].After.RawEquals(p.Changes[0].After))
	assert.Equal(t, data, encode(t, f))
}

func TestEveryVersionStillOpens(t *testing.T) {
	t.Parallel()
	if *writeFixture {
		require.NoError(t, os.WriteFile(fmt.Sprintf("testdata/v%d.plan", fileVersion), encode(t, sample()), 0o600))
	}
	for version, want := range map[int]*File{1: sampleOfVersion1(), 2: sample()} {
		data, err := os.ReadFile(fmt.Sprintf("testdata/v%d.plan", version))
		require.NoError(t, err)
		f, err := Decode(data)
		require.NoError(t, err)
		assert.Equal(t, encode(t, want), encode(t, f), "version %d", version)
	}
}

func TestBrokenFilesAreRefused(t *testing.T) {
	t.Parallel()
	data := encode(t, sample())
	for at := 1; at < len(data); at++ {
		_, err := Decode(data[:at])
		require.ErrorContains(t, err, "cut off", "at byte %d", at)
		flipped := slices.Clone(data)
		flipped[at] ^= 0x10
		_, err = Decode(flipped)
		require.Error(t, err, "at byte %d", at)
	}
	newer := slices.Clone(data)
	binary.BigEndian.PutUint16(newer[versionAt:], fileVersion+1)
	for content, want := range map[string]string{
		"":                  "empty",
		"PK\x03\x04...":     "Terraform and OpenTofu",
		`{"version":4}`:     "not a plan",
		string(newer):       "use the release that made it",
		string(data) + "\n": "damaged",
	} {
		_, err := Decode([]byte(content))
		assert.ErrorContains(t, err, want)
	}
}

func TestEphemeralValuesAreNeverSaved(t *testing.T) {
	t.Parallel()
	f := sample()
	f.Plan.Variables["v"] = cty.TupleVal([]cty.Value{cty.StringVal("token").Mark(mark.Ephemeral)})
	_, err := f.Encode()
	assert.ErrorContains(t, err, "ephemeral")
}

func drawType(t *rapid.T, depth int) cty.Type {
	if depth == 0 {
		primitives := []cty.Type{cty.String, cty.Number, cty.Bool, cty.DynamicPseudoType}
		return rapid.SampledFrom(primitives).Draw(t, "primitive")
	}
	a, b := drawType(t, depth-1), drawType(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	return rapid.SampledFrom([]cty.Type{
		a,
		cty.List(a),
		cty.Set(a),
		cty.Map(a),
		cty.Tuple([]cty.Type{a, b}),
		cty.Object(map[string]cty.Type{"b": a, "a": b}),
		cty.EmptyObject,
	}).Draw(t, "type")
}

func drawValue(t *rapid.T, ty cty.Type) cty.Value {
	switch form := rapid.IntRange(0, 9).Draw(t, "form"); {
	case form == 9:
		return drawValue(t, ty).Mark(mark.Sensitive)
	case form == 8:
		return cty.UnknownVal(ty)
	case form == 7 || ty == cty.DynamicPseudoType:
		return cty.NullVal(ty)
	case form == 6 && ty == cty.Number:
		return cty.UnknownVal(ty).Refine().NumberRangeLowerBound(cty.Zero, false).NewValue()
	case form == 6 && ty.IsCollectionType():
		return cty.UnknownVal(ty).Refine().NotNull().CollectionLengthLowerBound(2).NewValue()
	case ty == cty.String:
		return cty.StringVal(rapid.String().Draw(t, "string"))
	case ty == cty.Number:
		return cty.NumberVal(big.NewFloat(rapid.Float64().Draw(t, "number")))
	case ty == cty.Bool:
		return cty.BoolVal(form%2 == 0)
	case ty.IsTupleType():
		return cty.TupleVal([]cty.Value{drawValue(t, ty.TupleElementType(0)), drawValue(t, ty.TupleElementType(1))})
	case ty.IsObjectType() && ty.HasAttribute("a"):
		return cty.ObjectVal(map[string]cty.Value{
			"a": drawValue(t, ty.AttributeType("a")),
			"b": drawValue(t, ty.AttributeType("b")),
		})
	case ty.IsObjectType():
		return cty.EmptyObjectVal
	case ty.IsMapType():
		return cty.MapVal(map[string]cty.Value{"": drawValue(t, ty.ElementType()), "k": drawValue(t, ty.ElementType())})
	case ty.IsSetType():
		return cty.SetVal([]cty.Value{drawValue(t, ty.ElementType())})
	case form == 0:
		return cty.ListValEmpty(ty.ElementType())
	default:
		return cty.ListVal([]cty.Value{drawValue(t, ty.ElementType()), drawValue(t, ty.ElementType())})
	}
}

func TestValuesComeBackTheSame(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		p := &Plan{}
		types := []cty.Type{drawType(t, 3), drawType(t, 1)}
		draw := func() cty.Value { return drawValue(t, rapid.SampledFrom(types).Draw(t, "of")) }
		for range 4 {
			o := &OutputChange{Before: draw(), After: draw()}
			p.Outputs = append(p.Outputs, o, &OutputChange{Before: o.After, After: o.After})
		}
		f, err := Decode(encode(t, &File{Plan: p}))
		require.NoError(t, err)
		for at, want := range p.Outputs {
			got := f.Plan.Outputs[at]
			require.True(t, want.Before.RawEquals(got.Before), "%#v became %#v", want.Before, got.Before)
			require.True(t, want.After.RawEquals(got.After), "%#v became %#v", want.After, got.After)
		}
	})
}

func TestWriteFileIsPrivate(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "saved")
	require.NoError(t, os.WriteFile(path, []byte("old and longer"), 0o644))
	require.NoError(t, WriteFile(path, []byte("new")))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "new", string(content))
	if info, err := os.Stat(path); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
	assert.ErrorIs(t, WriteFile(filepath.Join(path+".d", "saved"), nil), os.ErrNotExist)
}

func TestWriteFileFollowsALinkAndReplacesADanglingOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "target")
	if err := os.Symlink(target, link); err != nil {
		t.Skip("links cannot be made here")
	}
	require.NoError(t, os.WriteFile(target, []byte("old"), 0o600))
	require.NoError(t, WriteFile(link, []byte("new")))
	content, err := os.ReadFile(target)
	require.NoError(t, err)
	assert.Equal(t, "new", string(content))

	require.NoError(t, os.Remove(target))
	require.NoError(t, WriteFile(link, []byte("again")))
	assert.FileExists(t, link)
	assert.NoFileExists(t, target)
}

// FuzzDecode seals each input, so that it gets past the checksum.
func FuzzDecode(f *testing.F) {
	for _, file := range []*File{sample(), {Plan: &Plan{}}} {
		data := encode(f, file)
		f.Add(data[bodyAt : len(data)-checksumSize])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		file, err := Decode(seal(append(make([]byte, bodyAt), body...)))
		if err != nil {
			return
		}
		_, err = Decode(encode(t, file))
		require.NoError(t, err)
	})
}

func BenchmarkFile(b *testing.B) {
	f := &File{Plan: &Plan{}}
	for at := range 100_000 {
		address := instance("terraform_data.a").Instance(addr.IndexKey(at))
		tags := cty.MapVal(map[string]cty.Value{"name": cty.StringVal("web")})
		value := thing(cty.StringVal(fmt.Sprint("id-", at)), tags)
		f.Plan.Changes = append(f.Plan.Changes, &Change{
			Addr:     address.Current(),
			Previous: address,
			Provider: builtin,
			Before:   value,
			After:    value,
		})
	}
	data := encode(b, f)
	b.Run("encode", func(b *testing.B) {
		for b.Loop() {
			encode(b, f)
		}
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			_, err := Decode(data)
			require.NoError(b, err)
		}
	})
}
