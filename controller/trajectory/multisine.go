package trajectory

import (
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// MultiSine holds the height while each Euler angle follows two sines with
// seeded phases. Roll and pitch swing around frequency, Hz, up to tilt, rad; yaw
// swings at a third of it, up to yaw, rad. The swings grow over three seconds.
func MultiSine(frequency, tilt, yaw float64, seed uint64) Trajectory {
	const (
		growth = 3          // s
		stream = 0x73696e65 // keeps these phases apart from whatever else uses the seed
	)
	// No two sines share a frequency, so the pattern does not repeat within a flight.
	ratios := [3][2]float64{{0.76, 1.22}, {0.85, 1.17}, {0.8 / 3, 1.2 / 3}}
	peaks := [3]float64{tilt, tilt, yaw}
	random := rand.New(rand.NewPCG(seed, stream))
	var sines [3][2]sine
	for axis := range sines {
		for i, ratio := range ratios[axis] {
			sines[axis][i] = sine{peaks[axis] / 2, 2 * math.Pi * frequency * ratio, 2 * math.Pi * random.Float64()}
		}
	}
	return func(at time.Duration) flight.Setpoint {
		t := at.Seconds()
		var angles [3]jet
		for axis := range angles {
			angles[axis] = sines[axis][0].at(t).add(sines[axis][1].at(t))
			if t < growth {
				angles[axis] = angles[axis].mul(step(t, growth))
			}
		}
		sp := flight.Setpoint{Hold: flight.HoldHeight}
		setEuler(&sp, angles[0], angles[1], angles[2])
		return sp
	}
}

// setEuler fills in the attitude of sp and its derivatives in the body frame.
func setEuler(sp *flight.Setpoint, roll, pitch, yaw jet) {
	sinRoll, cosRoll := roll.sincos()
	sinPitch, cosPitch := pitch.sincos()
	level := yaw.rate().mul(cosPitch)
	x := roll.rate().add(yaw.rate().mul(sinPitch).scale(-1))
	y := level.mul(sinRoll).add(pitch.rate().mul(cosRoll))
	z := level.mul(cosRoll).add(pitch.rate().mul(sinRoll).scale(-1))
	sp.Attitude = flight.FromEuler(roll[0], pitch[0], yaw[0])
	sp.Rate = r3.Vec{X: x[0], Y: y[0], Z: z[0]}
	sp.AngularAccel = r3.Vec{X: x[1], Y: y[1], Z: z[1]}
	sp.AngularJerk = r3.Vec{X: x[2], Y: y[2], Z: z[2]}
}
