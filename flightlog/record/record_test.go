package record_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/replay"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim/scenario"
)

// disk is a destination that can fill up, or stall while its lock is held.
type disk struct {
	sync.Mutex
	data []byte
	size int // no limit if zero
}

func (d *disk) Write(b []byte) (int, error) {
	d.Lock()
	defer d.Unlock()
	if room := d.size - len(d.data); d.size > 0 && room < len(b) {
		d.data = append(d.data, b[:room]...)
		return room, syscall.ENOSPC
	}
	d.data = append(d.data, b...)
	return len(b), nil
}

func readBack(t testing.TB, file []byte) (r *record.Reader, ticks []flight.Tick) {
	t.Helper()
	r = logtest.Succeed(record.NewReader(bytes.NewReader(file)))(t)
	for {
		tick, err := r.Next()
		if errors.Is(err, io.EOF) {
			return r, ticks
		}
		ticks = append(ticks, logtest.Succeed(tick, err)(t))
	}
}

func tickAt(k int) *flight.Tick {
	return &flight.Tick{State: flight.State{Time: time.Duration(k) * 4 * time.Millisecond, Attitude: flight.Level()}}
}

// fill gives every number in v its own value, which single precision holds exactly.
func fill(v reflect.Value, next *int) {
	*next++
	switch {
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, next)
		}
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), next)
		}
	case v.CanFloat():
		v.SetFloat(float64(*next) / 4)
	case v.CanInt():
		v.SetInt(int64(*next))
	case v.CanUint():
		v.SetUint(uint64(*next))
	default:
		v.SetBool(true)
	}
}

// A field that is added to a tick fails here until it is recorded.
func TestRecordingKeepsEveryField(t *testing.T) {
	for output := range flight.PositionTarget + 1 {
		var tick flight.Tick
		fill(reflect.ValueOf(&tick).Elem(), new(0))
		h := logtest.HeaderOf(t)
		h.Config.Airframe = logtest.Succeed(flight.BuiltIn("hexa"))(t)
		switch c := &tick.Command; output {
		case flight.Torque:
			*c = flight.Command{Thrust: c.Thrust, Torque: c.Torque, Motors: c.Motors}
			clear(c.Motors[h.Config.Airframe.Rotors.Count:])
		case flight.BodyRates:
			*c = flight.Command{Thrust: c.Thrust, Rate: c.Rate, Throttle: c.Throttle}
		default:
			c.Torque, c.Motors = r3.Vec{}, flight.Motors{}
		}
		h.Config.Output = output
		want := []flight.Tick{tick, *tickAt(1)}
		if _, got := readBack(t, logtest.Recorded(t, h, want)); !cmp.Equal(got, want) {
			t.Error(cmp.Diff(want, got))
		}
	}
}

func TestRecordingKeepsItsConfiguration(t *testing.T) {
	h := logtest.HeaderOf(t)
	h.Scenario, h.Source, h.Version, h.Simulated = "attitude", "sim", "v1.2.3", true
	h.Config.Law, h.Config.Seed, h.Config.Period, h.Config.Shadow = "adaptive", 1<<63+1, time.Second/300, true
	h.Revision = 7
	// A switch that is added to the configuration fails here until it is recorded.
	for _, field := range reflect.ValueOf(&h.Config).Elem().Fields() {
		if field.Kind() == reflect.Bool {
			field.SetBool(true)
		}
	}
	h.Config.Airframe.Mass = 2.0 + 1.0/30
	h.Config.Limits = controller.Limits{HandBack: true, Tilt: 50 * flight.Degree}
	h.Config.Weights = logtest.Succeed(controller.New(h.Config))(t).Weights()
	if r, _ := readBack(t, logtest.Recorded(t, h, nil)); !cmp.Equal(r.Header, h) {
		t.Error(cmp.Diff(h, r.Header))
	}
}

