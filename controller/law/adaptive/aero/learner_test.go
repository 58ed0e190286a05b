package aero_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/alloctest"
)

var breeze = r3.Vec{X: -4, Y: 3}

func TestThePlanRemovesMostOfAFastFlightsDisturbance(t *testing.T) {
	trimmed := func(_ float64, s *aero.Sample) {
		s.Force, s.Moment = r3.Add(s.Force, r3.Vec{X: 0.1}), r3.Add(s.Moment, r3.Vec{X: 8, Y: -5, Z: 2})
	}
	for name, c := range map[string]struct {
		trial
		force, moment float64
	}{
		"clean":                {trial{}, 0.25, 0.25},
		"air of another shape": {trial{air: straight}, 0.35, 0.35},
		"trimmed":              {trial{spoil: trimmed}, 0.25, 0.25},
		"at 50 Hz":             {trial{step: 0.02, vibration: 0.5}, 0.25, 0.3},
		"heavy vibration":      {trial{vibration: 6}, 0.45, 0.45},
		"no accelerometer":     {trial{spoil: func(_ float64, s *aero.Sample) { s.NoForce = true }}, 0.9, 0.7},
	} {
		c.path, c.wind, c.seconds = fast, breeze, 30
		if force, moment := c.left(newLearner(t, aero.Config{})); force > c.force || moment > c.moment {
			t.Errorf("%s: %.2f of the force is left, and %.2f of the moment; want at most %g and %g", name, force, moment, c.force, c.moment)
		}
	}
}

func TestTheAirsDampingIsLearned(t *testing.T) {
	damping := func(v, rate r3.Vec, _ float64) aero.Residual {
		return aero.Residual{Force: r3.Scale(-0.3, v), Moment: r3.Scale(-2, flight.Horizontal(rate))}
	}
	if _, left := (trial{air: damping, path: fast, seconds: 30}).left(newLearner(t, aero.Config{})); left > 0.13 {
		t.Errorf("%.2f of the moment is left", left)
	}
}

func linearDrag(drag float64) air {
	return func(v, _ r3.Vec, _ float64) aero.Residual { return aero.Residual{Force: r3.Scale(-drag, v)} }
}

func TestAJetIsNotBlamedOnTheDrag(t *testing.T) {
	const drag, jet = 0.25, 8 // 1/s and m/s
	l, strongest := newLearner(t, aero.Config{}), 0.0
	// The vehicle swings through the jet, and is in it while it flies with it.
	inJet := func(at float64) r3.Vec { return r3.Vec{Y: jet / (1 + math.Exp(-6*math.Sin(1.6*at+0.5)))} }
	trial{air: linearDrag(drag), path: gentle, vibration: 0.5, seconds: 60, jet: inJet}.fly(l, func(*instant) {
		strongest = max(strongest, flight.Length(l.Wind().Velocity))
	})
	if got := l.Drag(); got < drag/2 || strongest > 2*jet {
		t.Errorf("the drag went to %.2f for %g, and the wind to %.1f m/s for %d", got, drag, strongest, jet)
	}
}

// PX4's own simulator has five times the ordinary drag.
func TestTheWindIsReportedOnlyWithAVarianceThatCoversIt(t *testing.T) {
	for _, drag := range []float64{0.1, 0.3, 1} {
		for name, flown := range map[string]path{"hover": hover, "gentle": gentle} {
			l, known, worst := newLearner(t, aero.Config{}), false, 0.0
			trial{air: linearDrag(drag), path: flown, wind: breeze, gusts: 0.3, vibration: 0.5, seconds: 40}.fly(l, func(now *instant) {
				w := l.Wind()
				if known = w.Valid; known {
					worst = max(worst, r3.Norm2(flight.Horizontal(r3.Sub(w.Velocity, now.wind)))/(w.Variance[0]+w.Variance[1]))
				}
			})
			if known != (name != "hover") || worst > 2*2 {
				t.Errorf("%s with a drag of %g: known is %v, and off by up to %.1f standard deviations", name, drag, known, math.Sqrt(worst))
			}
		}
	}
}

