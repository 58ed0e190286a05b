package scenario

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

func TestMarginsOfADelayedIntegratorAreTheTextbooks(t *testing.T) {
	const gain, delay = 20, 0.04
	var tones []Response
	for w := 1.0; w < 100; w *= toneRatio {
		s := complex(0, w)
		tones = append(tones, Response{w, 1 / (1 + gain*cmplx.Exp(-delay*s)/s)})
	}
	m := MarginsOf(tones)
	for name, pair := range map[string][2]Figure{
		"crossover": {m.Crossover, gain}, "phase": {m.PhaseDeg, 90 - gain*delay/flight.Degree}, "delay": {m.DelayMs, 1000 * (math.Pi/2/gain - delay)},
		"gain": {m.GainDB, Figure(20 * math.Log10(math.Pi/2/delay/gain))}, "peak": {m.Peak, 2.27},
	} {
		if !(math.Abs(float64(pair[0]/pair[1])-1) < 0.02) {
			t.Errorf("%s is %.3f, want %.3f", name, pair[0], pair[1])
		}
	}
}

// The margins are measured with faint tones. Adding that much delay in earnest must then be what makes the loop ring.
func TestTheMeasuredDelayMarginIsWhereTheLoopTurnsUnstable(t *testing.T) {
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		cfg := IdealFlight(new(builtIn(t, "x500")), 1, mustName("level").WithDuration(20*time.Second).WithWind(0), "pid", output)
		cfg.Controller.Unsupervised, cfg.Controller.NoProbe = true, true
		result, margins, err := Measure(t.Context(), cfg)
		if err != nil || result.AttitudeDeg != mustFly(t, cfg).AttitudeDeg {
			t.Fatalf("measuring changed the flight, or failed: %v", err)
		}
		margin := float64(min(margins[0].DelayMs, margins[1].DelayMs, margins[2].DelayMs))
		for share, rings := range map[float64]bool{0.8: false, 1.25: true} {
			cfg.Delay = time.Duration(share * margin * float64(time.Millisecond))
			if r := mustFly(t, cfg); (r.Crashed || r.BodyRateDeg > 4*result.BodyRateDeg) != rings {
				t.Errorf("with %v output and %g of a margin of %.0f ms, the body rate went from %.2g to %.2g°/s", output, share, margin, result.BodyRateDeg, r.BodyRateDeg)
			}
		}
	}
}

func TestStockPX4sHeightLoopMeasuresAsItsEquationsSay(t *testing.T) {
	x500 := builtIn(t, "x500")
	x500.Aero, x500.Rotors.LagUp, x500.Rotors.LagDown = flight.Aero{}, 0.05, 0.05
	x500.Autopilot = flight.DefaultAutopilot()
	x500.Autopilot.ThrustCurve = x500.Rotors.Curve
	cfg := IdealFlight(&x500, 1, mustName("hover"), StockLaw, flight.BodyRates)
	cfg.Plant = func(world sim.Config) sim.Config { world.Noise = &sim.Noise{}; return world }
	_, margins, err := Measure(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	var tones []Response
	for w := 0.5; w < 60; w *= 1.1 {
		const age = 0.01 // s, of the estimator's velocity and the command's hold
		s := complex(0, w)
		tones = append(tones, Response{w, 1 / (1 + (4+2/s)*(1+s*cmplx.Exp(-age*s))/(s*s*(1+0.05*s)))})
	}
	got, want := margins[2], MarginsOf(tones)
	if math.Abs(float64(got.Peak-want.Peak)) > 0.03 || math.Abs(float64(got.PhaseDeg-want.PhaseDeg)) > 2 || math.Abs(float64(got.Crossover-want.Crossover)) > 0.1 {
		t.Errorf("measured %+v, want %+v", got, want)
	}
}

// A few vehicles of the design fleet stand for it. bench --margins gives the figures.
func TestNoDefaultLawIsHot(t *testing.T) {
	const (
		vehicles = 8
		mostHot  = 2 // in a loop. With the 5% that are allowed, more come once in 170 draws
	)
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		for _, law := range controller.Laws() {
			t.Run(fmt.Sprint(output, " ", law), func(t *testing.T) {
				t.Parallel()
				hot := map[string][]uint64{}
				for _, s := range []Scenario{mustName("attitude"), mustName("hover")} {
					s.Duration = s.Unscored + leastMeasuredTime
					for n := uint64(1); n <= vehicles; n++ {
						_, margins, err := Measure(t.Context(), FleetFlight(n, s, law, output))
						if err != nil {
							t.Fatal(err)
						}
						for _, m := range slices.DeleteFunc(margins, Margins.Sound) {
							hot[m.Loop] = append(hot[m.Loop], n)
						}
					}
				}
				for loop, found := range hot {
					if len(found) > mostHot {
						t.Errorf("%s has a sensitivity peak over %d on vehicles %v of %d", loop, PeakLimit, found, vehicles)
					}
				}
			})
		}
	}
}

func TestAFlightThatIsNotCompletedHasNoMargin(t *testing.T) {
	cfg := configOf(t, "attitude", "pd")
	cfg.Delay = time.Second
	if _, margins, err := Measure(t.Context(), cfg); err != nil || margins[0].Sound() || margins[0].PhaseDeg != 0 {
		t.Errorf("got %+v, %v", margins, err)
	}
}
