package flightlog

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func mustWaypoints(t *testing.T, text string) waypoints {
	t.Helper()
	w, err := readWaypoints(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestTrajectoryOfPositions(t *testing.T) {
	w := mustWaypoints(t, "Time;sp_pos_x;sp_pos_y;sp_pos_z;sp_yaw\r\n10;0;0;-1;3\r\n12;1,5;0;-1;-3\r\n")
	middle := w.setpoint(time.Second)
	if middle.Hold != flight.HoldPosition || middle.Position != (r3.Vec{X: 0.75, Z: -1}) || middle.Velocity != (r3.Vec{X: 0.75}) ||
		math.Abs(middle.Yaw-math.Pi) > 1e-12 {
		t.Errorf("half way: %+v", middle)
	}
	if end := w.setpoint(time.Hour); end.Position.X != 1.5 || end.Velocity != (r3.Vec{}) || end.YawRate != 0 {
		t.Errorf("after the end: %+v", end)
	}
}

func TestTrajectoryMeetsItsVelocities(t *testing.T) {
	// x = t³, which the cubic between two rows gives exactly.
	w := mustWaypoints(t, "time,sp_pos_x,sp_pos_y,sp_pos_z,sp_vel_x,sp_vel_y,sp_vel_z\n0,0,0,0,0,0,0\n2,8,0,0,12,0,0\n")
	if sp := w.setpoint(500 * time.Millisecond); math.Abs(sp.Position.X-0.125)+math.Abs(sp.Velocity.X-0.75) > 1e-12 {
		t.Errorf("%+v", sp)
	}
}

func TestTrajectoryTurnsTheShortWay(t *testing.T) {
	w := mustWaypoints(t, "time,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust\n0,1,0,0,0,10\n1,-0.8,-0.6,0,0,20\n")
	sp, turn := w.setpoint(250*time.Millisecond), 2*math.Atan2(0.6, 0.8)
	if sp.Attitude.To(flight.FromEuler(turn/4, 0, 0)).Angle() > 1e-12 || math.Abs(sp.Rate.X-turn) > 1e-12 || sp.Thrust != 12.5 {
		t.Errorf("%+v", sp)
	}
}

func TestTrajectoryRefusals(t *testing.T) {
	const start = "time,sp_pos_x,sp_pos_y,sp_pos_z\n0,0,0,0\n"
	for text, want := range map[string]string{
		"time,x,y,z\n":                   "has no setpoint",
		"time,sp_qw,sp_qx,sp_qy,sp_qz\n": "lacks sp_thrust",
		start:                            "two rows",
		start + "0,1,0,0\n":              "line 3: time goes from 0 to 0",
		start + "1,1,nan,0\n":            "line 3",
		start + "1,1,inf,0\n":            "line 3",
		start + "1,1,0\n":                "line 3: it has 3 values",
		start + "0.001,100,0,0\n":        "impossibly far",
		start + "100000,1,0,0\n":         "at most 24 hours",
	} {
		if _, err := readWaypoints(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzTrajectory(f *testing.F) {
	f.Add([]byte("time,sp_pos_x,sp_pos_y,sp_pos_z,sp_yaw\n0,0,0,0,0\n1,1,1,-1,2\n"), int64(5e8))
	f.Add([]byte("time,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust\n0,1,0,0,0,10\n1,0.8,0.6,0,0,20\n"), int64(5e8))
	f.Fuzz(func(t *testing.T, text []byte, at int64) {
		if w, err := readWaypoints(bytes.NewReader(text)); err == nil {
			if sp := w.setpoint(time.Duration(at)); !flight.Finite(sp.Position) || !flight.Finite(sp.Velocity) || !flight.Finite(sp.Attitude.Log()) {
				t.Fatalf("%+v", sp)
			}
		}
	})
}
