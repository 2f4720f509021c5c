package config

import (
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/schema"
)

// compiledBody is a body in the native syntax that has met its schema without a diagnostic.
type compiledBody struct {
	source *hclsyntax.Body
	schema *schema.Block
	body   *expr.Body
}

// latestBody is shared by the copies of a Resource.
type latestBody = atomic.Pointer[compiledBody]

// CompileBody is expr.CompileBody for the resource's Body. The work is done once for all the places of its module,
// and for all the loads that share a Cache.
func (r *Resource) CompileBody(block *schema.Block) (*expr.Body, hcl.Diagnostics) {
	source, isNative := r.Body.(*hclsyntax.Body)
	if !isNative || r.compiled == nil {
		return expr.CompileBody(r.Body, block)
	}
	if latest := r.compiled.Load(); latest != nil && latest.source == source && latest.schema == block {
		return latest.body, nil
	}
	body, diags := expr.CompileBody(source, block)
	if len(diags) == 0 {
		r.compiled.Store(&compiledBody{source: source, schema: block, body: body})
	}
	return body, diags
}
