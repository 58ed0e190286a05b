package gains

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

type values = map[string]float64

func x500(t testing.TB) flight.Airframe {
	a := logtest.Succeed(flight.BuiltIn("x500"))(t)
	a.Loop.Delay = 0
	return a
}

func vehicleOf(t testing.TB, a flight.Airframe, stated values) *Vehicle {
	return logtest.Succeed(FromAirframe(a, stated))(t)
}

func marginsOf(v *Vehicle, name string) [2]Margins {
	d := newDesigner(v, analysisPoints)
	return d.margins(&axes[slices.IndexFunc(axes, func(a axis) bool { return a.name == name })], &d.present)
}

func flightOf(t testing.TB, a flight.Airframe, name string, parameters values) scenario.Config {
	s := logtest.Succeed(scenario.Named(name))(t).WithWind(0)
	return scenario.Config{Scenario: s, Seed: 1, Parameters: parameters, Controller: controller.Config{Airframe: a, Law: scenario.StockLaw}}
}

func TestModelAgreesWithInjectionInTheSimulator(t *testing.T) {
	a := sim.FleetVehicle(4).World.Airframe
	a.Loop.Delay = 0
	stiff := values{"MPC_XY_VEL_P_ACC": 4, "MPC_XY_P": 1.5, "MPC_Z_VEL_P_ACC": 10, "MC_ROLL_P": 8}
	v := vehicleOf(t, a, stiff)
	// Injection breaks an attitude loop at its output, and a position loop at the force, which is the velocity loop's.
	for loop, name := range []string{"hover", "level"} {
		_, measured, err := scenario.Measure(t.Context(), flightOf(t, a, name, stiff))
		if err != nil {
			t.Fatal(err)
		}
		for i, axis := range [][]string{{"forward", "right", "down"}, {"roll", "pitch", "yaw"}}[loop] {
			got, want := marginsOf(v, axis)[loop], measured[i]
			if math.Abs(float64(got.Peak.Value/want.Peak)-1) > 0.15 || math.Abs(float64(got.PhaseDeg.Value-want.PhaseDeg)) > 8 {
				t.Errorf("%s: the model has a peak of %.2f and %.0f°, and the simulator %.2f and %.0f°", axis, got.Peak.Value, got.PhaseDeg.Value, want.Peak, want.PhaseDeg)
			}
		}
	}
}

func TestRateLoopGainMarginIsWhereTheSimulatorOscillates(t *testing.T) {
	a := x500(t)
	margin := math.Pow(10, float64(marginsOf(vehicleOf(t, a, nil), "roll")[0].GainDB.Value)/20)
	for factor, unstable := range map[float64]bool{0.85: false, 1.5: true} {
		raised := values{"MC_ROLLRATE_K": factor * margin}
		cfg := flightOf(t, a, "level", raised)
		cfg.Scenario, cfg.TakeOff = cfg.Scenario.WithDuration(4*time.Second), time.Second
		rate := logtest.Succeed(scenario.Fly(t.Context(), cfg))(t).BodyRateDeg
		peak := marginsOf(vehicleOf(t, a, raised), "roll")[0].Peak.Value
		if rate > 5 != unstable || peak == scenario.UnstablePeak != unstable {
			t.Errorf("at %g of the margin it turns at %.1f°/s, and the model's peak is %.1f", factor, rate, peak)
		}
	}
}

func TestStepOfAFirstOrderLoop(t *testing.T) {
	m := Margins{Frequencies: logSpaced(analysisPoints)}
	for _, w := range m.Frequencies {
		m.Closed = append(m.Closed, 1/complex(1, w/5))
	}
	times := []float64{0.05, 0.2, 1, 3}
	for i, got := range m.Step(times) {
		if want := 1 - math.Exp(-5*times[i]); math.Abs(got-want) > 0.01 {
			t.Errorf("at %g s it is %.3f, want %.3f", times[i], got, want)
		}
	}
}

func TestProposalSurvivesItsWallWithMargin(t *testing.T) {
	a := x500(t)
	v := vehicleOf(t, a, nil)
	var errors []score.Figure
	for _, depth := range []float64{DefaultWall, 0.3} {
		p := logtest.Succeed(Propose(t.Context(), v, Options{Wall: depth}))(t)
		if p.Proposed == nil || len(p.LeftAlone) > 0 || p.Proposed.Peak > scenario.PeakLimit || len(p.Loops) != 12 {
			t.Fatalf("at %g m: %s %s", depth, p.Verdict(), p.Notes())
		}
		for name, value := range p.Parameters {
			if span, known := Ranges()[name]; !known || value < span[0] || value > span[1] {
				t.Errorf("%s is %g", name, value)
			}
		}
		errors = append(errors, p.Proposed.Error/p.Present.Error)
		for _, inside := range []float64{depth, 1.5} {
			cfg := flightOf(t, a, "wall", p.Parameters)
			cfg.Plant = func(world sim.Config) sim.Config {
				world.Walls[0].Clearance, world.Walls[0].Bearing = -inside, 0.3
				return world
			}
			// The deeper wall shows that this flight can fail.
			if r := logtest.Succeed(scenario.Fly(t.Context(), cfg))(t); r.Failed() != (inside > depth) && (inside == depth || depth < DefaultWall) {
				t.Errorf("designed for %g m, at %g m: %v", depth, inside, r.Outcome)
			}
		}
	}
	if errors[0] > 0.9 || errors[1] > 0.5 {
		t.Errorf("the errors are %.2f of the present", errors)
	}
}

