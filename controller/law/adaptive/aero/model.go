package aero

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Condition is a state of flight.
type Condition struct {
	Attitude flight.Rotation // body to world
	Velocity r3.Vec          // m/s, world, over the ground
	Rate     r3.Vec          // rad/s, body
	Thrust   float64         // m/s², modelled, of all rotors. Its root stands for their speed
	Turn     Turn            // zero if unknown
}

// Turn is what a reference asks of the actuators. Where their model is wrong, a
// share of it shows in the residual. The command itself would serve less well:
// its feedback answers the residual, which a fit would take for the reverse.
type Turn struct {
	Accel r3.Vec // rad/s², body
	Jerk  r3.Vec // rad/s³, body
}

// TurnOf returns a setpoint's turn, lead seconds on.
func TurnOf(sp *flight.Setpoint, lead float64) Turn {
	return Turn{flight.AddScaled(sp.AngularAccel, lead, sp.AngularJerk), sp.AngularJerk}
}

// Residual is what acts on a vehicle besides its modelled thrust and torque.
type Residual struct {
	Force  r3.Vec // m/s², body
	Moment r3.Vec // rad/s², body
}

// The coefficients of airspeed.
const (
	dragTerm  = iota // 1/s: force against the edgewise airspeed
	axialTerm        // 1/s: force against the airspeed along the rotors' axis
	liftTerm         // 1/s: thrust gained from edgewise airspeed
	flapTerm         // agility per m/s: moment away from the oncoming air
	termCount
)

// The other weights of the force.
const (
	dragSkew    = iota // 1/s: more drag forwards than sideways
	thrustCurve        // thrust gained, per unit of thrust and per g away from a hover
	forceWeights
)

// The other weights of the moment.
const (
	rollOffset  = iota // agility per g of thrust, from a centre of mass off the axis
	pitchOffset        // likewise
	flapSkew           // agility per m/s: more moment in pitch than in roll
	weathervane        // agility per m/s: yaw from sideways airspeed
	tiltDamping        // 1/s
	yawDamping         // 1/s
	momentWeights
)

// model is the vehicle's aerodynamics, and the day's trim.
type model struct {
	terms   [termCount]float64
	agility float64 // rad/s²
	force   [forceWeights]float64
	moment  [momentWeights]float64

	bias        [2]float64  // m/s², of the accelerometer's x and y
	thrustScale float64     // thrust gained, per unit of thrust
	trim        flight.Axes // moment, in units of the agility
	gainError   flight.Axes // moment per unit of the turn's acceleration
	lagError    flight.Axes // s: and of its jerk
}

// untrain leaves ordinary drag and nothing else.
func (m *model) untrain() {
	*m = model{agility: m.agility, terms: [termCount]float64{dragTerm: ordinaryDrag, axialTerm: ordinaryDrag}}
}

// flow is a condition as the air sees it.
type flow struct {
	airspeed r3.Vec  // m/s, body: the vehicle's velocity through the air
	edgewise float64 // m/s, rounded off at zero so that it has a slope there
	thrust   float64 // m/s²
	rate     r3.Vec  // rad/s, body
	turn     Turn
}

func newFlow(airspeed r3.Vec, thrust float64) flow {
	return flow{airspeed: airspeed, edgewise: math.Sqrt(1+airspeed.X*airspeed.X+airspeed.Y*airspeed.Y) - 1, thrust: thrust}
}

func (c *Condition) flow(wind r3.Vec) flow {
	f := newFlow(c.Attitude.ToBody(r3.Sub(c.Velocity, wind)), c.Thrust)
	f.rate, f.turn = c.Rate, c.Turn
	return f
}

// load returns the thrust beyond a hover's, in g.
func (f *flow) load() float64 { return f.thrust/flight.Gravity - 1 }

// at returns the residual in a flow.
func (m *model) at(f *flow) Residual {
	c, v := &m.terms, f.airspeed
	mismatch := r3.Add(m.gainError.Times(f.turn.Accel), m.lagError.Times(f.turn.Jerk))
	return Residual{
		Force: r3.Vec{
			X: m.bias[0] - (c[dragTerm]+m.force[dragSkew])*v.X,
			Y: m.bias[1] - (c[dragTerm]-m.force[dragSkew])*v.Y,
			Z: -c[axialTerm]*v.Z - c[liftTerm]*f.edgewise - (m.thrustScale+m.force[thrustCurve]*f.load())*f.thrust,
		},
		Moment: r3.Vec{
			X: mismatch.X + m.agility*(m.trim[0]+m.moment[rollOffset]*f.load()-(c[flapTerm]-m.moment[flapSkew])*v.Y) - m.moment[tiltDamping]*f.rate.X,
			Y: mismatch.Y + m.agility*(m.trim[1]+m.moment[pitchOffset]*f.load()+(c[flapTerm]+m.moment[flapSkew])*v.X) - m.moment[tiltDamping]*f.rate.Y,
			Z: mismatch.Z + m.agility*(m.trim[2]+m.moment[weathervane]*v.Y) - m.moment[yawDamping]*f.rate.Z,
		},
	}
}

// outputs lists the force's axes and then the moment's.
type outputs [6]float64

func (r Residual) outputs() outputs {
	return outputs{r.Force.X, r.Force.Y, r.Force.Z, r.Moment.X, r.Moment.Y, r.Moment.Z}
}
