package flightlog_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/replay"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
)

// These hold what the first and second releases wrote. Their files are never made again.
const (
	v1 = "../testdata/v1/"
	v2 = "../testdata/v2/"
)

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

// checkExport requires that a log's export ends as an earlier release's did.
func checkExport(t *testing.T, log string, options flightlog.Options, released string) {
	t.Helper()
	r := logtest.Succeed(flightlog.Open(log, options))(t)
	defer r.Close()
	var text bytes.Buffer
	if err := reader.Export(&text, r, logtest.Succeed(reader.Describe(log, options))(t), reader.ExportOptions{}); err != nil {
		t.Fatal(err)
	}
	got := lastRow(t, text.Bytes())
	for name, want := range lastRow(t, stored(t, released)) {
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
		checkExport(t, v1+name+".ulg", flightlog.Options{}, v1+name+".last.csv")
	}
}

// leaves returns every value in a tree of tables, by its dotted path.
func leaves(tree map[string]any, prefix string) map[string]any {
	found := map[string]any{}
	for key, value := range tree {
		if table, ok := value.(map[string]any); ok {
			maps.Copy(found, leaves(table, prefix+key+"."))
		} else {
			found[prefix+key] = value
		}
	}
	return found
}

func leavesOf(t *testing.T, unmarshal func([]byte, any) error, text []byte) map[string]any {
	t.Helper()
	var tree map[string]any
	logtest.Succeed(0, unmarshal(text, &tree))(t)
	return leaves(tree, "")
}

func stored(t *testing.T, path string) []byte { return logtest.Succeed(os.ReadFile(path))(t) }

// checkAirframe requires that a has every value of the stored airframe file.
func checkAirframe(t *testing.T, a *flight.Airframe) {
	t.Helper()
	got := leavesOf(t, toml.Unmarshal, logtest.Succeed(a.Marshal())(t))
	const retired = "retired.revision_1."
	for path, value := range maps.Clone(got) {
		if kept, ok := strings.CutPrefix(path, retired); ok {
			got[strings.TrimPrefix(kept, "laws.")] = value
		}
	}
	flatten := strings.NewReplacer("adaptive.attitude.", "adaptive.attitude_", "adaptive.position.", "adaptive.position_")
	for path, want := range leavesOf(t, toml.Unmarshal, stored(t, v1+"airframe.toml")) {
		if value := got[flatten.Replace(path)]; path != "format" && !reflect.DeepEqual(value, want) {
			t.Errorf("%s is %v, and was %v", path, value, want)
		}
	}
}

func TestVersion1AirframeOpensWhole(t *testing.T) {
	a := logtest.Succeed(flight.LoadAirframe(v1 + "airframe.toml"))(t)
	checkAirframe(t, &a)
	checkEveryLawTakes(t, &a)
}

func checkEveryLawTakes(t *testing.T, a *flight.Airframe) {
	t.Helper()
	for _, law := range controller.Laws() {
		for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
			if _, err := controller.New(controller.Config{Airframe: *a, Law: law, Output: output}); err != nil {
				t.Errorf("%s with %v output: %v", law, output, err)
			}
		}
	}
}

// checkWeights requires that w has every value of a version's stored weights file.
func checkWeights(t *testing.T, version string, w *controller.Weights) {
	t.Helper()
	got := leavesOf(t, json.Unmarshal, logtest.Succeed(json.Marshal(w))(t))
	for path, want := range leavesOf(t, json.Unmarshal, stored(t, version+"weights.json")) {
		path, ours := strings.CutPrefix(path, "weights.")
		if ours && path != "format" && !reflect.DeepEqual(got[path], want) && (version != v1 || !reflect.DeepEqual(got["learned."+path], want)) {
			t.Errorf("%s is not as it was stored", path)
		}
	}
}

func TestStoredWeightsOpenWhole(t *testing.T) {
	for _, version := range []string{v1, v2} {
		weights := logtest.Succeed(record.ReadWeights(bytes.NewReader(stored(t, version+"weights.json"))))(t)
		checkWeights(t, version, weights)
		airframe := logtest.Succeed(flight.LoadAirframe(version + "airframe.toml"))(t)
		logtest.Succeed(controller.New(controller.Config{Airframe: airframe, Weights: weights}))(t)
	}
}

func TestVersion1HeadersOpenWhole(t *testing.T) {
	header := func(name string) *record.Header {
		r := logtest.Succeed(record.Open(v1 + name))(t)
		defer r.Close()
		return &r.Header
	}
	h := header("torque.ulg")
	checkAirframe(t, &h.Config.Airframe)
	checkWeights(t, v1, h.Config.Weights)
	if h.Config.Seed != 8 || h.Config.Period != 4*time.Millisecond || h.Source != "sim" || h.Revision != 1 || !h.Simulated {
		t.Errorf("got %+v", h)
	}
	h = header("px4-sitl.ulg")
	cfg, px4 := &h.Config, &h.Config.Airframe.Autopilot
	if cfg.Limits != (controller.Limits{HandBack: true, Stray: 5, Silence: 200 * time.Millisecond}) || cfg.RoundTrip != 3*time.Millisecond ||
		cfg.Period != 20*time.Millisecond || px4.HoverThrottle != 0.5 || px4.RateK[2] != 1.0000000149011612 || h.Source != "hil" || h.Version != "(devel)" {
		t.Errorf("got %+v", h)
	}
}

// The laws change, and no old one is kept. A stored flight then gives other commands, which is not damage.
func TestVersion1RecordingsReplayOrSayThatTheLawHasChanged(t *testing.T) {
	for _, name := range []string{"torque.ulg", "body-rates.ulg", "px4-sitl.ulg"} {
		if err := flightlog.Verify(v1 + name); err != nil && !errors.Is(err, replay.ErrLawChanged) {
			t.Errorf("%s: %v: if the law was meant to change, raise controller.Revision", name, err)
		}
	}
}

func TestAFreshRecordingVerifies(t *testing.T) {
	if err := flightlog.Verify(logtest.RecordingOf(t, logtest.FlightOf(t, "attitude", controller.DefaultLaw, time.Second))); err != nil {
		t.Error(err)
	}
}

func TestVersion1NetworkOpensWhole(t *testing.T) {
	net := logtest.Succeed(ann.Load(bytes.NewReader(stored(t, v1+"network.json"))))(t)
	var file struct {
		Layers []struct{ Weights, Biases []float64 }
	}
	logtest.Succeed(0, json.Unmarshal(stored(t, v1+"network.json"), &file))(t)
	for i, want := range file.Layers {
		weights, biases, err := net.Weights(i)
		if err != nil || !slices.Equal(weights.RawMatrix().Data, want.Weights) || !slices.Equal(biases, want.Biases) {
			t.Errorf("layer %d is not as it was stored: %v", i, err)
		}
	}
	if high := logtest.Succeed(net.Predict(nil, []float64{0, 1}))(t); high[0] < 0.9 {
		t.Errorf("0 XOR 1 is %g", high[0])
	}
}

func TestVersion1ColumnMapOpensWhole(t *testing.T) {
	options := flightlog.Options{Columns: logtest.Succeed(reader.LoadColumnMap(v1 + "columns.toml"))(t)}
	checkExport(t, v1+"columns.csv", options, v1+"columns.export.csv")
}
