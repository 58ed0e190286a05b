package offboard

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/controller/reference"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/follow"
)

// stage says who flies live setpoints. The gate is held in all but the first.
type stage uint8

const (
	passing  stage = iota // PX4's own loops, on the setpoints as they come
	engaged               // our law
	bridging              // PX4's own loops, on our reference, until that has met the setpoints
	braking               // PX4's own loops, told to stop, before we fall silent
	leaving               // the vehicle must be taken out of Offboard
)

const (
	// A vehicle that has lately dragged the reference this far, m, is being lost.
	longestDrag = 2.5
	// respite keeps setpoints that alternate in kind from shaking the vehicle between us and PX4.
	respite = time.Second
	// An unknown vehicle is watched for measuringTime under PX4, and given up if probingTime under us does not show it either.
	measuringTime, probingTime = 3 * time.Second, 10 * time.Second
	// brakingTime gets the change of loop through a lossy link.
	brakingTime = 200 * time.Millisecond
	// PX4's position loop starts with no integral, and takes some seconds to find the wind.
	// Meanwhile it is given the lean that we needed, which fades at this pace.
	leanFade = 3 * time.Second
)

// notice is a line for the user and the ground station.
type notice struct {
	text    string
	warning bool
}

// follower decides, sample by sample, who flies live setpoints, and makes the reference.
type follower struct {
	*Mission
	gate    *follow.Gate
	sticks  *follow.Sticks // nil for a program
	timeout time.Duration  // after which the setpoints have stopped
	notices chan notice

	state    flight.State // the last good sample
	offboard bool         // the vehicle is armed in Offboard
	hover    float64      // throttle, as last known
	newest   follow.Setpoint
	ground   groundWatch
	heading  headingWatch
	anchor   estimate.Anchor // shows that watch the estimator's resets
	parking  parking

	aloft     lasting
	measuring time.Duration // for which it has been so

	model     reference.Model
	ideal     reference.Vehicle
	maxTilt   float64 // rad
	authority flight.Axes
	reference flight.Setpoint
	throttle  float64        // of the law's last command
	bridge    flight.Command // for PX4's own loops
	lean      r3.Vec         // m/s², world: what the air takes, beyond the reference's acceleration

	stage       stage
	since       time.Duration
	reason      string // why PX4's own loops fly, as last told
	barred      bool   // until the vehicle leaves Offboard
	unknown     bool   // the vehicle had yet to be identified when we took it
	disoriented bool

	began, duration time.Duration // of the service
	flown           time.Duration
	engagements     int
	flew, expired   bool
	fault           string // the first that made us give the vehicle up
}

func newFollower(m *Mission, duration time.Duration) follower {
	return follower{
		Mission: m, authority: m.Controller.Airframe.RateAuthority(),
		notices: make(chan notice, newsQueue), began: m.vehicle.Clock(), duration: duration,
		hover: m.Controller.Airframe.Autopilot.HoverThrottle, reference: flight.Setpoint{Attitude: flight.Level()},
	}
}

func (w *follower) guide(s flight.State, status flight.Status) loop.Guidance {
	var dormant bool
	if s.Check() == nil && s.Time > w.state.Time {
		dt := w.sense(s.Cleaned())
		w.advance(dt, &status)
		// A simulator keeps step with our ticks, so it must see them all.
		dormant = w.parking.parked(&w.state) && w.cfg.Truth == nil
	} else if w.stage > engaged && s.Overdue > w.Controller.Limits.Silence {
		w.release(w.stage == bridging)
	}
	return loop.Guidance{
		Setpoint: w.reference, Scored: w.stage == engaged && s.Authority == flight.Ours,
		Done: w.stage == leaving || w.expired, Dormant: dormant,
	}
}

// sense takes a sample and any new setpoint, and returns the time since the last, s.
func (w *follower) sense(s flight.State) float64 {
	dt := (s.Time - w.state.Time).Seconds()
	if w.stage != passing {
		// The reference keeps its place beside the vehicle, and then flies to where the setpoints now mean.
		jump := estimate.FindJump(dt, &w.state, &s)
		if jump.Position {
			w.model.Shift(jump.Shift, 0)
		}
		if jump.Attitude {
			w.model.Shift(r3.Vec{}, math.Remainder(s.Attitude.Yaw()-w.state.Attitude.Yaw(), 2*math.Pi))
		}
	}
	w.state = s
	if w.sticks != nil {
		w.sticks.Poll(&s)
	}
	newest := w.gate.Newest()
	if newest.Number != w.newest.Number && newest.Foreign == "" {
		w.model.Aim(newest.Arrived, newest.Goal)
	}
	w.newest = newest
	w.expired = w.duration > 0 && s.Time-w.began >= w.duration
	return dt
}

// readSettings takes PX4's parameters as they are now, and the vehicle as it is now known.
func (w *follower) readSettings(status *flight.Status) {
	// The feedback needs the rest of the tilt at which we would give up.
	const tiltShare = 0.85
	settings, a := w.gate.Settings(), &w.Controller.Airframe
	gains := settings.Gains
	gains.Tilt = min(gains.Tilt, cmp.Or(tiltShare*w.Controller.Limits.Tilt, gains.Tilt))
	w.ideal = reference.Describe(gains, a, flight.AxesOf(w.authority.Times(status.Response.Vec())), w.hover)
	w.maxTilt, w.timeout = gains.Tilt, settings.LossTime
	if w.sticks != nil {
		w.timeout = follow.SticksTimeout
	}
}

