package follow

import (
	"maps"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

// stickDefaults are PX4's. Those of the expo are parameters only up to v1.16.
var stickDefaults = map[string]float64{
	"MPC_VEL_MANUAL": 10, "MPC_VEL_MAN_BACK": -1, "MPC_VEL_MAN_SIDE": -1, "MPC_MAN_Y_MAX": 150,
	"MPC_LAND_SPEED": 0.7, "MPC_LAND_ALT1": 10, "MPC_LAND_ALT2": 5,
	"MAN_DEADZONE": 0.1, "MPC_HOLD_DZ": 0.1, "MPC_XY_MAN_EXPO": 0.6, "MPC_Z_MAN_EXPO": 0.6, "MPC_YAW_EXPO": 0.6,
}

// limit ties one of PX4's parameters to a field, which is unit times its value.
type limit struct {
	field *float64
	unit  float64
}

func limitTable(l *trajectory.Limits) map[string]limit {
	return map[string]limit{
		"MPC_XY_VEL_MAX": {&l.Speed, 1}, "MPC_Z_VEL_MAX_UP": {&l.SpeedUp, 1}, "MPC_Z_VEL_MAX_DN": {&l.SpeedDown, 1},
		"MPC_ACC_HOR_MAX": {&l.Accel, 1}, "MPC_ACC_UP_MAX": {&l.AccelUp, 1}, "MPC_ACC_DOWN_MAX": {&l.AccelDown, 1},
		"MPC_JERK_MAX": {&l.Jerk, 1}, "MPC_TILTMAX_AIR": {&l.Tilt, flight.Degree},
		"MC_ROLLRATE_MAX": {&l.TiltRate, flight.Degree}, "MC_YAWRATE_MAX": {&l.YawRate, flight.Degree},
	}
}

// Parameters names the PX4 parameters that [Serve] and [WatchSticks] take.
func Parameters() []string { return slices.Sorted(maps.Keys(withDefaults(nil))) }

// withDefaults returns the parameters, with PX4's default for each that is missing.
func withDefaults(parameters map[string]float64) map[string]float64 {
	all := maps.Clone(stickDefaults)
	all[lossTimeParameter] = 1
	for name, l := range limitTable(new(trajectory.DefaultLimits())) {
		all[name] = *l.field / l.unit
	}
	maps.Copy(all, parameters)
	return all
}

const lossTimeParameter = "COM_OF_LOSS_T"

// Settings are what PX4's parameters say of setpoints.
type Settings struct {
	Limits   trajectory.Limits
	LossTime time.Duration // without a setpoint, after which they have stopped

	feel feel
}

func newSettings(parameters map[string]float64) Settings {
	// PX4 accepts zero for some, which forbids the motion. This is as good, and can be divided by.
	const least = 0.01
	values := withDefaults(parameters)
	s := Settings{LossTime: time.Duration(values[lossTimeParameter] * float64(time.Second)), feel: newFeel(parameters)}
	for name, l := range limitTable(&s.Limits) {
		*l.field = max(least, values[name]*l.unit)
	}
	return s
}

// settings follows the parameters as they change, since programs often set a speed limit before they fly.
type settings struct {
	Settings
	parameters map[string]float64
	watched    []string
}

func (s *settings) load(parameters map[string]float64) {
	s.parameters, s.watched = map[string]float64{}, Parameters()
	maps.Copy(s.parameters, parameters)
	s.Settings = newSettings(s.parameters)
}

// heard takes PARAM_VALUE, which PX4 sends on every link after a change. All those watched are floats.
func (s *settings) heard(msg message.Message) {
	m, ok := msg.(*common.MessageParamValue)
	if ok && slices.Contains(s.watched, m.ParamId) && flight.Finite(r3.Vec{X: float64(m.ParamValue)}) {
		s.parameters[m.ParamId] = float64(m.ParamValue)
		s.Settings = newSettings(s.parameters)
	}
}