func TestRecordingFindsFieldsByName(t *testing.T) {
	tick := tickAt(1)
	tick.Latency, tick.Lateness, tick.Scored = 1, 2, true
	file := logtest.Recorded(t, logtest.HeaderOf(t), []flight.Tick{*tick})
	file = bytes.Replace(file, []byte("latency_ns;int64_t lateness_ns"), []byte("lateness_ns;int64_t latency_ns"), 1)
	file = bytes.Replace(file, []byte("bool scored"), []byte("bool future"), 1)
	tick.Latency, tick.Lateness, tick.Scored = 2, 1, false
	if _, got := readBack(t, file); !cmp.Equal(got, []flight.Tick{*tick}) {
		t.Error(cmp.Diff([]flight.Tick{*tick}, got))
	}
}

func TestRecordingRefusals(t *testing.T) {
	file := logtest.Recorded(t, logtest.HeaderOf(t), nil)
	for want, bad := range map[string][]byte{
		"not a flightctl recording": []byte("time,qw\n"),
		`format "3"`:                bytes.Replace(file, []byte("flightctl_format2"), []byte("flightctl_format3"), 1),
		"damaged":                   bytes.Replace(file, []byte("mass_kg = 2"), []byte("mass_kg = 3"), 1),
		"cut short":                 file[:300],
	} {
		if _, err := record.NewReader(bytes.NewReader(bad)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kept")
	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := record.Create(path, logtest.HeaderOf(t)); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	if got := logtest.Succeed(os.ReadFile(path))(t); string(got) != "mine" {
		t.Errorf("the file now holds %q", got)
	}
}

func TestRecordNeitherWaitsNorAllocates(t *testing.T) {
	var d disk
	recorder := logtest.Succeed(record.NewRecorder(&d, logtest.HeaderOf(t)))(t)
	const ticks = 10_000
	tick := tickAt(0)
	d.Lock()
	allocations := testing.AllocsPerRun(ticks-1, func() {
		tick.State.Time += 4 * time.Millisecond
		recorder.Record(tick)
	})
	d.Unlock()
	if err := recorder.Close(); err != nil || allocations > 0 {
		t.Fatalf("%v allocations a tick, error %v", allocations, err)
	}
	r, kept := readBack(t, d.data)
	if dropped := recorder.Dropped(); dropped == 0 || r.Lost() != dropped || len(kept)+dropped != ticks {
		t.Errorf("%d dropped, %d missed by the reader and %d kept, of %d", dropped, r.Lost(), len(kept), ticks)
	}
	if got := r.Warnings(); len(got) != 1 || !strings.Contains(got[0], "could not keep up") {
		t.Errorf("warnings: %q", got)
	}
}

// slowDisk takes a second over each write.
type slowDisk struct{ bytes.Buffer }

func (d *slowDisk) Write(b []byte) (int, error) {
	time.Sleep(time.Second)
	return d.Buffer.Write(b)
}

func TestSimulatedFlightWaitsForTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d slowDisk
		h := logtest.HeaderOf(t)
		h.Simulated = true
		recorder := logtest.Succeed(record.NewRecorder(&d, h))(t)
		const ticks = 6000
		for k := range ticks {
			recorder.Record(tickAt(k))
		}
		if err := recorder.Close(); err != nil {
			t.Fatal(err)
		}
		if r, kept := readBack(t, d.Bytes()); len(kept) != ticks || len(r.Warnings()) > 0 {
			t.Errorf("%d of %d ticks, warnings %q", len(kept), ticks, r.Warnings())
		}
	})
}

func TestAKillLosesUnderASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d disk
		recorder := logtest.Succeed(record.NewRecorder(&d, logtest.HeaderOf(t)))(t)
		defer recorder.Close()
		// At this rate, no buffer fills within a second.
		const period, perSecond = 20 * time.Millisecond, 50
		for k := range 2 * perSecond {
			recorder.Record(tickAt(k))
			time.Sleep(period)
			d.Lock()
			r, kept := readBack(t, d.data)
			d.Unlock()
			if k+1-len(kept) > perSecond/2 || !strings.Contains(strings.Join(r.Warnings(), ""), "cut short") {
				t.Fatalf("killed after %d ticks, it has %d and warns %q", k+1, len(kept), r.Warnings())
			}
		}
	})
}

