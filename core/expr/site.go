package expr

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/internal/syncmap"
)

// site is one place in the tree of modules, during one run. What is compiled may serve many places and many runs, so
// its latest results are kept here. They displace none of another place, and no value outlives its run.
type site struct {
	cache        *Cache
	results      syncmap.Map[*memo, *result]
	unifications syncmap.Map[*conditional, *unification]
}

func (c *Cache) siteAt(place addr.Module) *site {
	return c.sites.Obtain(place, func() *site { return &site{cache: c} })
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
