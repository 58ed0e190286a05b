package schema

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// maxSeconds keeps times, and differences of them, inside a time.Duration.
const maxSeconds = 4.6e9

// Row holds the numbers of one line. NaN marks an absent column.
type Row [Columns]float64

// Clear makes every column absent.
func (r *Row) Clear() {
	for c := range r {
		r[c] = math.NaN()
	}
}

// Has reports whether n columns, starting at first, all hold a value.
func (r *Row) Has(first Column, n int) bool { return r.count(first, n) == n }

// HasAny reports whether any of n columns, starting at first, holds a value.
func (r *Row) HasAny(first Column, n int) bool { return r.count(first, n) > 0 }

func (r *Row) count(first Column, n int) (present int) {
	for _, value := range r[first:][:n] {
		if !math.IsNaN(value) {
			present++
		}
	}
	return present
}

func (r *Row) orZero(c Column) float64 {
	if !r.Has(c, 1) {
		return 0
	}
	return r[c]
}

func (r *Row) vec(c Column) r3.Vec {
	return r3.Vec{X: r.orZero(c), Y: r.orZero(c + 1), Z: r.orZero(c + 2)}
}

func (r *Row) rotation(c Column) flight.Rotation {
	return flight.Rotation{Real: r[c], Imag: r[c+1], Jmag: r[c+2], Kmag: r[c+3]}
}

// require names the first of n columns that is absent.
func (r *Row) require(first Column, n int) error {
	for c := first; c < first+Column(n); c++ {
		if !r.Has(c, 1) {
			return fmt.Errorf("%s is empty", c)
		}
	}
	return nil
}

// Time returns the row's time.
func (r *Row) Time() (time.Duration, error) {
	if math.Abs(r[Time]) > maxSeconds {
		return 0, fmt.Errorf("time is %g, which is too large to be in seconds", r[Time])
	}
	whole, fraction := math.Modf(r.orZero(Time))
	return time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e9)), r.require(Time, 1)
}

// State returns the row's state, or names what is missing or impossible in it.
func (r *Row) State() (flight.State, error) {
	at, err := r.Time()
	if err != nil {
		return flight.State{}, err
	}
	s, err := r.Signals()
	if err != nil {
		return flight.State{}, err
	}
	s.Time = at
	return s, s.Check()
}

// Signals returns the row's state but for its time, however impossible its values.
func (r *Row) Signals() (flight.State, error) {
	if err := r.require(Attitude, 7); err != nil {
		return flight.State{}, err
	}
	if airborne := r.orZero(Airborne); airborne != 0 && airborne != 1 {
		return flight.State{}, fmt.Errorf("airborne is %g, not 0 or 1", airborne)
	}
	s := flight.State{
		Attitude: r.rotation(Attitude), Rate: r.vec(Gyro), Accel: r.vec(Accel),
		Position: r.vec(Position), Velocity: r.vec(Velocity), Airborne: r[Airborne] == 1,
	}
	for _, optional := range [...]struct {
		first  Column
		n      int
		signal flight.Signals
	}{
		{Accel, 3, flight.HasAccel}, {Airborne, 1, flight.HasAirborne},
		{Position, 2, flight.HasPosition}, {Position + 2, 1, flight.HasHeight},
		{Velocity, 2, flight.HasVelocity}, {Velocity + 2, 1, flight.HasClimbRate},
	} {
		if r.Has(optional.first, optional.n) {
			s.Valid |= optional.signal
		}
	}
	return s, nil
}

var errNoSetpoint = errors.New("the line has neither a whole attitude setpoint with sp_thrust nor a whole position setpoint")

// Setpoint returns the row's setpoint, or names what is missing or impossible
// in it. Of an attitude with thrust and a position, the attitude is followed.
func (r *Row) Setpoint() (flight.Setpoint, error) {
	var sp flight.Setpoint
	switch {
	case r.Has(SetAttitude, 5):
		sp = flight.Setpoint{
			Hold: flight.HoldAttitude, Attitude: r.rotation(SetAttitude), Thrust: r[SetThrust],
			Rate: r.vec(SetRate), AngularAccel: r.vec(SetAngularAccel),
		}
	case r.Has(SetPosition, 3):
		sp = flight.Setpoint{
			Hold: flight.HoldPosition, Attitude: flight.Level(), Position: r.vec(SetPosition), Yaw: r.orZero(SetYaw),
			Velocity: r.vec(SetVelocity), Accel: r.vec(SetAccel), Jerk: r.vec(SetJerk),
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

// Reply returns the columns of the text protocol's answer for a number of rotors.
func Reply(rotors int) []Column {
	return slices.Concat([]Column{Time}, Motor.Span(rotors), []Column{Thrust}, Torque.Span(3))
}
