package mavlink

import (
	"context"
	"math"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// Parameters reads the named parameters. Those that the autopilot does not have
// are left out.
func (v *Vehicle) Parameters(ctx context.Context, names ...string) (map[string]float64, error) {
	v.mu.Lock()
	for _, name := range names {
		v.answers.parameters[name] = math.NaN()
	}
	system, component := v.status.System, v.component
	v.mu.Unlock()

	values := map[string]float64{}
	complete := func() bool {
		all := true
		for _, name := range names {
			if value := v.answers.parameters[name]; math.IsNaN(value) {
				all = false
			} else {
				values[name] = value
			}
		}
		return all
	}
	for range attempts {
		for _, name := range names {
			if _, known := values[name]; !known {
				v.say(&common.MessageParamRequestRead{TargetSystem: system, TargetComponent: component, ParamId: name, ParamIndex: -1})
			}
		}
		if done, err := v.until(ctx, v.retryAfter(), complete); done || err != nil {
			return values, err
		}
	}
	return values, nil
}

// Firmware returns the autopilot's version, or "" if it does not say.
func (v *Vehicle) Firmware(ctx context.Context) (version string, err error) {
	for try := 0; try < attempts && version == "" && err == nil; try++ {
		v.say(v.addressed(request(idOf[common.MessageAutopilotVersion]())))
		_, err = v.until(ctx, v.retryAfter(), func() bool {
			version = v.answers.firmware
			return version != ""
		})
	}
	return version, err
}