func TestAFullDiskEndsOnlyTheRecording(t *testing.T) {
	cfg := logtest.FlightOf(t, "attitude", "pid", 20*time.Second) // more ticks than the queue holds
	d := disk{size: 100_000}
	recorder := logtest.Succeed(record.NewRecorder(&d, record.Header{Config: cfg.ControllerConfig(), Simulated: true}))(t)
	cfg.Observe = recorder.Record
	if result := logtest.Succeed(scenario.Fly(t.Context(), cfg))(t); result.Outcome != scenario.Completed {
		t.Errorf("the flight ended as %q", result.Outcome)
	}
	if err := recorder.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	if c := logtest.Succeed(replay.Run(logtest.Succeed(record.NewReader(bytes.NewReader(d.data)))(t), replay.Options{}))(t); c.Err() != nil || c.Ticks < 100 {
		t.Errorf("%d ticks replay: %v", c.Ticks, c.Err())
	}
}

func TestRecordingCutOrDamagedAnywhere(t *testing.T) {
	ticks := []flight.Tick{*tickAt(0), *tickAt(1), *tickAt(2), *tickAt(3)}
	file := logtest.Recorded(t, logtest.HeaderOf(t), ticks)
	first := bytes.LastIndex(file, []byte("flightctl_truth")) + len("flightctl_truth")
	size := 3 + int(binary.LittleEndian.Uint16(file[first:]))
	stride := 5
	if testing.Short() {
		stride = 47
	}
	for at := first; at < first+2*size; at += stride {
		if _, got := readBack(t, file[:at]); len(got) != (at-first)/size {
			t.Fatalf("cut at %d: %d ticks", at, len(got))
		}
		damaged := bytes.Clone(file)
		damaged[at] ^= 0x10
		r, got := readBack(t, damaged)
		for _, tick := range got {
			if tick != ticks[tick.State.Time/(4*time.Millisecond)] {
				t.Fatalf("damage at %d gives %+v", at, tick)
			}
		}
		if len(got) < len(ticks) && len(r.Warnings()) == 0 {
			t.Fatalf("damage at %d loses ticks silently", at)
		}
	}
}

func TestWeightsFile(t *testing.T) {
	cfg := logtest.FlightOf(t, "figure8", "adaptive", 2*time.Second)
	control := logtest.Succeed(controller.New(cfg.ControllerConfig()))(t)
	logtest.Succeed(scenario.FlyWith(t.Context(), cfg, control))(t)
	var file strings.Builder
	if err := record.WriteWeights(&file, control.Weights()); err != nil {
		t.Fatal(err)
	}
	clean := file.String()
	for _, text := range []string{clean, "\ufeff" + clean, strings.Replace(clean, "2.064", "20.64e-1", 1), strings.ReplaceAll(clean, ",", ",\r\n\t")} {
		if got := logtest.Succeed(record.ReadWeights(strings.NewReader(text)))(t); !cmp.Equal(got, control.Weights()) {
			t.Error(cmp.Diff(control.Weights(), got))
		}
	}
	for text, want := range map[string]string{
		"": "damaged", clean[:len(clean)/2]: "damaged", "{}": "not a weights file", strings.Repeat(" ", 17<<20): "over 16 MB",
		strings.Replace(clean, "0.0", "0.1", 1): "damaged or were edited",
	} {
		if _, err := record.ReadWeights(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRecording(f *testing.F) {
	cfg := logtest.FlightOf(f, "attitude", "adaptive", 12*time.Millisecond)
	f.Add(logtest.Recorded(f, record.Header{Config: cfg.ControllerConfig()}, logtest.TicksOf(f, cfg)))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := record.NewReader(bytes.NewReader(file))
		if err != nil {
			return
		}
		if c, err := replay.Run(r, replay.Options{}); err == nil && (c.Lost < 0 || c.Differing > c.Ticks) {
			t.Errorf("got %+v", c)
		}
	})
}

func FuzzWeights(f *testing.F) {
	cfg := logtest.HeaderOf(f).Config
	var file bytes.Buffer
	if err := record.WriteWeights(&file, logtest.Succeed(controller.New(cfg))(f).Weights()); err != nil {
		f.Fatal(err)
	}
	f.Add(file.Bytes())
	f.Fuzz(func(t *testing.T, file []byte) {
		if weights, err := record.ReadWeights(bytes.NewReader(file)); (weights == nil) == (err == nil) {
			t.Errorf("got %v and %v", weights, err)
		}
	})
}
