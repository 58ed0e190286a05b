package controller_test

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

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
	shadow := newRig(t, controller.Config{Shadow: true}, nil)
	shadow.fly(8*time.Second, func() {
		if s := shadow.status; s.Share != 0 || s.Correction != (r3.Vec{}) || s.ForceCorrection != (r3.Vec{}) {
			t.Fatalf("the law acts: %+v", s)
		}
	})
	s := shadow.status
	if miss := r3.Norm(r3.Sub(s.Prediction, s.Disturbance)); miss > 0.4*r3.Norm(s.Disturbance) {
		t.Errorf("it predicts %.2f of %.2f", s.Prediction, s.Disturbance)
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
		"format 4":         func(c *controller.Config) { c.Weights.Format = 4 },
		"takes no weights": func(c *controller.Config) { c.Law = "pid" },
		"no aerodynamics":  func(c *controller.Config) { c.Weights.Learned = []byte("{}") },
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
	t.Logf("first minute %.4f° and %.4f m; minute %d %.4f° and %.4f m; weight norms %.2f hidden, %.2f output",
		earlyAttitude, earlyPosition, minutes, lateAttitude, latePosition, r.status.HiddenNorm, r.status.OutputNorm)
	if lateAttitude > earlyAttitude || latePosition > earlyPosition {
		t.Error("the error grew")
	}
}
