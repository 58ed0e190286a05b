package adaptive_test

import (
	"context"
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/law/adaptive"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim/scenario"
)

// fleetFlight is through the rate loop.
func fleetFlight(t *testing.T, name string, vehicle uint64) scenario.Config {
	t.Helper()
	return scenario.FleetFlight(vehicle, logtest.Succeed(scenario.Named(name))(t), adaptive.Name, flight.BodyRates)
}

// over returns a flight's error over that of the same flight with a part left out.
func over(t *testing.T, cfg scenario.Config, without law.Ablation) float64 {
	t.Helper()
	with := flown(t, cfg).ErrorOn(cfg.Scenario.ScoredOn)
	cfg.Controller.Ablation = without
	return float64(with / flown(t, cfg).ErrorOn(cfg.Scenario.ScoredOn))
}

func TestTheMapsHiddenLayersHalveTheErrorInAJet(t *testing.T) {
	t.Parallel()
	if ratio := over(t, fleetFlight(t, "tunnel", 1), adaptive.NoHiddenLayer); ratio > 0.5 {
		t.Errorf("the error is %.2f of that with a linear map", ratio)
	}
}

func TestTheManoeuvreIsLearned(t *testing.T) {
	t.Parallel()
	cfg := fleetFlight(t, "agile", 4)
	if ratio := over(t, cfg, adaptive.NoLearners); ratio > 0.8 {
		t.Errorf("the error is %.2f of that without the learners", ratio)
	}
	cfg.Controller.Ablation = adaptive.NoHiddenLayer
	if ratio := over(t, cfg, adaptive.NoLearners); ratio > 0.8 {
		t.Errorf("with the linear part alone the error is %.2f of that without the learners", ratio)
	}
}

func TestAYawThatSaturatesIsNotMadeWorse(t *testing.T) {
	t.Parallel()
	if ratio := over(t, fleetFlight(t, "agile", 2), adaptive.NoLearners); ratio > 1.05 {
		t.Errorf("the error is %.2f of that without the learners", ratio)
	}
}

// In a gust this variant lacks the thrust for a race. A map that asks for what was lacking doubles the error.
func TestARaceIsLeftToTheLinearModel(t *testing.T) {
	t.Parallel()
	racer, sprint := logtest.Succeed(flight.BuiltIn("racer"))(t), logtest.Succeed(scenario.Named("sprint"))(t)
	if ratio := over(t, scenario.VariantFlight(&racer, 31, sprint, adaptive.Name, flight.BodyRates), adaptive.NoLearners); ratio != 1 {
		t.Errorf("the error is %g of that without the learners", ratio)
	}
}

func TestTheAirsMomentIsFedForward(t *testing.T) {
	t.Parallel()
	cfg := fleetFlight(t, "attitude", 6)
	cfg.Controller.Ablation = adaptive.NoLearners
	if ratio := over(t, cfg, adaptive.NoNetwork); ratio > 0.8 {
		t.Errorf("the error is %.2f of that with no model of the air", ratio)
	}
}

func TestAJetsMomentIsFedForward(t *testing.T) {
	t.Parallel()
	cfg := fleetFlight(t, "tunnel", 3)
	unpredicted := func() (square float64) {
		cfg.Observe = func(tick *flight.Tick) {
			if tick.Scored {
				square += r3.Norm2(r3.Sub(tick.Status.Disturbance, tick.Status.Prediction))
			}
		}
		flown(t, cfg)
		return math.Sqrt(square)
	}
	with := unpredicted()
	cfg.Controller.Ablation = adaptive.NoLearners
	if ratio := with / unpredicted(); ratio > 0.6 {
		t.Errorf("the moment that is left to feedback is %.2f of that without the learners", ratio)
	}
}

func TestASavedMapHelpsInTheNextFlightsFirstLap(t *testing.T) {
	t.Parallel()
	cfg := fleetFlight(t, "tunnel", 1)
	cfg.Scenario.Duration = 36 * time.Second
	first := logtest.Succeed(controller.New(cfg.ControllerConfig()))(t)
	logtest.Succeed(scenario.FlyWith(context.Background(), cfg, first))(t)
	cfg.Scenario.Unscored, cfg.Scenario.Duration = 3*time.Second, 12*time.Second
	cold := flown(t, cfg).ErrorOn(scenario.Position)
	cfg.Controller.Weights = first.Weights()
	if warm := flown(t, cfg).ErrorOn(scenario.Position); warm > 0.8*cold {
		t.Errorf("the first lap's error is %.3f m, and %.3f m from cold", warm, cold)
	}
}

