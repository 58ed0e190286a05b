package flightlog

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

const positionColumns = "time,sp_pos_x,sp_pos_y,sp_pos_z"

// denseRows returns 10 s of rows at 50 Hz under a header.
func denseRows(header string, cells func(t float64) string) string {
	var text strings.Builder
	fmt.Fprintln(&text, header)
	for i := range 501 {
		fmt.Fprintf(&text, "%g,%s\n", float64(i)/50, cells(float64(i)/50))
	}
	return text.String()
}

func turningAt(rate float64) string {
	return denseRows(positionColumns+",sp_yaw", func(t float64) string { return fmt.Sprintf("0,0,0,%.3f", rate*t) })
}

func movingWith(velocity string) string {
	return denseRows(positionColumns+",sp_vel_x,sp_vel_y,sp_vel_z", func(t float64) string { return fmt.Sprintf("%.2f,0,0,%s", t/2, velocity) })
}

func rollingWith(rate float64) string {
	return denseRows("time,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust,sp_rate_x,sp_rate_y,sp_rate_z", func(t float64) string {
		return fmt.Sprintf("%.4f,%.4f,0,0,10,%g,0,0", math.Cos(0.025*t), math.Sin(0.025*t), rate)
	})
}

func TestTrajectoryOfPositions(t *testing.T) {
	tr, length, err := readText("Time;sp_pos_x;sp_pos_y;sp_pos_z;sp_yaw\r\n10;0;0;-1;3\r\n12;1,5;0;-1;-3\r\n")
	if err != nil {
		t.Fatal(err)
	}
	middle := tr(length / 2)
	if middle.Hold != flight.HoldPosition || math.Abs(middle.Position.X-0.75) > 1e-6 || middle.Velocity != (r3.Vec{X: 0.75}) || math.Abs(middle.Yaw-math.Pi) > 1e-6 {
		t.Errorf("half way: %+v", middle)
	}
	if end := tr(time.Hour); end.Position != (r3.Vec{X: 1.5, Z: -1}) || end.Velocity != (r3.Vec{}) || end.YawRate != 0 {
		t.Errorf("after the end: %+v", end)
	}
}

func TestTrajectoryTakesSoundUnits(t *testing.T) {
	for name, text := range map[string]string{
		"a heading that winds up": turningAt(1.1), "a whole turn": positionColumns + ",sp_yaw\n0,0,0,0,0\n4,0,0,0,3\n8,0,0,0,6.3\n",
		"velocities": movingWith("0.5,0,0"), "rates": rollingWith(0.05), "a long hover": positionColumns + "\n0,0,0,0\n7200,0,0,0\n",
	} {
		if _, _, err := readText(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTrajectoryTakesStatedUnits(t *testing.T) {
	for _, text := range []string{
		positionColumns + ",sp_yaw_deg\n0,0,0,0,0\n5,2,0,0,90\n",
		"Time [ms],sp_pos_x (cm),sp_pos_y,sp_pos_z,sp_yaw (°)\n0,0,0,0,0\n5000,200,0,0,90\n",
		positionColumns + ",sp_yaw\ns,mm,m,m,deg\n0,0,0,0,0\n5,2000,0,0,90\n",
	} {
		tr, length, err := readText(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if end := tr(length); length.Round(2*time.Second) != 6*time.Second || math.Abs(end.Position.X-2)+math.Abs(end.Yaw-math.Pi/2) > 1e-9 {
			t.Errorf("%q ends after %v at %+v", text, length, end)
		}
	}
}

func TestTrajectoryRefusals(t *testing.T) {
	const start, yawing = positionColumns + "\n0,0,0,0\n", positionColumns + ",sp_yaw\n"
	for text, want := range map[string]string{
		"time,x,y,z\n":                      "has no setpoint",
		"time,sp_qw,sp_qx,sp_qy,sp_qz\n":    "lacks sp_thrust",
		start:                               "two rows",
		start + "0,1,0,0\n":                 "line 3: time goes from 0 to 0",
		start + "1,1,nan,0\n":               "line 3",
		start + "1,1,inf,0\n":               "line 3",
		start + "1,1,0\n":                   "line 3: it has 3 values",
		start + "0.1,5,0,0\n":               "line 3: it moves at 50 m/s",
		start + "100000,1,0,0\n":            "at most 24 hours",
		positionColumns + ",sp_yaw (gon)\n": `sp_yaw is in "gon"`,
		start + "4000,8,0,0\n":              "milliseconds",

		yawing + "0,0,0,0,0\n5,0,0,0,90\n8,0,0,0,90\n": "line 3: sp_yaw is 90, which looks like degrees: give radians, such as 1.571",
		yawing + "0,0,0,0,-37\n5,1,0,0,-37\n":          "degrees",
		yawing + "0,0,0,0,0\n50,0,0,0,10\n":            "degrees",
		turningAt(3.7):                                 "degrees",
		turningAt(1.5):                                 "degrees",
		movingWith("50,0,0"):                           "sp_vel does not match how sp_pos changes, and is 100 times",
		movingWith("0,0.5,0"):                          "north, east and down",
		movingWith("0,0,0"):                            "leave sp_vel out",
		rollingWith(0.05 / flight.Degree):              "sp_rate does not match how the attitude turns, and is 57.3 times",
	} {
		if _, _, err := readText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzTrajectory(f *testing.F) {
	f.Add([]byte(positionColumns+",sp_yaw\n0,0,0,0,0\n1,1,1,-1,2\n"), int64(5e8))
	f.Add([]byte(positionColumns+",sp_vel_x,sp_vel_y,sp_vel_z\n0,0,0,0,1,0,0\n1,1,1,-1,0,0,0\n"), int64(5e8))
	f.Add([]byte("time,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust\n0,1,0,0,0,10\n1,0.8,0.6,0,0,20\n"), int64(5e8))
	f.Add([]byte("0 0 0 0 0 0 0 1\n1 1 0 0 0 0 1 0\n"), int64(5e8))
	f.Add([]byte("sp_pos_x,sp_pos_y,sp_pos_z\n0,0,0\n1,1,0\n1,0,0\n"), int64(5e8))
	f.Add([]byte(polynomialRow(1, 0, 1)), int64(5e8))
	f.Add([]byte(planOf(`{"command": 22, "frame": 3, "params": [0, 0, 0, null, 60, 10, 5]}`)), int64(5e8))
	f.Fuzz(func(t *testing.T, text []byte, at int64) {
		if tr, _, err := readText(string(text)); err == nil {
			if sp := tr(time.Duration(at)); !flight.Finite(sp.Position) || !flight.Finite(sp.Velocity) || !flight.Finite(sp.Attitude.Log()) {
				t.Fatalf("%+v", sp)
			}
		}
	})
}

func readText(text string) (trajectory.Trajectory, time.Duration, error) {
	tr, err := readTrajectory(strings.NewReader(text), nil)
	if err != nil {
		return nil, 0, err
	}
	return tr.Setpoint, tr.Duration, nil
}