func TestTrialsTakeBackADesignThatFails(t *testing.T) {
	v := vehicleOf(t, x500(t), nil)
	p := newPlan(v, DefaultWall)
	p.mostWallGain, p.wall = 20, 0.3 // and the trials keep their deep walls
	p.design()
	if failed := logtest.Succeed(p.try(t.Context()))(t); failed == nil || failed.kind != atDeepestWall {
		t.Fatalf("a wall gain of %.1f m/s² failed %v", p.proposed[horizontal].wallGain(), failed)
	}
	if err := p.settle(t.Context()); err != nil || p.proposed[horizontal].wallGain() > 9 || len(p.parameters) == 0 {
		t.Errorf("it settled on a wall gain of %.1f m/s²: %v", p.proposed[horizontal].wallGain(), err)
	}
}

// Without the trials, so that the design alone is judged. These two have little attitude stiffness to spare.
func TestDesignKeepsTheStiffnessThatAWallNeeds(t *testing.T) {
	for n, leftAlone := range map[uint64]string{18: tooSoft, 24: ""} {
		p := newPlan(logtest.Succeed(logged(t, sim.FleetVehicle(n).World, brisk))(t), DefaultWall)
		if p.design(); p.leftAlone[roll] != leftAlone {
			t.Errorf("vehicle %d: roll is left alone since %q", n, p.leftAlone[roll])
		}
		for _, bearing := range []float64{0, 45, 90} {
			cfg := trueFlight(t, n, "wall", p.parameters)
			cfg.Scenario = cfg.Scenario.WithWind(0)
			cfg.Plant = func(world sim.Config) sim.Config {
				world.Tethers = nil
				wallAt(bearing)(&world, sim.Approach{Clearance: -1.2, At: 5 * time.Second, Until: 10 * time.Second})
				return world
			}
			if r := logtest.Succeed(scenario.Fly(t.Context(), cfg))(t); r.Failed() {
				t.Errorf("vehicle %d, wall at %g°: %v after %.1f s", n, bearing, r.Outcome, r.ScoredSeconds)
			}
		}
	}
}

func TestWorse(t *testing.T) {
	flew := score.Result{Outcome: scenario.Completed, Position: 0.2, Heat: 1, SwingDeg: 1}
	for name, c := range map[string]struct {
		kind   trialKind
		change func(was, is *score.Result)
		worse  bool
	}{
		"the same": {inFreeAir, func(_, _ *score.Result) {}, false},
		"a crash":  {atWall, func(_, is *score.Result) { is.Outcome = flight.Crashed.Because("") }, true},
		"both crash": {atWall, func(was, is *score.Result) {
			was.Outcome, is.Outcome = flight.Crashed.Because(""), flight.Crashed.Because("")
		}, false},
		"a crash that comes sooner": {atWall, func(was, is *score.Result) {
			was.Outcome, is.Outcome = flight.Crashed.Because(""), flight.Crashed.Because("")
			was.ScoredSeconds, is.ScoredSeconds = 7, 4
		}, true},
		"a swing that was too much, and grows": {withLoad, func(was, is *score.Result) { was.SwingDeg, is.SwingDeg = 20, 24 }, true},
		"one that stays":                       {withLoad, func(was, is *score.Result) { was.SwingDeg, is.SwingDeg = 20, 20 }, false},
		"a swing":                              {withLoad, func(_, is *score.Result) { is.SwingDeg = 9 }, true},
		"hot motors":                           {inShortHover, func(_, is *score.Result) { is.Heat = 1.25 }, true},
		"hot in steps":                         {inSteps, func(_, is *score.Result) { is.Heat = 2 }, true},
		"more error":                           {inFreeAir, func(_, is *score.Result) { is.Position = 0.25 }, true},
	} {
		trial := Trial{kind: c.kind, Present: flew, Proposed: flew}
		if c.change(&trial.Present, &trial.Proposed); trial.worse() != "" != c.worse {
			t.Errorf("%s: %q", name, trial.worse())
		}
	}
}

