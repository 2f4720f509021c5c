package sdk

import (
	"context"

	"github.com/loam/loam/plugin"
	"github.com/loam/loam/plugin/wire"
)

// Resource declares a managed type whose schema is the tagged struct T.
type Resource[T any] struct {
	Name    string
	Doc     string
	Handler Handler[T]

	// Version counts the changes to T that a stored object does not survive by itself. Upgrades has a step for each.
	Version  int64
	Upgrades []Upgrade

	// Identity offers the fields tagged id as the object's identity, by which an import or a List may name it.
	// Raise Version when those fields change.
	Identity bool
	// Moves are the other types whose objects a moved block may turn into this one. See MoveFrom.
	Moves []Move

	// Needs are the conditions without which no method but Validate and Relate is called.
	Needs []Condition
	// Implementations, instead of Needs, are the ways to manage the type. See Choose.
	Implementations Implementations
	// Batched lets loam start all the changes that are ready, whatever -parallelism says, for a Batch to gather.
	Batched bool
	// Unnamed, which may be nil, gives the aliases of an object for which Relate cannot be called yet. See AnyRest.
	Unnamed func(object T) []string
}

// AnyRest ends an alias of which only the start is known yet. All that gather aliases with that start get it.
const AnyRest = plugin.AnyRest

// Handler manages the objects of one type. Its methods are called concurrently, each for a different object, and the
// context ends when the user interrupts the run. It may also be a Validator, Planner, Importer, Relater, Refresher,
// Lister, Prefetcher, Sharer or RemovalDescriber.
//
// Where T has a field tagged adopted, a create starts with a Read of the planned object. If that finds one, the plan
// shows the difference, and the apply sets the field and calls Update instead of Create. An object whose field is true
// is never passed to Delete, only forgotten.
type Handler[T any] interface {
	// Create makes the object and fills in its computed fields.
	Create(ctx context.Context, object *T) error
	// Read overwrites the fields with what it finds, or returns ErrGone.
	Read(ctx context.Context, object *T) error
	// Update changes the object. A computed field that it leaves alone keeps its prior value.
	Update(ctx context.Context, prior T, object *T) error
	// Delete removes the object.
	Delete(ctx context.Context, object T) error
}

// Validator checks a configuration beyond what the tags can say.
type Validator[T any] interface {
	// Validate sees the defaults. It runs before Configure too, and not while a field that is no Value is unknown.
	Validate(config T) error
}

// Planner adjusts the default plan.
type Planner[T any] interface {
	// Plan is called for each configured object, also one without a change, and again just before its apply. The
	// second time it may withdraw an update or tell what was unknown, and must otherwise come to the same result.
	Plan(ctx context.Context, plan *Plan[T]) error
}

// RemovalDescriber tells a plan's reader what goes away with an object, beyond what its attributes show.
type RemovalDescriber[T any] interface {
	// DescribeRemoval is called in each plan of a stored object that is not adopted. The text may be empty.
	DescribeRemoval(ctx context.Context, object T) string
}

// Importer replaces the default import, which takes the fields tagged id, with commas between them.
type Importer[T any] interface {
	// Import fills in as much as Read needs. An import by identity does not call it.
	Import(ctx context.Context, id string, object *T) error
}

// Relater gives objects their identity keys and automatic edges.
type Relater[T any] interface {
	// Relate is called once the fields tagged id are known, or without such fields the required ones.
	Relate(object T) Relations
}

// Sharer lets several resources have one key. Each is planned and applied, and only the last destroys the object.
type Sharer[T any] interface {
	// Terms is all that a configuration, with its defaults, asks of the object. Those that share it must agree in this.
	Terms(config T) string
}

// Refresher reacts to notifications.
type Refresher[T any] interface {
	// Refresh is called at most once in a run, and not after a change that absorbs it.
	Refresh(ctx context.Context, object T) error
}

// Lister discovers the objects that exist.
type Lister[T any] interface {
	// List returns all of them, as Read would.
	List(ctx context.Context) ([]T, error)
}

// Prefetcher reads many objects with one request. Only loam calls it, so Read must work without it.
type Prefetcher[T any] interface {
	// Prefetch does for each element what Read does, and sets to nil those that are gone.
	Prefetch(ctx context.Context, objects []*T) error
}

