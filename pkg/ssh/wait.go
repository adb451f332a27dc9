package ssh

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// future is the result of work that goes on when those who wait for it give up.
type future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func begin[T any](work func() (T, error)) *future[T] {
	f := &future[T]{done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.value, f.err = work()
	}()
	return f
}

func (f *future[T]) wait(ctx context.Context) (T, error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// memo does the work for each key once, and remembers failures too.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]*future[V]
}

func (m *memo[K, V]) get(ctx context.Context, key K, work func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.results == nil {
		m.results = map[K]*future[V]{}
	}
	result, ok := m.results[key]
	if !ok {
		result = begin(work)
		m.results[key] = result
	}
	m.mu.Unlock()
	return result.wait(ctx)
}

// backoff pauses for longer each time, and unevenly, so that those refused together return apart.
// Kubernetes has the like, but this package does not depend on it.
type backoff struct{ next, longest time.Duration }

func (b *backoff) pause(ctx context.Context) error {
	delay := b.next/2 + rand.N(b.next)
	b.next = min(2*b.next, b.longest)
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
