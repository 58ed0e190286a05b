package mavlink

import (
	"os"
	"time"
)

// slot passes values from one goroutine to another, keeping only the newest.
type slot[T any] struct {
	values chan T
	timer  *time.Timer // the taker's
	ended  bool        // the giver's
	err    error       // set before values is closed
}

func newSlot[T any]() slot[T] {
	return slot[T]{values: make(chan T, 1), timer: time.NewTimer(0)}
}

// put replaces a value that has not been taken.
func (s *slot[T]) put(value T) {
	if s.ended {
		return
	}
	select {
	case <-s.values:
	default:
	}
	s.values <- value
}

// end makes take return err once the slot is empty.
func (s *slot[T]) end(err error) {
	if !s.ended {
		s.ended, s.err = true, err
		close(s.values)
	}
}

func (s *slot[T]) take(patience time.Duration) (value T, err error) {
	var open bool
	select {
	case value, open = <-s.values:
	default:
		if patience <= 0 {
			return value, os.ErrDeadlineExceeded
		}
		s.timer.Reset(patience)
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
