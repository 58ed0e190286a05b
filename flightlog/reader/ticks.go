package reader

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/ulog"
)

// tickDecoder turns the ticks of one of our own recordings into samples.
func (u *ulogSource) tickDecoder(topic *ulog.Topic) func(*ulog.Record) {
	ticks := record.NewTickDecoder(topic)
	return func(rec *ulog.Record) {
		e, intact := ticks.Decode(rec.Data)
		if !intact {
			u.corrupt++
			return
		}
		if e.Status.Rejected || e.State.Overdue > 0 {
			return
		}
		u.emitState(e)
		if e.State.Authority == flight.Ours {
			u.emitCommand(e, ticks)
		} else if e.State.Valid.Has(flight.HasThrottle) {
			u.emitTick(flight.SignalThrottle, Value{e.State.Throttle})
		}
	}
}

func (u *ulogSource) emitTick(signal flight.Signal, value Value) {
	u.out.emit(&Sample{Time: u.now, Signal: signal, Value: value}, record.TickTopic)
}

// emitState and emitCommand go in the order of the signals, which spares the timeline any sorting.
func (u *ulogSource) emitState(t *flight.Tick) {
	s := &t.State
	u.emitTick(flight.SignalAirborne, Value{flag(t.Status.Airborne)})
	u.emitTick(flight.SignalArmed, Value{flag(s.Authority != flight.Disarmed)})
	if resets := float64(s.Resets); resets != u.resets {
		u.resets = resets
		u.emitTick(flight.SignalResets, Value{resets})
	}
	u.emitTick(flight.SignalAttitude, quaternion(s.Attitude))
	u.emitTick(flight.SignalRate, components(s.Rate))
	if s.Valid.Has(flight.HasAccel) {
		u.emitTick(flight.SignalAccel, components(s.Accel))
	}
	if s.Valid&flight.HasNavigation != 0 {
		u.emitTick(flight.SignalPosition, masked(s.Position, s.Valid.Has(flight.HasPosition), s.Valid.Has(flight.HasHeight)))
		u.emitTick(flight.SignalVelocity, masked(s.Velocity, s.Valid.Has(flight.HasVelocity), s.Valid.Has(flight.HasClimbRate)))
	}
}

func (u *ulogSource) emitCommand(t *flight.Tick, ticks *record.TickDecoder) {
	sp, cmd := &t.Setpoint, &t.Command
	if sp.Hold != flight.Idle {
		u.emitTick(flight.SignalAttitudeSetpoint, quaternion(t.Status.Target))
	}
	if ticks.Output != flight.Torque && cmd.Target.Hold == flight.Idle {
		u.emitTick(flight.SignalRateSetpoint, components(cmd.Rate))
	}
	if sp.Hold >= flight.HoldHeight {
		whole := sp.Hold == flight.HoldPosition
		u.emitTick(flight.SignalPositionSetpoint, masked(sp.Position, whole, true))
		u.emitTick(flight.SignalVelocitySetpoint, masked(sp.Velocity, whole, true))
		if whole {
			u.emitTick(flight.SignalYawSetpoint, Value{sp.Yaw})
		}
	}
	if ticks.Output != flight.Torque {
		u.emitTick(flight.SignalThrust, Value{cmd.Thrust})
		u.emitTick(flight.SignalThrottle, Value{cmd.Throttle})
		return
	}
	motors := noRotors
	copy(motors[:], cmd.Motors[:ticks.Rotors])
	u.emitTick(flight.SignalMotors, motors)
	u.emitTick(flight.SignalThrust, Value{cmd.Thrust})
	u.emitTick(flight.SignalTorque, components(cmd.Torque))
}

func components(v r3.Vec) Value { return Value{v.X, v.Y, v.Z} }

// masked puts NaN on the axes that are not valid.
func masked(v r3.Vec, horizontal, vertical bool) Value {
	if !horizontal {
		v.X, v.Y = math.NaN(), math.NaN()
	}
	if !vertical {
		v.Z = math.NaN()
	}
	return components(v)
}
