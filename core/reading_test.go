package core_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/loam/loam/core"
	"github.com/loam/loam/core/addr"
	"github.com/loam/loam/core/plan"
	"github.com/loam/loam/core/state"
	"github.com/loam/loam/plugin"
)

// chain is objects named n0, n1 and so on, of which each uses the one before.
func chain(length int) string {
	var text strings.Builder
	text.WriteString(`resource "sim_thing" "n0" { name = "n0" }` + "\n")
	for n := 1; n < length; n++ {
		const link = "resource \"sim_thing\" \"n%d\" {\n name = \"n%[1]d\"\n uses = [sim_thing.n%d.id]\n}\n"
		fmt.Fprintf(&text, link, n, n-1)
	}
	return text.String()
}

func applied(t *testing.T, text string) (*project, *world) {
	t.Helper()
	remote := &world{}
	remote.reset()
	p := &project{t: t, dir: t.TempDir(), source: remote.source(t), state: state.New()}
	p.edit(text)
	require.Empty(t, p.apply(p.plan(plan.Normal)))
	return p, remote
}

func (p *project) edit(text string) {
	require.NoError(p.t, stage{files: map[string]string{"main.tf": header + text}}.write(p.dir))
}

func (w *world) beforeEachRead(hook func(thing) error) { w.onRead.Store(&hook) }

// namesRead plans, and lists the name of the object of every read.
func namesRead(p *project, remote *world, options core.PlanOptions) (*plan.Plan, []string) {
	var mu sync.Mutex
	var names []string
	remote.beforeEachRead(func(object thing) error {
		mu.Lock()
		defer mu.Unlock()
		names = append(names, object.Name)
		return nil
	})
	planned, diags := p.tryPlan(options)
	require.Empty(p.t, diags.Errs())
	slices.Sort(names)
	return planned, names
}

// waitFor fails a read whose event never comes, so that a wrong engine fails the test and does not hang it.
func waitFor(event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-time.After(time.Minute):
		return errors.New("the other reads never began")
	}
}

func TestAReadDoesNotWaitForWhatItsObjectDependsOn(t *testing.T) {
	t.Parallel()
	p, remote := applied(t, chain(5))
	var begun atomic.Int64
	allBegun := make(chan struct{})
	var failed atomic.Bool
	remote.beforeEachRead(func(thing) error {
		if begun.Add(1) == 5 {
			close(allBegun)
		}
		if waitFor(allBegun) != nil {
			failed.Store(true)
		}
		return nil
	})
	assert.False(t, p.plan(plan.Normal).HasChanges())
	assert.False(t, failed.Load())
	assert.EqualValues(t, 5, begun.Load())
}

func TestASlowProviderHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	p, remote := applied(t, `
		provider "sim" { alias = "slow" }
		resource "sim_thing" "a" {
		  provider = sim.slow
		  count    = 80
		  name     = "slow"
		}
		resource "sim_thing" "z" { name = "quick" }`)
	quickIsRead := make(chan struct{})
	var failed atomic.Bool
	remote.beforeEachRead(func(object thing) error {
		if object.Name == "quick" {
			close(quickIsRead)
		} else if !failed.Load() && waitFor(quickIsRead) != nil {
			failed.Store(true)
		}
		return nil
	})
	assert.False(t, p.plan(plan.Normal).HasChanges())
	assert.False(t, failed.Load())
}

func TestAGivenParallelismBoundsTheReads(t *testing.T) {
	t.Parallel()
	p, remote := applied(t, chain(12))
	p.parallelism = 2
	var underWay atomic.Int64
	var tooMany atomic.Bool
	remote.beforeEachRead(func(thing) error {
		defer underWay.Add(-1)
		if underWay.Add(1) > 2 {
			tooMany.Store(true)
		}
		time.Sleep(5 * time.Millisecond) // gives the others the chance to overlap
		return nil
	})
	p.plan(plan.Normal)
	assert.False(t, tooMany.Load())
}

