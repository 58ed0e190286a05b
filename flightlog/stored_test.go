package flightlog_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/logtest"
)

// v1 holds what the first release wrote. Its files are never made again.
const v1 = "../testdata/v1/"

// lastRow returns the last row of CSV text, by column name.
func lastRow(t *testing.T, text []byte) map[string]string {
	t.Helper()
	rows := logtest.Succeed(csv.NewReader(bytes.NewReader(text)).ReadAll())(t)
	row := map[string]string{}
	for i, name := range rows[0] {
		row[name] = rows[len(rows)-1][i]
	}
	return row
}

// checkExport requires that a log's export ends as the first release's did.
func checkExport(t *testing.T, log string, options flightlog.Options, released string) {
	t.Helper()
	r := logtest.Succeed(flightlog.Open(v1+log, options))(t)
	defer r.Close()
	var text bytes.Buffer
	if err := reader.Export(&text, r, logtest.Succeed(reader.Describe(v1+log, options))(t), reader.ExportOptions{}); err != nil {
		t.Fatal(err)
	}
	got := lastRow(t, text.Bytes())
	for name, want := range lastRow(t, logtest.Succeed(os.ReadFile(v1+released))(t)) {
		if got[name] != want {
			t.Errorf("%s: %s is %q, and was %q", log, name, got[name], want)
		}
	}
}

func TestVersion1RecordingsOpenWhole(t *testing.T) {
	for name, want := range map[string]struct {
		law, scenario string
		output        flight.Output
		ticks         int
		weights       bool
	}{
		"torque":     {"adaptive", "figure8", flight.Torque, 51, true},
		"body-rates": {"indi", "attitude", flight.BodyRates, 51, false},
		"px4-sitl":   {"adaptive", "attitude", flight.BodyRates, 53, false},
	} {
		r := logtest.Succeed(flightlog.OpenRecording(v1 + name + ".ulg"))(t)
		defer r.Close()
		if h := &r.Header; h.Config.Law != want.law || h.Scenario != want.scenario || h.Config.Output != want.output || (h.Config.Weights != nil) != want.weights {
			t.Errorf("%s: the header is %+v", name, h)
		}
		ticks := 0
		for _, err := r.Next(); !errors.Is(err, io.EOF); _, err = r.Next() {
			ticks += logtest.Succeed(1, err)(t)
		}
		if ticks != want.ticks || r.Lost() != 0 {
			t.Errorf("%s: %d ticks and %d lost, want %d", name, ticks, r.Lost(), want.ticks)
		}
		checkExport(t, name+".ulg", flightlog.Options{}, name+".last.csv")
	}
}

func TestVersion1AirframeOpensWhole(t *testing.T) {
	a := logtest.Succeed(flight.LoadAirframe(v1 + "airframe.toml"))(t)
	if a.Name != "first" || a.Mass != 1.95 || a.Rotors.Positions[3] != (flight.Axes{-0.173, 0.179, -0.051}) {
		t.Errorf("got %+v", a)
	}
}

func TestVersion1WeightsOpenWhole(t *testing.T) {
	weights := logtest.Succeed(record.ReadWeights(bytes.NewReader(logtest.Succeed(os.ReadFile(v1 + "weights.json"))(t))))(t)
	if weights.Airframe != "first" {
		t.Errorf("the weights are of %q", weights.Airframe)
	}
}

func TestVersion1NetworkOpensWhole(t *testing.T) {
	logtest.Succeed(ann.Load(bytes.NewReader(logtest.Succeed(os.ReadFile(v1 + "network.json"))(t))))(t)
}

func TestVersion1ColumnMapOpensWhole(t *testing.T) {
	options := flightlog.Options{Columns: logtest.Succeed(reader.LoadColumnMap(v1 + "columns.toml"))(t)}
	checkExport(t, "columns.csv", options, "columns.export.csv")
}
