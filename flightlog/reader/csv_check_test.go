package reader_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
)

// flownRow is one row of a log, in the order of ownHeader.
type flownRow struct {
	time                            float64
	q, setpoint                     flight.Rotation
	gyro, accel, position, velocity r3.Vec
}

const ownHeader = "time,qw,qx,qy,qz,sp_qw,sp_qx,sp_qy,sp_qz,gyro_x,gyro_y,gyro_z,accel_x,accel_y,accel_z,pos_x,pos_y,pos_z,vel_x,vel_y,vel_z"

// writeFlight writes ticks as CSV, at 50 Hz, without the columns whose names start with any of without.
func writeFlight(ticks []flight.Tick, change func(*flownRow), without ...string) []byte {
	header := ownHeader
	for _, prefix := range without {
		header = strings.ReplaceAll(header, ","+prefix, ",other_"+prefix)
	}
	text := []byte(header + "\n")
	for k := 0; k < len(ticks); k += 5 {
		s := &ticks[k].State
		r := flownRow{s.Time.Seconds(), s.Attitude, ticks[k].Status.Target, s.Rate, s.Accel, s.Position, s.Velocity}
		change(&r)
		text = fmt.Append(text, r.time)
		for _, q := range []flight.Rotation{r.q, r.setpoint} {
			text = fmt.Appendf(text, ",%.6f,%.6f,%.6f,%.6f", q.Real, q.Imag, q.Jmag, q.Kmag)
		}
		for _, v := range []r3.Vec{r.gyro, r.accel, r.position, r.velocity} {
			text = fmt.Appendf(text, ",%.6f,%.6f,%.6f", v.X, v.Y, v.Z)
		}
		text = append(text, '\n')
	}
	return text
}

func samplesOf(t *testing.T, text []byte, columns string) (samples []reader.Sample, info *reader.Info) {
	t.Helper()
	var options reader.Options
	if columns != "" {
		path := filepath.Join(t.TempDir(), "map.toml")
		logtest.Succeed(0, os.WriteFile(path, []byte(columns), 0o600))(t)
		options.Columns = logtest.Succeed(reader.LoadColumnMap(path))(t)
	}
	r := logtest.Succeed(reader.NewReader(bytes.NewReader(text), options))(t)
	logtest.Succeed(0, r.Each(func(s *reader.Sample) { samples = append(samples, *s) }))(t)
	return samples, r.Info()
}

func scalarLast(q flight.Rotation) flight.Rotation {
	return flight.Rotation{Real: q.Imag, Imag: q.Jmag, Jmag: q.Kmag, Kmag: q.Real}
}

func zUp(r *flownRow) {
	over, half := flight.Axes{1, -1, -1}, flight.Rotation{Imag: 1}
	r.q, r.setpoint = half.Mul(r.q).Mul(half.Inverse()), half.Mul(r.setpoint).Mul(half.Inverse())
	r.gyro, r.accel, r.position, r.velocity = over.Times(r.gyro), over.Times(r.accel), over.Times(r.position), over.Times(r.velocity)
}

func degrees(r *flownRow) { r.gyro = r3.Scale(1/flight.Degree, r.gyro) }

