package core

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/eval"
	"github.com/loam/loam/core/expr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
)

// strictness is what a failed condition does.
type strictness uint8

const (
	enforced strictness = iota
	warnOnly            // it only warns
	ignored
)

// conditionKind is one sort of condition.
type conditionKind struct {
	check   state.CheckKind
	summary string
	part    int // which of an instance's sets of conditions
}

var (
	validations      = conditionKind{state.CheckVariable, "Invalid value for variable", 0}
	outputConditions = conditionKind{state.CheckOutput, "Module output value precondition failed", 0}
	assertions       = conditionKind{state.CheckBlock, "Check block assertion failed", 0}
	preconditions    = conditionKind{state.CheckResource, "Resource precondition failed", 0}
	postconditions   = conditionKind{state.CheckResource, "Resource postcondition failed", 1}
)

// checkable is one instance of a block that has conditions.
type checkable struct {
	node   graph.Node
	module *eval.Module
	name   string // within the module
}

func (c checkable) String() string { return c.module.Addr.Prefix() + c.name }

func (w *walk) strictness(kind state.CheckKind, module *eval.Module) strictness {
	switch {
	case kind == state.CheckVariable:
		return enforced
	case module.Placeholder:
		return ignored
	case kind == state.CheckBlock:
		return max(warnOnly, w.conditions)
	default:
		return w.conditions
	}
}

// checkConditions evaluates conditions and records their outcome.
func (w *walk) checkConditions(
	kind conditionKind,
	object checkable,
	conditions []eval.Condition,
	scope *expr.Context,
) bool {
	strict := w.strictness(kind.check, object.module)
	if len(conditions) == 0 || (strict == ignored && !object.module.Placeholder) {
		return true
	}
	ok := true
	result := outcome{status: state.CheckPass}
	for _, condition := range conditions {
		status, message, diags := condition.Check(scope)
		if strict == warnOnly && w.conditions == warnOnly {
			diags = asWarnings(diags)
		}
		if !w.diags.add(object, diags) {
			ok = false
		}
		result.status = worse(result.status, status)
		if status != state.CheckFail || strict == ignored {
			continue
		}

		if message != "" {
			result.failures = append(result.failures, message)
		}
		diag := conditionFailure(kind, object, condition, scope, message)
		if strict == warnOnly {
			diag.Severity = hcl.DiagWarning
		} else {
			ok = false
		}
		w.diags.addOne(object, diag, kind.check)
	}
	if !object.module.Placeholder {
		w.checks.record(object, kind.part, result)
	}
	return ok
}

// conditionFailure is the error for a condition that does not hold. The message is empty if it cannot be shown.
func conditionFailure(
	kind conditionKind,
	object checkable,
	condition eval.Condition,
	scope *expr.Context,
	message string,
) *hcl.Diagnostic {
	if message == "" {
		message = "The condition does not hold, and its error message cannot be shown."
	}
	diag := eval.Fault(condition.Test, scope, kind.summary, "%s", message)
	if rule, isRule := object.node.(*graph.Validation); isRule && rule.Variable.Argument.Expr != nil {
		// The mistake is the caller's, and the module may well be someone else's.
		diag.Detail += fmt.Sprintf("\n\nThe rule is at %s:%d.", diag.Subject.Filename, diag.Subject.Start.Line)
		diag.Subject = rule.Variable.Argument.Source().Range().Ptr()
	}
	return diag
}

func strictnessOf(mode plan.Mode) strictness {
	return [...]strictness{plan.Normal: enforced, plan.Destroy: ignored, plan.RefreshOnly: warnOnly}[mode]
}

func (w *walk) checkPreconditions(inst resourceInstance, scope *expr.Context) bool {
	if len(inst.node.Preconditions) == 0 {
		return true
	}
	return w.checkConditions(preconditions, inst.checkable(), inst.node.Preconditions, scope)
}

func (w *walk) checkPostconditions(inst resourceInstance) bool {
	if len(inst.node.Postconditions) == 0 {
		return true
	}
	return w.checkConditions(postconditions, inst.checkable(), inst.node.Postconditions, inst.selfScope())
}

// checkAllConditions is for an instance that has its value without a call to its provider.
func (w *walk) checkAllConditions(inst resourceInstance) bool {
	if len(inst.node.Preconditions) > 0 && !w.checkPreconditions(inst, inst.scope()) {
		return false
	}
	return w.checkPostconditions(inst)
}
