package sdk

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/plugin"
	"github.com/loam/loam/plugin/wire"
	"github.com/loam/loam/schema/quick"
)

func (t *resourceType[T]) validate(c *call, request *wire.ConfigRequest, _ *wire.Outcome) {
	t.check(c, t.decode(c, request.Config), request.Abilities)
}

func (t *resourceType[T]) check(c *call, config cty.Value, abilities *wire.Abilities) {
	if !present(config) {
		return
	}
	t.object.check(config, nil, &c.diagnostics)
	for _, f := range t.object.fields {
		if f.has(writeOnly) && !abilities.GetWriteOnly() && !config.GetAttr(f.name).IsNull() {
			err := errors.New("is write-only, which needs loam, or OpenTofu or Terraform 1.11")
			c.invalid(cty.GetAttrPath(f.name), err)
		}
	}
	t.chooser.checkName(config, &c.diagnostics)
	if t.validator == nil || c.failed() || !keepsUnknowns(t.object, config) {
		return
	}
	object, err := arguments[T](t.object, config)
	if err == nil {
		err = t.validator.Validate(*object)
	}
	c.fail("Invalid "+t.Name, err)
}

// withSecrets adds the write-only attributes of a configuration.
func (c *objectCodec) withSecrets(value, config cty.Value) cty.Value {
	if !present(config) || c.first(func(f *field) bool { return f.has(writeOnly) }) == nil {
		return value
	}
	return c.build(func(f *field) cty.Value {
		if f.has(writeOnly) {
			return config.GetAttr(f.name)
		}
		return value.GetAttr(f.name)
	})
}

// draft is a plan in the making.
type draft[T any] struct {
	Plan[T]
	config, prior, planned, found cty.Value
	private, reviewed             []byte
	notes                         *wire.Notes
}

func (t *resourceType[T]) plan(c *call, request *wire.PlanRequest, response *wire.PlanResponse) {
	d := &draft[T]{config: t.decode(c, request.Config), prior: t.decode(c, request.Prior), notes: &wire.Notes{}}
	if request.Validate {
		t.check(c, d.config, request.Abilities)
	}
	if c.values.Err != nil || c.failed() {
		return
	}
	d.Pending = request.Pending
	d.Partial = !quick.Known(d.config)
	d.Ignored = request.Ignored
	d.Replaces = request.Replaces
	d.Gathered = request.Gathering != nil
	d.GathersSecret = request.Gathering.GetHasSecret()
	d.Vacated = request.Gathering.GetVacated()
	d.reviewed = request.Gathering.GetReviewed()
	for _, member := range request.Gathering.GetMembers() {
		d.Members = append(d.Members, Member{member.Address, member.Key, member.Payload})
	}
	if !d.prior.IsNull() {
		d.private = request.Private
	}
	if err := t.planChange(c, d); err != nil {
		c.fail("Cannot plan "+t.Name, err)
		return
	}
	if !d.planned.IsNull() {
		response.Identity = t.identityOf(c, d.prior) // a new object gets its own from the apply
	}
	if !d.prior.IsNull() && quick.Equal(d.planned, d.prior) && !d.Acts {
		response.Planned = request.Prior
		response.Private = request.Private
		response.Notes = d.notes
		return
	}
	response.Planned = c.values.Encode(d.planned, t.object.typ)
	response.Private = d.private
	response.Notes = d.notes
	if d.prior.IsNull() || d.planned.IsNull() {
		return
	}
	response.Private = withPrior(d.private, request.Private)
	for _, f := range t.object.fields {
		before, after := d.prior.GetAttr(f.name), d.planned.GetAttr(f.name)
		isAskedFor := slices.Contains(d.replaced, f.name) && !before.RawEquals(after)
		if f.replaceKey(before) != f.replaceKey(after) || isAskedFor {
			response.RequiresReplace = append(response.RequiresReplace, wire.EncodePath(cty.GetAttrPath(f.name)))
		}
	}
}

func (t *resourceType[T]) planChange(c *call, d *draft[T]) (err error) {
	var relations Relations
	if !d.prior.IsNull() {
		d.Prior, err = t.load(d.prior, d.private)
		if err != nil {
			return err
		}
		relations = t.relate(c, d.Prior, d.prior)
		d.notes.PriorKey = relations.Key
		if t.describer != nil && c.session.ready && !t.adopted(d.Prior) {
			d.notes.Removal = validText(t.describer.DescribeRemoval(c, *d.Prior))
		}
	}
	if d.config.IsNull() {
		d.planned = d.config
		d.Quiet = t.adopted(d.Prior)
		d.Remark = d.notes.Removal
	} else {
		terms, err := t.terms(d)
		if err != nil {
			return err
		}
		if err := t.predict(c, d); err != nil {
			return err
		}
		d.Aliases = append(d.Aliases, terms...)
		if !quick.Equal(d.planned, d.prior) {
			prior := relations
			relations = t.relate(c, d.Planned, d.planned)
			d.notes.Former = prior.without(relations)
		}
		d.notes.Key = relations.Key
		d.notes.Gathers = validText(relations.Gathers)
		d.notes.GathersType = relations.GathersType
		d.notes.Payload = validText(relations.Payload)
		d.notes.Acts = d.Acts
		d.notes.Repairs = d.Acts && d.Repairs
		d.notes.Purges = int64(d.Purges)
		d.notes.Conflicts = relations.Conflicts
	}
	d.notes.Aliases = slices.Concat(relations.Aliases, validTexts(d.Aliases))
	d.notes.After = relations.after
	d.notes.Before = relations.before
	d.notes.Quiet = d.Quiet
	d.notes.Absorbs = d.Absorbs
	d.notes.Remark = validText(d.Remark)
	return nil
}

