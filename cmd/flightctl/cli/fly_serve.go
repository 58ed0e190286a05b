package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/scenario"
)

// serve relays for a program until ctx ends. A reboot or new gains start a new flight, with
// files of its own. The result is the last one's, with the first outcome that was not a good one.
func (f *flyFlags) serve(ctx context.Context, v *px4.Vehicle, s *scenario.Scenario, cfg offboard.Config, status *statusLine) (last *flyResult, err error) {
	err = offboard.Serve(ctx, v, cfg, func(ctx context.Context, m *offboard.Flight) error {
		if last != nil {
			f.record, f.weights.save, f.saveAirframe.path = unusedName(f.record), unusedName(f.weights.save), unusedName(f.saveAirframe.path)
			if err := f.saveAirframe.claim(); err != nil {
				return err
			}
		}
		result, err := f.flyPrepared(ctx, v, m, s, status)
		if result != nil && last != nil && !last.Outcome.Completed() {
			result.Outcome, result.Crashed = last.Outcome, last.Crashed
		}
		if result != nil {
			last = result
		}
		return err
	})
	if last == nil && err == nil {
		err = fmt.Errorf("stopped before the vehicle had been checked: %w", context.Canceled)
	}
	return last, err
}

// unusedName returns a file's name, with a number added if it is taken. No name stays none.
func unusedName(path string) string {
	extension := filepath.Ext(path)
	for n, name := 2, path; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), n, extension)
	}
}