func TestReadsHonourTargetsAndMoves(t *testing.T) {
	t.Parallel()
	p, remote := applied(t, chain(4))
	target, err := addr.ParseTarget("sim_thing.n1")
	require.NoError(t, err)
	_, names := namesRead(p, remote, core.PlanOptions{Targets: []addr.Target{target}})
	assert.Equal(t, []string{"n0", "n1"}, names)
	_, names = namesRead(p, remote, core.PlanOptions{Excludes: []addr.Target{target}})
	assert.Equal(t, []string{"n0"}, names)

	p.edit(strings.Replace(chain(4), `"sim_thing" "n3"`, `"sim_thing" "last"`, 1) +
		"moved {\n from = sim_thing.n3\n to = sim_thing.last\n}\n")
	_, names = namesRead(p, remote, core.PlanOptions{})
	assert.Equal(t, []string{"n0", "n1", "n2", "n3"}, names)
}

func TestAReadThatIsTurnedAwayInTheCrowdGetsASecondChance(t *testing.T) {
	t.Parallel()
	p, remote := applied(t, chain(3))
	var refusals atomic.Int64
	refuse := func(times int64) {
		refusals.Store(times)
		remote.beforeEachRead(func(object thing) error {
			if object.Name == "n1" && refusals.Add(-1) >= 0 {
				return errInjected
			}
			return nil
		})
	}
	refuse(1)
	assert.False(t, p.plan(plan.Normal).HasChanges())
	refuse(2)
	_, diags := p.tryPlan(core.PlanOptions{})
	require.Len(t, diags.Errs(), 1)
	assert.ErrorContains(t, diags.Errs()[0], errInjected.Error())
}

func TestMinimalRefreshReadsAChangeAndWhatFlowsIntoIt(t *testing.T) {
	t.Parallel()
	p, remote := applied(t, chain(5))
	planned, names := namesRead(p, remote, core.PlanOptions{MinimalRefresh: true})
	assert.Empty(t, names)
	assert.Equal(t, 5, planned.Unread)

	p.edit(strings.Replace(chain(5), `name = "n2"`, "name = \"n2\"\n tag = 1", 1))
	planned, names = namesRead(p, remote, core.PlanOptions{MinimalRefresh: true})
	assert.Equal(t, []string{"n0", "n1", "n2"}, names)
	assert.Equal(t, 2, planned.Unread)
}

// countingSource counts the processes that are started.
type countingSource struct {
	plugin.Source
	starts atomic.Int64
}

func (s *countingSource) Start(ctx context.Context) (plugin.Provider, error) {
	s.starts.Add(1)
	return s.Source.Start(ctx)
}

func TestASecondWalkStartsNoProviderThatItHasNothingToAsk(t *testing.T) {
	t.Parallel()
	accounts := 8 * max(2, runtime.GOMAXPROCS(0)) // more than are kept between walks
	var text strings.Builder
	for n := range accounts {
		fmt.Fprintf(&text, `
			provider "sim" { alias = "a%d" }
			resource "sim_thing" "n%[1]d" {
			  provider = sim.a%[1]d
			  name     = "n%[1]d"
			}`, n)
	}
	p, remote := applied(t, text.String())
	ids, _ := remote.inspect()
	for _, id := range ids {
		remote.disturb(id, editedOutside)
	}
	p.edit(strings.Replace(text.String(), `= "n0"`, "= \"n0\"\n tag = 1", 1))
	counted := &countingSource{Source: p.source}
	p.source = counted
	planned, names := namesRead(p, remote, core.PlanOptions{MinimalRefresh: true})
	assert.Equal(t, []string{"n0"}, names)
	assert.Len(t, planned.Drift, 1, "which takes a second walk")
	assert.Len(t, planned.Changes, accounts)
	assert.LessOrEqual(t, counted.starts.Load(), int64(accounts)+2, "one may validate, and that of n0 start again")
}
