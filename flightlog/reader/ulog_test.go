package reader

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flightctl/flightctl/flight"
)

func TestULogCutAtAnyByte(t *testing.T) {
	b := swayingULog(5e6, 12)
	whole, _ := mustReadAll(t, b.bytes)
	boundaries := map[int]bool{}
	for at := 16; at < len(b.bytes); at += 3 + int(b.bytes[at]) {
		boundaries[at] = true
	}
	for size := 7; size < len(b.bytes); size++ {
		got, info := mustReadAll(t, b.bytes[:size])
		if want := whole[flight.SignalAttitude][:sort.SearchInts(b.ends, size+1)]; !slices.Equal(got[flight.SignalAttitude], want) {
			t.Fatalf("cut at %d: %d attitudes, want %d", size, len(got[flight.SignalAttitude]), len(want))
		}
		if want := int(flag(!boundaries[size])); len(info.Warnings) != want {
			t.Fatalf("cut at %d: warnings %q, want %d", size, info.Warnings, want)
		}
	}
}

// harms are the ways in which a stretch of a file goes bad. Each returns what replaces it.
var harms = map[string]func(window []byte, random *rand.Rand) []byte{
	"zeroed":  func(b []byte, _ *rand.Rand) []byte { return make([]byte, len(b)) },
	"erased":  func(b []byte, _ *rand.Rand) []byte { return bytes.Repeat([]byte{0xff}, len(b)) },
	"missing": func([]byte, *rand.Rand) []byte { return nil },
	"noise": func(b []byte, random *rand.Rand) (noise []byte) {
		for range b {
			noise = append(noise, byte(random.Uint32()))
		}
		return noise
	},
}

// checkHarms damages the second half of a file whose attitudes end at the given offsets.
func checkHarms(t *testing.T, file []byte, ends []int, messageSize int) {
	whole, clean := mustReadAll(t, file)
	for name, harm := range harms {
		random := rand.New(rand.NewPCG(1, 2))
		silent := 0
		const trials = 100
		for range trials {
			from := len(file)/2 + random.IntN(len(file)/4)
			to := from + 70 + random.IntN(600)
			got, info := mustReadAll(t, slices.Concat(file[:from], harm(file[from:to], random), file[to:]))
			for i, s := range whole[flight.SignalAttitude] {
				if untouched := ends[i] <= from || ends[i]-messageSize >= to; untouched && !slices.Contains(got[flight.SignalAttitude], s) {
					t.Fatalf("%s %d to %d: lost the attitude that ends at %d", name, from, to, ends[i])
				}
			}
			if len(info.Warnings) > 1 || len(info.Segments) != 1 || info.Duration != clean.Duration {
				t.Fatalf("%s %d to %d: %v in %v, with warnings %q", name, from, to, info.Duration, info.Segments, info.Warnings)
			}
			silent += 1 - len(info.Warnings)
		}
		// Where a whole number of messages is missing, nothing shows that they were ever there.
		if name != "missing" && silent > 0 || silent > trials/10 {
			t.Errorf("%s: %d of %d files gave no warning", name, silent, trials)
		}
	}
}

func TestULogDamagedInTheMiddle(t *testing.T) {
	b := swayingULog(5e6, 100)
	checkHarms(t, b.bytes, b.ends, 30)
}

func TestULogLeavesOutTheSampleThatDamageBeginsIn(t *testing.T) {
	b := swayingULog(5e6, 50)
	clear(b.bytes[b.ends[20]+25:][:200]) // from the y of a rate on
	got, _ := mustReadAll(t, b.bytes)
	for _, s := range got[flight.SignalRate] {
		if s.Value[1] == 0 {
			t.Fatalf("delivered %+v", s)
		}
	}
}

func TestULogReboot(t *testing.T) {
	for name, file := range map[string][]byte{
		"clock starts again": swayingULog(60e6, 200).sway(2e6, 100).bytes,
		"same stamps again":  swayingULog(2e6, 200).sway(2e6, 100).bytes,
		"files joined":       append(swayingULog(2e6, 200).bytes, swayingULog(900e6, 100).bytes...),
	} {
		got, info := mustReadAll(t, file)
		second := slices.IndexFunc(got[flight.SignalAttitude], func(s Sample) bool { return s.Segment == 1 })
		if len(got[flight.SignalAttitude]) != 300 || second != 200 || len(info.Segments) != 2 || info.Duration != 5962*time.Millisecond {
			t.Errorf("%s: %d attitudes, split at %d, over %v in %v", name, len(got[flight.SignalAttitude]), second, info.Duration, info.Segments)
		}
	}
}

