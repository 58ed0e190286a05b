package sim

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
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
	step := func(setpoint, gyro r3.Vec) flight.Axes {
		motors := l.Step(setpoint, 0.5, gyro, true)
		return l.allocator.delivered(&motors)
	}
	torque := step(r3.Vec{X: 1, Y: 1, Z: 1}, r3.Vec{})
	near(t, "roll, at twice the gain", torque[0], 0.3, 1e-12)
	near(t, "pitch", torque[1], 0.15, 1e-12)
	for range 19 { // to one time constant of a 2 Hz filter
		torque = step(r3.Vec{Z: 1}, r3.Vec{})
	}
	near(t, "yaw", torque[2], 0.2*(1-1/math.E), 0.002)

	// Following a steady angular acceleration exactly leaves the derivative term, and the gyro filter's lag.
	l.Reset()
	for i := range 100 {
		rate := r3.Vec{Y: 10 * tick.Seconds() * float64(i)}
		torque = step(rate, rate)
	}
	near(t, "pitch in a ramp", torque[1], 10*(0.15*math.Sqrt2*timeConstant(40)-0.003), 0.001)

	squared := rateLoop(t, RateLoopConfig{ThrustCurve: 1})
	near(t, "output under THR_MDL_FAC 1", squared.Step(r3.Vec{}, 0.25, r3.Vec{}, false)[0], 0.5, 1e-12)
}

func TestTheSlewLimitHoldsOutputsAndTheIntegrator(t *testing.T) {
	px4 := flight.DefaultAutopilot()
	px4.Slew = 0.5
	l := rateLoop(t, RateLoopConfig{Autopilot: px4})
	var motors flight.Motors
	for range 25 {
		motors = l.Step(r3.Vec{X: 1}, 0.5, r3.Vec{}, false)
	}
	near(t, "output after 0.1 s", motors[1], 0.2, 1e-12)
	near(t, "integral", l.integral[0], 0, 0.001)
}

func TestTheIntegratorIsBoundedAndStops(t *testing.T) {
	for _, c := range []struct {
		name           string
		throttle, want float64
		landed         bool
	}{{"flying", 0.5, 0.3, false}, {"landed", 0.5, 0, true}, {"saturated", 0.05, 0, false}} {
		l := rateLoop(t, RateLoopConfig{})
		for range 2500 {
			l.Step(r3.Vec{X: 1}, c.throttle, r3.Vec{}, c.landed)
		}
		near(t, "integral when "+c.name, l.integral[0], c.want, 0.001)
	}
}

func TestMixingKeepsTiltBeforeThrustAndYaw(t *testing.T) {
	mix := func(airmode float64, torque flight.Axes, throttle float64) (flight.Axes, float64) {
		px4 := flight.DefaultAutopilot()
		px4.Airmode = airmode
		l := rateLoop(t, RateLoopConfig{Autopilot: px4})
		motors := l.Allocate(torque, throttle)
		return l.allocator.delivered(&motors), floats.Sum(motors[:]) / 4
	}
	torque, thrust := mix(0, flight.Axes{0.2, 0, 0}, 1)
	near(t, "roll at full throttle", torque[0], 0.2, 1e-12)
	near(t, "thrust that is left", thrust, 1-0.2/math.Sqrt2, 1e-12)

	torque, _ = mix(0, flight.Axes{0.2, 0, 1}, 0.3)
	nearVec(t, "torque with too much yaw", torque.Vec(), r3.Vec{X: 0.2, Z: 0.3 - 0.2/math.Sqrt2}, 1e-12)

	_, thrust = mix(0, flight.Axes{0.3, 0, 0}, 0)
	near(t, "thrust added without airmode", thrust, 0, 1e-12)
	torque, _ = mix(1, flight.Axes{0.3, 0, 0.1}, 0)
	nearVec(t, "torque at no throttle in airmode 1", torque.Vec(), r3.Vec{X: 0.3}, 1e-12)
	torque, _ = mix(2, flight.Axes{0.3, 0, 0.1}, 0)
	nearVec(t, "and in airmode 2", torque.Vec(), r3.Vec{X: 0.3, Z: 0.1}, 1e-12)
}

func TestEveryLayoutIsNormalisedAsInPX4(t *testing.T) {
	for i, shape := range []layout{quadX, quadPlus, hexaX, hexaCoax, octoX, octoCoax} {
		rotors := flight.Rotors{YawArm: 0.02}
		shape.place(&rotors, 0.3, 1, 0)
		l := rateLoop(t, RateLoopConfig{Rotors: rotors})
		mix := l.Mix()
		near(t, "the greatest share of yaw", floats.Max(mix[2][:]), 1, 1e-9)
		// Where some motors take no part in an axis, that axis sets the scale of both.
		want := []float64{math.Sqrt(0.5), math.Sqrt(0.5), math.Sqrt(2.0 / 3), math.Sqrt(0.5), math.Cos(math.Pi / 8), math.Sqrt(0.5)}[i]
		near(t, "the greatest share of roll", floats.Max(mix[0][:]), want, 1e-9)
		motors := l.Allocate(flight.Axes{0.1, -0.2, 0.05}, 0.5)
		nearVec(t, "torque", l.allocator.delivered(&motors).Vec(), r3.Vec{X: 0.1, Y: -0.2, Z: 0.05}, 1e-9)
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
