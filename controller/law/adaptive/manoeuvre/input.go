package manoeuvre

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// The inputs, each about ±1 in brisk flight.
const (
	rollSpeed = iota // the speed that the roll has given, which the air answers
	rollAngle
	rollRate
	rollAccel
	rollJerk
	pitchSpeed
	pitchAngle
	pitchRate
	pitchAccel
	pitchJerk
	yawRate
	yawAccel
	yawJerk
	thrust
	thrustRate
	inputCount
)

type input [inputCount]float64

// belongs reports whether an input is of the motion about an axis.
func belongs(i, axis int) bool {
	firsts := [...]int{rollSpeed, pitchSpeed, yawRate, thrust}
	return i >= firsts[axis] && i < firsts[axis+1]
}

// reader turns a setpoint into inputs.
type reader struct {
	mass   float64 // kg
	speed  r3.Vec  // s, body: the tilt's leaky integral
	thrust float64 // m/s², beyond a hover's, low-passed
	accel  r3.Vec  // rad/s², body, low-passed
}

func (r *reader) read(s *law.Situation) input {
	const (
		drag = 1.0  // 1/s: forgets a speed about as fast as the air and the position loop do
		lag  = 0.02 // s, of a derivative: about a motor's
		most = 6    // of an input: a step in the reference is not to be extrapolated
	)
	sp, dt := &s.Setpoint, s.Step
	rate, accel, jerk := sp.Rate, sp.AngularAccel, sp.AngularJerk
	var down r3.Vec // body
	var lift float64
	switch sp.Hold {
	case flight.HoldPosition:
		// The attitude is not given, and the loop's own target holds feedback. To first order it follows from the path.
		heading := flight.Exp(r3.Vec{Z: sp.Yaw})
		lift = flight.Length(r3.Sub(sp.Accel, r3.Vec{Z: flight.Gravity}))
		per := 1 / max(lift, flight.Gravity/2)
		turn := func(v r3.Vec) r3.Vec { return r3.Scale(per, r3.Cross(heading.ToBody(v), r3.Vec{Z: 1})) }
		down, rate, accel = r3.Scale(per, heading.ToBody(sp.Accel)), turn(sp.Jerk), turn(sp.Snap)
		rate.Z, jerk = sp.YawRate, r3.Scale(1/(lag+dt), r3.Sub(accel, r.accel))
	case flight.HoldAttitude:
		down, lift = sp.Attitude.ToBody(r3.Vec{Z: 1}), sp.Thrust/r.mass
	default:
		down = sp.Attitude.ToBody(r3.Vec{Z: 1})
		lift = (flight.Gravity - sp.Accel.Z) / max(0.5, down.Z)
	}
	r.accel = flight.Toward(r.accel, accel, dt/(lag+dt))
	r.speed = flight.AddScaled(r.speed, dt, flight.AddScaled(down, -drag, r.speed))
	rising := (lift - flight.Gravity - r.thrust) / (lag + dt)
	r.thrust += dt * rising
	x := input{
		r.speed.Y, down.Y, rate.X, accel.X, jerk.X,
		r.speed.X, down.X, rate.Y, accel.Y, jerk.Y,
		rate.Z, accel.Z, jerk.Z, r.thrust, rising,
	}
	for i := range x {
		x[i] = flight.Clamp(x[i]/brisk[i], -most, most)
	}
	return x
}

// brisk is the size of each input in brisk flight, in SI units.
var brisk = input{
	rollSpeed: 0.05, rollAngle: 0.15, rollRate: 0.7, rollAccel: 4, rollJerk: 25,
	pitchSpeed: 0.05, pitchAngle: 0.15, pitchRate: 0.7, pitchAccel: 4, pitchJerk: 25,
	yawRate: 0.2, yawAccel: 0.7, yawJerk: 5, thrust: 2.5, thrustRate: 10,
}

// drawUnits starts each hidden unit on what one motor feels: a mix of roll, pitch
// and thrust, or of their rates of change. The motors are what is not linear.
func drawUnits(net *ann.MLP, seed uint64) {
	const (
		tiltWeight   = 0.45 // with thrustWeight, puts brisk flight on a sigmoid's bend
		thrustWeight = 0.72 // likewise
		scatter      = 0.1  // rad, of a unit's direction
		biasSpread   = 1.4  // a sigmoid has no curvature at its centre
	)
	random := rand.New(rand.NewPCG(seed, 78))
	for j := range hiddenUnits {
		weights, _ := net.Unit(j)
		order, motor, sign := j%2, float64(j/2), float64(1-j/8%2*2)
		sin, cos := math.Sincos(math.Pi/4 + math.Pi/2*motor + scatter*random.NormFloat64())
		weights[rollAccel+order], weights[pitchAccel+order], weights[thrust+order] = tiltWeight*sin, tiltWeight*cos, thrustWeight*sign
		weights[inputCount] = biasSpread * random.NormFloat64()
	}
}