func TestULogStrayStamps(t *testing.T) {
	const start, n = 100e6, 200
	for _, stray := range []uint64{0, 1e6, 1174e6, 1.7e15, math.MaxUint64} {
		for _, after := range []int{0, 1, 100, n - 1, n} {
			b := swayingULog(start, after)
			b.attitude(stray)
			got, info := mustReadAll(t, b.sway(start+uint64(after)*20000, n-after).bytes)
			if len(got[flight.SignalAttitude]) != n || info.Signals[flight.SignalAttitude].Stored != n+1 || info.Duration != 3981*time.Millisecond || len(info.Segments) != 1 {
				t.Errorf("stamp %d after %d: %d attitudes over %v in %v", stray, after, len(got[flight.SignalAttitude]), info.Duration, info.Segments)
			}
			if after > 0 && len(info.Warnings) != 1 {
				t.Errorf("stamp %d after %d: warnings %q", stray, after, info.Warnings)
			}
		}
	}
}

func TestULogGapIsNeitherStrayNorReboot(t *testing.T) {
	got, info := mustReadAll(t, swayingULog(1e6, 100).sway(600e6, 100).bytes)
	if len(got[flight.SignalAttitude]) != 200 || len(info.Segments) != 1 || len(info.Warnings) != 0 || info.Signals[flight.SignalAttitude].Rate != 50 {
		t.Errorf("%d attitudes, %+v", len(got[flight.SignalAttitude]), info)
	}
}

func TestULogStoredTopicByTopic(t *testing.T) {
	b := newULog(1e6, attitudeFormat, rateFormat)
	for i := range uint64(500) {
		b.attitude(1e6 + i*20000 + 1000)
	}
	for i := range uint64(500) {
		b.rate(1e6 + i*20000)
	}
	b.message('L', uint8('6'), uint64(4e6), "half way")
	got, info := mustReadAll(t, b.bytes)
	want, _ := mustReadAll(t, swayingULog(1e6, 500).bytes)
	if diff := cmp.Diff(want, got); diff != "" || len(info.Warnings) != 0 || info.Messages[0].Time != 4*time.Second {
		t.Errorf("%s%+v", diff, info)
	}
}

func TestULogTopicsOfEveryAge(t *testing.T) {
	nan, at := math.NaN(), uint64(1e6)
	rolled := quaternion(flight.FromEuler(0.5, 0, 0))
	for _, c := range []struct {
		format string
		data   []any
		signal flight.Signal
		want   Value
	}{
		{"vehicle_attitude:double[4] q;uint8_t[3] _padding0;uint64_t timestamp;", []any{rolled[:4], "pad", at}, flight.SignalAttitude, rolled},
		{"vehicle_attitude:uint64_t timestamp;float rollspeed;float pitchspeed;float yawspeed;", []any{at, []float32{1, 2, 3}}, flight.SignalRate, Value{1, 2, 3}},
		{"actuator_controls_0:uint64_t timestamp;float[4] control;", []any{at, []float32{0.25, 0, 0, 0.5}}, flight.SignalThrottle, Value{0.5}},
		{"actuator_controls_0:uint64_t timestamp;float[4] control;", []any{at, []float32{0.25, 0, 0, 0.5}}, flight.SignalTorqueCommand, Value{0.25}},
		{"vehicle_thrust_setpoint:uint64_t timestamp;float[3] xyz;", []any{at, []float32{0, 0, -0.5}}, flight.SignalThrottle, Value{0.5}},
		{"vehicle_status:uint64_t timestamp;uint8_t arming_state;", []any{at, uint8(2)}, flight.SignalArmed, Value{1}},
		{
			"vehicle_attitude_setpoint:uint64_t timestamp;float roll_body;float pitch_body;float yaw_body;float[4] q_d;bool q_d_valid;",
			[]any{at, []float32{0.5, 0, 0, 0, 0, 0, 0}, false}, flight.SignalAttitudeSetpoint, rolled,
		},
		{
			"vehicle_local_position:uint64_t timestamp;float vx;float vy;float vz;bool v_xy_valid;bool v_z_valid;",
			[]any{at, []float32{19, 2, 3}, false, true}, flight.SignalVelocity, Value{nan, nan, 3},
		},
	} {
		b := newULog(at, c.format)
		topic, _, _ := strings.Cut(c.format, ":")
		b.data(topic, c.data...)
		got, _ := mustReadAll(t, b.bytes)
		if want := []Sample{{Time: time.Second, Signal: c.signal, Value: c.want}}; !cmp.Equal(got[c.signal], want, cmpopts.EquateNaNs()) {
			t.Errorf("%s: got %v, want %v", c.format, got[c.signal], want)
		}
	}
}

