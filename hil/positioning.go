package hil

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim"
)

// Positioning is what tells the autopilot where the vehicle is. Its noise is the
// simulator's, and a vehicle's [sim.PositionFlaws] give it their interval, delay and drift.
type Positioning string

// The sources of position.
const (
	Satellite     Positioning = "satellite" // with no drift, as with corrections from a base station
	Drifting      Positioning = "drifting"  // a satellite position that wanders
	MotionCapture Positioning = "mocap"     // position and heading, with no satellites
)

// Positionings lists the sources of position.
func Positionings() []Positioning { return []Positioning{Satellite, Drifting, MotionCapture} }

const (
	satelliteInterval = 100 * time.Millisecond
	// shortestInterval is motion capture's. PX4's estimator has no room for more than a fix in 10 ms.
	shortestInterval = 20 * time.Millisecond
	usualDrift       = 0.3 // m, RMS on each axis
	// longestKnownDelay is what fits in the estimator's buffer at the default EKF2_DELAY_MAX.
	longestKnownDelay = 190 * time.Millisecond
	longestDelay      = 500 * time.Millisecond // that we follow a parameter to
)

// delayParameters name the age that PX4 takes a fix to have. Its version decides which it has.
func (p Positioning) delayParameters() []string {
	if p == MotionCapture {
		return []string{"EKF2_EV_DELAY"}
	}
	return []string{"SENS_GPS0_DELAY", "EKF2_GPS_DELAY"}
}

// parameters returns what an owner sets for this source.
func (p Positioning) parameters(world *sim.Config) parameters {
	const (
		positionAndYaw = 1<<0 | 1<<1 | 1<<3 // of EKF2_EV_CTRL
		visionHeight   = 3                  // EKF2_HGT_REF
		noCompass      = 5                  // EKF2_MAG_TYPE
		leastNoise     = 0.02               // m: trusted more, a fix is rejected whenever the IMU is a little off
	)
	values := parameters{}
	if p == MotionCapture {
		values = parameters{
			"EKF2_EV_CTRL": positionAndYaw, "EKF2_HGT_REF": visionHeight, "EKF2_GPS_CTRL": 0, "SYS_HAS_GPS": 0, "EKF2_BARO_CTRL": 0,
			"EKF2_MAG_TYPE": noCompass, "EKF2_EVP_NOISE": leastNoise, "EKF2_EVA_NOISE": 0.05,
		}
		if world.Noise != nil {
			values["EKF2_EVP_NOISE"] = max(leastNoise, 2*world.Noise.Position)
		}
	}
	if delay := world.Flaws.Position.Delay; delay > 0 {
		for _, name := range p.delayParameters() {
			values[name] = float64(min(delay, longestKnownDelay).Round(time.Millisecond).Milliseconds())
		}
	}
	return values
}

// expectedDelay returns how old the autopilot takes each fix to be.
func (p Positioning) expectedDelay(ctx context.Context, autopilot *px4.Vehicle) (time.Duration, error) {
	values, err := autopilot.Parameters(ctx, p.delayParameters()...)
	var milliseconds float64
	for _, value := range values {
		milliseconds = max(milliseconds, value)
	}
	return min(longestDelay, time.Duration(milliseconds*float64(time.Millisecond))), err
}

// receiver makes the fixes of a [Positioning].
type receiver struct {
	sim.PositionFlaws
	mocap bool
	drift sim.Drift
	due   time.Duration
	track []waypoint // a ring, of one for each step
}

type waypoint struct {
	position, velocity r3.Vec // m and m/s, world
	yaw                float64
}

func newReceiver(source Positioning, flaws sim.PositionFlaws, random *rand.Rand) receiver {
	r := receiver{PositionFlaws: flaws, mocap: source == MotionCapture, track: make([]waypoint, max(flaws.Delay, longestDelay)/Step+2)}
	if !r.mocap {
		r.Interval = cmp.Or(r.Interval, satelliteInterval)
	}
	r.Interval = max(r.Interval, shortestInterval)
	if source == Drifting {
		r.Drift = cmp.Or(r.Drift, usualDrift)
	}
	r.drift = sim.NewDrift(r.Drift, r.Interval, random)
	return r
}

// String names the source for a flight's result.
func (r *receiver) String() string {
	name := "satellite"
	if r.mocap {
		name = "motion capture"
	}
	if r.Drift > 0 {
		return "drifting " + name
	}
	return name
}

// record must see every step, so that a fix can tell of an earlier one.
func (r *receiver) record(reading *flight.State) {
	r.track[int(reading.Time/Step)%len(r.track)] = waypoint{reading.Position, reading.Velocity, reading.Attitude.Yaw()}
}

// send sends a fix if one is due. Unless the vehicle has a delay of its own, the fix
// is as old as the autopilot expects, or its estimator would take the difference for a tilt.
func (r *receiver) send(world *mavlink.World, now, expectedDelay time.Duration) error {
	if !due(&r.due, r.Interval, now) {
		return nil
	}
	taken := max(0, now-cmp.Or(r.Delay, expectedDelay))
	then := r.track[int(taken/Step)%len(r.track)]
	off, wander := r.drift.Next()
	at := r3.Add(flight.AddScaled(then.position, (taken%Step).Seconds(), then.velocity), off)
	if r.mocap {
		return world.SendPose(mavlink.Pose{Time: now, Position: at, Yaw: then.yaw})
	}
	return world.SendFix(mavlink.Fix{
		Time:         now,
		LatitudeDeg:  homeLatitude + at.X/northPerDegree,
		LongitudeDeg: homeLongitude + at.Y/eastPerDegree,
		Altitude:     homeAltitude - at.Z,
		Velocity:     r3.Add(then.velocity, wander),
	})
}

// The length of a degree at home, m.
var (
	northPerDegree = px4.EarthRadius * flight.Degree
	eastPerDegree  = northPerDegree * math.Cos(homeLatitude*flight.Degree)
)

// findOrigin finds where the estimator's frame, in which setpoints are given, lies
// in the simulator's. Motion capture's frame is the simulator's own.
func (f *Flight) findOrigin(ctx context.Context) error {
	s := f.simulator
	if s.receiver.mocap {
		return nil
	}
	if _, err := s.autopilot.Wait(ctx, readyTimeout, func(status px4.Status) bool { return status.Valid.Has(flight.HasNavigation) }); err != nil {
		return err
	}
	fix, err := s.autopilot.Origin(ctx)
	if errors.Is(err, mavlink.ErrUnconfirmed) {
		f.cfg.say("warning: PX4 does not say where its origin is, so the true position takes it to be where the vehicle stands")
		return nil
	} else if err != nil {
		return err
	}
	s.update(func(state *shared) {
		state.origin = r3.Vec{
			X: (fix.LatitudeDeg - homeLatitude) * northPerDegree, Y: (fix.LongitudeDeg - homeLongitude) * eastPerDegree, Z: homeAltitude - fix.Altitude,
		}
	})
	return nil
}
