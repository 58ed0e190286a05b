package manoeuvre_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/law/adaptive/manoeuvre"
	"github.com/flightctl/flightctl/flight"
)

// rollError flies a PD loop about one axis, whose feed-forward lacks a function of the reference's
// acceleration, and returns the RMS error of the last third. A nil cfg flies without a learner. then goes on from the last tick.
func rollError(t *testing.T, cfg *manoeuvre.Config, lacking func(accel float64) float64, then ...func(*manoeuvre.Learner, *law.Situation)) float64 {
	t.Helper()
	const dt, seconds, stiffness, damping = 0.005, 30, 150, 20
	estimates := estimate.Estimates{Plant: estimate.Plant{Period: dt, Authority: flight.Axes{100, 100, 100}}, Model: estimate.Model{Gain: flight.Axes{1, 1, 1}, Lag: 1e-3}}
	axis := law.AxisGains{Attitude: stiffness, Rate: damping, Cutoff: 1e4, Damping: 1, Rolloff: 1e4}
	gains := [3]law.AxisGains{axis, axis, axis}
	var l *manoeuvre.Learner
	if cfg != nil {
		cfg.Period, cfg.Mass = dt, 1
		var err error
		if l, err = manoeuvre.New(*cfg); err != nil {
			t.Fatal(err)
		}
	}
	s := law.Situation{Step: dt, Learn: true, Share: 1, MomentLimit: flight.Axes{50, 50, 50}}
	var rate, square float64
	for now := 0.0; now < seconds; now += dt {
		accel := 6*math.Sin(4*now) + 4*math.Sin(6.3*now)
		s.Setpoint = flight.Setpoint{Hold: flight.HoldAttitude, Attitude: flight.Level(), Thrust: flight.Gravity, AngularAccel: r3.Vec{X: accel}}
		push := -lacking(accel) - stiffness*s.AttitudeError.X - damping*rate
		if l != nil {
			l.Design(dt, &estimates, &gains)
			push += l.Correct(&s, r3.Vec{}).X
		}
		rate += dt * push
		s.AttitudeError.X += dt * rate
		if now > 2*seconds/3 {
			square += s.AttitudeError.X * s.AttitudeError.X
		}
	}
	for _, f := range then {
		f(l, &s)
	}
	return math.Sqrt(square * dt * 3 / seconds)
}

func TestTheLinearPartLearnsAWrongGain(t *testing.T) {
	weak := func(accel float64) float64 { return 0.3 * accel }
	if ratio := rollError(t, &manoeuvre.Config{NoHiddenLayer: true}, weak) / rollError(t, nil, weak); !(ratio < 0.2) {
		t.Errorf("%.2f of the error is left", ratio)
	}
}

func TestAnUpsetDropsTheCorrection(t *testing.T) {
	rollError(t, &manoeuvre.Config{}, func(accel float64) float64 { return 0.3 * accel }, func(l *manoeuvre.Learner, s *law.Situation) {
		s.Setpoint.AngularAccel.X = 5
		before := l.Correct(s, r3.Vec{})
		s.AttitudeError.Y = 10 * flight.Degree
		l.Correct(s, r3.Vec{})
		s.AttitudeError.Y = 0
		for range 50 {
			l.Correct(s, r3.Vec{})
		}
		if after := l.Correct(s, r3.Vec{}); before.X < 1 || after != (r3.Vec{}) {
			t.Errorf("the correction went from %.2f to %.2f", before, after)
		}
	})
}

func TestTheNetworkLearnsWhatTheLinearPartCannot(t *testing.T) {
	// Motors that slow down less readily than they speed up.
	lopsided := func(accel float64) float64 { return 0.3 * (math.Abs(accel) - 4.3) }
	none := rollError(t, nil, lopsided)
	if whole, linear := rollError(t, &manoeuvre.Config{}, lopsided)/none, rollError(t, &manoeuvre.Config{NoHiddenLayer: true}, lopsided)/none; !(whole < 0.5 && linear > 0.9) {
		t.Errorf("%.2f of the error is left, and %.2f without the network", whole, linear)
	}
}
