//go:build !race

package offboard_test

import "runtime"

// A flight on the stand-in wakes its goroutines in turn at every step, and a wake on another
// thread costs a third of the time. Under the race detector the same tests use every core.
func init() { runtime.GOMAXPROCS(1) }
