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

// Parameters names the PX4 parameters that [Serve] and [WatchSticks] take.
func Parameters() []string {
	return slices.Concat(px4loop.Parameters(), slices.Sorted(maps.Keys(stickDefaults)), []string{lossTimeParameter})
}

// Settings are what PX4's parameters say of setpoints.
type Settings struct {
	Gains    px4loop.Gains
	LossTime time.Duration // without a setpoint, after which they have stopped

	feel feel
}

func newSettings(parameters map[string]float64) Settings {
	gains := px4loop.From(parameters)
	loss := time.Duration(cmp.Or(parameters[lossTimeParameter], 1) * float64(time.Second))
	return Settings{Gains: gains, LossTime: loss, feel: newFeel(parameters, &gains)}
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
