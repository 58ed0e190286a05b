package sim

import (
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// The file has every key of version 1, and stands for what users have stored.
func TestVersion1FlawsOpenWhole(t *testing.T) {
	stored, err := os.Open("../testdata/v2/flaws.toml")
	if err != nil {
		t.Fatal(err)
	}
	defer stored.Close()
	file, err := ReadFlaws(stored)
	if err != nil {
		t.Fatal(err)
	}
	unit := flight.Airframe{Mass: 1, Inertia: flight.Axes{1, 1, 1}, Rotors: flight.Rotors{LagUp: 1, LagDown: 2}}
	got := file.Apply(Config{Airframe: unit, Noise: &Noise{}})

	const ms = time.Millisecond
	want := Config{
		Airframe: flight.Airframe{
			Mass: 1.25, Inertia: flight.Axes{1.5, 2, 0.5}, Autopilot: flight.DefaultAutopilot(),
			Rotors: flight.Rotors{LagUp: 2, LagDown: 4, Curve: 0.8, Inertia: 0.00003},
			Aero:   flight.Aero{BuffetMoment: 0.7, BuffetForce: 0.08},
		},
		Delay: 6 * ms,
		Noise: &Noise{Position: 0.015, Velocity: 0.025},
		Flaws: Flaws{
			Slew: 40 * ms, Sag: 0.1, SagTime: 20 * time.Second, AttitudeLag: 5 * ms,
			IMUOffset:      r3.Vec{X: 0.01, Y: -0.02, Z: 0.03},
			GyroBias:       r3.Vec{X: 0.004, Y: 0.005, Z: -0.006},
			GyroVibration:  r3.Vec{X: 0.01, Y: 0.02, Z: 0.03},
			AccelVibration: r3.Vec{X: 0.4, Y: 0.5, Z: 0.6},
			Link:           LinkFlaws{GyroCutoff: 60, Jitter: 2 * ms, Loss: 0.03},
			Position:       PositionFlaws{Interval: 50 * ms, Delay: 50 * ms, Drift: 0.035},
		},
		Faults: []Fault{
			{At: time.Second, Payload: Payload{Mass: 0.2, Position: r3.Vec{X: 0.02, Z: 0.1}}, CentreShift: r3.Vec{X: 0.001, Y: 0.002, Z: 0.003}},
			{Payload: Payload{Mass: 0.1, Position: r3.Vec{Y: 0.03, Z: 0.05}}},
			{At: 2 * time.Second, Payload: Payload{Mass: -0.1, Position: r3.Vec{Y: 0.03, Z: 0.05}}},
			{At: 3 * time.Second, GyroBias: r3.Vec{X: 0.01, Z: -0.01}, Vibration: Vibration{Gyro: 0.04, Accel: 0.9}, AttitudeLag: 10 * ms},
			{At: 4 * time.Second, ThrustLoss: [flight.MaxRotors]float64{4: 1}, DetectedAfter: 250 * ms},
		},
	}
	want.Airframe.Autopilot.GyroCutoff = 60
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
