package flight

import (
	"math"
	"testing"
)

func mustBuiltIn(t testing.TB, name string) Airframe {
	t.Helper()
	a, err := BuiltIn(name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestWrenchSigns(t *testing.T) {
	rotors := mustBuiltIn(t, "x500").Rotors
	// Roll right, pitch up and yaw right are positive.
	for rotor, want := range [4]Axes{{-0.174, 0.174, 0.016}, {0.174, -0.174, 0.016}, {0.174, 0.174, -0.016}, {-0.174, -0.174, -0.016}} {
		var thrusts [MaxRotors]float64
		thrusts[rotor] = 1
		if thrust, torque := rotors.Wrench(thrusts); thrust != 1 || !near(torque, want.Vec()) {
			t.Errorf("1 N on rotor %d gives %g N and %v N·m, want %v", rotor+1, thrust, torque, want)
		}
	}
}

func TestSpeedInvertsThrust(t *testing.T) {
	for _, curve := range []float64{0, 1e-9, 0.3, 1} {
		rotors := Rotors{MaxThrust: 8, Curve: curve}
		for _, speed := range []float64{0, 1e-6, 0.4, 1} {
			if got := rotors.Speed(rotors.Thrust(speed)); math.Abs(got-speed) > 1e-12 {
				t.Errorf("curve %g: speed %g came back as %g", curve, speed, got)
			}
		}
		if rotors.Thrust(1) != 8 || rotors.Speed(-1) != 0 {
			t.Errorf("curve %g: full thrust %g, speed for negative thrust %g", curve, rotors.Thrust(1), rotors.Speed(-1))
		}
	}
}

func TestAutopilotParametersReadBack(t *testing.T) {
	want := DefaultAutopilot()
	want.RateD[1], want.IntegralLimit[2], want.Slew, want.YawCutoff = 0.001, 0.2, 0.3, 5
	parameters := want.Parameters(6)
	if got := AutopilotFrom(parameters); got != want || parameters["MC_PITCHRATE_D"] != 0.001 || parameters["MC_YR_INT_LIM"] != 0.2 || parameters["MC_ROLLRATE_MAX"] != 220 {
		t.Errorf("%v came back as %+v", parameters, got)
	}
	if old := AutopilotFrom(map[string]float64{"MC_ROLLRATE_K": 2}); old.YawCutoff != 0 || old.GainScale() != (Axes{2, 1, 1}) {
		t.Errorf("a PX4 without the yaw filter gave %+v", old)
	}
}
