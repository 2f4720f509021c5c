package config

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
)

// Resource is a resource, data, ephemeral, action or list block.
type Resource struct {
	Addr addr.Resource
	Body hcl.Body // the provider's arguments alone; for an action or a list, its config block or an empty body
	Repetition
	Provider       ProviderRef // the implied one where the block names none
	DependsOn      []hcl.Traversal
	Preconditions  []*Condition
	Postconditions []*Condition
	Check          *Check // the check block around a data source

	CreateBeforeDestroy bool
	PreventDestroy      hcl.Expression
	SkipDestroy         bool           // destroy = false
	Protect             hcl.Expression // remembered in the state
	// PreventedBy and ProtectedBy are the selections that PreventDestroy and Protect come from, if any.
	PreventedBy, ProtectedBy *Select
	IgnoreAll                bool
	IgnoreChanges            []hcl.Traversal // relative to the resource
	ReplaceTriggeredBy       []hcl.Expression
	Provisioners             []*Provisioner
	Connection               *hcl.Range // the place of the resource's own connection block
	ActionTriggers           []*ActionTrigger
	Tags                     []string
	Relationships
	Amended map[string]Amended // by argument; Body has the result

	Limit, IncludeResource hcl.Expression // of a list

	DeclRange hcl.Range
	TypeRange hcl.Range

	virtual  bool
	tags     hcl.Expression
	compiled *latestBody
}

// Provisioner is a provisioner block.
type Provisioner struct {
	Type              string
	Body              hcl.Body
	Connections       []hcl.Body // the resource's connection block, then its own; later arguments win
	AtDestroy         bool
	ContinueOnFailure bool
	DeclRange         hcl.Range
}

// ActionTrigger is an action_trigger block.
type ActionTrigger struct {
	Events    []string
	Condition hcl.Expression
	Actions   []hcl.Expression // each an action's address, perhaps with a computed key
	OnFailure OnFailure
	DeclRange hcl.Range
}

// OnFailure is what an apply does when a triggered action fails.
type OnFailure uint8

// The answers to a failure.
const (
	Halt     OnFailure = iota // report an error, and skip what waits for the resource
	Taint                     // also mark the object, so that the next plan replaces it
	Continue                  // warn
)

// Moved is a moved block. Its addresses are relative to the module that holds it.
type Moved struct {
	From, To  addr.Target
	DeclRange hcl.Range
}

// Removed is a removed block. From has no keys and is relative to the module that holds it.
type Removed struct {
	From         addr.Target
	Destroy      bool
	Provisioners []*Provisioner
	DeclRange    hcl.Range
}

// Import is an import block.
type Import struct {
	To        hcl.Expression // an address whose keys may be computed
	Block     addr.Block     // To without its keys
	ID        hcl.Expression
	Identity  hcl.Expression
	ForEach   hcl.Expression
	Provider  *ProviderRef
	DeclRange hcl.Range
}
