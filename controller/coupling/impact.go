package coupling

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// impact notices a hit at speed. It is over before the force's estimate has risen, but the
// accelerometer feels it, and a push at the rim spins the vehicle as no air does.
type impact struct {
	fast, slow r3.Vec     // m/s², world: the level force that is felt, through one lag and through two
	spin       [2]float64 // rad/s: the size of the rate's error in tilt, and in yaw

	// Mean squares of what is usual.
	jolts float64 // of fast less slow
	spins [2]float64
}

// follow takes a sample, and the time for which there have been samples, s.
func (m *impact) follow(dt float64, p *Push, watched float64) {
	const (
		fastLag = 0.025 // s: a guard's bounce lasts three times this
		slowLag = 0.06  // s: a jet's edge takes far longer to cross
		memory  = 3     // s
	)
	share := filter.Approach(dt, min(memory, watched/2))
	m.jolts += share * (r3.Norm2(m.jolt()) - m.jolts)
	for i, spin := range m.spin {
		m.spins[i] += share * (spin*spin - m.spins[i])
	}
	m.fast = flight.Toward(m.fast, flight.Horizontal(p.Felt), filter.Approach(dt, fastLag))
	m.slow = flight.Toward(m.slow, m.fast, filter.Approach(dt, slowLag))
	m.spin = [2]float64{flight.Length(flight.Horizontal(p.RateError)), math.Abs(p.RateError.Z)}
}

// jolt returns the sudden part of the force, m/s² in the world frame.
func (m *impact) jolt() r3.Vec { return r3.Sub(m.fast, m.slow) }

// hit takes the least jolt that counts, m/s².
func (m *impact) hit(least float64) bool {
	const (
		leastTilt  = 0.25 // rad/s
		leastYaw   = 0.15 // rad/s
		spinFactor = 4    // times the usual spin
		withSpin   = 2    // times the usual jolt
		alone      = 10   // likewise: aliased vibration comes in bursts of up to seven
	)
	excess, usual := flight.Length(m.jolt())-least, math.Sqrt(m.jolts)
	spins := m.spin[0] > leastTilt+spinFactor*math.Sqrt(m.spins[0]) || m.spin[1] > leastYaw+spinFactor*math.Sqrt(m.spins[1])
	return spins && excess > withSpin*usual || excess > least+alone*usual
}
