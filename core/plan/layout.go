package plan

import (
	"cmp"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/schema"
)

// This file is the layout of a body. A change here needs a new fileVersion, and the old layout must stay readable.

func (c *coder) file(f *File) {
	field(c, &f.Release, c.text)
	field(c, (*[]byte)(&f.Stamp), c.blob)
	list(c, &f.Providers, func(s Selection) Selection {
		s.Provider = c.provider(s.Provider)
		s.Version = c.text(s.Version)
		list(c, &s.Hashes, c.text)
		return s
	})
	table(c, &f.Sources.Files, strings.Compare, c.text, c.blob)
	document(c, &f.Sources.Modules)
	document(c, &f.Sources.Setting)
	c.plan(f.Plan)
	if c.version >= 2 {
		list(c, &f.Plan.Errors, c.planError)
		if c.flag(f.Plan.Work != nil) {
			field(c, &f.Plan.Work, pointer(c, c.work))
		}
		table(c, &f.SchemaExcerpts, strings.Compare, c.text, c.blob)
	}
}

func (c *coder) plan(p *Plan) {
	field(c, &p.Mode, func(mode Mode) Mode { return choice(c, mode, RefreshOnly) })
	field(c, &p.Timestamp, func(t time.Time) time.Time {
		document(c, &t)
		return t
	})
	field(c, &p.Errored, c.flag)
	table(c, &p.Variables, strings.Compare, c.text, c.value)
	list(c, &p.Ephemeral, c.text)
	list(c, &p.Targets, c.target)
	list(c, &p.Excludes, c.target)
	field(c, &p.Stored, c.state)
	field(c, &p.Prior, func(prior *state.State) *state.State { return c.successor(p.Stored, prior) })
	list(c, &p.Changes, pointer(c, c.change))
	list(c, &p.Drift, pointer(c, c.change))
	list(c, &p.Outputs, pointer(c, c.output))
	list(c, &p.Invocations, pointer(c, c.invocation))
	list(c, &p.Deferred, func(d Deferral) Deferral { return Deferral{c.target(d.Addr), c.text(d.Reason)} })
	list(c, &p.Checks, c.checkResult)
	list(c, &p.Relevant, func(a Attribute) Attribute { return Attribute{c.instance(a.Addr), c.path(a.Path)} })
	c.schemas(&p.Schemas)
	if c.version >= 2 {
		field(c, &p.Unread, c.number)
		p.Baseline = c.blob(p.Baseline)
		list(c, &p.RemoteSecrets, c.value)
		c.forgotten(&p.Forgotten)
	}
}

func (c *coder) planError(e Error) Error {
	return Error{c.text(e.Summary), c.text(e.Detail), c.text(e.Address), c.name(e.Filename), c.number(e.Line)}
}

func (c *coder) schemas(s *Schemas) {
	table(c, &s.Providers, addr.Provider.Compare, c.provider, pointer(c, func(b *schema.Block) { document(c, b) }))
	table(c, &s.Resources, Type.compare, c.resourceType, pointer(c, func(r *schema.Resource) { document(c, r) }))
}

func (c *coder) state(s *state.State) *state.State {
	if c.reading {
		s, err := state.Decode(c.blob(nil))
		c.check(err)
		return s
	}
	encoded, err := state.Encode(cmp.Or(s, state.New()))
	c.check(err)
	c.blob(encoded)
	return s
}

// successor passes a state by its difference from base, with which it shares most of its objects.
func (c *coder) successor(base, s *state.State) *state.State {
	if !c.reading {
		base = cmp.Or(base, state.New())
		rest := *cmp.Or(s, base)
		writes, err := state.EncodeWrites(state.Diff(base, &rest))
		c.check(err)
		c.blob(writes)
		rest.Objects = nil
		rest.Baseline = nil // it is that of the base
		c.state(&rest)
		return s
	}
	writes, err := state.DecodeWrites(c.blob(nil))
	c.check(err)
	rest := c.state(nil)
	s = base.Clone()
	s.Replay(state.Record{Writes: writes})
	s.Outputs = rest.Outputs
	s.Checks = rest.Checks
	s.Interrupted = rest.Interrupted
	s.Strays = rest.Strays
	s.Owed = rest.Owed
	s.Node = rest.Node
	return s
}

func (c *coder) change(change *Change) {
	field(c, &change.Addr, func(o addr.Object) addr.Object {
		return addr.Object{Instance: c.instance(o.Instance), Deposed: addr.DeposedKey(c.text(string(o.Deposed)))}
	})
	field(c, &change.Previous, func(previous addr.Instance) addr.Instance {
		if c.flag(change.Moved()) {
			return c.instance(previous)
		}
		return change.Addr.Instance
	})
	field(c, &change.Provider, c.providerInstance)
	field(c, &change.Action, c.action)
	field(c, &change.Reason, func(r Reason) Reason { return Reason(c.name(string(r))) })

	typeKey := change.Addr.Resource.Type
	object := func(v cty.Value) cty.Value {
		v = c.typedValue(typeKey, v)
		c.require(v.Type() == cty.NilType || v.IsNull() || v.Type().IsObjectType(), "a resource is not an object")
		return v
	}
	identity := func(v cty.Value) cty.Value { return c.typedValue(identityValues, v) }
	c.beforeAndAfter(&change.Before, &change.After, object)
	c.beforeAndAfter(&change.BeforeIdentity, &change.AfterIdentity, identity)
	field(c, &change.Private, c.blob)
	list(c, &change.ReplacePaths, c.path)
	if c.flag(change.Import != nil) {
		field(c, &change.Import, pointer(c, func(i *Import) {
			field(c, &i.ID, c.text)
			field(c, &i.Identity, identity)
		}))
	}
	field(c, &change.Generated, c.text)
	list(c, &change.WaitsFor, c.block)
	if c.flag(change.Notes != nil) {
		field(c, &change.Notes, pointer(c, func(n *Notes) { c.notes(n, object) }))
	}
}

