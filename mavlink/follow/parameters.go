package follow

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/mavlink"
)

const lossTimeParameter = "COM_OF_LOSS_T"

// usualLossTime is PX4's default, which programs are written for.
const usualLossTime = time.Second

// flowDefaults are PX4's, for an optical flow sensor: rad/s, and m above the ground.
var flowDefaults = map[string]float64{"SENS_FLOW_MAXR": 8, "SENS_FLOW_MINHGT": 0.08, "SENS_FLOW_MAXHGT": 100}

// Parameters names those of PX4's that [Settings] are made from.
func Parameters() []string {
	return slices.Concat(flight.AutopilotParameters(), px4loop.Parameters(),
		slices.Sorted(maps.Keys(stickDefaults)), slices.Sorted(maps.Keys(flowDefaults)), []string{lossTimeParameter})
}

// Settings are what PX4's parameters say.
type Settings struct {
	Autopilot flight.Autopilot
	Gains     px4loop.Gains
	LossTime  time.Duration // without a setpoint, after which PX4 fails safe

	stickResponse               stickResponse
	flowRate, flowLow, flowHigh float64 // rad/s; and the heights between which the sensor works, m
}

func newSettings(parameters map[string]float64) Settings {
	gains, flow := px4loop.From(parameters), withDefaults(parameters, flowDefaults)
	return Settings{
		Autopilot: flight.AutopilotFrom(parameters), Gains: gains, stickResponse: newStickResponse(parameters, &gains),
		LossTime: cmp.Or(time.Duration(parameters[lossTimeParameter]*float64(time.Second)), usualLossTime),
		flowRate: flow["SENS_FLOW_MAXR"], flowLow: flow["SENS_FLOW_MINHGT"], flowHigh: flow["SENS_FLOW_MAXHGT"],
	}
}

func withDefaults(parameters, defaults map[string]float64) map[string]float64 {
	all := maps.Clone(defaults)
	maps.Copy(all, parameters)
	return all
}

// Timeout returns for how long a program may be silent before its setpoints have stopped.
func (s *Settings) Timeout() time.Duration { return max(usualLossTime, s.LossTime) }

// FlowSpeed returns PX4's limit, m/s, on optical flow alone at a height, m. The other half of the sensor's range is for turning.
func (s *Settings) FlowSpeed(height float64) float64 {
	return s.flowRate / 2 * flight.Clamp(height, s.flowLow, s.flowHigh)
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

// heard takes PARAM_VALUE, which PX4 sends on every link after a change.
func (s *settings) heard(msg message.Message) {
	m, ok := msg.(*common.MessageParamValue)
	if !ok || !slices.Contains(s.watched, m.ParamId) {
		return
	}
	if value := mavlink.ParameterValue(m); flight.Finite(r3.Vec{X: value}) {
		s.parameters[m.ParamId] = value
		s.Settings = newSettings(s.parameters)
	}
}
