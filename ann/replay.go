package ann

import "math/rand/v2"

// replay remembers rows of a stream, so that what is learned from the newest
// does not undo what older ones taught. Once it is full, a new row replaces one
// at random: old rows thin out, and none has a fixed end.
type replay struct {
	values          []float64
	width, capacity int
	count, latest   int
	rng             *rand.Rand
}

func newReplay(width, capacity int, rng *rand.Rand) replay {
	return replay{values: make([]float64, width*capacity), width: width, capacity: capacity, rng: rng}
}

func (r *replay) row(index int) []float64 { return r.values[index*r.width:][:r.width] }

// add returns the storage of a new row, for the caller to fill.
func (r *replay) add() []float64 {
	if r.count < r.capacity {
		r.latest = r.count
		r.count++
	} else {
		r.latest = r.rng.IntN(r.capacity)
	}
	return r.newest()
}

func (r *replay) newest() []float64 { return r.row(r.latest) }

func (r *replay) draw() []float64 { return r.row(r.rng.IntN(r.count)) }
