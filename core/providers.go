package core

import (
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/graph"
	"github.com/loam/loam/core/internal/syncmap"
	"github.com/loam/loam/core/lifecycle"
	"github.com/loam/loam/core/placement"
	"github.com/loam/loam/core/timing"
	"github.com/loam/loam/plugin"
)

// provider is one instance of a provider configuration. Its process starts when it is first needed.
type provider struct {
	node   *graph.Provider
	addr   addr.ProviderInstance
	config cty.Value

	once    sync.Once
	process *process // nil after a failure

	slots      semaphore                       // one for each operation under way, where each provider has its own
	prefetched syncmap.Map[string, *sync.Once] // by type

	leavingServers map[placement.Place]bool // where it has objects, and that the plan destroys
}

func newProvider(node *graph.Provider, address addr.ProviderInstance) *provider {
	return &provider{
		node:           node,
		addr:           address,
		slots:          make(semaphore, defaultParallelism),
		leavingServers: map[placement.Place]bool{},
	}
}

func (w *walk) provider(node *graph.Provider) bool {
	w.providers[node.ID] = map[addr.Key]*provider{}
	modules := w.modules(node.Tree)
	if !node.IsUsed() || len(modules) == 0 {
		return true
	}
	module := modules[0] // a module with a provider block does not repeat
	expansion, diags := node.Repetition.Expand(module)
	if expansion.Unknown {
		diags = diags.Append(node.Repetition.Undecided(module))
	}
	ok := w.diags.add(nil, diags)
	scope := module.Context(node.Refs)
	for _, instance := range expansion.Instances {
		one := newProvider(node, addr.ProviderInstance{ProviderConfig: node.Addr, Key: instance.Key})
		one.config, diags = node.Body.Value(instance.Enter(scope))
		one.config, _ = one.config.UnmarkDeep()
		w.providers[node.ID][instance.Key] = one
		if !w.diags.add(one.addr, diags) {
			ok = false
		}
	}
	return ok
}

// connect returns a provider that is ready for use, or nil once a diagnostic says why there is none.
func (w *walk) connect(p *provider) plugin.Provider {
	p.once.Do(func() {
		p.process = w.pool.reuse(p.addr, p.config)
		if p.process == nil {
			p.process = w.configure(p)
		}
	})
	if p.process == nil {
		return nil
	}
	return p.process.Provider
}

func (w *walk) configure(p *provider) *process {
	if w.options.StandIns != nil {
		if standIn := w.options.StandIns.Provider(p.node.Addr); standIn != nil {
			return &process{Provider: standIn, config: p.config}
		}
	}
	for _, lack := range p.node.Lacks {
		w.diags.errorf(p.addr, p.node.Range, "Invalid provider configuration",
			"The provider %s needs a provider block with its required arguments. %s",
			p.node.Addr.Provider.Short(), lack.Detail)
	}
	if len(p.node.Lacks) > 0 {
		return nil
	}
	endTurn := w.pool.takeTurnToStart(p.node.Addr.Provider)
	defer endTurn()
	defer w.options.Timings.Start(timing.StartUp, "start and configure", p.node.Addr.Provider.Short())()
	started, err := w.pool.start(w.ctx, p.node.Addr.Provider)
	if err != nil {
		w.failedToStart(p.node, err)
		return nil
	}
	started.config = p.config
	started.isOverSSH = p.isOverSSH()
	// The prepared configuration is dropped: a provider fills in its defaults again when it is configured.
	_, diags := started.ValidateConfig(w.ctx, p.config)
	if !diags.HasErrors() {
		diags = append(diags, started.Configure(w.ctx, p.config)...)
	}
	if !diags.HasErrors() {
		diags = append(diags, w.recall(p, started.Provider)...)
	}
	if !w.diags.add(p.addr, lifecycle.Locator(p.node.Body.Range).Place(diags)) {
		w.pool.release(started)
		return nil
	}
	return started
}

func (w *walk) failedToStart(node *graph.Provider, err error) bool {
	return w.diags.errorf(nil, hcl.Range{}, "Failed to start provider",
		"The provider %s did not start: %s", node.Addr.Provider.Short(), err)
}

// endProvider ends a provider whose last user is done, unless it is needed after the walk.
func (w *walk) endProvider(node *graph.Provider) {
	if _, isNeeded := w.neededAfterWalk.Get(node); isNeeded || node.OffersFunctions {
		return
	}
	for _, user := range node.Users {
		if !isStored(user.Mode()) {
			return // leases and actions outlast their nodes, and so must their providers
		}
	}
	w.releaseProvider(node)
}

// isStored reports whether the state holds resources of a mode.
func isStored(mode addr.Mode) bool { return mode == addr.Managed || mode == addr.Data }

func (w *walk) releaseProvider(node *graph.Provider) {
	for _, p := range w.providers[node.ID] {
		switch {
		case p.process == nil:
		case p.process.isOverSSH && !w.applying && !p.isHostUnknown():
			w.pool.keep(p.addr, p.process) // with its connection, or with the knowledge that there is none
		case w.keepsProvider != nil && p.config.IsWhollyKnown() && w.keepsProvider(node):
			w.pool.keep(p.addr, p.process)
		default:
			w.pool.release(p.process)
		}
		p.process = nil
	}
}

// restartEnded lets the providers that the walk has ended serve again.
func (w *walk) restartEnded(node *graph.Provider) {
	for key, p := range w.providers[node.ID] {
		if p.process == nil {
			again := newProvider(node, p.addr)
			again.config = p.config
			w.providers[node.ID][key] = again
		}
	}
}

// settingsOf is the configuration of the provider instance that serves a resource. A stand-in has none.
func (w *walk) settingsOf(node *graph.Resource, key addr.Key) cty.Value {
	if served := w.providers[node.Provider.ID][key]; served != nil {
		return served.config
	}
	return cty.EmptyObjectVal
}