func TestULogFindsTheDriverWithTheMotors(t *testing.T) {
	b := newULog(1e6, "actuator_outputs:uint64_t timestamp;float[4] output;")
	for i := range 10 {
		at, v := uint64(1e6+i*1e5), float32(4500+i)
		b.instance("actuator_outputs", 0, at, [4]float32{1500, v, 0, 0})
		b.instance("actuator_outputs", 1, at, [4]float32{v, v, v, v})
	}
	if _, info := mustReadAll(t, b.bytes); info.Signals[flight.SignalOutputs].Source != "actuator_outputs/1" || info.Signals[flight.SignalOutputs].Count != 9 {
		t.Errorf("%+v", info.Signals[flight.SignalOutputs])
	}
}

func TestULogPutsMotorsInTheOrderOfTheirFunctions(t *testing.T) {
	b := newULog(1e6, "actuator_outputs:uint64_t timestamp;float[8] output;", "esc_report:int32_t esc_rpm;uint8_t actuator_function;",
		"esc_status:uint64_t timestamp;uint8_t esc_count;esc_report[2] esc;")
	for channel, motor := range []int32{0, 0, 6, 5, 4, 3, 2, 1} {
		b.keyed('P', fmt.Sprint("int32_t PWM_AUX_FUNC", channel+1), 100+motor)
	}
	for _, i := range []float32{0, 1, 2} {
		at := uint64(1e6 + i*1e5)
		b.instance("actuator_outputs", 0, at, [8]float32{i, i, i, i}) // servos
		b.instance("actuator_outputs", 1, at, [8]float32{0, 0, 60 + i, 50 + i, 40 + i, 30 + i, 20 + i, 10 + i})
		b.data("esc_status", at, uint8(2), int32(600*i), uint8(102), int32(-1200*i), uint8(101))
	}
	got, info := mustReadAll(t, b.bytes)
	if outputs := got[flight.SignalOutputs]; len(outputs) != 2 || [6]float64(outputs[0].Value[:]) != [6]float64{11, 21, 31, 41, 51, 61} || info.Rotors != 6 {
		t.Errorf("%v", outputs)
	}
	if speeds := got[flight.SignalRotorSpeeds]; len(speeds) != 2 || math.Abs(speeds[0].Value[0]-40*math.Pi) > 1e-9 || math.Abs(speeds[0].Value[1]-20*math.Pi) > 1e-9 {
		t.Errorf("%v", speeds)
	}
}

func TestULogLastsFromItsFirstSampleIfItsStartIsUnknown(t *testing.T) {
	for _, start := range []uint64{0, 1e6} {
		if _, info := mustReadAll(t, newULog(start, attitudeFormat, rateFormat).sway(45e6, 251).bytes); info.Duration.Round(time.Second/10) != 5*time.Second {
			t.Errorf("with a start at %d µs it lasts %v", start, info.Duration)
		}
	}
}

