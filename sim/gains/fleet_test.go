package gains

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

var (
	vehicles = flag.Int("vehicles", 3, "how many of the fleet's vehicles TestFleet flies")
	first    = flag.Uint64("first", 1, "the first of them")
	wall     = flag.Float64("wall", DefaultWall, "the depth of wall to design for, m")
)

// logged identifies a vehicle from a flight in which it is rocked by an angle, rad.
func logged(t testing.TB, world sim.Config, angle float64) (*Vehicle, error) {
	path := logtest.Rocked(t, world, angle, 30*time.Second)
	defer os.Remove(path)
	log := logtest.Succeed(trace.Load(path, reader.Options{}))(t)
	log.Info.Parameters = logtest.ParametersOf(&world.Airframe)
	return FromLog(log, logtest.Succeed(flight.BuiltIn("x500"))(t))
}

const brisk = 20 * flight.Degree

// trueFlight is one of the fleet's own, under some parameters.
func trueFlight(t testing.TB, n uint64, name string, parameters map[string]float64) scenario.Config {
	cfg := scenario.FleetFlight(n, logtest.Succeed(scenario.Named(name))(t), scenario.StockLaw, flight.BodyRates)
	cfg.Parameters = parameters
	return cfg
}

// trueMargins returns the least gain and phase margin of a tune. They are measured by injection, but for
// the rate and velocity loops', which cannot be: those are the loop model's, on the true airframe.
func trueMargins(t testing.TB, n uint64, parameters map[string]float64) (hover scenario.Result, gain, phase float64) {
	gain, phase = math.Inf(1), math.Inf(1)
	for _, name := range []string{"level", "hover"} {
		result, margins, err := scenario.Measure(t.Context(), trueFlight(t, n, name, parameters))
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range margins {
			hover, gain, phase = result, min(gain, float64(m.GainDB)), min(phase, float64(m.PhaseDeg))
		}
	}
	a := sim.FleetVehicle(n).World.Airframe
	a.Loop.Delay = 0
	d := newDesigner(logtest.Succeed(FromAirframe(a, parameters))(t), analysisPoints).onLikeliest()
	for _, a := range axes {
		inner := d.margins(&a, &d.present)[0]
		gain, phase = min(gain, float64(inner.GainDB.Value)), min(phase, float64(inner.PhaseDeg.Value))
	}
	return hover, gain, phase
}

// TestFleet proposes from a log alone, and judges on the true vehicle, in the fleet's own wind, walls and loads.
func TestFleet(t *testing.T) {
	var errors, heats []float64
	var proposed, whole, sound, flights, worse int
	for n := *first; n < *first+uint64(*vehicles); n++ {
		world := sim.FleetVehicle(n).World
		v, err := logged(t, world, brisk)
		if err != nil {
			t.Logf("vehicle %d: none: %v", n, err)
			continue
		}
		p := logtest.Succeed(Propose(t.Context(), v, Options{Wall: *wall}))(t)
		if p.Proposed == nil {
			t.Logf("vehicle %d: none: %.2f kg %v", n, world.Airframe.Mass, p.LeftAlone[0])
			continue
		}
		if proposed++; !slices.ContainsFunc(p.LeftAlone, func(l LeftAlone) bool { return l.Gains != "yaw" }) {
			whole++
		}
		fly := func(name string, parameters map[string]float64) scenario.Result {
			return logtest.Succeed(scenario.Fly(t.Context(), trueFlight(t, n, name, parameters)))(t)
		}
		was := fly("hover", nil)
		is, gain, phase := trueMargins(t, n, p.Parameters)
		if gain >= 4.5 && phase >= 25 {
			sound++
		}
		errors = append(errors, is.ErrorOn(scenario.Position)/was.ErrorOn(scenario.Position))
		heat := float64(is.Heat / was.Heat)
		if !math.IsNaN(heat) { // a crash has an error, but no heat
			heats = append(heats, heat)
		}
		names, failures := []string{"hover"}, ""
		if sim.CanCarry(&world.Airframe) {
			names = append(names, "wall", "slung")
		}
		for _, name := range names {
			flights++
			result := is
			if name != "hover" {
				result = fly(name, p.Parameters)
			}
			if result.Failed() && !new(fly(name, nil)).Failed() {
				worse++
				failures += " WORSE in " + name
			}
		}
		tune := tuneOf(overlaid(v.Parameters, p.Parameters))
		t.Logf("vehicle %d: error %.2f heat %.2f margins %.1f dB %.0f° flights %d wall gain %.1f%s %s", n, errors[len(errors)-1], heat,
			gain, phase, len(names), tune[horizontal].wallGain(), failures, fmt.Sprintf("%.2g %.2f kg %v", tune[horizontal], world.Airframe.Mass, p.LeftAlone))
	}
	t.Logf("%d of %d got a proposal, %d for all but yaw, %d with 4.5 dB and 25°; %d of %d flights failed under it alone; error %.2f and heat %.2f of the present tune's",
		proposed, *vehicles, whole, sound, worse, flights, stat.GeometricMean(errors, nil), stat.GeometricMean(heats, nil))
	if 10*proposed < 9**vehicles || 100*sound < 99*proposed || worse > 0 || !(stat.GeometricMean(errors, nil) < 0.9) {
		t.Error("want proposals for 90%, those margins on 99%, no such flight, and less error")
	}
}