func TestAWrongActuatorModelIsMadeUpFor(t *testing.T) {
	const dt, lead = 0.004, 0.04 // s
	turning := func(t float64) (sp flight.Setpoint, residual float64) {
		sin, cos := math.Sincos(3 * t)
		sp = flight.Setpoint{Hold: flight.HoldHeight, AngularAccel: r3.Vec{Z: 4 * sin}, AngularJerk: r3.Vec{Z: 12 * cos}}
		return sp, -0.2*sp.AngularAccel.Z - 0.02*sp.AngularJerk.Z
	}
	l := newLearner(t, aero.Config{})
	var left, whole leftover
	for now := 0.0; now < 10; now += dt {
		sp, residual := turning(now)
		l.Learn(dt, aero.Sample{
			Condition: aero.Condition{Attitude: flight.Level(), Thrust: flight.Gravity, Turn: aero.TurnOf(&sp, 0)},
			Residual:  aero.Residual{Moment: r3.Vec{Z: residual}},
		})
		_, coming := turning(now + lead)
		left.add(dt, now > 5, r3.Sub(r3.Vec{Z: coming}, l.Plan(dt, &sp, lead).Moment))
		whole.add(dt, now > 5, r3.Vec{Z: coming})
	}
	if share := math.Sqrt(left.square / whole.square); share > 0.3 {
		t.Errorf("%.2f of the mismatch is left", share)
	}
}

func TestTheWindIsFoundWhateverTheDrag(t *testing.T) {
	for _, scale := range []float64{0.5, 1, 2} {
		air := func(v, rate r3.Vec, n float64) aero.Residual {
			r := racer(v, rate, n)
			r.Force = r3.Scale(scale, r.Force)
			return r
		}
		l := newLearner(t, aero.Config{})
		var square, variance float64
		trial{air: air, path: gentle, wind: breeze, gusts: 0.9, vibration: 0.5, seconds: 40}.fly(l, func(now *instant) {
			if w := l.Wind(); now.time > 20 {
				square += now.dt / 20 * r3.Norm2(r3.Sub(w.Velocity, now.wind))
				variance += now.dt / 20 * (w.Variance[0] + w.Variance[1] + w.Variance[2])
			}
		})
		if square > 2 || square > 4*variance || square < variance/9 {
			t.Errorf("%g times the drag: the wind is off by %.2f m/s RMS, and said to be off by %.2f", scale, math.Sqrt(square), math.Sqrt(variance))
		}
	}
}

func TestAHoverGetsNoForce(t *testing.T) {
	l := newLearner(t, aero.Config{})
	var largest float64
	trial{path: hover, wind: breeze, gusts: 0.9, vibration: 6, seconds: 60}.fly(l, func(now *instant) {
		largest = max(largest, flight.Length(now.plan.Force), math.Abs(now.plan.Sink))
	})
	if largest > 0.1 {
		t.Errorf("the planned force reached %.3f m/s²", largest)
	}
}

func TestWithoutVelocityTheAccelerometerGivesTheAirspeed(t *testing.T) {
	l := newLearner(t, aero.Config{})
	blind := func(_ float64, s *aero.Sample) { s.NoVelocity, s.Velocity = true, r3.Vec{X: math.NaN()} }
	if _, moment := (trial{path: gentle, wind: breeze, vibration: 0.5, seconds: 30, spoil: blind}).left(l); moment > 0.35 {
		t.Errorf("%.2f of the moment is left", moment)
	}
	if l.Wind().Valid {
		t.Error("it claims to know the wind")
	}
}

func TestItRecoversFromBadSamplesAndADroppedPayload(t *testing.T) {
	spoil := func(t float64, s *aero.Sample) {
		switch int(t * 10) {
		case 50:
			s.Force.X = math.NaN()
		case 60:
			s.Attitude = flight.Rotation{}
		case 70:
			s.Moment.Y = math.Inf(1)
		case 80:
			s.Force.Y, s.Moment.X = 150, 3000 // a knock
		case 90, 91, 92:
			s.NoVelocity = true
		}
		if t > 12 {
			s.Moment.X += 20
		}
	}
	dropped := 0
	air := func(v, rate r3.Vec, n float64) aero.Residual {
		r := racer(v, rate, n)
		if dropped++; dropped > 5*250*12 {
			r.Force.Z -= 0.25 * n * n * flight.Gravity
		}
		return r
	}
	if force, moment := (trial{air: air, path: fast, wind: breeze, vibration: 0.5, seconds: 40, spoil: spoil}).left(newLearner(t, aero.Config{})); !(force < 0.2 && moment < 0.35) {
		t.Errorf("%.2f of the force is left, and %.2f of the moment", force, moment)
	}
}

