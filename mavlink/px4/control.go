package px4

import (
	"errors"
	"os"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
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
	for wait := time.Duration(0); d.ReadHere(wait); {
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
	s, err := v.samples.Take(patience)
	if err != nil {
		return flight.State{}, err
	}
	if v.taken.number > 0 {
		v.CountSkipped(s.number - v.taken.number - 1)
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

// Send gives PX4's rate loop a command's body rates and throttle. It does not
// wait for the link; it returns [mavlink.ErrStalled] if nothing is getting through.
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
	peer := v.Peer()
	return v.SendSetpoint(&common.MessageSetAttitudeTarget{
		TimeBootMs: uint32(v.Clock().Milliseconds()), TargetSystem: peer.System, TargetComponent: peer.Component, TypeMask: mask,
		Q:            [4]float32{float32(q.Real), float32(q.Imag), float32(q.Jmag), float32(q.Kmag)},
		BodyRollRate: float32(rate.X), BodyPitchRate: float32(rate.Y), BodyYawRate: float32(rate.Z),
		Thrust: float32(throttle),
	})
}
