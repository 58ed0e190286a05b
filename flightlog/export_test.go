package flightlog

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
	got, info := mustReadAll(t, exportOf(t, file, ExportOptions{Every: []Signal{Attitude}}))
	if !slices.Equal(got[Attitude], want[Attitude]) || got[Gyro][0].Value != want[Rate][0].Value || len(info.Warnings) != 0 {
		t.Errorf("%d attitudes of %d, warnings %q", len(got[Attitude]), len(want[Attitude]), info.Warnings)
	}
}

func TestExportTakesNothingFromTheFuture(t *testing.T) {
	file := swayingULog(1e6, 50).bytes
	stored, _ := mustReadAll(t, file)
	rows, _ := mustReadAll(t, exportOf(t, file, ExportOptions{}))
	if len(rows[Attitude]) != 99 {
		t.Fatalf("%d rows, want one for each sample once both signals are known", len(rows[Attitude]))
	}
	for i, row := range rows[Attitude] {
		if known := stored[Attitude][i/2]; row.Value != known.Value || row.Time < known.Time {
			t.Fatalf("row %v, want the value of %v", row, known)
		}
	}
}

func TestExportKeepsTextAsText(t *testing.T) {
	b := swayingULog(1e6, 2)
	b.message('L', uint8('6'), uint64(1.03e6), "=HYPERLINK(\"x\",1)\n\x1b[2J")
	rows, err := csv.NewReader(bytes.NewReader(exportOf(t, b.sway(1.04e6, 1).bytes, ExportOptions{Messages: true}))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	if got, want := rows[4][8], `'=HYPERLINK("x",1)\n\x1b[2J`; got != want || rows[3][8] != "" || rows[5][8] != "" {
		t.Errorf("got %q, want %q in the fourth row alone", rows, want)
	}
}

func TestLatestRespectsValidityAgeAndReboots(t *testing.T) {
	var l Latest
	for _, s := range []Sample{
		{Signal: Airborne, Value: [4]float64{1}}, {Signal: Accel},
		{Time: Stale, Signal: Attitude, Value: [4]float64{1}}, {Time: Stale, Signal: Gyro, Value: [4]float64{2}},
		{Time: Stale, Signal: Velocity, Value: [4]float64{math.NaN(), math.NaN(), 3}},
	} {
		l.Update(s)
	}
	state, ok := l.State()
	if !ok || state.Valid != flight.HasAirborne|flight.HasClimbRate || state.Rate.X != 2 || state.Velocity.X != 0 || state.Velocity.Z != 3 {
		t.Errorf("%+v", state)
	}
	l.Update(Sample{Time: Stale + time.Millisecond, Segment: 1, Signal: Gyro})
	if _, ok := l.State(); ok {
		t.Error("the attitude outlived a reboot")
	}
}
