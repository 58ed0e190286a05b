package refly

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
)

const (
	// longestStep, in a signal's usual intervals, is the most that is no gap.
	longestStep = 2.5
	// slowestCommands, Hz: below this the motors' response is lost between samples.
	slowestCommands = 39
)

// logged is the part of a log that is flown again, on the simulator's clock.
type logged struct {
	setpoints, rates, commands, sideways *track

	attitude      reader.Sample   // the last
	unscored      []reader.Sample // setpoints since then
	attitudeError score.Squares   // rad², of the attitude against its setpoint
}

func (p *Plan) read(t *trace.Trace) (*logged, error) {
	command := flight.SignalTorqueCommand
	if p.Model.Command == flight.SignalTorque {
		command = flight.SignalTorque
	}
	switch {
	case !t.Has(flight.SignalAttitudeSetpoint) || !t.Has(flight.SignalAttitude):
		return nil, errors.New("the log has no attitude setpoints to fly")
	case t.Header != nil && t.Header.Config.Output != flight.Torque:
		return nil, errors.New("the recording has no torque commands, since the autopilot made those: use the autopilot's own ULog of the flight")
	case t.Rate(command) < slowestCommands:
		return nil, fmt.Errorf("the log has torque commands at %.0f Hz, and flying it again needs 40 Hz: %s", t.Rate(command), t.Advice())
	}
	hold := flight.DefaultPeriod // the longest that an autopilot holds one command
	if t.Header != nil {
		hold = max(hold, t.Header.Config.Period)
	}
	trackOf := func(signal flight.Signal, parts int, hold float64) *track {
		return newTrack(parts, longestStep/t.Rate(signal), hold)
	}
	l := &logged{
		setpoints: trackOf(flight.SignalAttitudeSetpoint, 4, 0), rates: trackOf(p.Model.Rate, 3, 0),
		commands: trackOf(command, 3, hold.Seconds()), sideways: trackOf(flight.SignalAccel, 2, 0),
	}
	var north flight.Rotation
	return l, t.Walk(func(s *reader.Sample) {
		if s.Signal == flight.SignalAttitude {
			l.score(s)
		}
		if s.Time < p.Span.Start || s.Time > p.Span.End {
			return
		}
		at := (s.Time - p.Span.Start + leadIn).Seconds()
		switch s.Signal {
		case flight.SignalAttitudeSetpoint:
			if l.setpoints.len() == 0 { // the simulator starts facing north
				north = flight.FromEuler(0, 0, -s.Rotation().Unit().Yaw())
			}
			l.addSetpoint(at, north.Mul(s.Rotation().Unit()))
			l.unscored = append(l.unscored, *s)
		case p.Model.Rate:
			l.rates.add(at-s.Age.Seconds(), s.Value[:3]...)
		case command:
			l.commands.add(at-gridStep/2, s.Value[:3]...) // each place then holds the middle of the step after it
		case flight.SignalAccel:
			l.sideways.add(at, s.Value[:2]...)
		}
	})
}

// score compares the setpoints before an attitude with whichever is nearer in time, it or the last.
func (l *logged) score(attitude *reader.Sample) {
	for _, setpoint := range l.unscored {
		nearest := attitude
		if l.attitude.Time != 0 && setpoint.Time-l.attitude.Time < attitude.Time-setpoint.Time {
			nearest = &l.attitude
		}
		angle := nearest.Rotation().To(setpoint.Rotation()).Angle()
		l.attitudeError.Add(angle * angle)
	}
	l.attitude, l.unscored = *attitude, l.unscored[:0]
}

// addSetpoint keeps the quaternion's sign from one setpoint to the next, so that they can be averaged.
func (l *logged) addSetpoint(at float64, q flight.Rotation) {
	parts, last := []float64{q.Real, q.Imag, q.Jmag, q.Kmag}, l.setpoints.last
	if last == nil && q.Real < 0 || last != nil && floats.Dot(parts, last) < 0 {
		floats.Scale(-1, parts)
	}
	l.setpoints.add(at, parts...)
}

// disturbance returns what acted on the vehicle besides its commands: angular
// acceleration, then specific force forward and right. Whatever the model gets
// wrong, such as a saturated motor, is in it too. It overwrites the commands.
func (l *logged) disturbance(model *identify.Model) *track {
	ticks := min(l.rates.len()-1, l.commands.len())
	d := &track{logged: make([]bool, ticks)}
	for _, part := range l.commands.parts {
		var motor estimate.Actuators
		motor.Rest(&estimate.Plant{}, r3.Vec{}, part[0])
		for k, command := range part {
			before := motor.Thrust
			motor.Advance(gridStep, &estimate.Plant{}, &estimate.Model{Delay: model.Delay, Lag: model.Lag}, r3.Vec{}, command, r3.Vec{}, r3.Vec{})
			part[k] = (before + motor.Thrust) / 2
		}
		d.parts = append(d.parts, part[:ticks])
	}
	inertia := model.Airframe.Inertia
	for k := range ticks {
		rate := l.rates.vec(k)
		left := r3.Sub(r3.Scale(1/gridStep, r3.Sub(l.rates.vec(k+1), rate)), model.Effectiveness.Times(d.vec(k)))
		// The simulator makes the gyroscopic part itself.
		for axis, value := range flight.AxesOf(r3.Add(left, inertia.Divide(r3.Cross(rate, inertia.Times(rate))))) {
			d.parts[axis][k] = value
		}
		d.logged[k] = l.rates.logged[k] && l.rates.logged[k+1] && l.commands.logged[k]
	}
	for _, part := range l.sideways.parts {
		d.parts = append(d.parts, append(part, make([]float64, max(0, ticks-len(part)))...)[:ticks])
	}
	return d
}
