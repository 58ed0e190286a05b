package mavlink

import (
	"context"
	"errors"
	"math"
	"os"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

var errCommand = errors.New("a command was not finite or was out of range, and was not sent")

type sample struct {
	state   flight.State
	arrived time.Time
	number  int
}

// Next returns the newest sample that has not been returned yet. After patience
// on the wall clock it returns os.ErrDeadlineExceeded. It returns [ErrRebooted]
// once the autopilot has restarted, and io.EOF once the link is closed.
func (v *Vehicle) Next(patience time.Duration) (flight.State, error) {
	v.attend()
	return v.take(patience)
}

// Direct is a [Vehicle] whose Next reads a UDP link on the caller's own thread.
// That spares each sample a hand-over between threads.
type Direct struct{ *Vehicle }

// Next is [Vehicle.Next].
func (d Direct) Next(patience time.Duration) (flight.State, error) {
	d.attend()
	deadline := time.Now().Add(patience)
	// The first read does not wait: there may be a sample already, and a newer one behind it.
	for wait := time.Duration(0); d.link.readHere(d.Vehicle, wait); {
		state, err := d.take(0)
		if wait = time.Until(deadline); wait <= 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return state, err
		}
	}
	return d.take(time.Until(deadline))
}

// attend does the chores of the last sample taken, now that they delay no command.
func (v *Vehicle) attend() {
	v.mu.Lock()
	at := v.taken.state.Time
	current := v.status.Time-at <= probeEvery && !v.status.Rebooted
	if current {
		v.attended = at
	}
	v.mu.Unlock()
	if current {
		v.probe(at)
	}
}

func (v *Vehicle) take(patience time.Duration) (flight.State, error) {
	s, err := v.samples.take(patience)
	if err != nil {
		return flight.State{}, err
	}
	if v.taken.number > 0 {
		v.tally.addMany(&v.tally.Skipped, s.number-v.taken.number-1)
	}
	v.taken = s
	return s.state, nil
}

// Arrived returns when the sample that Next last returned was read from the link.
func (v *Vehicle) Arrived() time.Time { return v.taken.arrived }

// Latest returns the newest sample without taking it, and whether there is one.
func (v *Vehicle) Latest() (flight.State, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.latest(), v.estimator.attitudeAt.set
}

// Delay returns the shorter of the last two round trips. It shows a lasting rise
// sooner than [Status.RoundTrip] does, and is cheap enough for every tick.
func (v *Vehicle) Delay() time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	if n := len(v.trips); n >= 2 {
		return min(v.trips[n-1], v.trips[n-2])
	}
	return 0
}

// Send gives PX4's rate loop a command's body rates and throttle. It does not
// wait for the link; it returns [ErrStalled] if nothing is getting through.
func (v *Vehicle) Send(c flight.Command) error {
	return v.sendTarget(common.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE, flight.Level(), c.Rate, c.Throttle)
}

// SendAttitude is [Vehicle.Send] for PX4's own attitude loop, which takes the
// rate of the heading, rad/s, as its only feed-forward.
func (v *Vehicle) SendAttitude(attitude flight.Rotation, yawRate, throttle float64) error {
	const mask = common.ATTITUDE_TARGET_TYPEMASK_BODY_ROLL_RATE_IGNORE | common.ATTITUDE_TARGET_TYPEMASK_BODY_PITCH_RATE_IGNORE
	return v.sendTarget(mask, attitude.Unit(), r3.Vec{Z: yawRate}, throttle)
}

func (v *Vehicle) sendTarget(mask common.ATTITUDE_TARGET_TYPEMASK, q flight.Rotation, rate r3.Vec, throttle float64) error {
	if check := (flight.State{Attitude: q, Rate: rate, Throttle: throttle, Valid: flight.HasThrottle}); check.Check() != nil {
		return errCommand
	}
	v.mu.Lock()
	now, system, component := v.status.Time, v.status.System, v.component
	v.mu.Unlock()
	return v.link.send(setpointLane, &common.MessageSetAttitudeTarget{
		TimeBootMs: uint32(now.Milliseconds()), TargetSystem: system, TargetComponent: component, TypeMask: mask,
		Q:            [4]float32{float32(q.Real), float32(q.Imag), float32(q.Jmag), float32(q.Kmag)},
		BodyRollRate: float32(rate.X), BodyPitchRate: float32(rate.Y), BodyYawRate: float32(rate.Z),
		Thrust: float32(throttle),
	})
}

// Barrier returns once the autopilot has read all that was sent before it, which
// a simulator in lockstep must know before it steps. After patience it returns
// os.ErrDeadlineExceeded.
func (v *Vehicle) Barrier(patience time.Duration) error {
	v.mu.Lock()
	v.answers.barriers++
	// Negative, to be told from the probes that measure the round trip.
	msg := &common.MessageTimesync{Ts1: -v.answers.barriers, TargetSystem: v.status.System, TargetComponent: v.component}
	v.mu.Unlock()
	v.say(msg)
	passed, err := v.until(context.Background(), patience, func() bool { return v.answers.barrier >= -msg.Ts1 })
	if !passed && err == nil {
		return os.ErrDeadlineExceeded
	}
	return err
}

// Publish sends a value for ground stations to plot. Names are cut at 10 bytes.
func (v *Vehicle) Publish(name string, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	v.say(&common.MessageNamedValueFloat{TimeBootMs: uint32(v.Status().Time.Milliseconds()), Name: name, Value: float32(value)})
}

// say sends a message of the slow conversation. Whoever needs it to arrive repeats it.
func (v *Vehicle) say(msg message.Message) { _ = v.link.send(conversation, msg) }
