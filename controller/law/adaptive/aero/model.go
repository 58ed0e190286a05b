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

// The weights of the force. Those of airspeed hold at usualSpeed, on a hover's thrust.
const (
	drag        = iota // 1/s: force against the edgewise airspeed
	axialDrag          // 1/s: force against the airspeed along the rotors' axis
	lift               // 1/s: thrust gained from edgewise airspeed
	dragSkew           // 1/s: more drag forwards than sideways
	thrustCurve        // thrust gained, per unit of thrust and per g away from a hover
	forceWeights
)

// The weights of the moment.
const (
	flapping    = iota // agility per m/s: moment away from the oncoming air
	rollOffset         // agility per g of thrust, from a centre of mass off the axis
	pitchOffset        // likewise
	flapSkew           // agility per m/s: more moment in pitch than in roll
	weathervane        // agility per m/s: yaw from sideways airspeed
	tiltDamping        // 1/s
	yawDamping         // 1/s
	momentWeights
)

// model is the vehicle's aerodynamics, and the day's trim. It is linear in all of them.
type model struct {
	agility float64 // rad/s²
	force   [forceWeights]float64
	moment  [momentWeights]float64

	bias        [2]float64  // m/s², of the accelerometer's x and y
	thrustScale float64     // thrust gained, per unit of thrust
	trim        flight.Axes // moment, in units of the agility
	gainError   flight.Axes // moment per unit of the turn's acceleration
	lagError    flight.Axes // s: and of its jerk
}

// untrained returns a model of ordinary drag and nothing else.
func untrained(agility float64) model {
	return model{agility: agility, force: [forceWeights]float64{drag: ordinaryDrag, axialDrag: ordinaryDrag}}
}

// flow is a condition as the air sees it: the model's regressors.
type flow struct {
	airspeed r3.Vec  // m/s, body: the vehicle's velocity through the air
	dragging r3.Vec  // m/s, body: the same, each axis scaled as its drag is
	flapping r3.Vec  // m/s, body: the same, scaled as flapping is
	lifting  float64 // m/s: its edgewise size, scaled as lift is, and rounded off at zero so that it has a slope there
	thrust   float64 // m/s²
	rate     r3.Vec  // rad/s, body
	turn     Turn
}

// newFlow has the shape of a rotor's aerodynamics, and leaves their sizes to be learned. Rotor drag and
// flapping grow with the rotors' speed. Flapping levels off with the airspeed, and the force along the axis steepens.
func newFlow(airspeed r3.Vec, thrust float64) flow {
	rotors := math.Sqrt(max(0, thrust) / flight.Gravity) // their speed over a hover's
	edgewise := math.Sqrt(1 + airspeed.X*airspeed.X + airspeed.Y*airspeed.Y)
	across := 1 + rotorDragShare*(rotors-1)
	along := 1 + quadraticShare*(math.Sqrt(edgewise*edgewise+airspeed.Z*airspeed.Z)/usualSpeed-1)
	return flow{
		airspeed: airspeed, dragging: flight.Axes{across, across, along}.Times(airspeed),
		flapping: r3.Scale(rotors*(flappingKnee+usualSpeed)/(flappingKnee+edgewise), airspeed), lifting: along * (edgewise - 1), thrust: thrust,
	}
}

func (c *Condition) flow(wind r3.Vec) flow {
	f := newFlow(c.Attitude.ToBody(r3.Sub(c.Velocity, wind)), c.Thrust)
	f.rate, f.turn = c.Rate, c.Turn
	return f
}

// load returns the thrust beyond a hover's, in g.
func (f *flow) load() float64 { return f.thrust/flight.Gravity - 1 }

// at returns the residual in a flow.
func (m *model) at(f *flow) Residual { return Residual{m.forceAt(f), m.momentAt(f)} }

func (m *model) forceAt(f *flow) r3.Vec {
	w := &m.force
	return r3.Vec{
		X: m.bias[0] - (w[drag]+w[dragSkew])*f.dragging.X,
		Y: m.bias[1] - (w[drag]-w[dragSkew])*f.dragging.Y,
		Z: -w[axialDrag]*f.dragging.Z - w[lift]*f.lifting - (m.thrustScale+w[thrustCurve]*f.load())*f.thrust,
	}
}

func (m *model) momentAt(f *flow) r3.Vec {
	w, mismatch := &m.moment, r3.Add(m.gainError.Times(f.turn.Accel), m.lagError.Times(f.turn.Jerk))
	return r3.Vec{
		X: mismatch.X + m.agility*(m.trim[0]+w[rollOffset]*f.load()-(w[flapping]-w[flapSkew])*f.flapping.Y) - w[tiltDamping]*f.rate.X,
		Y: mismatch.Y + m.agility*(m.trim[1]+w[pitchOffset]*f.load()+(w[flapping]+w[flapSkew])*f.flapping.X) - w[tiltDamping]*f.rate.Y,
		Z: mismatch.Z + m.agility*(m.trim[2]+w[weathervane]*f.airspeed.Y) - w[yawDamping]*f.rate.Z,
	}
}

// outputs lists the force's axes and then the moment's.
type outputs [6]float64

func (r Residual) outputs() outputs {
	return outputs{r.Force.X, r.Force.Y, r.Force.Z, r.Moment.X, r.Moment.Y, r.Moment.Z}
}
