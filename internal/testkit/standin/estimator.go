package standin

import (
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Bits of HIL_SENSOR's fields_updated.
const (
	imuFields  = 0x3f
	magFields  = 0x1c0
	baroFields = 0x1a00
)

// estimator is inertial navigation aided by GPS, for an outside simulator's
// sensors. Like PX4's it does not start until every sensor has sent a sample.
type estimator struct {
	aligned bool
	state   flight.State

	imuAt           time.Duration // on the simulator's clock
	field           r3.Vec        // gauss, body
	hasBaro, hasGPS bool
	origin          common.MessageHilGps
}

// senseOutside takes a simulator's message, and reports whether it held a new IMU sample.
func (v *Vehicle) senseOutside(m message.Message) bool {
	e := &v.estimator
	switch m := m.(type) {
	case *common.MessageHilGps:
		e.fuse(m)
	case *common.MessageHilSensor:
		if m.FieldsUpdated&magFields == magFields {
			e.field = vec(m.Xmag, m.Ymag, m.Zmag)
		}
		if m.FieldsUpdated&baroFields == baroFields {
			e.hasBaro = m.AbsPressure > 300 && m.AbsPressure < 1100 // hPa
		}
		if m.FieldsUpdated&imuFields == imuFields {
			e.integrate(time.Duration(m.TimeUsec)*time.Microsecond, vec(m.Xgyro, m.Ygyro, m.Zgyro), vec(m.Xacc, m.Yacc, m.Zacc))
			v.sense(e.state)
			return true
		}
	}
	return false
}

func (e *estimator) integrate(at time.Duration, gyro, accel r3.Vec) {
	s := &e.state
	dt := (at - e.imuAt).Seconds()
	turn := r3.Scale(dt/2, r3.Add(s.Rate, gyro))
	e.imuAt, s.Rate, s.Accel = at, gyro, accel
	if !e.aligned {
		strength := r3.Norm(e.field)
		e.aligned = e.hasBaro && e.hasGPS && strength > 0.2 && strength < 0.7
		if e.aligned {
			s.Attitude = flight.FromEuler(0, 0, -math.Atan2(e.field.Y, e.field.X))
		}
		return
	}
	s.Attitude = s.Attitude.Mul(flight.Exp(turn)).Unit()
	s.Velocity = r3.Add(s.Velocity, r3.Scale(dt, r3.Add(s.Attitude.ToWorld(accel), r3.Vec{Z: flight.Gravity})))
	s.Position = r3.Add(s.Position, r3.Scale(dt, s.Velocity))
}

func (e *estimator) fuse(m *common.MessageHilGps) {
	const (
		// The share of an error that is removed at each fix.
		positionGain = 0.03
		velocityGain = 0.1
		tiltGain     = 0.02
	)
	if m.FixType < 3 {
		return
	}
	if !e.aligned {
		e.origin, e.hasGPS = *m, true
		return
	}
	s := &e.state
	position := e.place(m)
	velocityError := r3.Sub(r3.Vec{X: float64(m.Vn) / 100, Y: float64(m.Ve) / 100, Z: float64(m.Vd) / 100}, s.Velocity)
	s.Position = r3.Add(s.Position, r3.Scale(positionGain, r3.Sub(position, s.Position)))
	s.Velocity = r3.Add(s.Velocity, r3.Scale(velocityGain, velocityError))
	// A tilt error leaks gravity into the horizontal velocity.
	s.Attitude = flight.Exp(r3.Scale(tiltGain/flight.Gravity, r3.Vec{X: velocityError.Y, Y: -velocityError.X})).Mul(s.Attitude)
}

// metresPerUnit is of a latitude in MAVLink.
const metresPerUnit = 6371000 * flight.Degree * 1e-7

// place returns a fix in the local frame, m.
func (e *estimator) place(m *common.MessageHilGps) r3.Vec {
	return r3.Vec{
		X: float64(m.Lat-e.origin.Lat) * metresPerUnit,
		Y: float64(m.Lon-e.origin.Lon) * metresPerUnit * math.Cos(float64(e.origin.Lat)*1e-7*flight.Degree),
		Z: -float64(m.Alt-e.origin.Alt) / 1000,
	}
}
