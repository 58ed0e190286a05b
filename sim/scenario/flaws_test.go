package scenario

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim"
)

var (
	onMotors  = []flight.Output{flight.Torque}
	onRates   = []flight.Output{flight.BodyRates}
	onEither  = []flight.Output{flight.Torque, flight.BodyRates}
	rivalLaws = slices.DeleteFunc(controller.Laws(), func(law string) bool { return law == controller.DefaultLaw || law == "mrac" })
)

func withFlaws(t *testing.T, text string) func(*Config) {
	t.Helper()
	file, err := sim.ReadFlaws(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return func(cfg *Config) { cfg.Plant = file.Apply }
}

// besideRivals flies the default law, and returns beside it the rivals' flights that were completed.
func besideRivals(t *testing.T, cfg Config) (ours Result, rivals []Result) {
	t.Helper()
	laws := append([]string{controller.DefaultLaw}, rivalLaws...)
	results, err := FlyAll(t.Context(), len(laws), func(i int) Config {
		one := cfg
		one.Controller.Law = laws[i]
		return one
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return results[0], slices.DeleteFunc(results[1:], func(r Result) bool { return !r.Outcome.Completed() })
}

// withinHalfLimits reports whether a flight was completed with its errors within half of a crash's.
func withinHalfLimits(r *Result) bool {
	far := r.PeakPosition > score.CrashDistance/2 // it is unknown where no position is held
	return r.Outcome.Completed() && r.PeakDeg <= score.CrashAngleDeg/2 && !far
}

func least(results []Result, of func(*Result) Figure) Figure {
	figure := Figure(math.Inf(1))
	for i := range results {
		figure = min(figure, of(&results[i]))
	}
	return figure
}

// Each of these once upset a law that was tuned on the ideal vehicle.
func TestRealFlawsLeaveTheDefaultLawAsSteadyAsItsRivals(t *testing.T) {
	lifter, err := flight.LoadAirframe("testdata/lifter.toml")
	if err != nil {
		t.Fatal(err)
	}
	type flaw struct {
		name    string
		outputs []flight.Output
		change  func(*Config)
	}
	flaws := []flaw{
		{"vibration, rotor inertia and delay", onMotors, withFlaws(t, `link.delay_s = 0.012
			motors.rotor_inertia_kg_m2 = 6e-5
			imu.gyro_vibration_rad_s = [0.16, 0.17, 0.06]
			imu.accel_vibration_m_s2 = [1.4, 2.0, 5.1]`)},
		{"a 10 kg lifter", onRates, func(cfg *Config) { cfg.Controller.Airframe = lifter }},
		{"position 130 ms late", onEither, withFlaws(t, "position.delay_s = 0.13")},
		{"position 200 ms late", onEither, withFlaws(t, "position.delay_s = 0.2")},
		{"position at 5 Hz", onEither, withFlaws(t, "position.rate_hz = 5")},
		{"IMU 7 cm forward", onEither, withFlaws(t, "imu.offset_m = [0.07, 0, 0]")},
		{"IMU 7 cm up", onEither, withFlaws(t, "imu.offset_m = [0, 0, -0.07]")},
		{"IMU 7 cm down", onEither, withFlaws(t, "imu.offset_m = [0, 0, 0.07]")},
		{"a link at 50 Hz", onRates, func(cfg *Config) { cfg.Controller.Period = 20 * time.Millisecond }},
		{"a flawed variant", onRates, func(cfg *Config) { cfg.Plant = sim.Randomise }},
	}
	for _, slew := range []float64{0.1, 0.3, 0.5, 1} {
		flaws = append(flaws, flaw{fmt.Sprintf("a slew limit of %g s", slew), onRates, func(cfg *Config) {
			px4 := &cfg.Controller.Airframe.Autopilot
			*px4 = px4.OrDefault()
			px4.Slew = slew
		}})
	}
	if testing.Short() {
		flaws = flaws[:1]
	}
	for _, f := range flaws {
		for _, output := range f.outputs {
			for _, name := range []string{"hover", "attitude"} {
				t.Run(fmt.Sprintf("%s/%v/%s", f.name, output, name), func(t *testing.T) {
					cfg := configOf(t, name, "")
					cfg.Scenario, cfg.Controller.Output = cfg.Scenario.WithDuration(20*time.Second), output
					cfg.Controller.Limits.HandBack = true
					f.change(&cfg)
					ours, rivals := besideRivals(t, cfg)
					leastTilt := least(rivals, func(r *Result) Figure { return r.MaxTiltDeg })
					if !ours.Outcome.Completed() || ours.MaxTiltDeg > leastTilt+10 {
						t.Errorf("%v with a peak tilt of %.0f°, where the steadiest rival has %.0f°", ours.Outcome, ours.MaxTiltDeg, leastTilt)
					}
				})
			}
		}
	}
}

// No law can see a satellite position's drift, so none should chase it.
func TestADriftingPositionIsNotChased(t *testing.T) {
	for _, output := range onEither {
		cfg := configOf(t, "hover", "")
		cfg.Scenario, cfg.Controller.Output = cfg.Scenario.WithWind(5), output
		withFlaws(t, "position.drift_m = 0.5\nposition.rate_hz = 10")(&cfg)
		ours, rivals := besideRivals(t, cfg)
		// pd stands off by the wind, which may happen to cancel the drift.
		pid := rivals[max(0, slices.IndexFunc(rivals, func(r Result) bool { return r.Law == "pid" }))]
		if !ours.Outcome.Completed() || ours.Position > 1.05*pid.Position || ours.BodyRateDeg > 1.5*pid.BodyRateDeg {
			t.Errorf("%v: %v, %.2f m off at %.1f°/s, where %s is %.2f m off at %.1f°/s",
				output, ours.Outcome, ours.Position, ours.BodyRateDeg, pid.Law, pid.Position, pid.BodyRateDeg)
		}
	}
}

func TestAHexacopterStaysUprightWithoutARotor(t *testing.T) {
	for _, output := range onEither {
		cfg := configOf(t, "hover", controller.DefaultLaw)
		cfg.Scenario, cfg.Controller.Output = cfg.Scenario.WithDuration(15*time.Second).WithWind(3), output
		a := &cfg.Controller.Airframe
		*a = builtIn(t, "hexa")
		// Without airmode, PX4's allocator sheds thrust to spare the rotor that faces the lost one.
		a.Rotors.MaxThrust, a.Autopilot.Airmode = 2.2*a.Weight()/6, 1
		withFlaws(t, "[[fault]]\nat_s = 7\nrotor = 1\nthrust_loss = 1\ndetected_after_s = 0.3")(&cfg)
		if r := mustFly(t, cfg); r.Crashed || r.MaxTiltDeg > 45 {
			t.Errorf("%v: %v with a peak tilt of %.0f°", output, r.Outcome, r.MaxTiltDeg)
		}
	}
}

func TestACoaxialHexacopterStaysUprightWithoutEitherOfAPair(t *testing.T) {
	for rotor := range 6 {
		cfg := FleetFlight(195, mustName("hover").WithDuration(12*time.Second), controller.DefaultLaw, flight.Torque)
		loss := sim.Fault{At: 7 * time.Second}
		loss.ThrustLoss[rotor] = 1
		cfg.Vehicle.Faults = []sim.Fault{loss}
		if r := mustFly(t, cfg); r.Crashed {
			t.Errorf("without rotor %d: %v", rotor+1, r.Outcome)
		}
	}
}

// These are among the vehicles that the law was designed on.
func TestTheFleetsHardestVehiclesStayWithinHalfTheCrashLimits(t *testing.T) {
	for _, c := range []struct {
		trap     string
		vehicle  uint64
		scenario string
		output   flight.Output
	}{
		{"vibration that looks like a lost rotor", 4637, "attitude", flight.Torque},
		{"a slew limit that looks like one", 21632, "figure8", flight.Torque},
		{"a gust that looks like one", 99, "attitude", flight.Torque},
		{"vibration that looks like a late position", 50140, "hover", flight.Torque},
		{"a first sample that reads 2.6 g", 60341, "figure8", flight.BodyRates},
		{"a small vehicle on slowed gains", 69568, "hover", flight.Torque},
		{"a swing that looks like vibration", 186971, "figure8", flight.Torque},
		{"a height loop that takes the whole slew limit", 120341, "figure8", flight.Torque},
		{"too little thrust to spare any for yaw", 201756, "attitude", flight.BodyRates},
		{"quick motors behind 30 ms of delay", 7556, "attitude", flight.Torque},
		{"a heavy vehicle that cannot tilt as fast as is asked", 16277, "hover", flight.BodyRates},
		{"a slew limit that nobody told of", 80930, "figure8", flight.Torque},
	} {
		if r := mustFly(t, FleetFlight(c.vehicle, mustName(c.scenario), controller.DefaultLaw, c.output)); !withinHalfLimits(&r) {
			t.Errorf("%s: %v, with errors of up to %.0f° and %.1f m", c.trap, r.Outcome, r.PeakDeg, r.PeakPosition)
		}
	}
}

func TestAnOffsetCentreOfMassIsCaughtFromTheFirstTick(t *testing.T) {
	cfg := FleetFlight(112, mustName("hover").WithDuration(10*time.Second), controller.DefaultLaw, flight.Torque)
	cfg.Vehicle.Faults = []sim.Fault{{CentreShift: r3.Vec{X: 0.08 * cfg.Vehicle.Airframe.Rotors.Arm()}}}
	var peak float64
	cfg.Observe = func(tick *flight.Tick) { peak = max(peak, tick.Truth.Attitude.To(tick.Status.Target).Tilt()) }
	if r := mustFly(t, cfg); r.Crashed || peak > 45*flight.Degree {
		t.Errorf("%v, after an error of %.0f°", r.Outcome, peak/flight.Degree)
	}
}

func TestTheWeakYawOfAHeavyVehicleIsDesignedToo(t *testing.T) {
	if r := mustFly(t, FleetFlight(15196, mustName("attitude"), controller.DefaultLaw, flight.BodyRates)); r.YawDeg > 0.4 {
		t.Errorf("yaw is off by %.2f° RMS", r.YawDeg)
	}
}

func TestATinyVehicleIsCaughtUntoldOnMotors(t *testing.T) {
	for _, vehicle := range []uint64{27413, 27449} {
		cfg := FleetFlight(vehicle, mustName("hover").WithDuration(6*time.Second), controller.DefaultLaw, flight.Torque)
		cfg.Controller.Untold = true
		if r := mustFly(t, cfg); r.Crashed {
			t.Errorf("vehicle %d: %v", vehicle, r.Outcome)
		}
	}
}

func TestTheRacerFliesItsRaces(t *testing.T) {
	for _, output := range onEither {
		for _, name := range []string{"lap", "sprint"} {
			cfg := configOf(t, name, controller.DefaultLaw)
			cfg.Scenario.Duration, cfg.Controller.Output, cfg.Controller.Airframe = 30*time.Second, output, builtIn(t, "racer")
			if r := mustFly(t, cfg); !r.Outcome.Completed() || r.Position > 0.5 {
				t.Errorf("%s with %v output: %v, %.2f m off", name, output, r.Outcome, r.Position)
			}
		}
	}
}

// The load had given the vehicle most of its inertia, so the gains that were designed with it may ring without it.
// If they do, the vehicle is identified afresh.
func TestALowSlungLoadMayBeDropped(t *testing.T) {
	for _, vehicle := range []uint64{60057, 60063, 60087} {
		cfg := FleetFlight(vehicle, configOf(t, "attitude", "").Scenario.WithDuration(18*time.Second), controller.DefaultLaw, flight.Torque)
		a := &cfg.Vehicle.Airframe
		load := sim.Payload{Mass: 0.3 * a.Mass, Position: r3.Vec{Z: a.Rotors.Arm()}}
		cfg.Vehicle.Faults = []sim.Fault{{Payload: load}, {At: 12 * time.Second, Payload: sim.Payload{Mass: -load.Mass, Position: load.Position}}}
		var before, after flight.Status
		cfg.Observe = func(tick *flight.Tick) {
			after = tick.Status
			if tick.State.Time < 12*time.Second {
				before = after
			}
		}
		r := mustFly(t, cfg)
		if !withinHalfLimits(&r) || after.Supervision != flight.Active || r.Interventions > 0 && after.Response[0] < 2*before.Response[0] {
			t.Errorf("vehicle %d: %v, %.0f° off at worst, %v at the end; gain %.2f, then %.2f", vehicle, r.Outcome, r.PeakDeg, after.Supervision, before.Response[0], after.Response[0])
		}
	}
}
