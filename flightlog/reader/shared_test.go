package reader

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/flight"
)

// sharedLog is a public log with its reference values, computed by pyulog, pymavlink or pandas.
type sharedLog struct {
	File, Format, Expect string
	Duration             float64  `json:"duration_s"`
	Airborne             float64  `json:"airborne_s"`
	Armed                *float64 `json:"armed_s"`
	Signals              map[string]map[string]struct{ Count int }
	Truth                struct {
		Count      int
		FirstQ     Value      `json:"first_q_wxyz"`
		LastQ      Value      `json:"last_q_wxyz"`
		FirstEuler [3]float64 `json:"first_euler_rad"`
		LastEuler  [3]float64 `json:"last_euler_rad"`
		RateRMS    map[string]struct {
			Count int
			RMS   [3]float64
		} `json:"rate_rms"`
	}
	path    string
	options Options
}

// publicLogs returns the logs in the folder that FLIGHTCTL_LOGS names, or skips the test.
func publicLogs(t testing.TB) []sharedLog {
	t.Helper()
	folder := os.Getenv("FLIGHTCTL_LOGS")
	if folder == "" {
		t.Skip("FLIGHTCTL_LOGS does not name a folder of public logs")
	}
	var manifest struct{ Logs []sharedLog }
	text, err := os.ReadFile(filepath.Join(folder, "manifest.json"))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil || len(manifest.Logs) == 0 {
		t.Fatalf("no logs in the manifest: %v", err)
	}
	maps := map[string]string{"crazyflie_nanobench_circle_fast.csv": "testdata/v1/nanobench", "ethz_px4_sitl_quad.csv": "docs/columns/data-driven-dynamics"}
	for i := range manifest.Logs {
		log := &manifest.Logs[i]
		if log.path = filepath.Join(folder, log.File); maps[log.File] != "" {
			if log.options.Columns, err = LoadColumnMap("../../" + maps[log.File] + ".toml"); err != nil {
				t.Fatal(err)
			}
		}
	}
	return manifest.Logs
}

func TestSharedLogsMatchTheirManifest(t *testing.T) {
	for _, log := range publicLogs(t) {
		t.Run(log.File, func(t *testing.T) {
			file, err := os.ReadFile(log.path)
			if err != nil {
				t.Fatal(err)
			}
			samples, info, err := readAll(t, file, log.options)
			if err != nil {
				t.Fatal(err)
			}
			log.checkAttitude(t, samples[flight.SignalAttitude], info)
			log.checkRates(t, samples)
			log.checkCounts(t, info)
			log.checkTimes(t, info)
		})
	}
}

func (log *sharedLog) checkAttitude(t *testing.T, got []Sample, info *Info) {
	truth := log.Truth
	if len(got) != truth.Count || info.Signals[flight.SignalAttitude].Stored != truth.Count {
		t.Fatalf("%d attitudes of %d stored, want %d", len(got), info.Signals[flight.SignalAttitude].Stored, truth.Count)
	}
	want := [2]Value{truth.FirstQ, truth.LastQ}
	for i, euler := range [][3]float64{truth.FirstEuler, truth.LastEuler} {
		if log.Format == "tlog" {
			want[i] = quaternion(flight.FromEuler(euler[0], euler[1], euler[2]))
		} else if strings.HasPrefix(log.File, "crazyflie") { // the manifest keeps its z up
			want[i][2], want[i][3] = -want[i][2], -want[i][3]
		}
	}
	if ends := [2]Value{got[0].Value, got[len(got)-1].Value}; ends != want {
		t.Errorf("first and last attitude %v, want %v", ends, want)
	}
}

func (log *sharedLog) checkRates(t *testing.T, samples map[flight.Signal][]Sample) {
	for source, want := range log.Truth.RateRMS {
		got := samples[flight.SignalRate]
		if log.Format == "csv" || strings.HasPrefix(source, "sensor_combined") {
			got = samples[flight.SignalGyro]
		}
		for axis, rms := range want.RMS {
			var sum float64
			for _, s := range got {
				sum += s.Value[axis] * s.Value[axis]
			}
			if mean := math.Sqrt(sum / float64(len(got))); len(got) != want.Count || !(math.Abs(mean-rms) < 1e-12) {
				t.Errorf("%s, axis %d: RMS %v of %d samples, want %v of %d", source, axis, mean, len(got), rms, want.Count)
			}
		}
	}
}

// checkCounts compares every other signal whose source the manifest counts.
func (log *sharedLog) checkCounts(t *testing.T, info *Info) {
	for group, signals := range map[string][]flight.Signal{
		"attitude_setpoint": {flight.SignalAttitudeSetpoint}, "rate_setpoint": {flight.SignalRateSetpoint},
		"torque_thrust": {flight.SignalTorqueCommand, flight.SignalThrottle}, "motors": {flight.SignalMotors}, "velocity": {flight.SignalVelocity},
	} {
		for _, signal := range signals {
			got := info.Signals[signal]
			if want, counted := log.Signals[group][got.Source+"/0"]; counted && got.Stored != want.Count {
				t.Errorf("%d samples of %s, want %d", got.Stored, signal, want.Count)
			}
		}
		if len(log.Signals[group]) > 0 && group != "motors" && info.Signals[signals[len(signals)-1]].Stored == 0 {
			t.Errorf("no %s", group)
		}
	}
}

func (log *sharedLog) checkTimes(t *testing.T, info *Info) {
	tolerance, segments := 0.1, 1
	if log.Format == "tlog" {
		tolerance, segments = 3, 2 // the manifest measures from the first attitude, and heartbeats come before it
	}
	if string(info.Format) != log.Format || math.Abs(info.Duration.Seconds()-log.Duration) > tolerance || len(info.Segments) != segments {
		t.Errorf("%s of %v in %v, want %g s", info.Format, info.Duration, info.Segments, log.Duration)
	}
	if math.Abs(info.Airborne.Seconds()-log.Airborne) > 0.1 || log.Armed != nil && math.Abs(info.Armed.Seconds()-*log.Armed) > 0.1 {
		t.Errorf("airborne %v and armed %v, want %g s airborne", info.Airborne, info.Armed, log.Airborne)
	}
	if log.Format != "csv" && info.Vehicle.Multicopter() == (log.Expect == "refuse") {
		t.Errorf("the vehicle is a %s", info.Vehicle)
	}
	// Two of the files do end in the middle of a message.
	if slices.ContainsFunc(info.Warnings, func(w string) bool { return w != "the file is cut short in the middle of a message" }) {
		t.Errorf("warnings %q", info.Warnings)
	}
}
