package sim

import (
	"errors"
	"math"
	"os"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/alloctest"
)

// coasting describes an x500 in a vacuum, behind a link with some flaws.
func coasting(t *testing.T, flaws Flaws) Config {
	cfg := hovering(t)
	cfg.Airframe.Aero, cfg.Flaws, cfg.Start.Height = flight.Aero{}, flaws, 1e7
	return cfg
}

// each sends the first command again at every sample, for a time.
func (l *Link) each(d time.Duration, see func(flight.State)) {
	for steady := l.vehicle.steadyCommand(); l.Time() < d; _ = l.Send(steady) {
		state, _ := l.Next(time.Second)
		see(state)
	}
}

func TestAPositionIsLateAndHeldBetweenFixes(t *testing.T) {
	l := connect(t, coasting(t, Flaws{Position: PositionFlaws{Interval: 200 * time.Millisecond, Delay: 100 * time.Millisecond}}))
	l.vehicle.throw(r3.Vec{X: 1}, r3.Vec{})
	l.each(time.Second, func(s flight.State) {
		fixed := max(0, s.Time-100*time.Millisecond).Truncate(200 * time.Millisecond)
		near(t, "position at "+s.Time.String(), s.Position.X, fixed.Seconds(), 1e-9)
	})
}

func TestASatellitePositionDriftsSlowly(t *testing.T) {
	cfg := coasting(t, Flaws{Position: PositionFlaws{Interval: time.Second, Drift: 0.5}})
	p := newReceiver(&cfg, &flight.State{})
	var off, change []float64
	for i := range 20000 {
		off = append(off, p.measure(&flight.State{}).position.Y)
		change = append(change, off[i]-off[max(0, i-1)])
	}
	near(t, "RMS drift", stat.StdDev(off, nil), 0.5, 0.05)
	near(t, "RMS drift in a second", stat.StdDev(change, nil), 0.05, 0.01)
}

func TestSamplesAreLostAndLongGapsPassTheDeadline(t *testing.T) {
	l := connect(t, coasting(t, Flaws{Link: LinkFlaws{Loss: 0.2}}))
	var samples, deadlines float64
	for l.Time() < 20*time.Second {
		state, err := l.Next(2 * tick)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			deadlines++
		case state.Time%tick != 0:
			t.Fatalf("a sample at %v", state.Time)
		default:
			samples++
		}
	}
	near(t, "share of samples that came", samples/5000, 0.8, 0.02)
	near(t, "share of waits that met two losses", deadlines/(samples+deadlines), 0.04, 0.01)
}

func TestACommandComesAfterItsDelayAndJitter(t *testing.T) {
	cfg := coasting(t, Flaws{Link: LinkFlaws{Jitter: 4 * time.Millisecond}})
	cfg.Delay, cfg.Period = 13*time.Millisecond, 20*time.Millisecond
	var delays []float64
	for cfg.Seed = range uint64(300) {
		l := connect(t, cfg)
		_ = l.Send(flight.Command{Motors: all(1)})
		for l.Truth().Motors[0] < 1 {
			l.step()
		}
		delays = append(delays, 1000*(l.Time()-l.vehicle.period).Seconds())
	}
	near(t, "mean delay, ms", stat.Mean(delays, nil), 13, 0.4)
	near(t, "its deviation", stat.StdDev(delays, nil), 4/math.Sqrt(3), 0.3)
}

func TestTheRateLoopIsAsFastBehindASlowLink(t *testing.T) {
	roll := func(period time.Duration) r3.Vec {
		cfg := coasting(t, Flaws{})
		cfg.Period, cfg.RateLoop = period, &RateLoopConfig{}
		l := connect(t, cfg)
		for command := (flight.Command{Rate: r3.Vec{X: 1}, Throttle: 0.77}); l.Time() < 40*time.Millisecond; _ = l.Send(command) {
			_, _ = l.Next(time.Second)
		}
		return l.Truth().Rate
	}
	nearVec(t, "rate at 50 Hz", roll(20*time.Millisecond), roll(5*time.Millisecond), 1e-12)
}

func TestTheLinksRateIsFilteredAndTheIMUFeelsItsLeverArm(t *testing.T) {
	cfg := coasting(t, Flaws{IMUOffset: r3.Vec{X: 0.07}, Link: LinkFlaws{GyroCutoff: 40}})
	cfg.Outside = func(time.Duration) (force, torque r3.Vec) { return force, r3.Vec{Z: 2 * cfg.Airframe.Inertia[2]} }
	l := connect(t, cfg)
	var last flight.State
	l.each(time.Second, func(s flight.State) { last = s })
	near(t, "the gyro's lag", (l.Truth().Rate.Z-last.Rate.Z)/2, math.Sqrt2*timeConstant(40), 2e-4)
	nearVec(t, "acceleration", last.Accel, r3.Vec{X: -4 * 0.07, Y: 2 * 0.07, Z: -flight.Gravity}, 0.002)
}

func TestAFleetVehicleAllocatesNothingInFlight(t *testing.T) {
	allocations := alloctest.Count(func() func() {
		s := aloft(5, flight.BodyRates)
		s.World.Faults = []Fault{{At: 300 * time.Millisecond, ThrustLoss: [flight.MaxRotors]float64{1}, DetectedAfter: tick}}
		l := connect(t, s.World)
		return func() { l.each(l.Time()+200*time.Millisecond, func(flight.State) {}) }
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
