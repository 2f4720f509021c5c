package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/plugin"
	"github.com/loam/loam/schema/quick"
)

// Goal is what a managed object should become.
type Goal struct {
	Prior  plugin.Object // its value is null where there is no object
	Config Config
	// Validate tells that the provider has yet to see the configuration.
	Validate bool
	Ignore   Ignore
	// Force is the reason to replace the object whatever the provider says, if there is one.
	Force plan.Reason
	// Pending tells that something which the object follows has yet to change.
	Pending bool
	// Gathering is the objects that the provider has asked for, or nil.
	Gathering *plugin.Gathering
	// PlannedPrivate is that of the plan which is being confirmed.
	PlannedPrivate []byte

	replaces bool // an object that still exists
}

// gathersSecret reports whether a program's output may repeat a sensitive member.
func (g Goal) gathersSecret() bool { return g.Gathering != nil && g.Gathering.HasSecret }

// Prediction is what it takes to reach a Goal. A replacement is DeleteThenCreate, and the caller may choose another
// order.
type Prediction struct {
	Action       plan.Action
	Reason       plan.Reason
	Planned      plugin.Object
	ReplacePaths []cty.Path
	Notes        plugin.Notes
	Legacy       bool // the provider has the legacy type system

	config        cty.Value // as the provider saw it
	gathersSecret bool
}

// Plan asks the provider what it would do.
func (s Subject) Plan(ctx context.Context, goal Goal) (prediction Prediction, diags hcl.Diagnostics) {
	// What is ignored must be valid too, and a plan would not show it to the provider.
	ignoresChanges := goal.Ignore.All || len(goal.Ignore.Paths) > 0
	if goal.Validate && (!s.Capabilities.PlanValidates || ignoresChanges) {
		diags = s.Validate(ctx, goal.Config)
		if diags.HasErrors() {
			return prediction, diags
		}
		goal.Validate = false
	}
	prediction, more := s.predict(ctx, goal)
	return prediction, diags.Extend(more)
}

func (s Subject) predict(ctx context.Context, goal Goal) (Prediction, hcl.Diagnostics) {
	prior, wasSensitive := unmarkObject(goal.Prior)
	hidden := slices.Concat(wasSensitive, goal.Config.sensitive)
	if goal.Force == plan.ReplaceTainted {
		prior = s.Absent()
	}
	prediction := Prediction{config: goal.Ignore.applyToConfig(s.Schema.Block, prior.Value, goal.Config.Value)}
	prediction.gathersSecret = goal.gathersSecret()
	response, diags := s.requestPlan(ctx, prior, prediction.config, goal, hidden)
	if diags.HasErrors() {
		return prediction, diags
	}
	planned := response.Planned
	prediction.Notes = response.Notes
	prediction.Legacy = response.Legacy
	if response.Legacy {
		planned.Value = goal.Ignore.applyToPlan(prior.Value, planned.Value)
	}
	prediction.ReplacePaths = s.changedPaths(response.RequiresReplace, prior.Value, planned.Value)

	switch {
	case goal.Prior.Value.IsNull():
		prediction.Action = plan.Create
	case goal.Force != plan.NoReason:
		prediction.Action = plan.DeleteThenCreate
		prediction.Reason = goal.Force
	case len(prediction.ReplacePaths) > 0:
		prediction.Action = plan.DeleteThenCreate
		prediction.Reason = plan.ReplaceCannotUpdate
	case knownEqual(prior.Value, planned.Value) && !response.Notes.Acts:
		prediction.Action = plan.NoOp
		planned.Value = prior.Value
	default:
		prediction.Action = plan.Update
	}

	if prediction.Action.IsReplace() && !prior.Value.IsNull() {
		successor, more := s.planSuccessor(ctx, goal, response, hidden)
		if more.HasErrors() {
			return prediction, diags.Extend(more)
		}
		planned = successor.Planned
		prediction.Notes = successor.Notes
	}
	if found := prediction.Notes.Found; found != cty.NilVal {
		found = withoutUnconfigured(found, goal.Config.Value, planned.Value)
		prediction.Notes.Found = s.markSensitive(found, goal.Config.sensitive)
	}

	sensitive := goal.Config.sensitive
	if prediction.Action == plan.NoOp || prediction.Action == plan.Update {
		sensitive = goal.Ignore.applyToMarks(wasSensitive, sensitive)
	}
	planned.Value = s.markSensitive(planned.Value, sensitive)
	if prediction.Action == plan.NoOp {
		if quick.Equal(planned.Value, goal.Prior.Value) {
			planned.Value = goal.Prior.Value
		} else {
			prediction.Action = plan.Update // of the marks alone
		}
	}
	prediction.Planned = planned
	return prediction, diags
}

