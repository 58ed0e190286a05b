package reader

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
)

func TestULogOfOurOwnGivesSamples(t *testing.T) {
	path := filepath.Join(t.TempDir(), "own.ulg")
	airframe, _ := flight.BuiltIn("x500")
	recorder, err := record.Create(path, record.Header{Config: controller.Config{Airframe: airframe, Period: 4 * time.Millisecond}, Simulated: true})
	if err != nil {
		t.Fatal(err)
	}
	tick := flight.Tick{
		State:    flight.State{Attitude: flight.FromEuler(0.1, 0.2, 0.3), Valid: flight.HasHeight},
		Setpoint: flight.Setpoint{Hold: flight.HoldAttitude},
		Command:  flight.Command{Thrust: 20, Motors: flight.Motors{0.1, 0.2, 0.3, 0.4}},
		Status:   flight.Status{Airborne: true, Target: flight.Level()},
	}
	for i := range 251 {
		tick.State.Time, tick.Status.Rejected = time.Duration(i)*4*time.Millisecond, i == 7
		recorder.Record(&tick)
	}
	if err := recorder.Close(); err != nil {
		t.Fatal(err)
	}
	file, _ := os.ReadFile(path)
	got, info := mustReadAll(t, file)
	if len(got[flight.SignalAttitude]) != 250 || info.Airborne != time.Second || info.Vehicle != Quadrotor || len(info.Warnings) != 0 {
		t.Fatalf("%d attitudes, %+v", len(got[flight.SignalAttitude]), info)
	}
	if got[flight.SignalAttitude][0].Rotation() != tick.State.Attitude || got[flight.SignalMotors][0].Value[3] != tick.Command.Motors[3] ||
		got[flight.SignalAttitudeSetpoint][0].Rotation() != flight.Level() || !math.IsNaN(got[flight.SignalPosition][0].Value[0]) {
		t.Errorf("%v %v %v", got[flight.SignalAttitude][0], got[flight.SignalMotors][0], got[flight.SignalPosition][0])
	}
	file[len(file)/2] ^= 1
	if got, info := mustReadAll(t, file); len(got[flight.SignalAttitude]) != 249 || len(info.Warnings) != 1 {
		t.Errorf("with one wrong bit: %d attitudes, warnings %q", len(got[flight.SignalAttitude]), info.Warnings)
	}
}
