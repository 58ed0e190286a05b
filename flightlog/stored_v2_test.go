package flightlog_test

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/replay"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
)

// checkVersion2Airframe requires that a, saved again, has every value of the stored airframe file.
func checkVersion2Airframe(t *testing.T, a *flight.Airframe) {
	t.Helper()
	got := leavesOf(t, toml.Unmarshal, logtest.Succeed(a.Marshal())(t))
	for path, want := range leavesOf(t, toml.Unmarshal, stored(t, v2+"airframe.toml")) {
		if strings.HasPrefix(path, "laws.") || strings.HasPrefix(path, "body_rates.") {
			path = "retired.revision_2." + path
		}
		if path != "format" && !reflect.DeepEqual(got[path], want) {
			t.Errorf("%s is %v, and was %v", path, got[path], want)
		}
	}
}

func TestVersion2AirframeOpensWhole(t *testing.T) {
	a := logtest.Succeed(flight.LoadAirframe(v2 + "airframe.toml"))(t)
	checkVersion2Airframe(t, &a)
	checkEveryLawTakes(t, &a)
}

// readVersion2Recording checks a recording's ticks, its export and its replay, and returns its header.
func readVersion2Recording(t *testing.T, name string, wantTicks int) *record.Header {
	t.Helper()
	path := v2 + name + ".ulg"
	r := logtest.Succeed(flightlog.OpenRecording(path))(t)
	defer r.Close()
	ticks := 0
	for _, err := r.Next(); !errors.Is(err, io.EOF); _, err = r.Next() {
		ticks += logtest.Succeed(1, err)(t)
	}
	if ticks != wantTicks || r.Lost() != 0 || r.Header.Revision != 2 {
		t.Errorf("%d ticks and %d lost, of revision %d; want %d of revision 2", ticks, r.Lost(), r.Header.Revision, wantTicks)
	}
	checkExport(t, path, flightlog.Options{}, v2+name+".last.csv")
	if err := flightlog.Verify(path); err != nil && !errors.Is(err, replay.ErrLawChanged) {
		t.Errorf("%v: if the law was meant to change, raise controller.Revision", err)
	}
	return &r.Header
}

func TestVersion2RecordingOnMotorsOpensWhole(t *testing.T) {
	h := readVersion2Recording(t, "torque", 51)
	cfg := &h.Config
	checkVersion2Airframe(t, &cfg.Airframe)
	checkWeights(t, v2, cfg.Weights)
	if cfg.Law != "adaptive" || cfg.Output != flight.Torque || cfg.Seed != 8 || cfg.Period != 4*time.Millisecond ||
		h.Scenario != "figure8" || h.Source != "sim" || !h.Simulated {
		t.Errorf("got %+v", h)
	}
}

func TestVersion2RecordingOnBodyRatesOpensWhole(t *testing.T) {
	h := readVersion2Recording(t, "body-rates", 51)
	cfg := &h.Config
	checkVersion2Airframe(t, &cfg.Airframe)
	if cfg.Law != "indi" || cfg.Output != flight.BodyRates || cfg.Seed != 9 || cfg.Period != 10*time.Millisecond ||
		!cfg.NoProbe || cfg.Weights != nil || h.Scenario != "attitude" {
		t.Errorf("got %+v", h)
	}
}

func TestVersion2RecordingThroughPX4OpensWhole(t *testing.T) {
	h := readVersion2Recording(t, "px4-sitl", 57)
	cfg := &h.Config
	if limits := cfg.Limits; !limits.HandBack || limits.Stray != 5 || limits.Silence != 200*time.Millisecond ||
		cfg.RoundTrip != 3*time.Millisecond || !cfg.CurrentPosition || cfg.Airframe.Autopilot.HoverThrottle != 0.7695066332817078 || h.Source != "hil" {
		t.Errorf("got %+v", h)
	}
}

func TestVersion2ColumnMapOpensWhole(t *testing.T) {
	options := flightlog.Options{Columns: logtest.Succeed(reader.LoadColumnMap(v2 + "columns.toml"))(t)}
	checkExport(t, v2+"columns.csv", options, v2+"columns.export.csv")
}
