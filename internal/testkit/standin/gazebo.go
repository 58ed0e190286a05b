package standin

import (
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// gazeboParams are what PX4's airframe gz_x500 sets, or leaves at its default.
var gazeboParams = map[string]float64{
	"SIM_GZ_EN": 1, "NAV_DLL_ACT": 2, "SENS_GPS0_DELAY": 110, "MPC_THR_HOVER": 0.6,
	"CA_ROTOR0_PX": 0.13, "CA_ROTOR1_PX": -0.13, "CA_ROTOR2_PX": 0.13, "CA_ROTOR3_PX": -0.13,
	"CA_ROTOR0_PY": 0.22, "CA_ROTOR1_PY": -0.2, "CA_ROTOR2_PY": -0.22, "CA_ROTOR3_PY": 0.2,
}

// How often Gazebo renews the parts of its truth.
const (
	truePositionEvery = 8 * Step
	trueAttitudeEvery = 4 * Step
)

// Pause stops the vehicle's clock for d of wall-clock time. It still answers what it is asked.
func (v *Vehicle) Pause(d time.Duration) { v.pause = d }

// Stall is [Vehicle.Pause] for the whole computer: nothing is answered.
func (v *Vehicle) Stall(d time.Duration) { v.stall = d }

// waitOutPause waits out a pause or a stall.
func (a *Autopilot) waitOutPause() {
	var pause, stall time.Duration
	a.Do(func(v *Vehicle) { pause, stall, v.pause, v.stall = v.pause, v.stall, 0, 0 })
	if pause > 0 {
		a.serve(time.After(pause), false)
	}
	if stall > 0 {
		select {
		case <-time.After(stall):
		case <-a.stop:
		}
	}
}

// lead returns how far, m, an estimator runs ahead that takes a current fix for an old one.
func (v *Vehicle) lead(velocity r3.Vec) r3.Vec {
	if !v.cfg.Gazebo {
		return r3.Vec{}
	}
	return r3.Scale(v.params["SENS_GPS0_DELAY"]/1000, velocity)
}

// lacksGroundStation is one of PX4's checks for arming.
func (v *Vehicle) lacksGroundStation() bool {
	return v.params["NAV_DLL_ACT"] > 0 && v.Time >= v.groundStationUntil
}

// trueState has no time, and repeats each part until it is renewed.
func trueState(v *Vehicle) message.Message {
	if !v.cfg.Gazebo {
		return nil
	}
	m, truth, origin := &v.toldTruth, v.body.Truth(), &v.estimator.origin
	if v.Time%trueAttitudeEvery == 0 {
		m.AttitudeQuaternion = floats4(truth.Attitude)
		m.Vx, m.Vy, m.Vz = int16(100*truth.Velocity.X), int16(100*truth.Velocity.Y), int16(100*truth.Velocity.Z)
	}
	if v.Time%truePositionEvery == 0 {
		east := metresPerUnit * math.Cos(float64(origin.Lat)*1e-7*flight.Degree)
		m.Lat, m.Lon = int32(float64(origin.Lat)+truth.Position.X/metresPerUnit), int32(float64(origin.Lon)+truth.Position.Y/east)
		m.Alt = origin.Alt - int32(1000*truth.Position.Z)
	}
	return new(*m)
}
