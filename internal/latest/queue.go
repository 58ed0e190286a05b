package latest

import "sync/atomic"

// Queue passes every value from the control thread to a worker, in order. When it is
// full, a new value is dropped and counted, unless the queue is one that waits.
type Queue[T any] struct {
	Values chan T // closed by the sender after its last

	waits   bool
	dropped atomic.Int64
}

// NewQueue returns a queue of a length. One that waits suits a simulator, which has no deadline.
func NewQueue[T any](length int, waits bool) *Queue[T] {
	return &Queue[T]{Values: make(chan T, length), waits: waits}
}

// Put queues a value, and does not allocate.
func (q *Queue[T]) Put(value T) {
	if q.waits {
		q.Values <- value
		return
	}
	select {
	case q.Values <- value:
	default:
		q.dropped.Add(1)
	}
}

// Dropped returns how many values found the queue full.
func (q *Queue[T]) Dropped() int { return int(q.dropped.Load()) }