func (w *follower) advance(dt float64, status *flight.Status) {
	if w.state.Authority != flight.Disarmed && status.HoverThrottle > 0 {
		w.hover = status.HoverThrottle
	}
	w.readSettings(status)
	if w.stage != engaged {
		w.model.Watch(&w.state)
	}
	height, known := w.vehicle.Clearance()
	w.ground.watch(&w.state, height, known, w.stage == engaged, w.throttle/w.hover)
	if !w.flew && w.state.Airborne && !w.ground.near {
		w.flew = true
		if w.cfg.Started != nil {
			w.cfg.Started()
		}
	}
	w.measuring = w.aloft.time(w.state.Time, w.state.Airborne && !w.ground.near)
	if !w.offboard {
		w.barred, w.disoriented, w.reason = false, false, ""
	}
	if w.stage != passing && !w.keepsGate() {
		return
	}
	switch w.stage {
	case passing:
		w.standBy(status)
	case engaged:
		w.flown += time.Duration(dt * float64(time.Second))
		w.steer()
		w.watch(dt, status)
	case bridging:
		w.cross()
		if w.objection() == "" {
			w.standBy(status)
		}
	case braking:
		if !w.stopped() || w.state.Time-w.since > brakingTime {
			w.release(!w.stopped())
		}
	}
	if w.stage == passing {
		w.reference = flight.Setpoint{Hold: flight.HoldPosition, Attitude: flight.Level(), Position: w.state.Position, Yaw: w.state.Attitude.Yaw()}
	}
	if w.offboard && !w.stopped() && w.cfg.MinHeight != nil && known && w.ground.belowFloor(height, *w.cfg.MinHeight, &w.state) {
		w.leave(fmt.Sprintf("the vehicle was %.1f m above the ground, and about to pass the floor of %g m (--min-height)", height, *w.cfg.MinHeight))
	}
}

func (w *follower) stopped() bool {
	return w.newest.Number == 0 || w.state.Time-w.newest.Arrived > w.timeout
}

// keepsGate deals with what ends our part at once, and reports whether nothing did.
func (w *follower) keepsGate() bool {
	switch {
	case !w.offboard:
		// PX4 remembers the kind of the last setpoint, and must not come back to a body rate.
		w.release(true)
		w.tell("the vehicle has left Offboard", false)
	case !w.gate.Held():
		w.release(false)
		w.explain("the setpoint is " + cmp.Or(w.gate.Newest().Foreign, "of another kind"))
	case w.stopped() && w.sticks != nil:
		w.leave("the sticks were lost")
	case w.stopped() && w.stage != braking:
		w.brake()
	default:
		return true
	}
	return false
}

// standBy engages our law as soon as nothing stands against it.
func (w *follower) standBy(status *flight.Status) {
	if !w.offboard || w.stopped() || w.barred || w.Controller.Law == PX4Law {
		return
	}
	if reason := w.objection(); reason != "" {
		w.explain(reason)
		return
	}
	// PX4's own flying may show the vehicle well enough. If not, the controller must
	// have it to add an excitation.
	unknown := w.Controller.Untold && !status.Identified
	if unknown && w.measuring <= measuringTime {
		w.explain("the vehicle is still being measured")
		return
	}
	if w.state.Time-w.since < respite || !status.Airborne || status.Supervision != flight.Standby {
		return
	}
	w.gate.Hold()
	w.enter(engaged)
	w.engagements++
	w.unknown = unknown
	w.reason, w.heading, w.anchor = "", headingWatch{}, estimate.Anchor{}
	w.throttle = w.hover
	w.steer()
	w.tell("in control", false)
}

// objection says why PX4's own loops must fly for now, if they must.
func (w *follower) objection() string {
	switch {
	case w.newest.Foreign != "":
		return "the setpoint is " + w.newest.Foreign
	case !w.state.Valid.Has(flight.HasHeight | flight.HasClimbRate), w.newest.Goal.Hold != flight.HoldAttitude && !w.state.Valid.Has(flight.HasNavigation):
		return "there is no valid position estimate"
	case w.ground.near:
		return "the ground is near"
	case w.stage != engaged && w.state.Attitude.Tilt() > w.maxTilt:
		return "the vehicle leans steeply"
	}
	return ""
}

// steer moves the reference on to this sample.
func (w *follower) steer() {
	w.reference = w.model.Step(&w.ideal, &w.state)
	if w.reference.Hold == flight.HoldAttitude {
		// The controller then commands this very throttle. A program that gives one closes its own loop around it.
		a := &w.Controller.Airframe
		w.reference.Thrust = a.Weight() * reference.Load(a, w.newest.Throttle, w.hover)
	}
	if w.model.Dragged() > longestDrag {
		w.giveUp("the vehicle cannot keep up with the setpoints")
	}
}

func (w *follower) level() flight.Rotation { return flight.FromEuler(0, 0, w.state.Attitude.Yaw()) }
