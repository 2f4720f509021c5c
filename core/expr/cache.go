package expr

import (
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/internal/syncmap"
)

// Cache keeps what has been worked out about the large collections that were used lately, so that the instances that
// share one do not each look through it. It also has the latest results of what they evaluate. It keeps those values
// alive, so it should last no longer than one run. The zero value is ready for use.
type Cache struct {
	mutex sync.Mutex
	// When the fresh entries fill the cache they grow stale, and the stale ones, not having been asked for since,
	// are dropped.
	fresh, stale map[uintptr]*analysis
	elements     int // of the fresh ones

	sites syncmap.Map[addr.Module, *site]
}

// A cache is full once it has this many elements, in no fewer than this many collections.
const (
	cacheElements    = 1 << 15
	cacheCollections = 32
)

// analysisOf returns nil for a value that is no large collection.
func (c *Cache) analysisOf(v cty.Value) *analysis {
	if v.LengthInt() < large {
		return nil
	}
	id := identity(v)
	if id == 0 {
		return nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if found := c.fresh[id]; found != nil {
		return found
	}
	found := c.stale[id]
	if found == nil {
		found = c.newAnalysis(v)
	}
	if c.fresh == nil || c.elements >= cacheElements && len(c.fresh) >= cacheCollections {
		c.stale = c.fresh
		c.fresh = map[uintptr]*analysis{}
		c.elements = 0
	}
	c.fresh[id] = found
	c.elements += v.LengthInt()
	return found
}

// analysis holds what has been worked out about one large collection.
type analysis struct {
	value     cty.Value // keeps its identity from being given to another
	summary   func() summary
	positions func() map[string]int // where each string first occurs

	mutex       sync.Mutex
	conversions []conversion
	filled      map[*typeexpr.Defaults]cty.Value
}

type conversion struct {
	to     cty.Type
	result cty.Value
}

func (c *Cache) newAnalysis(v cty.Value) *analysis {
	return &analysis{
		value:     v,
		filled:    map[*typeexpr.Defaults]cty.Value{},
		summary:   sync.OnceValue(func() summary { return c.summarizeElements(v) }),
		positions: sync.OnceValue(func() map[string]int { return positionsOfStrings(v) }),
	}
}

func positionsOfStrings(collection cty.Value) map[string]int {
	positions := make(map[string]int, collection.LengthInt())
	for at, element := range slices.Backward(collection.AsValueSlice()) {
		if element, _ := element.Unmark(); isText(element) {
			positions[element.AsString()] = at
		}
	}
	return positions
}

// conformOnce runs the conversion unless its result is known.
func (c *Cache) conformOnce(collection *analysis, to cty.Type) (cty.Value, bool) {
	collection.mutex.Lock()
	defer collection.mutex.Unlock()
	for _, done := range collection.conversions {
		if sameType(done.to, to) {
			return done.result, true
		}
	}
	result, ok := c.conformElements(collection.value, to)
	if ok && len(collection.conversions) < large {
		collection.conversions = append(collection.conversions, conversion{to, result})
	}
	return result, ok
}
