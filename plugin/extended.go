package plugin

import (
	"context"

	"github.com/zclconf/go-cty/cty"
)

// Extended is a Provider that may serve loam's optional calls. A type's Traits tell which of them it does.
type Extended interface {
	Provider
	// Traits answers without a call, and with the zero value for any type of a stock provider.
	Traits(typeName string) Traits
	// Suitability tells of each implementation of a type whether it can work here. It may precede Configure.
	Suitability(ctx context.Context, typeName string) ([]Candidate, Diagnostics)
	// Refresh reacts to a notification, as by a restart. The object's record stays as it is.
	Refresh(ctx context.Context, typeName string, object Object) Diagnostics
	// List discovers every object of a type.
	List(ctx context.Context, typeName string) ([]Listed, Diagnostics)
	// Prefetch reads many objects at once, so that the Read of each is answered from memory.
	Prefetch(ctx context.Context, typeName string, objects []Recorded) Diagnostics
}

// Traits are what a managed type does beyond the protocol.
type Traits struct {
	Refresh, List, Prefetch, Suitability bool // it serves that call
	// Batched changes are gathered into one transaction, so they should not wait for each other's turn.
	Batched bool
}

// TraitsOf serves any provider. Where a trait is set, the provider is Extended.
func TraitsOf(provider Provider, typeName string) Traits {
	if extended, ok := provider.(Extended); ok {
		return extended.Traits(typeName)
	}
	return Traits{}
}

// Notes are what a provider adds to a plan, also to that of a destroy. Those of a stock provider are empty.
type Notes struct {
	// Key names the planned object canonically, among all types of one provider configuration, and PriorKey the prior
	// one. Each is empty where there is no such object or its key is not known yet.
	Key, PriorKey string
	// Aliases are further keys by which an edge may name the object. An edge leads to all that share one.
	Aliases []string
	// After and Before are the automatic edges of the planned object, or of the prior one for a destroy.
	After, Before []Edge
	// Former is what an update or a replacement gives up.
	Former Former

	// Found is the object that a create will adopt, as it is now, and otherwise cty.NilVal.
	// In the second plan of a replacement that keeps its key, it is only the object about to be destroyed.
	Found cty.Value
	// Quiet is a change to the record alone, which notifies nobody: an adoption with no difference, or the destroy of
	// an adopted object, which is only forgotten.
	Quiet bool
	// Absorbs is a change that makes a refresh in the same run needless, as a service's start does.
	Absorbs bool
	// Waits is why no implementation can look at the object before the apply. It needs PlanRequest.Pending.
	Waits string
	// Remark is text for the plan to show beneath the change, such as the diff of a file.
	Remark string
	// Acts is an update although no attribute changes.
	Acts bool
	// Repairs tells that it acts only to undo what was changed outside.
	Repairs bool
	// Purges counts the things that the change removes although no resource stands for them.
	Purges int
	// Removal is the Remark for a replacement: what goes away with the prior object.
	Removal string
	// Conflicts are the aliases of objects that would undo this one's work. It is an error if one is planned.
	Conflicts []string

	// Gathers asks for one more plan, once every object has had its first, with those that have an alias with this
	// prefix. That plan may change the notes and the private data, and no attribute.
	Gathers string
	// GathersType, unless it is empty, is the one resource type that has such aliases. A plan that leaves out only
	// other types can then gather them all the same.
	GathersType string
	// Payload is what the object tells those that gather it.
	Payload string
}

// Former is the aliases and the edges that a prior object has, and the planned one lacks.
type Former struct {
	Aliases       []string
	After, Before []Edge
}

// Gathering is the objects that one has asked for, by address.
type Gathering struct {
	Members []Member
	// Reviewed is the private data that the plan with these members gave. It is set only just before the apply.
	Reviewed []byte
	// HasSecret tells that a member is sensitive. Before the apply it also counts those that were.
	HasSecret bool
	// Vacated are the aliases of former members that will be destroyed first. Just before the apply there are none.
	Vacated []string
}

// AnyRest ends an alias of which only the start is known yet. All that gather aliases with that start get it.
const AnyRest = "\x00*"

// SharedOn starts an alias whose rest is what the object asks for. Resources that have one key and the same such alias
// manage their object together, and it is destroyed with the last of them.
const SharedOn = "\x00="

// Member is one object, with the alias by which it was gathered.
type Member struct{ Address, Key, Payload string }

// Edge leads to the first of its keys that a managed object has, if any: a file's folders, the nearest first.
type Edge []string

// Candidate is one implementation of a type.
type Candidate struct {
	Name              string
	Aliases, Features []string
	Refusal           string // why it cannot work here, or empty
	Chosen            bool   // it serves the objects that name no implementation
}

// Listed is an object that exists, with the ID that would import it.
type Listed struct {
	ID    string
	Value cty.Value
}

// Recorded is an object as the state holds it.
type Recorded struct {
	Stored  Stored
	Private []byte
}
