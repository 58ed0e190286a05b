package follow

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// stickDefaults are PX4's. Those of the expo are parameters only up to v1.16.
var stickDefaults = map[string]float64{
	"MPC_VEL_MANUAL": 10, "MPC_VEL_MAN_BACK": -1, "MPC_VEL_MAN_SIDE": -1, "MPC_MAN_Y_MAX": 150, "MPC_MAN_Y_TAU": 0.08,
	"MPC_POS_MODE": accelerationMode, "MPC_ACC_HOR": 3, "MPC_ACC_UP_MAX": 4, "MPC_ACC_DOWN_MAX": 3, "MPC_JERK_MAX": 8,
	"CP_DIST": -1, "MPC_ALT_MODE": terrainHold, "MPC_HOLD_MAX_XY": 0.8,
	"MPC_LAND_SPEED": 0.7, "MPC_LAND_ALT1": 10, "MPC_LAND_ALT2": 5,
	"MAN_DEADZONE": 0.1, "MPC_HOLD_DZ": 0.1, "MPC_XY_MAN_EXPO": 0.6, "MPC_Z_MAN_EXPO": 0.6, "MPC_YAW_EXPO": 0.6,
}

// Values of MPC_POS_MODE.
const (
	directMode       = 0
	accelerationMode = 4
)

// Values of MPC_ALT_MODE.
const (
	terrainFollowing = 1
	terrainHold      = 2
)

// stickResponse is how PX4 is set to respond to its sticks in Position mode.
type stickResponse struct {
	direct                      bool    // the sticks set the velocity at once
	avoids                      bool    // obstacles
	terrainSpeed                float64 // m/s, under which the height is held over the terrain
	forward, back, side         float64 // m/s
	up, down, landing           float64 // m/s
	accel, accelUp, accelDown   float64 // m/s²
	jerk                        float64 // m/s³
	slowFrom, slowBy            float64 // m above the ground, between which a descent slows to landing speed
	yawRate                     float64 // rad/s
	yawLag                      float64 // s
	deadZone                    float64
	acrossExpo, upExpo, yawExpo float64
}

func newStickResponse(parameters map[string]float64, gains *px4loop.Gains) stickResponse {
	p := withDefaults(parameters, stickDefaults)
	f := stickResponse{
		direct: p["MPC_POS_MODE"] == directMode, avoids: p["CP_DIST"] > 0,
		terrainSpeed: map[float64]float64{terrainFollowing: math.Inf(1), terrainHold: p["MPC_HOLD_MAX_XY"]}[p["MPC_ALT_MODE"]],
		forward:      p["MPC_VEL_MANUAL"], back: p["MPC_VEL_MAN_BACK"], side: p["MPC_VEL_MAN_SIDE"],
		up: gains.SpeedUp, down: gains.SpeedDown, landing: p["MPC_LAND_SPEED"],
		accel: p["MPC_ACC_HOR"], accelUp: p["MPC_ACC_UP_MAX"], accelDown: p["MPC_ACC_DOWN_MAX"], jerk: p["MPC_JERK_MAX"],
		slowFrom: p["MPC_LAND_ALT1"], slowBy: p["MPC_LAND_ALT2"], yawRate: p["MPC_MAN_Y_MAX"] * flight.Degree, yawLag: p["MPC_MAN_Y_TAU"],
		deadZone: p["MAN_DEADZONE"], acrossExpo: p["MPC_XY_MAN_EXPO"], upExpo: p["MPC_Z_MAN_EXPO"], yawExpo: p["MPC_YAW_EXPO"],
	}
	if older, ok := parameters["MPC_HOLD_DZ"]; ok {
		f.deadZone = older
	}
	if f.back < 0 {
		f.back = f.forward
	}
	if f.side < 0 {
		f.side = f.forward
	}
	return f
}

// velocity returns the one at which the sticks settle, m/s, world. It takes the heading, rad, and the height above the ground, m.
func (f *stickResponse) velocity(s px4.Sticks, heading, height float64) r3.Vec {
	across := flight.Shorten(r3.Vec{X: f.shape(s.Pitch, f.acrossExpo), Y: f.shape(s.Roll, f.acrossExpo)}, 1)
	high := flight.Clamp((height-f.slowBy)/max(f.slowFrom-f.slowBy, math.SmallestNonzeroFloat32), 0, 1)
	sinking := f.landing + high*(f.down-f.landing)
	scale := func(stick, positive, negative float64) float64 {
		return max(stick, 0)*positive + min(stick, 0)*negative
	}
	v := flight.FromEuler(0, 0, heading).ToWorld(r3.Vec{X: scale(across.X, f.forward, f.back), Y: across.Y * f.side})
	v.Z = scale(-f.shape(s.Throttle, f.upExpo), sinking, f.up)
	return v
}

