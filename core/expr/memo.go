package expr

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// evaluator is a compiled expression, argument or body.
type evaluator interface {
	Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics)
}

// memo evaluates something once for all the instances or iterations that it does not depend on.
//
// Its result is kept in the outermost memory that sees every name it uses. Module instances share no memory,
// so their site keeps the latest result, which is given again when the references have the same values.
type memo struct {
	inner     evaluator
	needs     needs
	names     []string
	impure    bool
	templated bool // a template may make an impure call that cannot be seen from here
	// constant is the value of what has neither a reference nor a call, and so is the same in every run.
	constant atomic.Pointer[cty.Value]
}

type result struct {
	inputs    []cty.Value
	functions []function.Function
	value     cty.Value
	diags     hcl.Diagnostics
	volatile  bool
}

// impureCalls lets a memo notice the impure calls that a template makes. cty hands a function nothing but its
// arguments, so the count cannot belong to a run. A call in another run only makes a memo evaluate again.
var impureCalls atomic.Uint64

func impure(name string) bool { return name == "uuid" || name == "timestamp" || name == "bcrypt" }

func newMemo(needs needs, inner evaluator) *memo {
	m := &memo{inner: inner, needs: needs}
	for _, variable := range needs.variables {
		if name := variable.RootName(); !slices.Contains(m.names, name) {
			m.names = append(m.names, name)
		}
	}
	for _, call := range needs.calls {
		name := plainName(call.Name)
		m.impure = m.impure || impure(name)
		m.templated = m.templated || name == "templatefile" || name == "templatestring"
	}
	return m
}

func (m *memo) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if len(m.needs.variables) == 0 && len(m.needs.calls) == 0 {
		return m.constantValue(scope)
	}
	home, memory := m.home(scope)
	if memory == nil || m.impure {
		return m.inner.Value(scope)
	}
	var r *result
	if home == scope {
		r = m.recall(home, memory.site)
	} else {
		r = memory.slot(m, home)()
		if r.volatile {
			return m.inner.Value(scope)
		}
	}
	// Callers add to diagnostics, so each gets its own.
	var diags hcl.Diagnostics
	for _, diag := range r.diags {
		diags = append(diags, new(*diag))
	}
	return r.value, diags
}

func (m *memo) constantValue(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if known := m.constant.Load(); known != nil {
		return *known, nil
	}
	value, diags := m.inner.Value(scope)
	if len(diags) == 0 {
		m.constant.Store(&value)
	}
	return value, diags
}

// home finds the outermost memory within which none of the names is bound again.
func (m *memo) home(scope *hcl.EvalContext) (home *hcl.EvalContext, found *memory) {
	for ; scope != nil; scope = scope.Parent() {
		if capsule, ok := scope.Variables[memoryName]; ok {
			home = scope
			found = capsule.EncapsulatedValue().(*memory)
			continue
		}
		for _, name := range m.names {
			if _, bound := scope.Variables[name]; bound {
				return home, found
			}
		}
	}
	return home, found
}

func (m *memo) recall(scope *hcl.EvalContext, at *site) *result {
	r := &result{
		inputs:    make([]cty.Value, len(m.needs.variables)),
		functions: make([]function.Function, len(m.needs.calls)),
	}
	for i, variable := range m.needs.variables {
		r.inputs[i] = input(scope, variable)
	}
	for i, call := range m.needs.calls {
		r.functions[i], _ = findFunction(scope, call.Name)
	}
	latest, isKnown := at.results.Get(m)
	if isKnown && slices.Equal(latest.functions, r.functions) && slices.EqualFunc(latest.inputs, r.inputs, same) {
		return latest
	}
	before := impureCalls.Load()
	r.value, r.diags = m.inner.Value(scope)
	r.volatile = m.templated && impureCalls.Load() != before
	if !r.volatile {
		at.results.Set(m, r)
	}
	return r
}

// input is the value of a reference, or of as much of it as exists.
func input(scope *hcl.EvalContext, variable hcl.Traversal) cty.Value {
	for n := len(variable); n > 0; n-- {
		if value, diags := variable[:n].TraverseAbs(scope); !diags.HasErrors() {
			if n < len(variable) {
				return value.Mark(shortBy(len(variable) - n))
			}
			return value
		}
	}
	return cty.DynamicVal.Mark(shortBy(len(variable)))
}

// shortBy tells an input that stops before its reference's end from an equal one that does not.
type shortBy int

// memory holds the results of memos for the life of a scope. It stands among the scope's variables,
// which are all that hcl hands down to a node, under a name that no expression can spell.
type memory struct {
	site  *site
	mutex sync.Mutex
	slots map[*memo]func() *result
}

const memoryName = "(remembered results)"

var memoryType = cty.Capsule("memory", reflect.TypeFor[memory]())

func withMemory(scope *hcl.EvalContext, at *site) *hcl.EvalContext {
	return bind(scope, map[string]cty.Value{memoryName: cty.CapsuleVal(memoryType, &memory{site: at})})
}

func (y *memory) slot(m *memo, home *hcl.EvalContext) func() *result {
	y.mutex.Lock()
	defer y.mutex.Unlock()
	slot := y.slots[m]
	if slot == nil {
		if y.slots == nil {
			y.slots = map[*memo]func() *result{}
		}
		slot = sync.OnceValue(func() *result { return m.recall(home, y.site) })
		y.slots[m] = slot
	}
	return slot
}

// remembered puts a memo into a syntax tree.
type remembered struct {
	hclsyntax.Expression
	memo *memo
}

func (r *remembered) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	return r.memo.Value(scope)
}
