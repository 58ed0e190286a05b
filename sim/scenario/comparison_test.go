package scenario

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim"
)

// trio is what stock PX4, a rival and the subject made of one trial.
type trio struct {
	nth                uint64 // vehicle, from 0
	scenario           string
	stock, rival, ours *Result
	margins            []Margins // ours
}

// madeUp compares px4, indi and adaptive on 200 vehicles. Each flies with an error of
// 1, 0.2 and 0.1 times the vehicle's own size, and keeps every rule, unless change says otherwise.
func madeUp(change func(trio)) *Comparison {
	f := Fleet{Laws: Entrants("indi", "adaptive"), Vehicles: 200, Margins: true, Scenarios: append(FleetScenarios(), mustName("slung"), mustName("wall"))}
	_ = f.complete()
	trials := f.trials()
	flown := map[string]uint64{}
	for _, s := range trials {
		for _, share := range []Figure{1, 0.2, 0.1} {
			size := share * Figure(1+s.vehicle%7)
			r := Result{Outcome: Completed, AttitudeDeg: size, Position: size / 10, Heat: 1, Wind: 5, SwingDeg: 1, KickSwingDeg: 1, Contact: 1}
			if s.setting != withLoad {
				r.SwingDeg, r.KickSwingDeg = score.Unknown(), score.Unknown()
			}
			if s.setting != inContact {
				r.Contact = score.Unknown()
			}
			s.results = append(s.results, r)
		}
		s.margins = make([][]Margins, len(s.results))
		for _, loop := range loopNames[s.scenario.ScoredOn] {
			if s.measured {
				s.margins[2] = append(s.margins[2], Margins{Loop: loop, Peak: 1.9})
			}
		}
		change(trio{flown[s.scenario.Name], s.scenario.Name, &s.results[0], &s.results[1], &s.results[2], s.margins[2]})
		flown[s.scenario.Name]++
	}
	return f.compare(trials)
}

func broken(c *Comparison) (names []string) {
	for _, rule := range slices.Concat(c.Rules, c.Aims) {
		if !rule.Holds {
			names = append(names, rule.Name)
		}
	}
	return names
}

func crash(results ...*Result) {
	for _, r := range results {
		r.End(flight.Crashed.Because("made up"))
	}
}

func TestRatiosAreGeometricAndOverTheBestRival(t *testing.T) {
	c := madeUp(func(x trio) { x.ours.AttitudeDeg *= Figure(math.Exp2(float64(x.nth%2)*2 - 1)) })
	r := c.Ratios[0]
	if r.Over != "indi" || math.Abs(float64(r.Mean)-0.5) > 1e-9 || math.Abs(float64(r.P95)-1) > 1e-9 || r.Low > 0.46 || r.Low < 0.45 {
		t.Errorf("got %+v", r)
	}
	if all := c.OverStock[5]; all.Scope != "all position" || math.Abs(float64(all.Mean)-0.1) > 1e-9 || broken(c) != nil {
		t.Errorf("got %v", c)
	}
}

func TestACrashStaysInTheMean(t *testing.T) {
	cell := madeUp(func(x trio) {
		if x.ours.AttitudeDeg = 0.7; x.nth%2 == 0 {
			crash(x.ours)
		}
	}).Cell("attitude", "adaptive")
	if math.Abs(float64(cell.Error.Mean)-7) > 1e-9 || cell.Crashes != 100 || cell.CrashedSeeds[1] != sim.FirstVehicle+2 {
		t.Errorf("got %+v", cell)
	}
}

func TestEachRuleAndAimCatchesItsOwnFailure(t *testing.T) {
	for _, c := range []struct {
		want, scenario string
		vehicles       uint64
		change         func(trio)
	}{
		{"", "hover", 1, func(x trio) { crash(x.stock, x.rival, x.ours) }},
		{"", "attitude", 10, func(x trio) { x.margins[1].Peak = 2.01 }},
		{"margin: pitch", "attitude", 11, func(x trio) { x.margins[1].Peak = 2.01 }},
		{"margin: height", "hover", 11, func(x trio) { x.margins[2].Peak = UnstablePeak }},
		{"no-crash", "hover", 1, func(x trio) { crash(x.ours) }},
		{"no-crash", "hover", 1, func(x trio) { x.ours.End(flight.HandedBack.Because("made up")) }},
		{"no-harm", "attitude", 4, func(x trio) { x.ours.AttitudeDeg = 1.2*x.stock.AttitudeDeg + 0.06 }},
		{"loads", "slung", 1, func(x trio) { x.ours.SwingDeg = 16 }},
		{"", "slung", 1, func(x trio) { x.ours.SwingDeg = 16; crash(x.stock) }},
		{"contact", "wall", 1, func(x trio) { crash(x.ours) }},
		{"heat, median-heat", "", 101, func(x trio) { x.ours.Heat = 1.26 }},
		{"worst-heat", "hover", 1, func(x trio) { x.ours.Heat = 1.7 }},
		{"not-timid, position", "", 200, func(x trio) { x.stock.Position *= 0.45 }},
		{"beats-rival: all position, rival: all position", "", 200, func(x trio) { x.rival.Position = 0.99 * x.ours.Position }},
		{"beats-rival: attitude, rival: attitude", "attitude", 30, func(x trio) { x.ours.AttitudeDeg = 0.95 * x.stock.AttitudeDeg }},
		{"yields-for-nothing", "figure8", 6, func(x trio) { x.ours.Yields = 1 }},
		{"", "slung", 200, func(x trio) { x.ours.Yields = 1 }},
		{"load-in-wind", "slung", 200, func(x trio) { x.ours.Position *= 4 }},
		{"swing", "slung", 200, func(x trio) { x.ours.KickSwingDeg = 1.6 }},
		{"contact-force", "wall", 200, func(x trio) { x.ours.Contact = 1.6 }},
	} {
		got := madeUp(func(x trio) {
			if x.nth < c.vehicles && (c.scenario == "" || c.scenario == x.scenario) {
				c.change(x)
			}
		})
		if failed := strings.Join(broken(got), ", "); failed != c.want {
			t.Errorf("the rules that fail are %q, want %q", failed, c.want)
		}
	}
}

func TestTheFlawThatCostsMostIsFoundAndTheWorstVehicleNamed(t *testing.T) {
	c := madeUp(func(x trio) {
		if x.scenario != "slung" && x.scenario != "wall" && sim.FleetVehicle(sim.FirstVehicle+x.nth).World.Flaws.Slew > 0 {
			x.ours.AttitudeDeg, x.ours.Position = 3*x.ours.AttitudeDeg, 3*x.ours.Position
		}
		if x.nth == 41 && x.scenario == "hover" {
			x.ours.Position *= 9
		}
	})
	if top := c.Flaws[0]; top.Flaw != "slew limit" || top.Ratio.Low < 1.5 || !strings.Contains(c.String(), "hover --seed 100042 --law indi,adaptive") {
		t.Errorf("got %v", c)
	}
}