func TestThePlannedForceHasTheDerivativesThatComeWithIt(t *testing.T) {
	var last aero.Plan
	var miss, size [2]float64
	var slow r3.Vec // the rate's change less the planned one, over the last 0.1 s
	trial{path: fast, wind: breeze, gusts: 0.5, vibration: 3, seconds: 20}.fly(newLearner(t, aero.Config{}), func(now *instant) {
		p := now.plan
		slow = flight.Toward(slow, r3.Sub(r3.Scale(1/now.dt, r3.Sub(p.ForceRate, last.ForceRate)), p.ForceAccel), now.dt/0.1)
		if now.time > 10 {
			miss[0] += r3.Norm2(r3.Sub(r3.Scale(1/now.dt, r3.Sub(p.Force, last.Force)), p.ForceRate))
			miss[1] += r3.Norm2(slow)
			size[0], size[1] = size[0]+r3.Norm2(p.ForceRate), size[1]+r3.Norm2(p.ForceAccel)
		}
		last = p
	})
	if first, second := math.Sqrt(miss[0]/size[0]), math.Sqrt(miss[1]/size[1]); !(first < 0.02 && second < 0.15) {
		t.Errorf("the first derivative is off by %.3f of its size, and the second by %.3f", first, second)
	}
}

func TestNoSamplesMakeThePlanUnbounded(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		l, size := newLearner(t, aero.Config{}), math.Pow(10, 2.5*rng.Float64())
		wild := func() r3.Vec {
			return r3.Scale(size, r3.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()})
		}
		var s aero.Sample
		var sp flight.Setpoint
		for i := range 2000 {
			if i == 0 || rng.IntN(20) == 0 {
				s = aero.Sample{
					Condition: aero.Condition{Attitude: flight.Exp(wild()), Velocity: wild(), Rate: wild(), Thrust: wild().X},
					Residual:  aero.Residual{Force: wild(), Moment: wild()}, NoVelocity: rng.IntN(10) == 0, NoForce: rng.IntN(10) == 0,
				}
				sp = flight.Setpoint{Hold: flight.Hold(rng.IntN(5)), Velocity: wild(), Accel: wild(), Jerk: wild(), Snap: wild(), Rate: wild()}
			}
			dt := math.Pow(10, -3.5+3*rng.Float64())
			l.Learn(dt, s)
			p := l.Plan(dt, &sp, 0.05)
			if !(flight.Length(p.Force) < 20 && flight.Length(p.Moment) < 301 && flight.Finite(p.ForceAccel) && flight.Length(l.Wind().Velocity) < 46) {
				t.Fatalf("with samples of size %.3g, tick %d plans %+v in a wind of %+v", size, i, p, l.Wind())
			}
		}
		newLearner(t, aero.Config{Weights: l.Weights()})
	}
}

func TestATiltOffTheReferenceIsAnsweredWithThrust(t *testing.T) {
	l, flown := newLearner(t, aero.Config{}), trial{path: fast, wind: breeze, vibration: 0.5, seconds: 30}
	var left, whole leftover
	flown.ticks(func(now *instant, sp *flight.Setpoint, s aero.Sample) {
		s.Attitude = s.Attitude.Mul(flight.Exp(r3.Vec{Y: 0.08 * math.Sin(7*now.time)}))
		s.Residual = racer(s.Attitude.ToBody(r3.Sub(now.Velocity, now.wind)), r3.Vec{}, math.Sqrt(s.Thrust/flight.Gravity))
		l.Learn(now.dt, s)
		sink := s.Force.Z - now.Force.Z
		left.add(now.dt, now.time > 15, r3.Vec{Z: sink - l.Plan(now.dt, sp, 0).Sink})
		whole.add(now.dt, now.time > 15, r3.Vec{Z: sink})
	})
	if share := math.Sqrt(left.square / whole.square); share > 0.45 {
		t.Errorf("%.2f of the lift that is lost and gained is left", share)
	}
}

type tick struct {
	dt       float64
	setpoint flight.Setpoint
	sample   aero.Sample
}

func recorded() (ticks []tick) {
	trial{path: fast, wind: breeze, vibration: 1, seconds: 8}.ticks(func(now *instant, sp *flight.Setpoint, s aero.Sample) {
		ticks = append(ticks, tick{now.dt, *sp, s})
	})
	return ticks
}

func TestATickDoesNotAllocate(t *testing.T) {
	ticks := recorded()
	got := alloctest.Count(func() func() {
		l := newLearner(t, aero.Config{})
		return func() {
			for i := range ticks {
				l.Learn(ticks[i].dt, ticks[i].sample)
				l.Plan(ticks[i].dt, &ticks[i].setpoint, 0.04)
				l.Wind()
			}
		}
	})
	if got != 0 {
		t.Errorf("%d allocations in a flight", got)
	}
}

func BenchmarkTick(b *testing.B) {
	l, ticks := newLearner(b, aero.Config{}), recorded()
	for i := 0; b.Loop(); i = (i + 1) % len(ticks) {
		if i == 0 {
			l.Interrupt()
		}
		l.Learn(ticks[i].dt, ticks[i].sample)
		l.Plan(ticks[i].dt, &ticks[i].setpoint, 0.04)
	}
}
