package reader

import (
	"bytes"
	"encoding/csv"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
)

func exportOf(t *testing.T, file []byte, options ExportOptions) []byte {
	t.Helper()
	_, info := mustReadAll(t, file)
	r, _ := NewReader(bytes.NewReader(file), Options{})
	var out bytes.Buffer
	if err := Export(&out, r, info, options); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestExportReadsBack(t *testing.T) {
	file := swayingULog(60e6, 100).sway(2e6, 100).bytes
	want, _ := mustReadAll(t, file)
	got, info := mustReadAll(t, exportOf(t, file, ExportOptions{Every: []flight.Signal{flight.SignalAttitude}}))
	if !slices.Equal(got[flight.SignalAttitude], want[flight.SignalAttitude]) || got[flight.SignalGyro][0].Value != want[flight.SignalRate][0].Value || len(info.Segments) != 2 {
		t.Errorf("%d attitudes of %d, in %v", len(got[flight.SignalAttitude]), len(want[flight.SignalAttitude]), info.Segments)
	}
}

func TestExportTakesNothingFromTheFuture(t *testing.T) {
	file := swayingULog(1e6, 50).bytes
	stored, _ := mustReadAll(t, file)
	rows, _ := mustReadAll(t, exportOf(t, file, ExportOptions{}))
	if len(rows[flight.SignalAttitude]) != 99 {
		t.Fatalf("%d rows, want one for each sample once both signals are known", len(rows[flight.SignalAttitude]))
	}
	for i, row := range rows[flight.SignalAttitude] {
		if known := stored[flight.SignalAttitude][i/2]; row.Value != known.Value || row.Time < known.Time {
			t.Fatalf("row %v, want the value of %v", row, known)
		}
	}
}

func TestExportKeepsEachSampleAtItsOwnTime(t *testing.T) {
	file := swayingULog(1e6, 50).bytes
	want, _ := mustReadAll(t, file)
	rows, _ := mustReadAll(t, exportOf(t, file, ExportOptions{}))
	for signal, logged := range map[flight.Signal]flight.Signal{flight.SignalAttitude: flight.SignalAttitude, flight.SignalGyro: flight.SignalRate} {
		got := slices.DeleteFunc(rows[signal], func(s Sample) bool { return s.Held })
		if !slices.EqualFunc(got, want[logged], func(a, b Sample) bool { return a.Time-a.Age == b.Time-b.Age && a.Value == b.Value }) {
			t.Errorf("%s: got %v, want %v", signal, got, want[logged])
		}
	}
}

func TestExportKeepsAFasterGyro(t *testing.T) {
	b := newULog(1e6, attitudeFormat, rateFormat, "sensor_combined:uint64_t timestamp;float[3] gyro_rad;")
	for i := range uint64(200) {
		if i%4 == 0 {
			b.sway(1e6+5000*i, 1)
		}
		b.data("sensor_combined", 1002000+5000*i, [3]float32{float32(i) / 1000})
	}
	want, _ := mustReadAll(t, b.bytes)
	got, info := mustReadAll(t, exportOf(t, b.bytes, ExportOptions{}))
	if !slices.Equal(got[flight.SignalGyro], want[flight.SignalGyro]) || info.Signals[flight.SignalRate].Count != 50 {
		t.Errorf("%d gyro samples of %d, and %+v", len(got[flight.SignalGyro]), len(want[flight.SignalGyro]), info.Signals[flight.SignalRate])
	}
	if got, _ := mustReadAll(t, exportOf(t, b.bytes, ExportOptions{Every: motionSignals[:2]})); len(got[flight.SignalAttitude]) != 99 {
		t.Errorf("%d rows for the attitude and the rate", len(got[flight.SignalAttitude]))
	}
}

func TestExportKeepsTextAsText(t *testing.T) {
	b := swayingULog(1e6, 2)
	b.message('L', uint8('6'), uint64(1.03e6), "=HYPERLINK(\"x\",1)\n\x1b[2J")
	rows, err := csv.NewReader(bytes.NewReader(exportOf(t, b.sway(1.04e6, 1).bytes, ExportOptions{Messages: true}))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	if got, want := rows[4][10], `'=HYPERLINK("x",1)\n\x1b[2J`; got != want || rows[3][10] != "" || rows[5][10] != "" {
		t.Errorf("got %q, want %q in the fourth row alone", rows, want)
	}
}

func TestLatestRespectsValidityAgeAndReboots(t *testing.T) {
	var l Latest
	for _, s := range []Sample{
		{Signal: flight.SignalAirborne, Value: Value{1}}, {Signal: flight.SignalAccel},
		{Time: Stale, Signal: flight.SignalAttitude, Value: Value{1}}, {Time: Stale, Signal: flight.SignalGyro, Value: Value{2}},
		{Time: Stale, Signal: flight.SignalVelocity, Value: Value{math.NaN(), math.NaN(), 3}},
	} {
		l.Update(s)
	}
	state, ok := l.State()
	if !ok || state.Valid != flight.HasAirborne|flight.HasClimbRate || state.Rate.X != 2 || state.Velocity.X != 0 || state.Velocity.Z != 3 {
		t.Errorf("%+v", state)
	}
	l.Update(Sample{Time: Stale + time.Millisecond, Segment: 1, Signal: flight.SignalGyro})
	if _, ok := l.State(); ok {
		t.Error("the attitude outlived a reboot")
	}
}
