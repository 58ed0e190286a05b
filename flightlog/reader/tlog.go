package reader

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

// tlogSource turns a vehicle's telemetry into samples.
type tlogSource struct {
	in      *mavlink.TlogReader
	out     *Reader
	chosen  [flight.SignalCount]mavlink.Telemetry // the last that was used
	crowded bool                                  // another vehicle has been heard
}

func newTlogSource(stream io.Reader, out *Reader) *tlogSource {
	return &tlogSource{in: mavlink.NewTlogReader(stream), out: out}
}

func (t *tlogSource) advance() error {
	told, err := t.in.Next()
	info := &t.out.info
	for _, item := range told {
		switch value := item.Value[0]; item.Kind {
		case mavlink.TelemetryVehicle:
			info.Vehicle, info.System = Vehicle(value), item.Text
		case mavlink.TelemetryVersion:
			info.Firmware = releaseName(uint32(value))
		case mavlink.TelemetryParameter:
			if !math.IsNaN(value) && !math.IsInf(value, 0) {
				t.out.parameter(item.Time, item.Text, value)
			}
		case mavlink.TelemetryText:
			t.out.message(item.Time, int(value), item.Text)
		case mavlink.TelemetryReboot:
			t.out.timeline.finish()
		case mavlink.TelemetryOtherVehicle:
			if !t.crowded {
				info.Warnings = append(info.Warnings, fmt.Sprintf("only the first vehicle was read; the log also has system %g", value))
			}
			t.crowded = true
		case mavlink.TelemetrySample:
			t.offer(item.Signal, item)
		}
	}
	return err
}

// offer passes on a sample unless a better message is telling the same. Streams
// come and go in a telemetry log, so a lesser one fills in when the better stops.
func (t *tlogSource) offer(signal flight.Signal, item mavlink.Telemetry) {
	const silence = 5 * time.Second
	if chosen := &t.chosen[signal]; chosen.Source == "" || item.Rank <= chosen.Rank || (item.Time-chosen.Time).Abs() > silence {
		*chosen = item
		t.out.emit(&Sample{Time: item.Time, Signal: signal, Value: item.Value}, item.Source)
	}
}

func (t *tlogSource) faults() []string {
	d := t.in.Damage
	return damageFaults(d.Places, d.Bytes, d.First, d.Cut)
}