// planSuccessor is the second plan of a replacement. The new object takes only the private data of the first plan, and
// nothing is ignored for it.
func (s Subject) planSuccessor(
	ctx context.Context,
	goal Goal,
	first plugin.PlanResponse,
	hidden []cty.Path,
) (plugin.PlanResponse, hcl.Diagnostics) {
	absent := s.Absent()
	absent.Private = first.Planned.Private
	goal.Validate = false
	goal.replaces = true
	response, diags := s.requestPlan(ctx, absent, goal.Config.Value, goal, hidden)
	if removal := first.Notes.Removal; removal != "" {
		response.Notes.Remark = strings.TrimSuffix(removal+"\n"+response.Notes.Remark, "\n")
	}
	response.Notes.PriorKey = first.Notes.PriorKey
	response.Notes.Former = first.Notes.Former
	response.Notes.Quiet = false
	if response.Notes.Key == response.Notes.PriorKey {
		response.Notes.Found = cty.NilVal // it has found only the object that is about to go
	}
	return response, diags
}

// withoutUnconfigured drops from an object that is to be adopted what neither the configuration nor the provider plans
// anything for, so that it does not look like a change.
func withoutUnconfigured(found, config, planned cty.Value) cty.Value {
	attributes := found.AsValueMap()
	for name, value := range attributes {
		if config.GetAttr(name).IsNull() && !planned.GetAttr(name).IsKnown() {
			attributes[name] = cty.NullVal(value.Type())
		}
	}
	return cty.ObjectVal(attributes)
}

// requestPlan makes one plan call, and checks the answer. Errors do not quote the values at the hidden paths.
func (s Subject) requestPlan(
	ctx context.Context,
	prior plugin.Object,
	config cty.Value,
	goal Goal,
	hidden []cty.Path,
) (plugin.PlanResponse, hcl.Diagnostics) {
	response, providerDiags := s.Provider.Plan(ctx, plugin.PlanRequest{
		Type:           s.typeName(),
		Prior:          prior,
		Config:         config,
		Meta:           s.Meta,
		Sensitive:      goal.Config.sensitive,
		Validate:       goal.Validate,
		Pending:        goal.Pending,
		Gathering:      goal.Gathering,
		Ignored:        goal.Ignore.arguments(s.Schema.Block),
		Replaces:       goal.replaces,
		PlannedPrivate: goal.PlannedPrivate,
	})
	diags := s.Locate.Place(hideOutput(providerDiags, len(hidden) > 0 || goal.gathersSecret()))
	if diags.HasErrors() {
		return response, diags
	}
	var faults []error
	switch planned := response.Planned.Value; {
	case planned.IsNull() || !planned.IsKnown():
		faults = []error{errors.New("it planned no object at all")}
	case response.Legacy:
		response.Planned.Value = s.Schema.Block.WithoutWriteOnly(planned)
	default:
		faults = s.Schema.Block.CheckPlan(prior.Value, config, planned, hidden...)
	}
	return response, diags.Extend(s.invalidAnswer(invalidPlan, "Asked to plan a change", faults...))
}

// changedPaths keeps those of the paths whose value changes, may change, or cannot be compared as it is never stored.
func (s Subject) changedPaths(paths []cty.Path, prior, planned cty.Value) []cty.Path {
	if prior.IsNull() {
		return nil
	}
	var changed []cty.Path
	for _, path := range paths {
		attribute := s.Schema.Block.AttributeAt(path)
		isWriteOnly := attribute != nil && attribute.WriteOnly
		unchanged := !isWriteOnly && knownEqual(valueAt(prior, path), valueAt(planned, path))
		if !unchanged && !slices.ContainsFunc(changed, path.Equals) {
			changed = append(changed, path)
		}
	}
	return changed
}

// valueAt is null where the path leads nowhere.
func valueAt(value cty.Value, path cty.Path) cty.Value {
	found, diags := hcl.ApplyPath(value, path, nil)
	if diags.HasErrors() {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return found
}

// knownEqual reports whether two values without marks are known to be equal.
func knownEqual(known, other cty.Value) bool {
	if quick.Equal(known, other) {
		return quick.Known(known)
	}
	equal := known.Equals(other)
	return equal.IsKnown() && equal.True()
}

// PlanDestroy lets a provider that wants to object to a destroy do so. It also returns the private data for the
// destroy.
func (s Subject) PlanDestroy(ctx context.Context, object plugin.Object) ([]byte, plugin.Notes, hcl.Diagnostics) {
	if !s.Capabilities.PlanDestroy {
		return object.Private, plugin.Notes{}, nil
	}
	prior, _ := unmarkObject(object)
	request := plugin.PlanRequest{Type: s.typeName(), Prior: prior, Config: s.Absent().Value, Meta: s.Meta}
	response, providerDiags := s.Provider.Plan(ctx, request)
	diags := s.Locate.Place(providerDiags)
	if !diags.HasErrors() && !response.Planned.Value.IsNull() {
		fault := errors.New("it planned to keep the object")
		diags = diags.Extend(s.invalidAnswer(invalidPlan, "Asked to plan a destroy", fault))
	}
	return response.Planned.Private, response.Notes, diags
}