// shape takes out the dead zone, and makes the stick gentler near its centre.
func (f *stickResponse) shape(stick, expo float64) float64 {
	deadZone := flight.Clamp(f.deadZone, 0, 0.99)
	x := math.Copysign(flight.Clamp((math.Abs(stick)-deadZone)/(1-deadZone), 0, 1), stick)
	return (1-expo)*x + expo*x*x*x
}

// stickMotion is the setpoint that Position mode builds from the sticks.
type stickMotion struct {
	velocity  r3.Vec  // m/s, world
	accel     r3.Vec  // m/s², world
	braking   float64 // by which the drag has grown since the stick was centred; at least 1
	yawRate   float64 // rad/s
	clearance float64 // m, that is being held over the terrain; zero if none
}

func (m *stickMotion) step(f *stickResponse, dt float64, s px4.Sticks, heading, height float64) flight.Target {
	wanted, goal := f.velocity(s, heading, height), px4loop.Free()
	m.yawRate += dt / (dt + f.yawLag) * (f.shape(s.Yaw, f.yawExpo)*f.yawRate - m.yawRate)
	goal.Velocity, goal.YawRate = wanted, m.yawRate
	if f.direct {
		return goal
	}
	across := flight.Horizontal(m.accel)
	across = r3.Add(across, flight.Shorten(r3.Sub(m.push(f, dt, flight.Horizontal(wanted)), across), dt*f.jerk))
	climb := flight.Clamp(m.climb(f, wanted.Z), m.accel.Z-dt*f.jerk, m.accel.Z+dt*f.jerk)
	m.accel = r3.Vec{X: across.X, Y: across.Y, Z: climb}
	m.velocity = flight.AddScaled(m.velocity, dt, m.accel)
	goal.Velocity, goal.Accel = m.velocity, m.accel
	return goal
}

// push returns the horizontal acceleration, m/s². The stick pushes against a drag, which grows while it is centred.
func (m *stickMotion) push(f *stickResponse, dt float64, wanted r3.Vec) r3.Vec {
	const (
		brakingLag = 0.8  // s
		minSpeed   = 0.01 // m/s, under which the drag need grow no more
	)
	braking := 1.0
	if wanted == (r3.Vec{}) {
		braking = max(2, math.Sqrt(f.forward))
	}
	m.braking += filter.Approach(dt, brakingLag) * (braking - m.braking)
	// Under 1 m/s a braking drag goes as the root of the speed, so that the vehicle does stop.
	velocity := flight.Horizontal(m.velocity)
	root := 1 / math.Sqrt(flight.Clamp(flight.Length(velocity), minSpeed, 1))
	drag := m.braking * (1 + flight.Clamp(m.braking-1, 0, 1)*(root-1))
	return r3.Scale(2*f.accel/max(f.forward, minSpeed), flight.AddScaled(wanted, -drag, velocity))
}

// climb returns the vertical acceleration, m/s², that reaches a velocity soonest within the limit on jerk.
func (m *stickMotion) climb(f *stickResponse, wanted float64) float64 {
	const settling = 10 // 1/s, over the last few centimetres a second
	miss := wanted - m.velocity.Z
	size := min(math.Sqrt(2*f.jerk*math.Abs(miss)), settling*math.Abs(miss))
	return flight.Clamp(math.Copysign(size, miss), -f.accelUp, f.accelDown)
}

// overTerrain gives a goal the height at which a rangefinder's reading stays as it was when the climb ended.
func (m *stickMotion) overTerrain(f *stickResponse, goal *flight.Target, s *flight.State, ground px4.Ground) {
	const level = 0.01 // m/s
	if !ground.Ranged || math.Abs(goal.Velocity.Z) > level || max(flight.Length(flight.Horizontal(s.Velocity)), flight.Length(flight.Horizontal(goal.Velocity))) >= f.terrainSpeed {
		m.clearance = 0
		return
	}
	m.clearance = cmp.Or(m.clearance, ground.Height)
	goal.Position.Z = s.Position.Z + ground.Height - m.clearance
}
