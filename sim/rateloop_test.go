package sim

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func rateLoop(t *testing.T, cfg RateLoopConfig) *RateLoop {
	t.Helper()
	l, err := NewRateLoop(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestTheRateLoopHoldsARateAgainstATorque(t *testing.T) {
	cfg := hovering(t)
	cfg.Airframe.Aero, cfg.Delay, cfg.RateLoop = flight.Aero{}, tick, &RateLoopConfig{}
	cfg.Faults = []Fault{{CentreShift: r3.Vec{X: 0.01}}}
	v := start(t, cfg)
	command := flight.Command{Rate: r3.Vec{X: 0.5, Y: -0.3, Z: 0.4}, Throttle: 0.77}
	for v.Time() < 8*time.Second {
		if err := v.Send(command); err != nil {
			t.Fatal(err)
		}
		if v.Time() == 200*time.Millisecond {
			near(t, "roll rate after 0.2 s", v.Truth().Rate.X, 0.5, 0.05)
		}
	}
	nearVec(t, "rate", v.Truth().Rate, command.Rate, 0.002)
}

func TestTheRateLoopHasPX4sGains(t *testing.T) {
	l := rateLoop(t, RateLoopConfig{GainScale: flight.Axes{2}})
	motors := firstFour(l.Step(r3.Vec{X: 1, Y: 1, Z: 1}, 0.5, r3.Vec{}, true))
	near(t, "roll, at twice the gain", motors.share(&torqueMix[0]), 0.3, 1e-12)
	near(t, "pitch", motors.share(&torqueMix[1]), 0.15, 1e-12)
	for range 19 { // to one time constant of a 2 Hz filter
		motors = firstFour(l.Step(r3.Vec{Z: 1}, 0.5, r3.Vec{}, true))
	}
	near(t, "yaw", motors.share(&torqueMix[2]), 0.2*(1-1/math.E), 0.002)

	// Following a steady angular acceleration exactly leaves the derivative term, and the gyro filter's lag.
	l.Reset()
	for i := range 100 {
		rate := r3.Vec{Y: 10 * tick.Seconds() * float64(i)}
		motors = firstFour(l.Step(rate, 0.5, rate, true))
	}
	lag := math.Sqrt2 / (2 * math.Pi * gyroCutoff)
	near(t, "pitch in a ramp", motors.share(&torqueMix[1]), 10*(0.15*lag-0.003), 0.001)

	squared := rateLoop(t, RateLoopConfig{ThrustCurve: 1})
	near(t, "output under THR_MDL_FAC 1", squared.Step(r3.Vec{}, 0.25, r3.Vec{}, false)[0], 0.5, 1e-12)
}

func TestTheIntegratorIsBoundedAndStops(t *testing.T) {
	for _, c := range []struct {
		name           string
		throttle, want float64
		landed         bool
	}{{"flying", 0.5, integralLimit, false}, {"landed", 0.5, 0, true}, {"saturated", 0.05, 0, false}} {
		l := rateLoop(t, RateLoopConfig{})
		for range 2500 {
			l.Step(r3.Vec{X: 1}, c.throttle, r3.Vec{}, c.landed)
		}
		near(t, "integral when "+c.name, l.integral[0], c.want, 0.001)
	}
}

func TestMixingKeepsTiltBeforeThrustAndYaw(t *testing.T) {
	full := mix(flight.Axes{0.2, 0, 0}, 1)
	near(t, "roll at full throttle", full.share(&torqueMix[0]), 0.2, 1e-12)
	near(t, "thrust that is left", -full.share(&lessMix), 1-0.2*tiltMix, 1e-12)

	yawing := mix(flight.Axes{0.2, 0, 1}, 0.3)
	near(t, "roll beside too much yaw", yawing.share(&torqueMix[0]), 0.2, 1e-12)
	near(t, "yaw that fits", yawing.share(&torqueMix[2]), 0.3-0.2*tiltMix, 1e-12)

	if idle := mix(flight.Axes{0.3, 0, 0}, 0); idle != (outputs{}) {
		t.Errorf("without airmode no thrust is added, but the outputs are %v", idle)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		got := mix(flight.Axes{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}, random.Float64())
		for _, output := range got {
			near(t, "output", output, 0.5, 0.5)
		}
	}
}

func TestALinksDelayLeavesTheRateLoopAlone(t *testing.T) {
	roll := func(delay time.Duration) r3.Vec {
		cfg := hovering(t)
		cfg.Delay, cfg.RateLoop = delay, &RateLoopConfig{ThrustCurve: 0.3}
		v := start(t, cfg)
		command := flight.Command{Rate: r3.Vec{X: 0.5}, Throttle: flight.ThrustCurve(0.3, v.Truth().Motors[0])}
		for v.Time() < delay.Truncate(tick)+5*tick {
			_ = v.Send(command)
		}
		return v.Truth().Rate
	}
	nearVec(t, "response behind 100 ms", roll(100*time.Millisecond), roll(0), 1e-12)
	if prompt, late := roll(0).X, roll(time.Millisecond).X; late > 0.97*prompt || late < 0.85*prompt {
		t.Errorf("after 20 ms the rate is %.3g, and behind 1 ms more it is %.3g", prompt, late)
	}
}

func firstFour(m flight.Motors) outputs { return outputs(m[:4]) }
