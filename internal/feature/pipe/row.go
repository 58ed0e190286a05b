package pipe

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// maxSeconds keeps times, and differences of them, inside a time.Duration.
const maxSeconds = 4.6e9

// row holds the numbers of one line, by signal and part. NaN marks an absent one.
type row [signalTime + 1][4]float64

var emptyRow = row(slices.Repeat([][4]float64{{math.NaN(), math.NaN(), math.NaN(), math.NaN()}}, len(row{})))

func present(values ...float64) bool { return !slices.ContainsFunc(values, math.IsNaN) }

// has reports whether a signal has all its parts.
func (r *row) has(s flight.Signal) bool { return present(r[s][:len(s.Spec().Columns)]...) }

func (r *row) hasAny(s flight.Signal) bool {
	return slices.ContainsFunc(r[s][:], func(value float64) bool { return present(value) })
}

func (r *row) vec(s flight.Signal) r3.Vec { return px4loop.Stated(flight.Axes(r[s][:3]).Vec()) }

func (r *row) rotation(s flight.Signal) flight.Rotation {
	return flight.Rotation{Real: r[s][0], Imag: r[s][1], Jmag: r[s][2], Kmag: r[s][3]}
}

func (r *row) seconds() float64 { return r[signalTime][0] }

func (r *row) time() (time.Duration, error) {
	switch seconds := r.seconds(); {
	case math.IsNaN(seconds):
		return 0, errors.New("time is empty")
	case math.Abs(seconds) > maxSeconds:
		return 0, fmt.Errorf("time is %g, which is too large to be in seconds", seconds)
	}
	whole, fraction := math.Modf(r.seconds())
	return time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e9)), nil
}

// optionalSignals are those that a line can be flown without.
var optionalSignals = [...]struct {
	flag     flight.Signals
	signal   flight.Signal
	from, to int // its parts
}{
	{flight.HasAccel, flight.SignalAccel, 0, 3},
	{flight.HasPosition, flight.SignalPosition, 0, 2},
	{flight.HasHeight, flight.SignalPosition, 2, 3},
	{flight.HasVelocity, flight.SignalVelocity, 0, 2},
	{flight.HasClimbRate, flight.SignalVelocity, 2, 3},
}

// state returns the row's state but for its time, without the optional signals that
// cannot be true, and names one of those. Without attitude or gyro, it is lost.
func (r *row) state() (state flight.State, dropped, lost error) {
	for _, s := range [...]flight.Signal{flight.SignalAttitude, flight.SignalGyro} {
		if !r.has(s) {
			return state, nil, fmt.Errorf("%s is empty", s.Spec().Columns[slices.IndexFunc(r[s][:], math.IsNaN)])
		}
	}
	state = flight.State{
		Attitude: r.rotation(flight.SignalAttitude), Rate: r.vec(flight.SignalGyro), Accel: r.vec(flight.SignalAccel),
		Position: r.vec(flight.SignalPosition), Velocity: r.vec(flight.SignalVelocity),
	}
	if flag := r[flight.SignalAirborne][0]; flag == 0 || flag == 1 {
		state.Airborne, state.Valid = flag == 1, flight.HasAirborne
	} else if present(flag) {
		dropped = fmt.Errorf("airborne is %g, not 0 or 1", flag)
	}
	for _, optional := range optionalSignals {
		if present(r[optional.signal][optional.from:optional.to]...) {
			state.Valid |= optional.flag
		}
	}
	if state.Check() == nil {
		return state, dropped, nil
	}
	alone := state
	for _, optional := range optionalSignals {
		alone.Valid = state.Valid & optional.flag
		if err := alone.Check(); err != nil {
			state.Valid, dropped = state.Valid&^optional.flag, err
		}
	}
	return state, dropped, state.Check()
}

var errNoSetpoint = errors.New("the line has neither a whole attitude setpoint with sp_thrust nor a whole position setpoint")

// setpoint returns the row's setpoint, or names what is missing or impossible
// in it. Of an attitude with thrust and a position, the attitude is followed.
func (r *row) setpoint() (flight.Setpoint, error) {
	var sp flight.Setpoint
	switch {
	case r.has(flight.SignalAttitudeSetpoint) && r.has(flight.SignalThrustSetpoint):
		sp = flight.Setpoint{
			Hold: flight.HoldAttitude, Attitude: r.rotation(flight.SignalAttitudeSetpoint), Thrust: r[flight.SignalThrustSetpoint][0],
			Rate: r.vec(flight.SignalRateSetpoint), AngularAccel: r.vec(flight.SignalAngularAccelSetpoint),
		}
	case r.has(flight.SignalPositionSetpoint):
		sp = flight.Setpoint{
			Hold: flight.HoldPosition, Attitude: flight.Level(), Yaw: px4loop.Or(r[flight.SignalYawSetpoint][0], 0),
			Position: r.vec(flight.SignalPositionSetpoint), Velocity: r.vec(flight.SignalVelocitySetpoint),
			Accel: r.vec(flight.SignalAccelSetpoint), Jerk: r.vec(flight.SignalJerkSetpoint),
		}
	default:
		return sp, errNoSetpoint
	}
	if err := sp.Check(); err != nil {
		return sp, err
	}
	sp.Attitude = sp.Attitude.Unit()
	return sp, nil
}
