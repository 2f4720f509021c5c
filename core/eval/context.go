package eval

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/core/mark"
)

// World is what every module of one run shares.
type World struct {
	Cwd       string
	RootDir   string
	Workspace string
	Applying  bool
	// Loam returns the value of loam.NAME.
	Loam func(addr.Reference) cty.Value
	// Functions returns the functions that the expressions of a module may call.
	Functions func(*config.Tree) map[string]function.Function
	// Cache serves every expression of the run, and ends with it.
	Cache expr.Cache
}

// Context gives the references their present values. It holds nothing else, so its cost follows what is written.
func (m *Module) Context(refs []addr.Reference) *expr.Context {
	return m.world.Cache.NewContextAt(m.Tree.Path, m.Names(refs), m.world.Functions(m.Tree))
}

// Cache is that of the run.
func (m *Module) Cache() *expr.Cache { return &m.world.Cache }

// ValidationContext is Context for the rules of a variable. Even in a placeholder they see what it was set to.
func (m *Module) ValidationContext(refs []addr.Reference, variable string) *expr.Context {
	names := m.Names(refs)
	if all, ok := names["var"]; ok && m.Placeholder {
		values := all.AsValueMap()
		values[variable] = m.Value(Given, variable)
		names["var"] = cty.ObjectVal(values)
	}
	return m.world.Cache.NewContextAt(m.Tree.Path, names, m.world.Functions(m.Tree))
}

// Names returns the top-level names that the references need, except count, each, self and caller.
func (m *Module) Names(refs []addr.Reference) map[string]cty.Value {
	var names namespace
	var calls map[string][]string
	for _, ref := range refs {
		switch ref.Kind {
		case addr.RefVariable:
			names.set(m.Value(Variable, ref.Name), ref.Root, ref.Name)
		case addr.RefLocal:
			names.set(m.Value(Local, ref.Name), ref.Root, ref.Name)
		case addr.RefResource:
			value := m.Family(ref.Resource).value()
			if ref.Resource.Mode == addr.Managed && ref.Root != "resource" {
				names.set(value, ref.Root, ref.Resource.Name)
			} else {
				names.set(value, ref.Root, ref.Resource.Type, ref.Resource.Name)
			}
		case addr.RefModule:
			put(&calls, ref.Name, append(calls[ref.Name], OutputOf(m.Tree, ref)))
		case addr.RefPath, addr.RefTerraform:
			names.set(m.constant(ref), ref.Root, ref.Name)
		case addr.RefLoam:
			names.set(m.world.Loam(ref), ref.Root, ref.Name)
		case addr.RefCount, addr.RefEach, addr.RefSelf, addr.RefCaller, addr.RefSelect:
		}
	}
	for name, outputs := range calls {
		slices.Sort(outputs)
		outputs = slices.Compact(outputs)
		if outputs[0] == "" {
			outputs = nil
		}
		names.set(m.caller(name).callValue(name, outputs), "module", name)
	}
	return names.values()
}

// caller is the module instance that holds the call which module.NAME means: the root, for an included module.
func (m *Module) caller(name string) *Module {
	if m.Tree.Includes[name] != nil {
		for m.Parent != nil {
			m = m.Parent
		}
	}
	return m
}

// OutputOf is the one output that a reference to a module call reads, or empty where it may read any.
func OutputOf(caller *config.Tree, ref addr.Reference) string {
	child := caller.Called(ref.Name)
	// In module.NAME.WORD, the word is an instance key if the call has for_each.
	if child == nil || child.Outputs[ref.Output] == nil || child.Call.ForEach != nil && ref.Key == addr.NoKey {
		return ""
	}
	return ref.Output
}

func (m *Module) constant(ref addr.Reference) cty.Value {
	switch ref.Name {
	case "module":
		return cty.StringVal(m.Tree.Dir)
	case "root":
		return cty.StringVal(m.world.RootDir)
	case "cwd":
		return cty.StringVal(m.world.Cwd)
	case "applying":
		return cty.BoolVal(m.world.Applying).Mark(mark.Ephemeral)
	default:
		return cty.StringVal(m.world.Workspace)
	}
}

// namespace gathers dotted names into nested objects.
type namespace struct {
	leaves map[string]cty.Value
	inner  map[string]*namespace
}

func (n *namespace) set(value cty.Value, path ...string) {
	for _, name := range path[:len(path)-1] {
		if n.inner[name] == nil {
			put(&n.inner, name, &namespace{})
		}
		n = n.inner[name]
	}
	put(&n.leaves, path[len(path)-1], value)
}

func (n *namespace) values() map[string]cty.Value {
	for name, inner := range n.inner {
		put(&n.leaves, name, cty.ObjectVal(inner.values()))
	}
	return n.leaves
}
