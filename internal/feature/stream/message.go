package stream

import (
	"encoding/json"
	"math"
	"strconv"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// message writes JSON without allocating, since garbage would disturb the control thread.
// PlotJuggler names each series by its path, as in /state/position_m/z.
type message struct {
	text   []byte
	flight []byte // the JSON key that holds all but the time, or nil
}

func newMessage(flight string) *message {
	m := &message{}
	if flight != "" {
		m.flight, _ = json.Marshal(flight) // any string can be
	}
	return m
}

// encode returns a tick's datagram, which is good until the next call.
func (m *message) encode(tick *flight.Tick, rotors int) []byte {
	// PlotJuggler's older releases know the time by this name alone.
	m.text = strconv.AppendFloat(append(m.text[:0], `{"timestamp":`...), tick.State.Time.Seconds(), 'f', -1, 64)
	state, setpoint, status, truth := &tick.State, &tick.Setpoint, &tick.Status, &tick.Truth

	if m.flight != nil {
		m.text = append(append(append(m.text, ','), m.flight...), ":{"...)
	}
	m.open("state")
	m.attitude(state.Attitude)
	m.vector("rate_rad_s", state.Rate)
	if state.Valid.Has(flight.HasAccel) {
		m.vector("accel_m_s2", state.Accel)
	}
	if state.Valid.Has(flight.HasHeight) {
		m.vector("position_m", state.Position)
	}
	if state.Valid.Has(flight.HasClimbRate) {
		m.vector("velocity_m_s", state.Velocity)
	}
	m.close()

	m.open("setpoint")
	m.attitude(status.Target)
	if setpoint.Hold >= flight.HoldHeight {
		m.vector("position_m", setpoint.Position)
		m.vector("velocity_m_s", setpoint.Velocity)
	}
	m.close()

	m.open("error")
	m.number("attitude_deg", state.Attitude.To(status.Target).Angle()/flight.Degree)
	if setpoint.Hold == flight.HoldPosition {
		m.number("position_m", r3.Norm(r3.Sub(state.Position, setpoint.Position)))
	}
	m.close()

	m.command(&tick.Command, rotors)
	m.status(status)
	if truth.Known {
		m.open("truth")
		m.attitude(truth.Attitude)
		m.vector("position_m", truth.Position)
		m.vector("wind_m_s", truth.Wind)
		m.close()
	}
	m.number("latency_us", float64(tick.Latency.Microseconds()))
	if m.flight != nil {
		m.close()
	}
	m.close()
	return m.text
}

var motorNames = [...]string{"1", "2", "3", "4", "5", "6", "7", "8"}

func (m *message) command(c *flight.Command, rotors int) {
	m.open("command")
	m.number("thrust_n", c.Thrust)
	if rotors == 0 {
		m.number("throttle", c.Throttle)
		m.vector("rate_rad_s", c.Rate)
	} else {
		m.vector("torque_n_m", c.Torque)
		m.open("motor")
		for i, speed := range c.Motors[:rotors] {
			m.number(motorNames[i], speed)
		}
		m.close()
	}
	m.close()
}

func (m *message) status(s *flight.Status) {
	m.open("law")
	m.vector("disturbance_rad_s2", s.Disturbance)
	m.vector("prediction_rad_s2", s.Prediction)
	m.vector("correction_rad_s2", s.Correction)
	m.vector("force_m_s2", s.ForceCorrection)
	m.number("share", s.Share)
	m.number("supervision", float64(s.Supervision))
	m.flag("learning", s.Learning)
	m.flag("saturated", s.Saturated)
	m.close()
}

func (m *message) attitude(q flight.Rotation) {
	roll, pitch, yaw := q.Euler()
	m.number("roll_deg", roll/flight.Degree)
	m.number("pitch_deg", pitch/flight.Degree)
	m.number("yaw_deg", yaw/flight.Degree)
}

func (m *message) vector(name string, v r3.Vec) {
	m.open(name)
	m.number("x", v.X)
	m.number("y", v.Y)
	m.number("z", v.Z)
	m.close()
}

// number leaves out what JSON cannot hold, since one message that does not parse
// stops PlotJuggler's server. Six digits keep a datagram within one Ethernet frame.
func (m *message) number(name string, x float64) {
	const digits = 6
	if !math.IsNaN(x) && !math.IsInf(x, 0) {
		m.key(name)
		m.text = strconv.AppendFloat(m.text, x, 'g', digits, 64)
	}
}

func (m *message) flag(name string, set bool) {
	m.key(name)
	m.text = strconv.AppendBool(m.text, set)
}

func (m *message) open(name string) {
	m.key(name)
	m.text = append(m.text, '{')
}

func (m *message) close() { m.text = append(m.text, '}') }

func (m *message) key(name string) {
	if m.text[len(m.text)-1] != '{' {
		m.text = append(m.text, ',')
	}
	m.text = append(append(append(m.text, '"'), name...), `":`...)
}
