package adaptive

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// designed returns the gains for a built-in airframe with a delay, s, in gusts of one strength at all frequencies.
func designed(t *testing.T, name string, output flight.Output, delay float64, g goal) (law.AxisGains, *estimate.Estimates) {
	t.Helper()
	frame, err := flight.BuiltIn(name)
	if err != nil {
		t.Fatal(err)
	}
	plant, err := estimate.NewPlant(&frame, output, 0.004, delay)
	if err != nil {
		t.Fatal(err)
	}
	estimates := &estimate.Estimates{Plant: plant, Model: plant.Nominal, Identified: true, Slew: 0.05}
	for band := range estimates.Moment.Frequency {
		estimates.Moment.Frequency[band], estimates.Moment.Density[band] = 500/math.Exp2(float64(band)), flight.Axes{0.1, 0.1, 0.1}
	}
	first := law.AxisGains{Integral: 5, Attitude: 20, Rate: 6, Accel: 0.1, Cutoff: 200, Damping: 0.7, Rolloff: 500}
	d := newAttitudeDesign(0, g, plant.Period)
	for range 200 {
		d.work(estimates, &first)
	}
	if !d.valid {
		t.Fatalf("%s with %v output and %g s of delay has no stable design", name, output, delay)
	}
	return d.designed, estimates
}

// The design sees 36 frequencies. This looks between them.
func TestTheDesignKeepsItsMarginAndUsesIt(t *testing.T) {
	const peak = 3
	for _, name := range []string{"x500", "crazyflie", "hexa"} {
		for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
			for _, delay := range []float64{0.004, 0.03} {
				gains, estimates := designed(t, name, output, delay, goal{peak: peak, price: 0.05, free: 0.5})
				period, worst := estimates.Plant.Period, 0.0
				for frequency := 0.5; frequency < 3/period; frequency *= 1.01 {
					p := point{frequency: frequency, warped: 2 * math.Tan(frequency*period/2) / period}
					open := respond(&gains, &p, period, false, nil) * estimates.Respond(0, frequency).Rate / complex(0, frequency)
					worst = max(worst, 1/cmplx.Abs(1+open))
				}
				if worst > peak || worst < 1.5 {
					t.Errorf("%s with %v output and %g s of delay: the sensitivity peaks at %.2f", name, output, delay, worst)
				}
			}
		}
	}
}

func TestDelayAndThePriceOfActivityLowerTheGain(t *testing.T) {
	cheap, dear := goal{peak: 3, price: 0.05, free: 0.01}, goal{peak: 3, price: 5, free: 0.01}
	quick, _ := designed(t, "x500", flight.Torque, 0.004, cheap)
	late, _ := designed(t, "x500", flight.Torque, 0.03, cheap)
	thrifty, _ := designed(t, "x500", flight.Torque, 0.004, dear)
	if late.Attitude > quick.Attitude/2 || thrifty.Attitude > quick.Attitude/2 {
		t.Errorf("%.0f, then %.0f with delay and %.0f at a high price", quick.Attitude, late.Attitude, thrifty.Attitude)
	}
}

// An unknown vehicle of 40 g overturns in less time than gains take to be eased.
func TestTheFirstGainsAreFlownAtOnce(t *testing.T) {
	const dt = 0.004
	d := newAttitudeDesign(0, goal{peak: 2}, dt)
	for _, first := range []law.AxisGains{{Attitude: 80, Rate: 7}, {Attitude: 30, Rate: 3}} {
		if got := d.follow(dt, &estimate.Estimates{}, &first); got != first {
			t.Errorf("got %+v, want %+v", got, first)
		}
	}
}
