package core

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/internal/syncmap"
	"github.com/loam/loam/plugin"
	"github.com/loam/loam/schema"
)

var (
	errNotInstalled = errors.New("it is not installed. Run loam init")
	errClosed       = errors.New("the run is ending")
)

// pool owns the provider processes of an Engine. It is safe for concurrent use.
type pool struct {
	sources map[addr.Provider]*source
	closing sync.WaitGroup

	mu      sync.Mutex
	running map[*process]bool // nil once closed
	kept    map[addr.ProviderInstance]*process
}

// source is one provider, with what is fetched only once.
type source struct {
	plugin.Source
	schema       lazy[schema.Provider]
	unconfigured lazy[*process]
	turns
}

// turns limit the processes of one provider.
type turns struct {
	starting semaphore // held while a process is started and configured
	reading  semaphore // held while a process reads ahead, and for its start before that
}

// ProcessLimits has the processes of a provider take turns, over all engines that share it. The zero value is ready.
type ProcessLimits struct {
	byProvider syncmap.Map[addr.Provider, turns]
}

func (l *ProcessLimits) of(provider addr.Provider) turns {
	return l.byProvider.Obtain(provider, func() turns {
		return turns{make(semaphore, runtime.GOMAXPROCS(0)+1), make(semaphore, busyProcesses())}
	})
}

// process is a running provider.
type process struct {
	plugin.Provider
	config    cty.Value // what it was configured with
	isOverSSH bool
}

// busyProcesses is how many processes of one provider are worth having at once. A cloud's takes a core for a second to
// start, and over 100 MiB for as long as it lives.
func busyProcesses() int { return max(4, 2*runtime.GOMAXPROCS(0)) }

func newPool(sources map[addr.Provider]plugin.Source, limits *ProcessLimits) *pool {
	p := &pool{
		sources: map[addr.Provider]*source{},
		running: map[*process]bool{},
		kept:    map[addr.ProviderInstance]*process{},
	}
	for address, installed := range sources {
		p.sources[address] = &source{Source: installed, turns: limits.of(address)}
	}
	return p
}

func (p *pool) schema(ctx context.Context, provider addr.Provider) (schema.Provider, error) {
	s := p.sources[provider.Canonical()]
	if s == nil {
		return nil, errNotInstalled
	}
	return s.schema.get(func() (schema.Provider, error) { return s.Schema(ctx) })
}

// unconfigured returns the one process of a provider that is never configured. It serves validation and functions.
func (p *pool) unconfigured(ctx context.Context, provider addr.Provider) (*process, error) {
	return p.sources[provider.Canonical()].unconfigured.get(func() (*process, error) { return p.start(ctx, provider) })
}

func (p *pool) start(ctx context.Context, provider addr.Provider) (*process, error) {
	started, err := p.sources[provider.Canonical()].Start(ctx)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		return nil, errors.Join(errClosed, started.Close())
	}
	one := &process{Provider: started}
	p.running[one] = true
	return one, nil
}

// takeTurnToStart waits until a core is free for the start of a process. Where many are wanted, the first ones then do
// their work and end before the last ones take up memory.
func (p *pool) takeTurnToStart(provider addr.Provider) (end func()) {
	return p.sources[provider.Canonical()].starting.acquire()
}

// takeTurnToRead waits until a provider may have one more process that reads ahead.
func (p *pool) takeTurnToRead(provider addr.Provider) (end func()) {
	return p.sources[provider.Canonical()].reading.acquire()
}

// keptCount is how many processes are waiting for the next walk, beside those that hold a connection to a machine.
func (p *pool) keptCount() (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, one := range p.kept {
		if !one.isOverSSH {
			count++
		}
	}
	return count
}

// keep leaves a configured process for the next walk.
func (p *pool) keep(instance addr.ProviderInstance, one *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept[instance.Canonical()] = one
}

// reuse returns the process that was kept for an instance if it has just this configuration, and otherwise nil.
func (p *pool) reuse(instance addr.ProviderInstance, config cty.Value) *process {
	p.mu.Lock()
	one := p.kept[instance.Canonical()]
	delete(p.kept, instance.Canonical())
	p.mu.Unlock()
	if one != nil && !one.config.RawEquals(config) {
		p.release(one)
		return nil
	}
	return one
}

// release ends a process in the background.
func (p *pool) release(one *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running[one] {
		delete(p.running, one)
		p.closing.Go(func() { _ = one.Close() }) // its work is done, so how it ends matters to nobody
	}
}

func (p *pool) all() []*process {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.running))
}

func (p *pool) stop() {
	for _, one := range p.all() {
		go func() { _ = one.Stop(context.Background()) }() // a provider that cannot stop runs its calls to their end
	}
}

func (p *pool) close() {
	for _, one := range p.all() {
		p.release(one)
	}
	p.mu.Lock()
	p.running = nil
	p.mu.Unlock()
	p.closing.Wait()
}