// Each mistake must be named, and the map in the message must give back the flight as it was.
func TestWrongUnitsAndFramesAreNamedAndMended(t *testing.T) {
	cfg := logtest.FlightOf(t, "attitude", "pid", 12*time.Second)
	cfg.Scenario = cfg.Scenario.WithWind(3)
	ticks := logtest.TicksOf(t, cfg)
	swap := func(v r3.Vec) r3.Vec { return r3.Vec{X: v.Y, Y: v.X, Z: v.Z} }
	for _, c := range []struct {
		cause   string
		change  func(*flownRow)
		without []string
	}{
		{"gyro is in degrees", degrees, nil},
		{"gyro is in degrees", degrees, []string{"q", "sp_"}},
		{"accelerometer is in g", func(r *flownRow) { r.accel = r3.Scale(1/9.80665, r.accel) }, nil},
		{"accelerometer is in mg", func(r *flownRow) { r.accel = r3.Scale(1000/9.80665, r.accel) }, nil},
		{"scalar-last", func(r *flownRow) { r.q, r.setpoint = scalarLast(r.q), scalarLast(r.setpoint) }, nil},
		{"setpoint is a scalar-last", func(r *flownRow) { r.setpoint = scalarLast(r.setpoint) }, nil},
		{"conjugated", func(r *flownRow) { r.q, r.setpoint = r.q.Inverse(), r.setpoint.Inverse() }, nil},
		{"z-up", zUp, nil},
		{"z-up", zUp, []string{"accel"}},
		{"z-up", func(r *flownRow) { zUp(r); degrees(r); r.q, r.setpoint = scalarLast(r.q), scalarLast(r.setpoint) }, nil},
		{"gyro is in another frame", func(r *flownRow) { r.gyro.Y, r.gyro.Z = -r.gyro.Y, -r.gyro.Z }, nil},
		{"gyro is in another frame", func(r *flownRow) { r.gyro = swap(r.gyro) }, nil},
		{"time is in ms", func(r *flownRow) { r.time *= 1000 }, nil},
		{"position is in cm", func(r *flownRow) { r.position = r3.Scale(100, r.position) }, nil},
		{"path is in another frame", func(r *flownRow) { r.position, r.velocity = swap(r.position), swap(r.velocity) }, nil},
	} {
		want, info := samplesOf(t, writeFlight(ticks, func(*flownRow) {}, c.without...), "")
		if len(info.Warnings) > 0 {
			t.Fatalf("the true flight without %q: %q", c.without, info.Warnings)
		}
		wrong := writeFlight(ticks, c.change, c.without...)
		_, info = samplesOf(t, wrong, "")
		if info.Mismatch == nil || !strings.Contains(info.Mismatch.Error(), c.cause) {
			t.Errorf("got %v, want %q", info.Mismatch, c.cause)
			continue
		}
		_, mended, _ := strings.Cut(info.Mismatch.Error(), "--columns:")
		got, info := samplesOf(t, wrong, mended)
		if diff := cmp.Diff(want[len(want)-20:], got[len(got)-20:], cmpopts.EquateApprox(0, 1e-4)); diff != "" || len(info.Warnings) > 0 {
			t.Errorf("%s, with%s\nwarnings %q\n%.600s", c.cause, mended, info.Warnings, diff)
		}
	}
}

func TestMismatchGivesOnlyTheLinesToChange(t *testing.T) {
	ticks := logtest.TicksOf(t, logtest.FlightOf(t, "attitude", "pid", 8*time.Second))
	const columns = `format = 2
world = "nwu"
body = "flu"
[columns]
time = { from = ["time"] }
attitude = { from = ["qw", "qx", "qy", "qz"], scalar_last = true }
gyro = { from = ["gyro_x", "gyro_y", "gyro_z"], unit = "rad/s" }`
	_, info := samplesOf(t, writeFlight(ticks, zUp), columns)
	if want := "Change the column map to:\n  " + `attitude = { from = ["qw", "qx", "qy", "qz"] }`; info.Mismatch == nil || !strings.HasSuffix(info.Mismatch.Error(), want) {
		t.Errorf("got %v", info.Mismatch)
	}
}

func TestEulerAnglesInTheOtherUnitAreNamed(t *testing.T) {
	for claimed, size := range map[string]float64{"rad": flight.Degree, "deg": 1} {
		text := []byte("t,roll,pitch,yaw,p,q,r\n")
		for k := range 500 {
			at := float64(k) / 50
			text = fmt.Appendf(text, "%g,%g,0,0,%g,0,0\n", at, 0.1*math.Sin(2*at)/size, 0.2*math.Cos(2*at))
		}
		_, info := samplesOf(t, text, `format = 2
world = "ned"
body = "frd"
columns.time.from = ["t"]
columns.gyro = { from = ["p", "q", "r"], unit = "rad/s" }
columns.attitude = { from = ["roll", "pitch", "yaw"], unit = "`+claimed+`" }`)
		if info.Mismatch == nil || !strings.Contains(info.Mismatch.Error(), ", not "+claimed+" (it turns") {
			t.Errorf("claimed as %s: %v", claimed, info.Mismatch)
		}
	}
}

func TestAccelerationWithoutGravityIsRefused(t *testing.T) {
	ticks := logtest.TicksOf(t, logtest.FlightOf(t, "attitude", "pid", 8*time.Second))
	_, info := samplesOf(t, writeFlight(ticks, func(r *flownRow) { r.accel = r3.Add(r.accel, r.q.ToBody(r3.Vec{Z: flight.Gravity})) }), "")
	if info.Mismatch == nil || !strings.Contains(info.Mismatch.Error(), "no gravity") {
		t.Errorf("got %v", info.Mismatch)
	}
}
