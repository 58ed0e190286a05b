package reader

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

const (
	// silence is how long a message may be missing before a lesser one fills in. Streams come and go in a telemetry log.
	silence = 5 * time.Second
	// faster is how many times as often a message must come to be preferred for that alone.
	faster = 1.5
)

// tlogSource turns a vehicle's telemetry into samples.
type tlogSource struct {
	in      *mavlink.TlogReader
	out     *Reader
	streams [flight.SignalCount][mavlink.TelemetryRanks]stream
	chosen  [flight.SignalCount]*stream
}

// stream is one message that tells a signal.
type stream struct {
	rank           int
	last, interval time.Duration // smoothed; zero until it has come twice
	heard          bool
}

// newTlogSource reads in. File is the same bytes, or nil if they can only be read in order: the vehicle is then chosen from the first of them.
func newTlogSource(in *bufio.Reader, file io.ReaderAt, system uint8, out *Reader) (*tlogSource, error) {
	if file == nil {
		head, _ := in.Peek(sniffSize) // whose error the caller has seen
		file = bytes.NewReader(head)
	}
	vehicles, err := mavlink.TlogVehicles(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return nil, err
	}
	var systems []string
	for _, v := range vehicles {
		systems = append(systems, fmt.Sprint(v.System))
	}
	chosen := slices.IndexFunc(vehicles, func(v mavlink.TlogVehicle) bool { return system == 0 || v.System == system })
	switch {
	case len(vehicles) == 0:
		return &tlogSource{in: mavlink.NewTlogReader(in, mavlink.TlogVehicle{}), out: out}, nil
	case chosen < 0:
		return nil, fmt.Errorf("the log has no vehicle with system id %d: choose from %s", system, strings.Join(systems, ", "))
	case system == 0 && len(vehicles) > 1:
		out.info.Warnings = append(out.info.Warnings, fmt.Sprintf("read system %s, which flies most; the log also has system %s: choose with --system",
			systems[0], strings.Join(systems[1:], ", ")))
	}
	return &tlogSource{in: mavlink.NewTlogReader(in, vehicles[chosen]), out: out}, nil
}

func (t *tlogSource) advance() error {
	told, err := t.in.Next()
	info := &t.out.info
	for i := range told {
		item := &told[i]
		switch value := item.Value[0]; item.Kind {
		case mavlink.TelemetrySample:
			if t.prefers(item) {
				t.out.emit(&Sample{Time: item.Time, Signal: item.Signal, Value: Value(item.Value[:])}, item.Source)
			}
		case mavlink.TelemetryOutputs:
			if motors, ok := t.out.drivers.pick(item.Source, item.Value[:], info); ok {
				t.out.emit(&Sample{Time: item.Time, Signal: flight.SignalOutputs, Value: motors}, item.Source)
			}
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
		}
	}
	return err
}

// prefers reports whether an item is of the best message that is telling its signal. Of
// the attitude and the IMU, whose messages differ only in form, that is the fastest.
func (t *tlogSource) prefers(item *mavlink.Telemetry) bool {
	const smoothing = 8 // messages
	s := &t.streams[item.Signal][item.Rank]
	if step := item.Time - s.last; s.heard && step > 0 && step < silence {
		s.interval = cmp.Or(s.interval, step)
		s.interval += (step - s.interval) / smoothing
	}
	s.rank, s.last, s.heard = item.Rank, item.Time, true

	chosen := cmp.Or(t.chosen[item.Signal], s)
	waited := (item.Time - chosen.last).Abs()
	better := s.rank <= chosen.rank
	if s != chosen && item.Signal <= flight.SignalAccel {
		ratio := float64(max(chosen.interval, waited)) / float64(s.interval)
		better = s.interval > 0 && (ratio > faster && (chosen.interval > 0 || waited > 2*s.interval) || better && ratio > 1/math.Sqrt(faster))
	}
	if better || waited > silence {
		chosen = s
	}
	t.chosen[item.Signal] = chosen
	return chosen == s
}

func (t *tlogSource) faults() []string {
	d := t.in.Damage
	faults := damageFaults(d.Places, d.Bytes, d.First, d.Cut)
	if d.ClockSteps > 0 {
		faults = append(faults, fmt.Sprintf("took out %s of the recorder's clock, by the vehicle's own", count(d.ClockSteps, "step")))
	}
	return faults
}
