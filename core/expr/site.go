package expr

import (
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
)

// site is one place in the tree of modules, during one run. What is compiled may serve many places and many runs, so
// its latest results are kept here. They displace none of another place, and no value outlives its run.
type site struct {
	cache        *Cache
	results      latest[*memo, *result]
	unifications latest[*conditional, *unification]
}

func (c *Cache) siteAt(place addr.Module) *site {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.sites == nil {
		c.sites = map[addr.Module]*site{}
	}
	if c.sites[place] == nil {
		c.sites[place] = &site{cache: c}
	}
	return c.sites[place]
}

// siteOf returns the site of the Context that a scope descends from, or else a new one.
func siteOf(scope *hcl.EvalContext) *site {
	for ; scope != nil; scope = scope.Parent() {
		if capsule, ok := scope.Variables[memoryName]; ok {
			return capsule.EncapsulatedValue().(*memory).site
		}
	}
	return &site{cache: new(Cache)}
}

func cacheOf(scope *hcl.EvalContext) *Cache { return siteOf(scope).cache }

// latest keeps one value for each key.
type latest[K comparable, V any] struct {
	mutex  sync.Mutex
	values map[K]V
}

func (l *latest[K, V]) get(key K) V {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.values[key]
}

func (l *latest[K, V]) set(key K, value V) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.values == nil {
		l.values = map[K]V{}
	}
	l.values[key] = value
}
