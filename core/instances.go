package core

import (
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/eval"
	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/core/graph"
)

// expandedResource is a resource block in one module instance.
type expandedResource struct {
	node       *graph.Resource
	module     *eval.Module
	familyAddr addr.Family
	family     *eval.Family

	once          sync.Once
	sharedContext *expr.Context // built on first use, when all that the block refers to has its value
}

// resourceInstance is one instance of an expanded resource.
type resourceInstance struct {
	*expandedResource
	index int
}

// countInstances adds to the number of all instances, and reports whether that is still within the limit.
func (w *walk) countInstances(expansion eval.Expansion) bool {
	if len(expansion.Instances) == 0 {
		return true
	}
	total := w.instanceCount.Add(int64(len(expansion.Instances)))
	return total <= eval.MaxInstances
}

// familyIn is the address of a resource block in one instance of its module.
func familyIn(module *eval.Module, node *graph.Resource) addr.Family {
	return addr.Family{Module: module.Addr, Resource: node.Block.Resource()}
}

// expand lists the instances of a resource. It also returns a module instance for which they are unknown, if any.
func (w *walk) expand(node *graph.Resource) (instances []resourceInstance, undecided *eval.Module, ok bool) {
	if node.Config == nil && !node.Imported {
		return nil, nil, true
	}
	ok = true
	for _, module := range w.modules(node.Tree) {
		if module.Placeholder {
			continue
		}
		address := familyIn(module, node)
		expansion, diags := node.Repetition.Expand(module)
		expansion = w.counts.complete(address, expansion)
		if !w.countInstances(expansion) {
			return nil, nil, w.diags.add(nil, hcl.Diagnostics{node.Repetition.Excess(node.Block)})
		}
		if !w.diags.add(address, diags) {
			ok = false
		}
		if expansion.Unknown {
			undecided = module
		}
		family := module.Declare(address.Resource, expansion)
		res := &expandedResource{node: node, module: module, familyAddr: address, family: family}
		w.resources.Set(address, res)
		for index := range expansion.Instances {
			instances = append(instances, resourceInstance{res, index})
		}
	}
	return instances, undecided, ok
}

// findResource returns nil for a family that has not been expanded.
func (w *walk) findResource(family addr.Family) *expandedResource {
	res, _ := w.resources.Get(family)
	return res
}

// findInstance finds an instance that the configuration declares.
func (w *walk) findInstance(address addr.Instance) (resourceInstance, bool) {
	res := w.findResource(address.Family)
	if res == nil {
		return resourceInstance{}, false
	}
	at, ok := res.family.Find(address.Key)
	return resourceInstance{res, at}, ok
}

func (res *expandedResource) context() *expr.Context {
	if len(res.family.Instances) == 1 {
		return res.module.Context(res.node.Refs) // nobody shares it, so it need not be kept
	}
	res.once.Do(func() { res.sharedContext = res.module.Context(res.node.Refs) })
	return res.sharedContext
}

func (inst resourceInstance) instance() eval.Instance { return inst.family.Instances[inst.index] }
func (inst resourceInstance) address() addr.Instance {
	return inst.familyAddr.Instance(inst.instance().Key)
}
func (inst resourceInstance) String() string          { return inst.address().String() }
func (inst resourceInstance) scope() *expr.Context    { return inst.instance().Enter(inst.context()) }
func (inst resourceInstance) value() cty.Value        { return inst.family.At(inst.index) }
func (inst resourceInstance) publish(value cty.Value) { inst.family.Set(inst.index, value) }

// selfScope is the scope of the postconditions and provisioners, once the instance has published its value.
func (inst resourceInstance) selfScope() *expr.Context {
	block := inst.context()
	if inst.node.UsesItself {
		block = inst.module.Context(inst.node.Refs)
	}
	return inst.instance().EnterSelf(block, inst.value())
}

func (inst resourceInstance) checkable() checkable {
	return checkable{inst.node, inst.module, inst.familyAddr.Resource.String() + inst.instance().Key.String()}
}

// providerKey evaluates which instance of its provider configuration serves a resource instance.
func (inst resourceInstance) providerKey() (addr.Key, hcl.Diagnostics) {
	formula := inst.node.ProviderKey
	if formula.Expr == nil {
		return addr.NoKey, nil
	}
	module, instance := inst.module, inst.instance()
	if inst.node.KeyCall != nil {
		for module.Tree != inst.node.KeyCall {
			module = module.Parent
		}
		module, instance = module.Parent, module.Instance
	}
	scope := instance.Enter(module.Context(formula.Refs))
	value, diags := formula.Value(scope)
	if diags.HasErrors() {
		return addr.NoKey, diags
	}
	if name, err := convert.Convert(value, cty.String); err == nil {
		if key, ok := addr.KeyOf(name); ok {
			return key, diags
		}
	}
	return addr.NoKey, diags.Append(eval.Fault(formula.Expr, scope, "Invalid provider instance key",
		"The key must be a string that is known while planning, and neither null, sensitive nor ephemeral."))
}