func (c *coder) notes(n *Notes, object func(cty.Value) cty.Value) {
	if c.flag(n.Refresh != nil) {
		field(c, &n.Refresh, pointer(c, func(r *Refresh) {
			list(c, &r.Causes, c.instance)
			field(c, &r.More, c.number)
			field(c, &r.Owed, c.flag)
		}))
	}
	field(c, &n.Found, object)
	field(c, &n.Remark, c.text)
	field(c, &n.Waits, c.text)
	field(c, &n.Batched, c.flag)
	if c.version >= 2 {
		field(c, &n.Identified, c.flag)
		field(c, &n.Purges, c.number)
		field(c, &n.Overwrites, c.flag)
		list(c, &n.Vacates, c.instance)
	}
	list(c, &n.Follows, c.instance)
	field(c, &n.Gathered, c.flag)
	list(c, &n.Members, func(m Member) Member {
		field(c, &m.Addr, c.instance)
		field(c, &m.Key, c.text)
		field(c, &m.Payload, c.text)
		return m
	})
}

func (c *coder) action(action Action) Action { return choice(c, action, ForgetThenCreate) }

func (c *coder) output(o *OutputChange) {
	field(c, &o.Name, c.text)
	field(c, &o.Action, c.action)
	c.beforeAndAfter(&o.Before, &o.After, c.value)
}

func (c *coder) invocation(i *Invocation) {
	field(c, &i.Addr, c.instance)
	field(c, &i.Provider, c.providerInstance)
	field(c, &i.Config, c.value)
	field(c, &i.Trigger, c.instance)
	field(c, &i.Event, c.name)
	field(c, &i.Block, c.number)
	field(c, &i.Index, c.number)
	if c.version >= 2 {
		field(c, &i.Deposed, func(key addr.DeposedKey) addr.DeposedKey { return addr.DeposedKey(c.text(string(key))) })
	}
}

func (c *coder) checkResult(r state.CheckResult) state.CheckResult {
	status := func(s state.CheckStatus) state.CheckStatus { return state.CheckStatus(c.name(string(s))) }
	r.Kind = state.CheckKind(c.name(string(r.Kind)))
	r.Address = c.text(r.Address)
	r.Status = status(r.Status)
	list(c, &r.Instances, func(i state.CheckInstance) state.CheckInstance {
		i.Address = c.text(i.Address)
		i.Status = status(i.Status)
		list(c, &i.Failures, c.text)
		return i
	})
	return r
}

func (c *coder) key(key addr.Key) addr.Key {
	switch choice(c, key.Kind(), addr.KindName) {
	case addr.KindIndex:
		return addr.IndexKey(c.number(key.Index()))
	case addr.KindName:
		return addr.NameKey(c.text(key.Name()))
	default:
		return addr.NoKey
	}
}

func (c *coder) moduleInstance(module addr.ModuleInstance) addr.ModuleInstance {
	steps := module.Steps()
	list(c, &steps, func(step addr.Step) addr.Step { return addr.Step{Name: c.name(step.Name), Key: c.key(step.Key)} })
	if c.reading {
		c.require(len(steps) <= maxDepth, "modules are nested too deeply")
		return addr.RootInstance.Descend(steps...)
	}
	return module
}

func (c *coder) module(module addr.Module) addr.Module {
	return c.moduleInstance(module.Unkeyed()).Module()
}

func (c *coder) resource(r addr.Resource) addr.Resource {
	return addr.Resource{Mode: choice(c, r.Mode, addr.Action), Type: c.name(r.Type), Name: c.name(r.Name)}
}

func (c *coder) block(block addr.Block) addr.Block {
	if c.reading {
		block = addr.RootModule.Block(addr.Resource{})
	}
	return c.module(block.Module()).Block(c.resource(block.Resource()))
}

func (c *coder) target(t addr.Target) addr.Target {
	return addr.Target{Module: c.moduleInstance(t.Module), Resource: c.resource(t.Resource), Key: c.key(t.Key)}
}

func (c *coder) instance(i addr.Instance) addr.Instance {
	return c.target(addr.Target{Module: i.Module, Resource: i.Resource, Key: i.Key}).Instance()
}

func (c *coder) provider(p addr.Provider) addr.Provider {
	return addr.Provider{Host: c.name(p.Host), Namespace: c.name(p.Namespace), Type: c.name(p.Type)}
}

func (c *coder) providerInstance(p addr.ProviderInstance) addr.ProviderInstance {
	p.Module = c.module(p.Module)
	p.Provider = c.provider(p.Provider)
	p.Alias = c.name(p.Alias)
	p.Key = c.key(p.Key)
	return p
}

func (c *coder) resourceType(t Type) Type {
	return Type{c.provider(t.Provider), choice(c, t.Mode, addr.Action), c.name(t.Name)}
}

func (t Type) compare(other Type) int {
	return cmp.Or(
		t.Provider.Compare(other.Provider),
		cmp.Compare(t.Mode, other.Mode),
		strings.Compare(t.Name, other.Name),
	)
}
