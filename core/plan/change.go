package plan

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
)

// Action is what happens to an object or an output.
type Action uint8

// The actions.
const (
	NoOp Action = iota
	Create
	Read
	Update
	DeleteThenCreate
	CreateThenDelete
	Delete
	Forget           // drop it from the state and leave it in place
	ForgetThenCreate // a replacement under lifecycle { destroy = false }
)

// IsReplace reports whether a new object takes the place of an old one.
func (a Action) IsReplace() bool {
	return a == DeleteThenCreate || a == CreateThenDelete || a == ForgetThenCreate
}

// Destroys reports whether a remote object is deleted.
func (a Action) Destroys() bool { return a == Delete || a == DeleteThenCreate || a == CreateThenDelete }

// Reason tells why an action was chosen. The values are those of action_reason in the JSON plan.
type Reason string

// The reasons.
const (
	NoReason              Reason = ""
	ReplaceTainted        Reason = "replace_because_tainted"
	ReplaceCannotUpdate   Reason = "replace_because_cannot_update"
	ReplaceByRequest      Reason = "replace_by_request"
	ReplaceByTriggers     Reason = "replace_by_triggers"
	DeleteNoConfig        Reason = "delete_because_no_resource_config"
	DeleteWrongRepetition Reason = "delete_because_wrong_repetition"
	DeleteCountIndex      Reason = "delete_because_count_index"
	DeleteEachKey         Reason = "delete_because_each_key"
	DeleteDisabled        Reason = "delete_because_enabled_false"
	DeleteNoModule        Reason = "delete_because_no_module"
	DeleteNoMoveTarget    Reason = "delete_because_no_move_target"
	ReadConfigUnknown     Reason = "read_because_config_unknown"
	ReadDependencyPending Reason = "read_because_dependency_pending"
	ReadCheckNested       Reason = "read_because_check_nested"
)

// Change is what happens to one object.
type Change struct {
	Addr     addr.Object
	Previous addr.Instance // where the stored state has it; the same as Addr unless it moves
	Provider addr.ProviderInstance
	Action   Action
	Reason   Reason

	// Before and After have the type of the schema, are null where there is no object, and carry sensitive marks.
	Before         cty.Value
	After          cty.Value
	BeforeIdentity cty.Value // cty.NilVal where there is none
	AfterIdentity  cty.Value
	Private        []byte
	ReplacePaths   []cty.Path

	Import    *Import      // set where the object is being imported
	Generated string       // the configuration that -generate-config-out wrote for it
	WaitsFor  []addr.Block // for a Read: the blocks whose pending changes delay it
	Notes     *Notes       // nil for the objects of a stock provider
}

// Notes are what the optional calls of a provider add to a change.
type Notes struct {
	Refresh *Refresh  // set where the object will react to a notification; that alone is an Update
	Found   cty.Value // the object that a create adopts, as it is now; otherwise cty.NilVal
	// Overwrites is set where that adoption changes the object, also in a way that no attribute shows.
	Overwrites bool
	Remark     string // text to show beneath the change, such as the diff of a file
	Waits      string // why the object cannot be looked at before the apply
	Batched    bool   // the provider gathers such changes into one transaction
	Purges     int    // how many things the change removes although no resource stands for them
	// Identified is set where the provider knows the object by what the configuration says, and so looks for it before
	// it creates it. A create that is repeated makes no second one.
	Identified bool
	// Follows are the automatic edges: the object is made after these, and destroyed before them. One that leaves is
	// also destroyed before they are made, and one that is updated is so before any of them that leaves.
	Follows []addr.Instance
	// Vacates are the objects that may put something where the old object of a replacement is. That goes first.
	Vacates []addr.Instance
	// Members are what the object has gathered, where Gathered is true.
	Members  []Member
	Gathered bool
}

// Member is an object that another has gathered. Its payload may hold secrets.
type Member struct {
	Addr         addr.Instance
	Key, Payload string
}

// Refresh is a notification: it tells why a subscriber reacts.
type Refresh struct {
	Causes []addr.Instance // the first of the notifiers that change
	More   int             // how many others do
	Owed   bool            // an earlier run notified it, and ended before it reacted
}

// Moved reports whether the object gets a new address.
func (c *Change) Moved() bool { return c.Previous != c.Addr.Instance }

// Import names the remote object by ID, or by Identity where that is not cty.NilVal.
type Import struct {
	ID       string
	Identity cty.Value
	// Arguments, unless they are cty.NilVal, are those with which the provider describes the object. They serve
	// -generate-config-out, and are not saved.
	Arguments cty.Value
}
