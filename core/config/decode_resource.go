package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
)

var (
	managedSchema = bodySchema("count for_each provider depends_on",
		"lifecycle", "locals", "_", "connection", "provisioner type")
	readSchema   = bodySchema("count for_each provider depends_on", "lifecycle", "locals", "_")
	actionSchema = bodySchema("count for_each provider", "config")

	lifecycleSchema = bodySchema(
		"enabled create_before_destroy prevent_destroy destroy protect ignore_changes replace_triggered_by "+
			"virtual tags "+relationships,
		"precondition", "postcondition", "action_trigger")
	readLifecycleSchema = bodySchema("enabled", "precondition", "postcondition")
	triggerSchema       = bodySchema("events! actions! condition on_failure")
)

func (r *reader) resource(block *hcl.Block) *Resource {
	r.identifier(block.Labels[0], block.LabelRanges[0], block.Type+" type name")
	r.identifier(block.Labels[1], block.LabelRanges[1], block.Type+" name")
	resource := &Resource{
		Addr:      addr.Resource{Type: block.Labels[0], Name: block.Labels[1]},
		DeclRange: block.DefRange,
		TypeRange: block.LabelRanges[0],
		compiled:  new(latestBody),
	}
	var c content
	lifecycle := readLifecycleSchema
	switch block.Type {
	case "resource":
		c, resource.Body = r.split(block.Body, managedSchema)
		resource.Provisioners = r.provisioners(c)
		if connections := c.Blocks.OfType("connection"); len(connections) > 0 {
			resource.Connection = &connections[0].DefRange
		}
		lifecycle = lifecycleSchema
	case "data":
		resource.Addr.Mode = addr.Data
		c, resource.Body = r.split(block.Body, readSchema)
	case "ephemeral":
		resource.Addr.Mode = addr.Ephemeral
		c, resource.Body = r.split(block.Body, readSchema)
	default:
		resource.Addr.Mode = addr.Action
		c = r.content(block.Body, actionSchema)
		resource.Body = hcl.EmptyBody()
		if arguments := r.single(c, "config"); arguments != nil {
			resource.Body = arguments.Body
		}
	}
	r.reserved(c, block.Type, "locals")
	resource.DependsOn = r.traversals(c.expr("depends_on"))
	resource.Provider = ProviderRef{
		ProviderName: ProviderName{Name: resource.Addr.ImpliedProvider()},
		Range:        resource.TypeRange,
	}
	if provider := c.expr("provider"); provider != nil {
		resource.Provider, _ = r.providerRef(provider)
	}
	var enabled hcl.Expression
	if nested := r.single(c, "lifecycle"); nested != nil {
		settings := r.content(nested.Body, lifecycle)
		r.lifecycle(resource, settings)
		enabled = settings.expr("enabled")
	}
	resource.Repetition = r.repetition(c, enabled)
	return resource
}

func (r *reader) repetition(c content, enabled hcl.Expression) Repetition {
	repetition := Repetition{Count: c.expr("count"), ForEach: c.expr("for_each"), Enabled: enabled}
	const detail = "Each of them decides how many instances the block has. Keep one."
	switch {
	case repetition.Count != nil && repetition.ForEach != nil:
		r.errorf(c.Attributes["for_each"].NameRange, `Invalid combination of "count" and "for_each"`, detail)
	case enabled != nil && repetition.Count != nil:
		r.errorf(enabled.Range(), `Invalid combination of "count" and "enabled"`, detail)
	case enabled != nil && repetition.ForEach != nil:
		r.errorf(enabled.Range(), `Invalid combination of "enabled" and "for_each"`, detail)
	}
	return repetition
}

