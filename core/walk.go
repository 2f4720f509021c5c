package core

import (
	"cmp"
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/config"
	"github.com/loam/loam/core/eval"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/internal/syncmap"
	"github.com/loam/loam/dag"
)

// walk is one pass over the graph. It evaluates what every pass evaluates alike; the planner and the applier add
// what happens to resources.
//
// The methods that visit a node add their diagnostics to the collector, and return whether its dependents may go on.
type walk struct {
	*Engine
	walkOptions
	ctx           context.Context // a walk lives for one call
	graph         *graph.Graph
	world         *eval.World
	root          *eval.Module
	diags         collector
	checks        checklist
	leases        leases
	reads         *reads
	slots         semaphore // one for each provider operation under way
	detach        func() bool
	instanceCount atomic.Int64 // instances of resources and modules

	// By node. Each entry is written by that node's visit, and so before its dependents read it.
	moduleInstances [][]*eval.Module
	providers       []map[addr.Key]*provider

	resources       syncmap.Map[addr.Family, *expandedResource]
	neededAfterWalk syncmap.Map[*graph.Provider, bool] // it has work after the walk
	filesRead       syncmap.Map[string, string]        // the paths, as functions were given them
	// keepsProvider, if set, chooses the providers that are left running for the next walk.
	keepsProvider func(*graph.Provider) bool
}

// walkOptions is how one pass differs from the others.
type walkOptions struct {
	inputs         map[string]Input
	planTime       time.Time
	conditions     strictness
	applying       bool
	console        bool
	validateUnused bool          // check the blocks that have no instance, too
	counts         plannedCounts // of the plan that is being applied
	// places, which may be nil, lists the machines on which the state has objects.
	places func() places
	// onStranded, which may be nil, hears of each instance that fails because its machine does not answer.
	onStranded func(addr.Instance)
}

func (e *Engine) newWalk(ctx context.Context, blocks *graph.Graph, options walkOptions) *walk {
	w := &walk{
		Engine:          e,
		walkOptions:     options,
		ctx:             context.WithoutCancel(ctx),
		graph:           blocks,
		checks:          newChecklist(blocks),
		reads:           &reads{},
		slots:           make(semaphore, e.options.Parallelism),
		detach:          context.AfterFunc(ctx, e.Stop),
		moduleInstances: make([][]*eval.Module, blocks.Len()),
		providers:       make([]map[addr.Key]*provider, blocks.Len()),
	}
	root := e.options.Config.Root
	workspace := cmp.Or(e.options.Config.SavedWorkspace(), e.options.Workspace)
	w.world = &eval.World{
		Cwd:       e.options.Cwd,
		RootDir:   root.Dir,
		Workspace: workspace,
		Applying:  options.applying,
		Functions: w.functionTables(),
		Loam:      w.loamValue,
	}
	w.root = eval.NewRoot(root, w.world)
	return w
}

// workers is enough to keep every slot busy while the cores evaluate.
func (w *walk) workers() int { return w.options.Parallelism + runtime.GOMAXPROCS(0) }

func (w *walk) run(chosen dag.Set, visit func(graph.Node) bool) {
	w.graph.Walk(chosen, w.workers(), func(_ dag.ID, node graph.Node) bool {
		return w.guard(func() bool { return visit(node) })
	})
}

// guard runs a piece of work unless the engine is stopping, and turns a panic into an error.
func (w *walk) guard(work func() bool) (ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			// The panic's own text may hold a secret, so only its type and its place are told.
			ok = w.diags.errorf(nil, hcl.Range{}, "Internal error",
				"loam stopped one step on a fault of its own (%T). All that had finished is kept. "+
					"Please report this:\n\n%s", cause, debug.Stack())
		}
	}()
	if w.stopping.Err() != nil {
		return false
	}
	return work()
}

// each does the work for every item, side by side, and reports whether it succeeded for all.
func each[T any](w *walk, items []T, work func(T) bool) bool {
	return eachWith(w, w.options.Parallelism, items, work)
}

func eachWith[T any](w *walk, workers int, items []T, work func(T) bool) bool {
	var failed atomic.Bool
	inParallel(workers, items, func(item T) {
		if !w.guard(func() bool { return work(item) }) {
			failed.Store(true)
		}
	})
	return !failed.Load()
}

// inParallel begins the work for the items in their order, for so many at once.
func inParallel[T any](workers int, items []T, work func(T)) {
	var next atomic.Int64
	worker := func() {
		for {
			index := next.Add(1) - 1
			if index >= int64(len(items)) {
				return
			}
			work(items[index])
		}
	}
	var helpers sync.WaitGroup
	for range min(len(items), workers) - 1 {
		helpers.Go(worker)
	}
	worker()
	helpers.Wait()
}

// modules lists the instances of a module, once its call has been visited.
func (w *walk) modules(tree *config.Tree) []*eval.Module {
	if call := w.graph.Modules[tree].Call; call != nil {
		return w.moduleInstances[call.ID]
	}
	return []*eval.Module{w.root}
}

// evaluate visits the nodes that mean the same in every pass.
func (w *walk) evaluate(node graph.Node) bool {
	switch node := node.(type) {
	case *graph.Variable:
		return w.variable(node)
	case *graph.Validation:
		return w.validation(node)
	case *graph.Local:
		return w.local(node)
	case *graph.Output:
		return w.output(node)
	case *graph.Check:
		return w.check(node)
	case *graph.Call:
		_, ok := w.call(node)
		return ok
	case *graph.Provider:
		return w.provider(node)
	case *graph.ProviderEnd:
		w.endProvider(node.Provider)
	}
	return true
}

// finish gives back what the walk holds, and returns its diagnostics.
func (w *walk) finish() hcl.Diagnostics {
	w.leases.close()
	for _, node := range w.graph.All() {
		if provider, ok := node.(*graph.Provider); ok {
			w.releaseProvider(provider)
		}
	}
	w.detach()
	if w.stopping.Err() != nil {
		w.diags.errorf(nil, hcl.Range{}, "Operation cancelled",
			"The run was interrupted before it could finish. All that it completed is kept.")
	}
	return w.diags.sorted()
}