func TestULogInfo(t *testing.T) {
	b := newULog(50e6, attitudeFormat, rateFormat, landedFormat)
	b.keyed('I', "char[3] sys_name", "PX4")
	b.keyed('I', "uint32_t ver_sw_release", uint32(0x010f01ff))
	b.keyed('P', "int32_t MAV_TYPE", int32(13))
	b.keyed('P', "float MC_ROLL_P", float32(6.5))
	b.data("vehicle_land_detected", uint64(3e6), false) // long before the log began
	b.sway(50e6, 51)
	b.keyed('P', "float MC_ROLL_P", float32(7))
	b.message('O', uint16(30))
	b.message('C', uint8('4'), uint16(7), uint64(51e6), "Low battery\t")
	b.data("vehicle_attitude", uint64(51.01e6), swayAt(0), uint8(1))
	b.data("vehicle_land_detected", uint64(51.5e6), true)
	got, info := mustReadAll(t, b.bytes)
	ms := time.Millisecond
	want := &Info{
		Format: ULog, System: "PX4", Firmware: "v1.15.1", Vehicle: 13, Duration: 1500 * ms, Airborne: 1500 * ms,
		Segments: []Span{{0, 50000 * ms, 51500 * ms}}, Flights: []Span{{0, 50000 * ms, 51500 * ms}}, AirborneBy: "vehicle_land_detected",
		Parameters: map[string]float64{"MAV_TYPE": 13, "MC_ROLL_P": 6.5}, Changes: []Change{{0, 51000 * ms, "MC_ROLL_P", 7}},
		Messages: []Message{{0, 51000 * ms, 4, "Low battery"}}, Dropouts: 1, Dropped: 30 * ms,
	}
	if diff := cmp.Diff(want, info, cmpopts.IgnoreFields(Info{}, "Signals")); diff != "" {
		t.Error(diff)
	}
	if len(got[flight.SignalResets]) != 1 || got[flight.SignalResets][0].Time != 51010*ms || got[flight.SignalRate][0].Age != 300*time.Microsecond {
		t.Errorf("resets %v, first rate %v", got[flight.SignalResets], got[flight.SignalRate][0])
	}
}

func TestULogAllocatesNothingPerSample(t *testing.T) {
	allocations := func(n int) float64 {
		file := swayingULog(1e6, n).bytes
		return testing.AllocsPerRun(2, func() {
			if r, err := NewReader(bytes.NewReader(file), Options{}); err != nil || r.Skip() != nil {
				t.Fatal("unreadable")
			}
		})
	}
	if short, long := allocations(2000), allocations(20000); long > short+10 {
		t.Errorf("%g allocations, and %g for ten times the samples", short, long)
	}
}

func TestUnknownFormatsAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		"":                              "empty",
		"\xa3\x95\x80\x80\x59FMT\x00":   "ArduPilot DataFlash",
		"FMT, 128, 89, FMT, BBnNZ\n":    "ArduPilot DataFlash",
		"\x1f\x8b\x08\x00":              "gzip",
		"PK\x03\x04":                    "workbook",
		"ULogEnc\x01":                   "encrypted",
		"\x7fELF\x02\x01\x01\x00":       "unknown format",
		"Dear diary,\ntoday we flew.\n": "unknown format",
	} {
		if _, _, err := readAll(t, []byte(file), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

// checkAnyInput holds for whatever bytes a fuzzer makes.
func checkAnyInput(t *testing.T, file []byte) {
	samples, info, err := readAll(t, file, Options{})
	if err != nil {
		return
	}
	if info.Duration < 0 || info.Airborne < 0 || info.Airborne > info.Duration {
		t.Fatalf("airborne %v of %v", info.Airborne, info.Duration)
	}
	for signal, list := range samples {
		if s := info.Signals[signal]; s.Count > len(list) || s.Stored < len(list) {
			t.Fatalf("%d samples of %s, counted as %+v", len(list), signal, s)
		}
	}
	r, _ := NewReader(bytes.NewReader(file), Options{})
	if err := Export(io.Discard, r, info, ExportOptions{Messages: true}); err != nil && len(samples[flight.SignalAttitude]) > 0 {
		t.Fatal(err)
	}
}

func FuzzULog(f *testing.F) {
	b := swayingULog(60e6, 6).sway(1e6, 6)
	b.data("vehicle_land_detected", uint64(1e6), false)
	b.keyed('P', "int32_t MAV_TYPE", int32(2))
	b.message('L', uint8('6'), uint64(1e6), "text")
	f.Add(b.bytes)
	f.Add(append(swayingULog(1e6, 2).bytes, b.bytes...))
	f.Fuzz(checkAnyInput)
}
