// Package alloctest counts allocations for tests.
package alloctest

import (
	"math"
	"testing"
)

// attempts is enough that the runtime's own allocations, which are rare,
// are not in all of them.
const attempts = 5

// Count returns how often a piece of work allocates, after one call to warm it up.
//
// Go counts for the whole process, in which the collector and the scavenger
// allocate at times of their own. So the work is prepared and counted afresh
// until a count is zero, and the least is returned. Work that repeats exactly
// has its own allocations in every count, however rare they are.
func Count(prepare func() (work func())) int {
	least := math.MaxInt
	for range attempts {
		if least = min(least, int(testing.AllocsPerRun(1, prepare()))); least == 0 {
			break
		}
	}
	return least
}

// Of is Count for work that needs no preparing.
func Of(work func()) int { return Count(func() func() { return work }) }
