// Package syncmap has a typed map for the goroutines of a run.
package syncmap

import (
	"maps"
	"slices"
	"sync"
)

// Map is a map that is safe for concurrent use. The zero value is empty.
type Map[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
}

// Get returns the value of a key, and whether it has one.
func (m *Map[K, V]) Get(key K) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	value, ok := m.entries[key]
	return value, ok
}

// Set replaces the value of a key.
func (m *Map[K, V]) Set(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.put(key, value)
}

// Values are in no order.
func (m *Map[K, V]) Values() []V {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(m.entries))
}

// Obtain returns the value of a key, which it computes if there is none. All others wait meanwhile.
func (m *Map[K, V]) Obtain(key K, compute func() V) V {
	if value, ok := m.Get(key); ok {
		return value
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, ok := m.entries[key]; !ok {
		m.put(key, compute())
	}
	return m.entries[key]
}

func (m *Map[K, V]) put(key K, value V) {
	if m.entries == nil {
		m.entries = map[K]V{}
	}
	m.entries[key] = value
}
