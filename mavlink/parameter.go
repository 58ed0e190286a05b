package mavlink

import (
	"context"
	"math"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// Parameters reads the named parameters. Those that the autopilot does not have
// are left out.
func (l *Link) Parameters(ctx context.Context, names ...string) (map[string]float64, error) {
	l.mu.Lock()
	for _, name := range names {
		l.answers.parameters[name] = math.NaN()
	}
	system, component := l.peer.System, l.peer.Component
	l.mu.Unlock()

	values := map[string]float64{}
	complete := func() bool {
		all := true
		for _, name := range names {
			if value := l.answers.parameters[name]; math.IsNaN(value) {
				all = false
			} else {
				values[name] = value
			}
		}
		return all
	}
	for range Attempts {
		for _, name := range names {
			if _, known := values[name]; !known {
				l.Say(&common.MessageParamRequestRead{TargetSystem: system, TargetComponent: component, ParamId: name, ParamIndex: -1})
			}
		}
		if done, err := l.until(ctx, l.retryAfter(), complete); done || err != nil {
			return values, err
		}
	}
	return values, nil
}

// Firmware returns the autopilot's version, or "" if it does not say.
func (l *Link) Firmware(ctx context.Context) (version string, err error) {
	for try := 0; try < Attempts && version == "" && err == nil; try++ {
		l.Request(IDOf[common.MessageAutopilotVersion]())
		_, err = l.until(ctx, l.retryAfter(), func() bool {
			version = l.answers.firmware
			return version != ""
		})
	}
	return version, err
}
