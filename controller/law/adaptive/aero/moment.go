package aero

import (
	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flight"
)

// The states of the moment's filter, of which the first come one for each axis.
const (
	trimState         = 0
	gainState         = 3
	lagState          = 6
	firstMomentWeight = 9
)

// momentFilter estimates the moment's weights, in the wind that the force shows.
type momentFilter struct {
	kalman
	slopes []float64
}

func newMomentFilter() momentFilter {
	stdDevs := []float64{
		trimStdDev, trimStdDev, trimStdDev, gainStdDev, gainStdDev, gainStdDev, lagStdDev, lagStdDev, lagStdDev,
		flapStdDev, offsetStdDev, offsetStdDev, flapSkewStdDev, vaneStdDev, dampingStdDev, dampingStdDev,
	}
	return momentFilter{newKalman(stdDevs, firstMomentWeight), make([]float64, len(stdDevs))}
}

// update corrects the model by its miss in flow f, dt seconds after the last.
func (k *momentFilter) update(dt float64, m *model, f *flow, miss, noise *outputs, missed *[6]innovation) {
	k.begin(dt)
	for axis := range 3 {
		k.Drift(trimState+axis, dt*(trimDrift+shiftGain*missed[3+axis].shift()/(m.agility*m.agility)))
		k.Drift(gainState+axis, dt*gainStdDev*gainStdDev/mismatchLife)
		k.Drift(lagState+axis, dt*lagStdDev*lagStdDev/mismatchLife)
	}
	linear, v := k.slopes[firstMomentWeight:], f.flapping
	for axis := range 3 {
		clear(k.slopes)
		k.slopes[trimState+axis] = m.agility
		k.slopes[gainState+axis], k.slopes[lagState+axis] = flight.AxesOf(f.turn.Accel)[axis], flight.AxesOf(f.turn.Jerk)[axis]
		switch axis {
		case 0:
			linear[rollOffset], linear[flapSkew], linear[tiltDamping] = m.agility*f.load(), m.agility*v.Y, -f.rate.X
			linear[flapping] = -m.agility * v.Y
		case 1:
			linear[pitchOffset], linear[flapSkew], linear[tiltDamping] = m.agility*f.load(), m.agility*v.X, -f.rate.Y
			linear[flapping] = m.agility * v.X
		default:
			linear[weathervane], linear[yawDamping] = m.agility*f.airspeed.Y, -f.rate.Z
		}
		k.measure(k.slopes, miss[3+axis], momentColour*noise[3+axis], 1)
	}
	floats.Add(m.trim[:], k.step[trimState:gainState])
	floats.Add(m.gainError[:], k.step[gainState:lagState])
	floats.Add(m.lagError[:], k.step[lagState:firstMomentWeight])
	floats.Add(m.moment[:], k.step[firstMomentWeight:])
	// A gust's moment causes a rate, which a fit takes for the reverse. Air only damps.
	m.moment[tiltDamping], m.moment[yawDamping] = max(0, m.moment[tiltDamping]), max(0, m.moment[yawDamping])
}