// tampered is the law, on situations that a test has changed.
type tampered struct {
	whole
	change     func(*law.Situation)
	correction r3.Vec
}

type whole interface {
	law.Law
	law.Scheduler
	law.Planner
	law.Reporter
	law.Learner
}

var tampering *tampered

func init() {
	entry := adaptive.Entry
	entry.Name, entry.New = "tampered", func(cfg law.Config) (law.Law, error) {
		inner, err := adaptive.Entry.New(cfg)
		tampering.whole, _ = inner.(whole)
		return tampering, err
	}
	if err := controller.Register(entry); err != nil {
		panic(err)
	}
}

func (l *tampered) Plan(s *law.Situation) law.Plan {
	l.change(s)
	return l.whole.Plan(s)
}

func (l *tampered) CorrectAttitude(s *law.Situation) r3.Vec {
	l.change(s)
	l.correction = l.whole.CorrectAttitude(s)
	return l.correction
}

func flyTampered(t *testing.T, cfg scenario.Config, change func(*law.Situation)) *scenario.Result {
	t.Helper()
	tampering, cfg.Controller.Law = &tampered{change: change}, "tampered"
	return flown(t, cfg)
}

func TestTheLearnersStopAndLoseTheirWeightWhileTheLawYields(t *testing.T) {
	const from = 20 * time.Second
	for _, name := range []string{"tunnel", "agile"} {
		cfg := fleetFlight(t, name, 4)
		cfg.Scenario.Unscored, cfg.Scenario.Duration = from, from+2*time.Second
		var before, after, norm float64
		cfg.Observe = func(tick *flight.Tick) {
			acting := tick.Status.MapWeight + flight.Length(tampering.correction)
			if tick.State.Time < from {
				before, norm = max(before, acting), tick.Status.OutputNorm
			} else if tick.State.Time > from+time.Second/2 {
				after = max(after, acting, math.Abs(tick.Status.OutputNorm-norm))
			}
		}
		flyTampered(t, cfg, func(s *law.Situation) { s.Yielding = s.State.Time >= from })
		if before < 0.1 || after > 0 {
			t.Errorf("%s: the learners did %.3g before the law yielded, and %.3g after", name, before, after)
		}
	}
}

func TestTheMapStaysOnTheRoomWhenTheEstimatorJumps(t *testing.T) {
	var steady, jumped float64
	for _, vehicle := range []uint64{1, 2} {
		cfg := fleetFlight(t, "tunnel", vehicle)
		cfg.Scenario.Duration = 36 * time.Second
		steady += flyTampered(t, cfg, func(*law.Situation) {}).ErrorOn(scenario.Position)
		jumped += flyTampered(t, cfg, func(s *law.Situation) {
			if by := (r3.Vec{X: 1.5, Y: -2}); s.State.Time > cfg.Scenario.Unscored {
				s.State.Position, s.Position, s.Setpoint.Position = r3.Add(s.State.Position, by), r3.Add(s.Position, by), r3.Add(s.Setpoint.Position, by)
				s.State.Resets++
			}
		}).ErrorOn(scenario.Position)
	}
	if jumped > 1.15*steady {
		t.Errorf("the errors add up to %.3f m after a reset, and to %.3f m without one", jumped, steady)
	}
}

func TestTheAttitudesNetworkLearnsAtEveryTickWithNoPosition(t *testing.T) {
	cfg := fleetFlight(t, "agile", 4)
	cfg.Scenario.Duration = 12 * time.Second
	var last flight.Status
	cfg.Observe = func(tick *flight.Tick) {
		if now := &tick.Status; tick.State.Time > 10*time.Second && (now.HiddenNorm == last.HiddenNorm || now.OutputNorm == last.OutputNorm) {
			t.Fatalf("at %v a layer stood still", tick.State.Time)
		}
		last = tick.Status
	}
	flyTampered(t, cfg, func(s *law.Situation) { s.State.Valid &= flight.HasAccel })
}
