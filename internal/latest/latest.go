// Package latest passes values between goroutines without making the sender wait.
package latest

import (
	"os"
	"time"
)

// Slot passes values from one goroutine to another, keeping only the newest.
type Slot[T any] struct {
	values chan T
	timer  *time.Timer // the taker's
	ended  bool        // the giver's
	err    error       // set before values is closed
}

// NewSlot returns an empty slot.
func NewSlot[T any]() Slot[T] {
	return Slot[T]{values: make(chan T, 1), timer: time.NewTimer(0)}
}

// Put replaces a value that has not been taken.
func (s *Slot[T]) Put(value T) {
	if s.ended {
		return
	}
	select {
	case <-s.values:
	default:
	}
	s.values <- value
}

// End makes Take return err once the slot is empty.
func (s *Slot[T]) End(err error) {
	if !s.ended {
		s.ended, s.err = true, err
		close(s.values)
	}
}

// Take returns the value that has not been taken yet, or os.ErrDeadlineExceeded after timeout.
func (s *Slot[T]) Take(timeout time.Duration) (value T, err error) {
	var open bool
	select {
	case value, open = <-s.values:
	default:
		if timeout <= 0 {
			return value, os.ErrDeadlineExceeded
		}
		s.timer.Reset(timeout)
		defer s.timer.Stop()
		select {
		case value, open = <-s.values:
		case <-s.timer.C:
			return value, os.ErrDeadlineExceeded
		}
	}
	if !open {
		return value, s.err
	}
	return value, nil
}