// without returns the aliases and the edges that the next relations lack, or nil if there are none.
func (r Relations) without(next Relations) *wire.Notes_Former {
	isSameEdge := func(a, b *wire.Notes_Edge) bool { return slices.Equal(a.Keys, b.Keys) }
	former := &wire.Notes_Former{
		Aliases: except(r.Aliases, next.Aliases, func(a, b string) bool { return a == b }),
		After:   except(r.after, next.after, isSameEdge),
		Before:  except(r.before, next.before, isSameEdge),
	}
	if len(former.Aliases)+len(former.After)+len(former.Before) == 0 {
		return nil
	}
	return former
}

func except[E any](all, excluded []E, isSame func(a, b E) bool) []E {
	return slices.DeleteFunc(slices.Clone(all), func(one E) bool {
		return slices.ContainsFunc(excluded, func(other E) bool { return isSame(one, other) })
	})
}

// terms is the alias under which a Sharer offers its object, if it can tell that yet.
func (t *resourceType[T]) terms(d *draft[T]) ([]string, error) {
	if t.sharer == nil || d.Partial {
		return nil, nil
	}
	config, err := t.load(t.object.fillIn(d.config, cty.NilVal, false), nil)
	if err != nil {
		return nil, err
	}
	return []string{plugin.SharedOn + t.sharer.Terms(*config)}, nil
}

// predict plans a configured object. It consults the handler only if the provider is ready and has an implementation.
func (t *resourceType[T]) predict(c *call, d *draft[T]) (err error) {
	d.planned = t.object.plan(d.config, d.prior)
	canAsk := c.session.ready && t.chooser.decidable(d.config)
	if canAsk {
		err = t.chooser.choose(c, d.planned)
		if refusal, ok := errors.AsType[*refusalError](err); ok && refusal.curable && d.Pending {
			canAsk = false
			d.notes.Waits = validText(refusal.Error())
		} else if err != nil {
			return err
		} else if err := t.chooser.checkFeatures(c, d.config); err != nil {
			return err
		}
	}
	if canAsk {
		d.planned = t.chooser.show(c, d.planned, d.prior.IsNull())
	}
	d.Planned, err = t.load(d.planned, d.private)
	if err != nil {
		return err
	}
	if canAsk && d.prior.IsNull() && keepsUnknowns(t.object, d.config) && t.named(d.planned) {
		d.Found, d.found, err = t.find(c, d.planned)
		if err != nil {
			return err
		}
	}
	d.Absorbs = d.prior.IsNull() && d.Found == nil
	if d.Found != nil {
		err = t.predictAdoption(c, d)
	} else if canAsk && t.planner != nil {
		err = t.callPlanner(c, d)
	}
	if d.prior.IsNull() && t.object.adopted != nil {
		d.private = withSeeds(d.private, t.seeds(d.Ignored, d.config))
	}
	return err
}

// predictAdoption plans a create that has found its object.
func (t *resourceType[T]) predictAdoption(c *call, d *draft[T]) (err error) {
	seeds := t.seeds(d.Ignored, d.config)
	configured := d.planned
	if len(seeds) > 0 {
		d.config = t.overlay(d.config, d.found, seeds)
		d.planned = t.overlay(d.planned, d.found, seeds)
		d.Planned, err = t.load(d.planned, d.private)
		if err != nil {
			return err
		}
	}
	if t.planner != nil {
		if err := t.callPlanner(c, d); err != nil {
			return err
		}
	}
	d.Quiet = d.Quiet || !d.Acts && t.fulfils(d.found, d.planned, d.config)
	d.planned = t.overlay(d.planned, configured, seeds)
	d.notes.Found = c.values.Encode(t.overlay(d.found, configured, seeds), t.object.typ)
	return nil
}

// find reads the object that a create would make, for a type that adopts. It returns nil where there is none.
func (t *resourceType[T]) find(c *call, planned cty.Value) (*T, cty.Value, error) {
	if t.object.adopted == nil {
		return nil, cty.NilVal, nil
	}
	found, err := t.load(planned, nil)
	if err == nil {
		t.setAdopted(found, true)
		err = t.Handler.Read(c, found)
	}
	if errors.Is(err, ErrGone) {
		return nil, cty.NilVal, nil
	} else if err != nil {
		return nil, cty.NilVal, err
	}
	value, _ := t.store(c, found, planned, reading)
	return found, value, nil
}

func (t *resourceType[T]) callPlanner(c *call, d *draft[T]) error {
	config, err := t.load(d.config, nil)
	if err != nil {
		return err
	}
	d.Config = *config
	if len(d.reviewed) > 0 {
		d.Reviewed, err = t.load(d.planned, d.reviewed)
		if err != nil {
			return err
		}
	}
	if err := t.planner.Plan(c, &d.Plan); err != nil {
		return err
	}
	for _, name := range d.replaced {
		if t.object.field(name) == nil {
			return fmt.Errorf("the provider asks for a replacement because of %q, which is no attribute", name)
		}
	}
	d.planned, d.private = t.store(c, d.Planned, d.planned, planning)
	return nil
}

// fulfils reports whether an object is already all that the plan asks for. What is left to the provider is no demand.
func (t *resourceType[T]) fulfils(found, planned, config cty.Value) bool {
	return t.object.first(func(f *field) bool {
		wanted := planned.GetAttr(f.name)
		if !wanted.IsKnown() && config.GetAttr(f.name).IsNull() {
			return false
		}
		return f.project(wanted, (*objectCodec).configKey) != f.project(found.GetAttr(f.name), (*objectCodec).configKey)
	}) == nil
}
