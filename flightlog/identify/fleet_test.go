package identify_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

var vehicles = flag.Int("vehicles", 0, "measure the figures of docs/identify.md on so many unseen vehicles of the fleet")

// rocking is the flight that the manual asks for.
func rocking(t testing.TB) scenario.Scenario {
	s := logtest.Succeed(scenario.Named("attitude"))(t)
	s.Reference = func(_ *flight.Airframe, seed uint64) (trajectory.Trajectory, error) {
		return trajectory.MultiSine(1.2, 8*flight.Degree, 12*flight.Degree, seed), nil
	}
	return s
}

// recorded flies cfg to its end or its crash, and identifies its recording.
func recorded(t testing.TB, cfg scenario.Config) (*identify.Identification, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "flight.ulg")
	defer os.Remove(path)
	recorder := logtest.Succeed(record.Create(path, record.Header{Config: cfg.ControllerConfig(), Simulated: true}))(t)
	cfg.Observe = func(tick *flight.Tick) { recorder.Record(tick) }
	logtest.Succeed(scenario.Fly(t.Context(), cfg))(t)
	if err := recorder.Close(); err != nil {
		t.Fatal(err)
	}
	logged := logtest.Succeed(trace.Load(path, reader.Options{}))(t)
	return identify.Run(logged, logged.Header.Config.Airframe)
}

// effectivenessOf is the angular acceleration that PX4's normalised torque gives a in a hover, at a THR_MDL_FAC.
func effectivenessOf(t testing.TB, a *flight.Airframe, throttleCurve float64) (found flight.Axes) {
	const nudge = 1e-5
	px4 := flight.DefaultAutopilot()
	px4.ThrustCurve = throttleCurve
	loop := logtest.Succeed(sim.NewRateLoop(sim.RateLoopConfig{Rotors: a.Rotors, Autopilot: px4}))(t)
	for axis := range found {
		var torque flight.Axes
		torque[axis] = nudge
		thrusts := loop.Allocate(torque, flight.ThrustCurve(throttleCurve, a.HoverSpeed()))
		still := loop.Allocate(flight.Axes{}, flight.ThrustCurve(throttleCurve, a.HoverSpeed()))
		for i := range a.Rotors.Count {
			thrusts[i] = a.Rotors.Thrust(thrusts[i]) - a.Rotors.Thrust(still[i])
		}
		_, moment := a.Rotors.Wrench(thrusts)
		found[axis] = flight.AxesOf(a.Inertia.Divide(moment))[axis] / nudge
	}
	return found
}

// tally scores the estimates of one quantity.
type tally struct {
	errors  []float64
	covered int
}

func (c *tally) add(e identify.Estimate, truth, unit float64) {
	c.errors = append(c.errors, math.Abs(e.Value-truth)/unit)
	if truth >= e.Low && truth <= e.High {
		c.covered++
	}
}

func (c *tally) median() float64 { return slices.Sorted(slices.Values(c.errors))[len(c.errors)/2] }

func (c *tally) coverage() float64 { return float64(c.covered) / float64(len(c.errors)) }

func (c *tally) String() string { return fmt.Sprintf("%.1f (%.0f%%)", c.median(), 100*c.coverage()) }

// TestFleet takes the truth from the plant in a still hover, at the battery's mean
// charge. The true delay is the link's mean, without the gyro filter, which the recording names. A flight that crashes
// is kept, and one that is refused counts as a miss.
func TestFleet(t *testing.T) {
	skipIfShort(t)
	first, count, flights := uint64(1), 6, []string{"rocking"}
	if *vehicles > 0 {
		first, count, flights = sim.FirstVehicle, *vehicles, []string{"rocking", "attitude"}
	}
	for _, name := range flights {
		for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
			t.Run(fmt.Sprint(name, "/", output), func(t *testing.T) {
				s := rocking(t)
				if name != "rocking" {
					s = logtest.Succeed(scenario.Named(name))(t)
				}
				var tilt, yaw, timing, thrust tally
				for n := first; n < first+uint64(count); n++ {
					cfg := scenario.FleetFlight(n, s, "pid", output)
					world := *cfg.Vehicle
					id, err := recorded(t, cfg)
					if err != nil {
						t.Logf("vehicle %d: %v", n, err)
						id = &identify.Identification{}
					}
					a, curve := &world.Airframe, 0.0
					a.Rotors.MaxThrust *= 1 - world.Flaws.Sag*id.Seconds/s.Duration.Seconds()/2
					if output == flight.BodyRates {
						curve = a.Autopilot.ThrustCurve
					}
					for axis, want := range effectivenessOf(t, a, curve) {
						[]*tally{&tilt, &tilt, &yaw}[axis].add(id.TorqueEffectiveness[axis], want, want/100)
					}
					timing.add(id.LagPlusDelay, a.Rotors.Lag()+world.Delay.Seconds(), 0.001)
					strength := a.Rotors.FullThrust() / a.Weight()
					thrust.add(id.ThrustToWeight, strength, strength/100)
				}
				t.Logf("median error (coverage): roll and pitch, %%: %v; yaw, %%: %v; lag plus delay, ms: %v; full thrust, %%: %v", &tilt, &yaw, &timing, &thrust)
				// A few vehicles may miss by chance more often than many do.
				least := 0.9 - 1.5/float64(count)
				if tilt.median() > 10 || timing.median() > 5 || min(tilt.coverage(), yaw.coverage(), timing.coverage(), thrust.coverage()) < least {
					t.Error("want errors under 10% and 5 ms, and intervals that cover 90%")
				}
			})
		}
	}
}
