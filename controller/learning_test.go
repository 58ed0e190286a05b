package controller_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law/adaptive"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

func TestBackpropagationMovesTheHiddenWeightsInFlight(t *testing.T) {
	for ablation, moves := range map[controller.Ablation]bool{"": true, adaptive.FrozenHidden: false} {
		cfg := scenario.Config{Scenario: must(scenario.Named("agile")), Controller: controller.Config{Airframe: x500(), Ablation: ablation}, Seed: 101}
		control := must(controller.New(cfg.ControllerConfig()))
		before := networks(control).Attitude
		if floats.Norm(before.Output, 1) != 0 {
			t.Error("the network does not start untrained")
		}
		ticks, learned, norm := 0, 0, 0.0
		cfg.Observe = func(tick *flight.Tick) {
			if ticks++; tick.Status.HiddenNorm != norm {
				learned++
			}
			norm = tick.Status.HiddenNorm
		}
		must(scenario.FlyWith(t.Context(), cfg, control))
		moved := floats.Distance(before.Hidden, networks(control).Attitude.Hidden, 2) / floats.Norm(before.Hidden, 2)
		if moves && (moved < 0.01 || learned < ticks*99/100) || !moves && moved != 0 {
			t.Errorf("ablation %q: the hidden weights moved by %.3g of their norm, on %d of %d ticks", ablation, moved, learned, ticks)
		}
	}
}

func TestTheNetworkForeseesWhatTheFilterCannot(t *testing.T) {
	full := flown(t, "agile", scenario.Config{})
	without := flown(t, "agile", scenario.Config{Controller: controller.Config{Ablation: adaptive.NoNetwork}})
	if full.AttitudeDeg > 0.6*without.AttitudeDeg {
		t.Errorf("%.3f° with the network, %.3f° without", full.AttitudeDeg, without.AttitudeDeg)
	}
}

func TestLearnsNothingFromWhatItCannotTrust(t *testing.T) {
	var frozen r3.Vec
	for name, tamper := range map[string]func(*flight.State){
		"landed":               func(s *flight.State) { s.Airborne = false },
		"not obeyed":           func(s *flight.State) { s.Authority = flight.Theirs },
		"not a number":         func(s *flight.State) { s.Rate.Y = math.NaN() },
		"a short quaternion":   func(s *flight.State) { s.Attitude = flight.Rotation{Real: 0.5} },
		"time standing still":  func(s *flight.State) { s.Time = time.Second },
		"an estimator reset":   func(s *flight.State) { s.Resets++ },
		"an unannounced reset": func(s *flight.State) { s.Attitude = flight.FromEuler(0, 0, 0.1).Mul(s.Attitude) },
		"a clipped sensor":     func(s *flight.State) { s.Accel.Z = -16 * flight.Gravity },
		"a frozen gyro":        func(s *flight.State) { s.Rate = frozen },
	} {
		r := newRig(t, controller.Config{Output: flight.BodyRates}, nil)
		r.fly(3 * time.Second)
		if !r.status.Learning {
			t.Fatal("it does not learn in a plain hover")
		}
		frozen, r.tamper = r.vehicle.Sense().Rate, tamper
		if name == "a frozen gyro" {
			r.fly(40 * time.Millisecond) // which is how long it takes to tell
		}
		before := r.control.Weights()
		r.fly(60 * time.Millisecond)
		if r.status.Learning || !cmp.Equal(before, r.control.Weights()) {
			t.Errorf("it learned from %s", name)
		}
	}
}

func TestShadowLearnsWhileTheBaselineFlies(t *testing.T) {
	shadow, pd := newRig(t, controller.Config{Shadow: true}, nil), newRig(t, controller.Config{Law: "pd"}, nil)
	shadow.fly(5*time.Second, pd.tick, func() {
		if shadow.command != pd.command {
			t.Fatalf("got %+v, where pd gives %+v", shadow.command, pd.command)
		}
	})
	s := shadow.status
	if miss := r3.Norm(r3.Sub(s.Prediction, s.Disturbance)); s.OutputNorm == 0 || miss > 0.4*r3.Norm(s.Disturbance) {
		t.Errorf("it predicts %.2f of %.2f, with weights of norm %g", s.Prediction, s.Disturbance, s.OutputNorm)
	}
}

