package flightlog

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// tickDecoder turns the ticks of one of our own recordings into samples.
func (u *ulogSource) tickDecoder(topic *ulog.Topic) func(*ulog.Record) {
	output := flight.Torque
	if _, ok := topic.Field("rate_command[0]"); ok {
		output = flight.BodyRates
	}
	var e entry
	bindings := bindSlots(topic, tickSlots(&e, output))
	return func(rec *ulog.Record) {
		if !intact(rec.Data) {
			u.corrupt++
			return
		}
		if decodeSlots(rec.Data, bindings); e.Status.Rejected || e.State.Overdue > 0 {
			return
		}
		u.emitState(&e.Tick)
		if e.State.Authority == flight.Ours {
			u.emitCommand(&e.Tick, output)
		} else if e.State.Valid.Has(flight.HasThrottle) {
			u.emitTick(Throttle, [4]float64{e.State.Throttle})
		}
	}
}

func (u *ulogSource) emitTick(signal Signal, value [4]float64) {
	u.out.emit(&Sample{Time: u.now, Signal: signal, Value: value}, tickTopic)
}

func (u *ulogSource) emitState(t *flight.Tick) {
	s := &t.State
	u.emitTick(Armed, [4]float64{flag(s.Authority != flight.Disarmed)})
	u.emitTick(Airborne, [4]float64{flag(t.Status.Airborne)})
	if resets := float64(s.Resets); resets != u.resets {
		u.resets = resets
		u.emitTick(Resets, [4]float64{resets})
	}
	u.emitTick(Attitude, quaternion(s.Attitude))
	u.emitTick(Rate, components(s.Rate))
	if s.Valid.Has(flight.HasAccel) {
		u.emitTick(Accel, components(s.Accel))
	}
	if s.Valid&flight.HasNavigation != 0 {
		u.emitTick(Position, masked(s.Position, s.Valid.Has(flight.HasPosition), s.Valid.Has(flight.HasHeight)))
		u.emitTick(Velocity, masked(s.Velocity, s.Valid.Has(flight.HasVelocity), s.Valid.Has(flight.HasClimbRate)))
	}
}

func (u *ulogSource) emitCommand(t *flight.Tick, output flight.Output) {
	sp, cmd := &t.Setpoint, &t.Command
	if sp.Hold != flight.Idle {
		u.emitTick(AttitudeSetpoint, quaternion(t.Status.Target))
	}
	if sp.Hold >= flight.HoldHeight {
		whole := sp.Hold == flight.HoldPosition
		position := masked(sp.Position, whole, true)
		if position[3] = sp.Yaw; !whole {
			position[3] = math.NaN()
		}
		u.emitTick(PositionSetpoint, position)
		u.emitTick(VelocitySetpoint, masked(sp.Velocity, whole, true))
	}
	if output == flight.BodyRates {
		u.emitTick(RateSetpoint, components(cmd.Rate))
		u.emitTick(Throttle, [4]float64{cmd.Throttle})
	} else {
		u.emitTick(Torque, components(cmd.Torque))
		u.emitTick(Motors, cmd.Motors)
	}
	u.emitTick(Thrust, [4]float64{cmd.Thrust})
}

func components(v r3.Vec) [4]float64 { return [4]float64{v.X, v.Y, v.Z} }

// masked puts NaN on the axes that are not valid.
func masked(v r3.Vec, horizontal, vertical bool) [4]float64 {
	if !horizontal {
		v.X, v.Y = math.NaN(), math.NaN()
	}
	if !vertical {
		v.Z = math.NaN()
	}
	return components(v)
}