func (r *reader) lifecycle(resource *Resource, c content) {
	resource.Preconditions = r.conditions(c, "precondition")
	resource.Postconditions = r.conditions(c, "postcondition")
	resource.CreateBeforeDestroy = r.flag(c.expr("create_before_destroy"), false)
	resource.SkipDestroy = !r.flag(c.expr("destroy"), true)
	resource.PreventDestroy = c.expr("prevent_destroy")
	resource.Protect = c.expr("protect")
	resource.virtual = r.flag(c.expr("virtual"), false)
	resource.tags = c.expr("tags")
	resource.Relationships = r.relationships(c)
	if ignored := c.expr("ignore_changes"); ignored != nil {
		resource.IgnoreAll, resource.IgnoreChanges = r.ignoreChanges(ignored)
	}
	for _, element := range r.list(c.expr("replace_triggered_by")) {
		resource.ReplaceTriggeredBy = append(resource.ReplaceTriggeredBy, r.replaceTrigger(element))
	}
	for _, block := range c.Blocks.OfType("action_trigger") {
		resource.ActionTriggers = append(resource.ActionTriggers, r.actionTrigger(block))
	}
}

func (r *reader) ignoreChanges(list hcl.Expression) (all bool, paths []hcl.Traversal) {
	if hcl.ExprAsKeyword(list) == "all" {
		return true, nil
	}
	for _, element := range r.list(list) {
		if path, diags := hcl.RelTraversalForExpr(r.bare(element)); diags.HasErrors() {
			r.errorf(element.Range(), "Invalid ignore_changes entry",
				`Name an attribute, with fixed keys only, as in tags["Name"]. `+
					"To ignore every attribute, write ignore_changes = all.")
		} else {
			paths = append(paths, path)
		}
	}
	return false, paths
}

func (r *reader) replaceTrigger(element hcl.Expression) hcl.Expression {
	const summary = "Invalid reference in replace_triggered_by expression"
	element = r.bare(element)
	_, keys, ok := localResource(element, addr.Managed)
	if !ok {
		r.errorf(element.Range(), summary, "Name a managed resource of this module, or an attribute of one. "+
			"To follow another value, make it the input of a terraform_data resource.")
	}
	for _, key := range keys {
		for _, use := range key.Variables() {
			if !isInstanceKey(use) {
				r.errorf(use.SourceRange(), summary, "A key here may use only count.index and each.key.")
			}
		}
	}
	return element
}

func isInstanceKey(traversal hcl.Traversal) bool {
	ref, _ := addr.ParseReference(traversal)
	return ref.Kind == addr.RefCount && ref.Name == "index" || ref.Kind == addr.RefEach && ref.Name == "key"
}

var actionEvents = []string{
	"before_create", "after_create", "before_update", "after_update", "before_destroy", "after_destroy",
}

func (r *reader) actionTrigger(block *hcl.Block) *ActionTrigger {
	c := r.content(block.Body, triggerSchema)
	trigger := &ActionTrigger{Condition: c.expr("condition"), DeclRange: block.DefRange}
	switch r.keyword(c.Attributes["on_failure"], "halt", "taint", "continue") {
	case "taint":
		trigger.OnFailure = Taint
	case "continue":
		trigger.OnFailure = Continue
	}
	for _, element := range r.list(c.expr("events")) {
		event := hcl.ExprAsKeyword(element)
		if !slices.Contains(actionEvents, event) || slices.Contains(trigger.Events, event) {
			r.errorf(element.Range(), `Invalid "event" value`,
				"The events are %s, and each may be named once.", strings.Join(actionEvents, ", "))
		}
		trigger.Events = append(trigger.Events, event)
	}
	for _, element := range r.list(c.expr("actions")) {
		element = r.bare(element)
		if ref, _, ok := localResource(element, addr.Action); !ok || len(ref.Rest) > 0 {
			r.errorf(element.Range(), "Invalid action argument inside action_triggers",
				"Name an action of this module, as in action.TYPE.NAME.")
		}
		trigger.Actions = append(trigger.Actions, element)
	}
	if len(trigger.Events) == 0 || len(trigger.Actions) == 0 {
		r.errorf(block.DefRange, "Empty action_trigger block", "A trigger needs at least one event and one action.")
	}
	return trigger
}
