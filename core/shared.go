package core

import "sync"

// lazy is a result that is computed by the first who asks.
type lazy[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (l *lazy[T]) get(compute func() (T, error)) (T, error) {
	l.once.Do(func() { l.value, l.err = compute() })
	return l.value, l.err
}

// semaphore admits as many holders as its capacity.
type semaphore chan struct{}

func (s semaphore) acquire() (release func()) {
	s <- struct{}{}
	return func() { <-s }
}