// Plan is the change that is predicted for one object.
type Plan[T any] struct {
	Prior   *T // nil for a create
	Found   *T // what a create will adopt, or nil
	Config  T  // as it is written, without the defaults
	Planned *T // the prediction. Plan may change its computed fields, and along with any change its private ones
	// Pending tells that something which the object follows will change first, so the machine may look different then.
	Pending bool
	// Partial tells that the configuration has a value that only the apply will tell. A plain field shows it as zero.
	Partial bool
	// Members are the objects that Relations.Gathers asks for, in the order of their addresses, where Gathered is true.
	// It is false in the first plan of an object, in one that may leave out a member, and in those of another tool.
	Members  []Member
	Gathered bool
	// GathersSecret tells that a member is sensitive. Except just before the apply, one that has been counts too.
	GathersSecret bool
	// Vacated are the aliases of former members that will be destroyed before this object is applied.
	Vacated []string
	// Reviewed has the private fields as the plan with the Members left them. It is set only just before the apply,
	// which can so keep to what that plan showed.
	Reviewed *T
	// Ignored names the arguments that ignore_changes covers. In an adoption they hold what was found.
	Ignored []string
	// Replaces tells that this create takes the place of an object that still exists.
	Replaces bool

	// Absorbs makes a refresh in the same run needless. It starts as true for a create that adopts nothing.
	Absorbs bool
	// Quiet keeps a change from notifying anyone. An adoption without a difference is quiet by itself.
	Quiet bool
	// Remark is shown beneath the change. Keep secrets out of it.
	Remark string
	// Acts asks loam for an update although no attribute changes. Say why in the Remark.
	Acts bool
	// Repairs tells that it Acts only to undo what was changed outside, which then counts as drift.
	Repairs bool
	// Purges counts the things with data that the change removes although no resource stands for them. An agent holds
	// them against its limit of removals.
	Purges int
	// Aliases add to those that Relate gives.
	Aliases []string

	replaced []string
}

// Replace asks for a replacement because of these attributes, if they change.
func (p *Plan[T]) Replace(attributes ...string) { p.replaced = append(p.replaced, attributes...) }

// Relations tie an object to others of the same provider configuration, of any type. Give each sort of key a prefix,
// as in "path:/etc/motd".
type Relations struct {
	// Key is the same however the object is spelled. Two resources with one key are an error, and a key that passes
	// to another address is a move. It may be empty.
	Key string
	// Aliases are further keys by which an edge may name the object.
	Aliases []string
	// Gathers, unless it is empty, asks for one more plan, once every object has had its first, with those that have
	// an alias with this prefix. That plan may change no attribute: it sets Acts, and keeps what it needs in a private
	// field.
	Gathers string
	// GathersType, unless it is empty, is the one resource type that has such aliases. A plan that leaves out only
	// other types can then gather them all the same.
	GathersType string
	// Payload is what the object tells those that gather it.
	Payload string
	// Conflicts are the aliases of objects that would undo this one's work. It is an error if one is planned.
	Conflicts []string

	after, before []*wire.Notes_Edge
}

// Member is an object that another gathers: its address, the alias that has the prefix, and its Payload.
type Member struct{ Address, Key, Payload string }

// Follow orders the object after the first of the keys that a managed object has, if any.
func (r *Relations) Follow(keys ...string) { r.after = append(r.after, newEdge(keys)) }

// Precede orders the object before the first of the keys that a managed object has, if any.
func (r *Relations) Precede(keys ...string) { r.before = append(r.before, newEdge(keys)) }

func newEdge(keys []string) *wire.Notes_Edge { return &wire.Notes_Edge{Keys: validTexts(keys)} }

func validTexts(texts []string) []string {
	valid := make([]string, len(texts))
	for i, text := range texts {
		valid[i] = validText(text)
	}
	return valid
}

// ConfigOf returns the configuration as it is written, within Create and Update. It tells an optional and computed
// attribute that the user has set from one that only keeps its value.
func ConfigOf[T any](ctx context.Context) T {
	config, _ := callOf(ctx).config.(T)
	return config
}