func TestWeightsCarryOverToTheSameVehicleOnly(t *testing.T) {
	r := newRig(t, controller.Config{}, nil)
	r.fly(3 * time.Second)
	stored := must(json.Marshal(r.control.Weights()))
	load := func(change func(*controller.Config)) (*controller.Controller, error) {
		cfg := controller.Config{Airframe: x500(), Seed: 7}
		if err := json.Unmarshal(stored, &cfg.Weights); err != nil {
			t.Fatal(err)
		}
		change(&cfg)
		return controller.New(cfg)
	}
	if diff := cmp.Diff(r.control.Weights(), must(load(func(*controller.Config) {})).Weights()); diff != "" {
		t.Error(diff)
	}
	for want, change := range map[string]func(*controller.Config){
		`not "sih"`:        func(c *controller.Config) { c.Airframe = must(flight.BuiltIn("sih")) },
		"another mass":     func(c *controller.Config) { c.Airframe.Mass = 2.3 },
		"not body-rate":    func(c *controller.Config) { c.Output = flight.BodyRates },
		"format 3":         func(c *controller.Config) { c.Weights.Format = 3 },
		"takes no weights": func(c *controller.Config) { c.Law = "pid" },
		"hidden weights":   func(c *controller.Config) { c.Weights.Learned = []byte("{}") },
	} {
		if _, err := load(change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// With FLIGHTCTL_SOAK set, the hover lasts ten hours.
func TestALongHoverNeitherWindsUpNorDrifts(t *testing.T) {
	minutes := 10
	if testing.Short() {
		t.Skip("flies for ten minutes")
	} else if os.Getenv("FLIGHTCTL_SOAK") != "" {
		minutes = 600
	}
	t.Parallel()
	r := newRig(t, controller.Config{}, nil)
	first := networks(r.control)
	rms := func(d time.Duration) (attitude, position float64) {
		r.fly(d, func() {
			truth := r.vehicle.Truth()
			attitude += math.Pow(truth.Attitude.To(r.status.Target).Angle(), 2)
			position += r3.Norm2(r3.Sub(truth.Position, r.setpoint.Position))
		})
		ticks := float64(d / period)
		return math.Sqrt(attitude/ticks) / flight.Degree, math.Sqrt(position / ticks)
	}
	earlyAttitude, earlyPosition := rms(time.Minute)
	r.fly(time.Duration(minutes-2)*time.Minute, func() {
		if r.status.Supervision != flight.Active {
			t.Fatalf("at %v it is %v, for %v", r.vehicle.Time(), r.status.Supervision, r.status.Reason)
		}
	})
	lateAttitude, latePosition := rms(time.Minute)
	last := networks(r.control)
	t.Logf("first minute %.4f° and %.4f m; minute %d %.4f° and %.4f m; weight norms %.2f hidden, %.2f output",
		earlyAttitude, earlyPosition, minutes, lateAttitude, latePosition, r.status.HiddenNorm, r.status.OutputNorm)
	if lateAttitude > earlyAttitude || latePosition > earlyPosition {
		t.Error("the error grew")
	}
	for _, net := range [][2]ann.OnlineWeights{{first.Attitude, last.Attitude}, {first.Position, last.Position}} {
		start, end := net[0], net[1]
		if slices.Min(end.Variances) <= 0 || slices.Max(end.Variances) > slices.Max(start.Variances) {
			t.Errorf("the variances are %g", end.Variances)
		}
		// Half of the bounds: the weights must stay small by themselves, not by being clipped.
		if floats.Norm(end.Output, math.Inf(1)) > 50 || floats.Norm(end.Hidden, math.Inf(1)) > 4 {
			t.Errorf("the weights are %.1f and %.1f", end.Hidden, end.Output)
		}
	}
}

func TestForecasterPredictsBeforeItLearns(t *testing.T) {
	frame := x500()
	forecaster := must(controller.NewForecaster(controller.Config{Airframe: frame}))
	r := newRig(t, controller.Config{Law: "pid"}, nil)
	var state flight.State
	r.tamper = func(s *flight.State) { state = *s }
	var forecasts []controller.Forecast
	r.fly(10*time.Second, func() {
		forecasts = append(forecasts, forecaster.Step(state, r.setpoint, frame.Inertia.Divide(r.command.Torque), r.command.Thrust))
	})
	const window = 10 // samples, over which the gyro's noise averages out
	var none, missed float64
	for i := 500; i < len(forecasts)-window; i++ {
		var coming r3.Vec
		for _, f := range forecasts[i+1 : i+1+window] {
			coming = r3.Add(coming, r3.Scale(1.0/window, f.Residual))
		}
		none, missed = none+r3.Norm2(coming), missed+r3.Norm2(r3.Sub(coming, forecasts[i].Prediction))
	}
	if left := math.Sqrt(missed / none); left > 0.2 {
		t.Errorf("it leaves %.2f of the disturbance", left)
	}
}

func networks(c *controller.Controller) (w adaptive.Weights) {
	if err := json.Unmarshal(c.Weights().Learned, &w); err != nil {
		panic(err)
	}
	return w
}
