package pipe

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/schema"
)

// optionalSignals are those that a line can be flown without.
var optionalSignals = [...]flight.Signals{flight.HasAccel, flight.HasPosition, flight.HasHeight, flight.HasVelocity, flight.HasClimbRate}

// readState returns the row's state without the optional signals that cannot be
// true, and names the first of those. Without attitude or gyro, it is lost.
func readState(row *schema.Row) (state flight.State, dropped, lost error) {
	if flag := row[schema.Airborne]; flag != 0 && flag != 1 && !math.IsNaN(flag) {
		row[schema.Airborne], dropped = math.NaN(), fmt.Errorf("airborne is %g, not 0 or 1", flag)
	}
	state, err := row.Signals()
	if err != nil || state.Check() == nil {
		return state, dropped, err
	}
	alone := state
	for _, signal := range optionalSignals {
		alone.Valid = state.Valid & signal
		if err := alone.Check(); err != nil {
			state.Valid, dropped = state.Valid&^signal, err
		}
	}
	return state, dropped, state.Check()
}

var (
	errHalfAttitude = errors.New("the attitude setpoint is not whole")
	errNewtons      = errors.New("sp_thrust is in newtons, which mean nothing without an airframe")
)

// readSetpoint returns the row's setpoint, without its derivatives if they cannot
// be true, and names what it dropped.
func (d *decoder) readSetpoint(row *schema.Row, garbled []schema.Column) (sp flight.Setpoint, dropped, lost error) {
	// An attitude setpoint that says "motors off" must not give way to a position beside it.
	inAttitude := func(c schema.Column) bool { return c >= schema.SetAttitude && c <= schema.SetThrust }
	if slices.ContainsFunc(garbled, inAttitude) && row.HasAny(schema.SetAttitude, 5) {
		return sp, nil, errHalfAttitude
	}
	if slices.Contains(garbled, schema.SetYaw) {
		row[schema.SetYaw] = d.yaw
	}
	sp, lost = row.Setpoint()
	if lost != nil && sp.Hold != flight.Idle {
		sp = flight.Setpoint{Hold: sp.Hold, Attitude: sp.Attitude, Thrust: sp.Thrust, Position: sp.Position, Yaw: d.yaw}
		dropped, lost = lost, sp.Check()
	}
	if lost == nil && d.untold && sp.Thrust > 0 {
		lost = errNewtons
	}
	if lost == nil {
		d.yaw = sp.Yaw
	}
	return sp, dropped, lost
}
