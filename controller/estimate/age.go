package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	ageStep   = 0.02 // s between the ages that are tried
	triedAges = int(oldest/ageStep) + 1
)

// ageSearch tries every age of the velocity against the accelerometer alone. The filter
// follows a slope, and can be led the wrong way once a wrong age has set the vehicle swinging.
// That very motion makes this search sure.
type ageSearch struct {
	felt    r3.Vec                // m/s, world: the accelerometer's integral
	past    [triedAges + 1]r3.Vec // of it, every ageStep, the newest first
	elapsed float64               // s since the newest

	fix    r3.Vec            // m/s: the last one that was compared
	then   [triedAges]r3.Vec // felt when that was measured, by each age
	waited float64           // s since
	misfit [triedAges]float64
	drift  r3.Vec  // m/s: the mean change of the fixes
	motion float64 // their misfit to that mean
	count  int
	won    int // comparisons in a row that another age has won
}

// add takes the acceleration that was felt over dt, m/s² in the world frame.
func (a *ageSearch) add(dt float64, accel r3.Vec) {
	a.felt = flight.AddScaled(a.felt, dt, accel)
	a.waited += dt
	for a.elapsed += dt; a.elapsed >= ageStep; {
		a.elapsed -= ageStep
		copy(a.past[1:], a.past[:])
		a.past[0] = flight.AddScaled(a.felt, -a.elapsed, accel)
	}
}

// at returns felt as it was some steps ago.
func (a *ageSearch) at(steps int) r3.Vec {
	if steps == 0 {
		return a.felt
	}
	return flight.Toward(a.past[steps], a.past[steps-1], a.elapsed/ageStep)
}

// overrules takes a fresh velocity, and returns the age, in steps, that fits far better than the one in use, s.
func (a *ageSearch) overrules(fix r3.Vec, age float64) (steps int, ok bool) {
	const (
		span        = 0.1  // s, of a change that is compared
		memory      = 1.5  // s, of the misfit
		enough      = 4    // changes
		farBetter   = 0.5  // of the misfit
		explained   = 0.8  // of the fixes' own motion, the most that a true age leaves. Vibration alone leaves more
		waitAfter   = 12   // changes after which a winner waits for one more
		longestWait = 5    // the most that it waits for
		swing       = 0.15 // m/s, RMS of a change: a smaller misfit harms nothing, and may be chance
		near        = 1    // steps within which the filter knows best
	)
	if a.waited < span {
		return 0, false
	}
	keep, change := max(0, 1-a.waited/memory), r3.Sub(fix, a.fix)
	for i := range a.misfit {
		felt := a.at(i)
		if a.count > 0 {
			a.misfit[i] = keep*a.misfit[i] + r3.Norm2(r3.Sub(change, r3.Sub(felt, a.then[i])))
		}
		a.then[i] = felt
		if a.misfit[i] < a.misfit[steps] {
			steps = i
		}
	}
	if a.count > 0 {
		a.drift = flight.Toward(a.drift, change, max(1-keep, 1/float64(a.count)))
		a.motion = keep*a.motion + r3.Norm2(r3.Sub(change, a.drift))
	}
	a.fix, a.waited = fix, 0
	a.count++
	used := int(math.Round(age / ageStep))
	a.won++
	harmless := a.misfit[used] < swing*swing*min(float64(a.count), memory/span)
	if a.count <= enough || harmless || max(steps-used, used-steps) <= near || a.misfit[steps] >= min(farBetter*a.misfit[used], explained*a.motion) {
		a.won = 0
	}
	// A burst of vibration counts against the youngest ages first, and reaches the oldest only later.
	// That wait is too long for a swing that began with the flight.
	return steps, a.won > min(a.count/waitAfter, longestWait)
}
