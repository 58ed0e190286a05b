package gains

import (
	"math"

	"github.com/flightctl/flightctl/flight"
)

// A vehicle that an obstacle holds off its setpoint tilts towards it, more and more as the integral grows.
// The obstacle pushes on the lowered rim, which tilts it further: a negative spring in the attitude loop.
// Near overturning, the motors also have nothing left for yaw, and the rim's friction spins the vehicle.

const (
	// wallMargin is the factor by which the deepest wall of the design and the trials passes the one that was asked for.
	wallMargin = 1.1
	// wallTime, s, is how long the position's integral grows at a wall's full depth in the trials.
	wallTime = 6.5
	// steepestTilt is where the motors of most vehicles saturate against a wall.
	steepestTilt = 36 * flight.Degree
	// slopePerStiffness is the tangent of the tilt that a unit of [Vehicle.tiltStiffness] holds against a wall.
	// The negative spring is two to three times that tangent. The fleet's vehicles begin to overturn at 0.5.
	slopePerStiffness = 0.45
)

// wallGain returns the acceleration, m/s², that horizontal gains come to command against a wall a metre inside their setpoint.
func (g *gains) wallGain() float64 {
	return g[proportional]*g[outer] + g[integral] + wallTime*g[integral]*g[outer]
}

// wallGainFor returns the wall gain that tilts a vehicle to a slope against a wall of some depth, m.
func wallGainFor(slope, wall float64) float64 { return flight.Gravity * slope / (wallMargin * wall) }

// tiltStiffness returns the torque with which roll or pitch gains answer a radian of error, over the weight times the arm.
func (v *Vehicle) tiltStiffness(s stage, g gains) float64 {
	a := &v.Airframe
	return (g[proportional]*g[outer] + g[integral]) * a.RateAuthority()[s] * a.Inertia[s] / (a.Weight() * a.Rotors.Arm())
}

// bearableWallGain returns the most that the proposed roll and pitch loops hold upright: all
// that their stiffness is known to, or else as much of the present gain as they keep of the present stiffness.
func (p *plan) bearableWallGain() float64 {
	most := math.Inf(1)
	for _, s := range []stage{roll, pitch} {
		was, is := p.tiltStiffness(s, p.present[s]), p.tiltStiffness(s, p.proposed[s])
		most = min(most, max(wallGainFor(slopePerStiffness*is, p.wall), p.present[horizontal].wallGain()*is/max(was, is)))
	}
	return most
}
