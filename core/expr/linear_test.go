package expr_test

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/expr"
)

// idioms are what real modules write in a block with count. In them a is a resource with count, m one with for_each,
// ids a list, tags a map, and i the index of the instance.
var idioms = []string{
	`a[i].id`,
	`element(a[*].id, i)`,
	`element(concat(a[*].id, [""]), i)`,
	`element(coalescelist(a[*].id, ids), i)`,
	`length(a) > i`,
	`length(ids) > 0 ? ids[i] : null`,
	`lookup(tags, "k${i}", "")`,
	`lookup(m, "k${i}", null).id`,
	`try(a[i].missing, a[i].id, "")`,
	`try(a, [])[i]`,
	`can(m["k${i}"])`,
	`contains(ids, "id${i}")`,
	`contains(keys(m), "k${i}")`,
	`contains(toset(a[*].id), "id${i}")`,
	`index(ids, "id${i}")`,
	`values(m)[i].id`,
	`slice(ids, i, i + 1)`,
	`(i >= 0 ? a : [])[i]`,
	`(i >= 0 ? m : {})["k${i}"]`,
	`(i >= 0 ? ids : [])[i]`,
	`(i >= 0 ? a : null)[i]`,
	`merge(tags, { Name = "x" })["k${i}"]`,
	`{ for x in a : x.id => x }["id${i}"]`,
	`[for x in ids : length(a)][i]`,
	`[for x in ids : contains(ids, x)][i]`,
	`tolist(a)[i]`,
	`tomap(m)["k${i}"]`,
	`distinct(a[*].id)[i]`,
	`sort(a[*].id)[i]`,
	`compact(a[*].id)[i]`,
	`flatten([for x in a : [x.id]])[i]`,
	`concat([for x in ids : tolist([x])]...)[i]`,
	`merge([for x in ids : { (x) = x }]...)["id${i}"]`,
	`coalesce(a[*].id...)`,
	`zipmap(ids, a)["id${i}"]`,
	`setproduct(a[*].id, ["x"])[i]`,
	`length(setsubtract(a[*].id, ["x"]))`,
	`length(setunion(a[*].id, ids))`,
	`matchkeys(a, a[*].id, ids)[i]`,
	`formatlist("%s/32", a[*].id)[i]`,
	`alltrue([for x in a : x.id != ""])`,
}

func collections(n int) map[string]cty.Value {
	var objects, ids []cty.Value
	named := map[string]cty.Value{}
	tags := map[string]cty.Value{}
	for i := range n {
		id := cty.StringVal(fmt.Sprint("id", i))
		key := fmt.Sprint("k", i)
		object := cty.ObjectVal(map[string]cty.Value{"id": id, "size": cty.Zero})
		objects = append(objects, object)
		ids = append(ids, id)
		named[key] = object
		tags[key] = id
	}
	return map[string]cty.Value{
		"a":    cty.TupleVal(objects),
		"m":    cty.ObjectVal(named),
		"ids":  cty.ListVal(ids),
		"tags": cty.MapVal(tags),
	}
}

// allocated is the memory that n instances take to evaluate an expression over collections of n elements.
// Bytes, unlike a count of objects, also show a collection that is copied whole.
func allocated(t *testing.T, text string, n int, ownModules bool) float64 {
	t.Helper()
	source, diags := hclsyntax.ParseExpression([]byte(text), "test", hcl.InitialPos)
	require.Empty(t, diags)
	compiled := expr.Compile(source)
	shared := collections(n)
	var cache expr.Cache
	block := cache.NewContext(shared, functions)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range n {
		if ownModules {
			block = cache.NewContext(shared, functions)
		}
		_, diags := compiled.Value(block.With(map[string]cty.Value{"i": cty.NumberIntVal(int64(i))}))
		require.Empty(t, diags)
	}
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

// Four times the instances may cost a little over four times as much. A quadratic cost would be near sixteen.
func TestIdiomsAreLinear(t *testing.T) {
	for _, text := range idioms {
		for _, ownModules := range []bool{false, true} {
			growth := allocated(t, text, 400, ownModules) / allocated(t, text, 100, ownModules)
			assert.Less(t, growth, 5.5, "%s; each instance in a module of its own: %v", text, ownModules)
		}
	}
}

func TestACollectionGoesWithItsCache(t *testing.T) {
	t.Parallel()
	type payload struct{ text string }
	held := func() weak.Pointer[payload] {
		element := &payload{"held"}
		capsule := cty.CapsuleVal(cty.Capsule("payload", reflect.TypeFor[payload]()), element)
		collection := cty.TupleVal(slices.Repeat([]cty.Value{capsule}, 100))
		assert.True(t, new(expr.Cache).WhollyKnown(collection))
		assert.True(t, expr.WhollyKnown(collection))
		return weak.Make(element)
	}()
	runtime.GC()
	assert.Nil(t, held.Value())
}

// One block serves every call of its module, and the instances of two calls take turns.
func TestAPlaceKeepsItsResultBesideThatOfAnother(t *testing.T) {
	t.Parallel()
	source, diags := hclsyntax.ParseExpression([]byte(`costly(a)[i]`), "test", hcl.InitialPos)
	require.Empty(t, diags)
	compiled := expr.Compile(source)
	var calls int
	costly := map[string]function.Function{"costly": function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}},
		Type:   function.StaticReturnType(cty.List(cty.String)),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			calls++
			return cty.ListVal(args), nil
		},
	})}
	var cache expr.Cache
	for range 10 {
		for _, name := range []string{"first", "second"} {
			names := map[string]cty.Value{"a": cty.StringVal(name)}
			block := cache.NewContextAt(addr.Module{}.Child(name), names, costly)
			value, diags := compiled.Value(block.With(map[string]cty.Value{"i": cty.Zero}))
			require.Empty(t, diags)
			require.Equal(t, name, value.AsString())
		}
	}
	assert.Equal(t, 2, calls)
}