func TestDesignRespectsVibrationNotchesAndSlew(t *testing.T) {
	design := func(shaking float64, stated values) gains {
		a := sim.FleetVehicle(4).World.Airframe
		a.Loop.Delay, a.Vibration.Gyro = 0, flight.Axes{shaking, shaking, shaking}
		p := newPlan(vehicleOf(t, a, overlaid(values{"MC_ROLLRATE_P": 0.08, "MC_ROLLRATE_D": 0.002}, stated)), DefaultWall)
		p.designStage(roll, designPeak)
		return p.proposed[roll]
	}
	free := design(0.005, nil)
	for name, g := range map[string]gains{
		"vibration":     design(0.4, nil),
		"a notch":       design(0.005, values{"IMU_GYRO_NF0_FRQ": 20, "IMU_GYRO_NF0_BW": 20}),
		"moving ones":   design(0.005, values{"IMU_GYRO_DNF_EN": 1, "IMU_GYRO_DNF_HMC": 3, "IMU_GYRO_DNF_BW": 30}),
		"a slew limit":  design(0.005, values{"CA_R2_SLEW": 0.5}),
		"a slow filter": design(0.005, values{"IMU_GYRO_CUTOFF": 15}),
	} {
		if g[proportional] > 0.9*free[proportional] {
			t.Errorf("with %s the gains are %.3g, and without %.3g", name, g, free)
		}
	}
}

func TestOddPresentGainsStillGiveASoundAnswer(t *testing.T) {
	for _, stated := range []values{
		{"MC_ROLLRATE_I": 0, "MC_ROLLRATE_D": 0, "MPC_XY_VEL_I_ACC": 0, "MPC_XY_P": 0, "MC_YAW_P": 0},
		{"MC_ROLLRATE_K": 5, "MC_PITCHRATE_K": 5, "MPC_THR_MAX": 0.75},
		{"IMU_GYRO_CUTOFF": 0, "IMU_DGYRO_CUTOFF": 0, "MC_YAW_TQ_CUTOFF": 0, "MPC_VELD_LP": 0, "MC_ROLLRATE_FF": 0.05},
	} {
		v := vehicleOf(t, x500(t), stated)
		p := logtest.Succeed(Propose(t.Context(), v, Options{}))(t)
		logtest.Succeed(json.Marshal(p))(t)
		if p.Proposed == nil || !(p.Proposed.Peak <= 1.01*scenario.PeakLimit) || p.Parameters["MPC_THR_HOVER"] > v.Parameters["MPC_THR_MAX"] {
			t.Errorf("from %v: %v %s %s", stated, p.Parameters, p.Verdict(), p.Notes())
		}
	}
}

func TestScaleKeepsEachGainInItsRange(t *testing.T) {
	for _, g := range []gains{{0.1, 0.2, 0.003, 6}, {1.2, 2, 0.035, 6}, {0.008, 0.02, 0.0001, 6}} {
		stated := roll.parameters(g, values{"MC_ROLLRATE_K": 1})
		for i, got := range tuneOf(stated)[roll] {
			if math.Abs(got/g[i]-1) > 0.01 {
				t.Errorf("%v became %v", g, stated)
			}
		}
	}
}

func TestAQuietLogLeavesItsLoopsAlone(t *testing.T) {
	world := sim.FleetVehicle(2).World
	v := logtest.Succeed(logged(t, world, 0))(t)
	p := logtest.Succeed(Propose(t.Context(), v, Options{}))(t)
	hover := world.Airframe.Autopilot.HoverThrottle
	if _, changed := p.Parameters["MC_YAWRATE_P"]; changed || !strings.Contains(p.Advice, "SDLOG_PROFILE") || math.Abs(p.Parameters["MPC_THR_HOVER"]/hover-1) > 0.1 {
		t.Errorf("it hovers at %.3f, and got %v with %q", hover, p.Parameters, p.Notes())
	}
}

func TestPublicLogsGiveASoundProposalOrAReason(t *testing.T) {
	for file, reason := range map[string]string{
		"px4_v1.16.1_quad_local.ulg": "", "px4_v1.15.1_quad_brownout.ulg": "", "px4_v1.15beta_quad_outdoor_tumble.ulg": "",
		"px4_v1.15dev_sitl_quad.ulg": "", "px4_v1.9_quad_motorfail.ulg": "before v1.11", "px4_2016_ground_handheld.ulg": "no flight",
	} {
		v, err := FromLog(logtest.Succeed(trace.Load(logtest.PublicLog(t, file), reader.Options{}))(t), x500(t))
		if (err == nil) != (reason == "") || err != nil && !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v", file, err)
		}
		if err != nil {
			continue
		}
		p := logtest.Succeed(Propose(t.Context(), v, Options{}))(t)
		for _, a := range axes {
			_, designed := p.Parameters[gainParameters[a.stage()][outer].name]
			named := slices.ContainsFunc(p.LeftAlone, func(l LeftAlone) bool { return l.Gains == stageNames[a.stage()] })
			over := slices.ContainsFunc(p.Loops, func(l Loop) bool {
				return designed && l.Axis == a.name && l.Proposed.Peak.High > 1.01*scenario.PeakLimit
			})
			if designed == named || over || designed && v.basis(a.stage()) == identify.Assumed {
				t.Errorf("%s, %s: designed is %v, left alone %v, over the peak %v", file, a.name, designed, named, over)
			}
		}
	}
}
