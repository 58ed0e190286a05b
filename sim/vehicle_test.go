package sim

import (
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/alloctest"
)

// windy is the benchmark's world.
func windy(t testing.TB) Config {
	return Config{Airframe: builtIn(t, "x500"), Delay: tick, Seed: 101, Wind: Wind{Mean: 10, Turbulent: true}, Start: Start{Height: 1e7}}
}

func TestASeedRepeatsExactly(t *testing.T) {
	fly := func(seed uint64, looks int) flight.State {
		cfg := windy(t)
		cfg.Seed = seed
		v := start(t, Randomise(cfg))
		for range 500 {
			for range looks {
				v.Sense()
			}
			v.Step(all(0.8))
		}
		return v.Sense()
	}
	if first := fly(1, 0); first != fly(1, 3) || first == fly(2, 0) {
		t.Error("a flight must depend on its seed, and on nothing else")
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	cfg := Randomise(windy(t))
	cfg.Start.Height, cfg.RateLoop = 0, &RateLoopConfig{}
	cfg.Faults = append(cfg.Faults, Fault{At: time.Second, Payload: Payload{Mass: 0.1}})
	allocations := alloctest.Count(func() func() {
		v := start(t, cfg)
		return func() {
			for range 200 {
				_ = v.Send(flight.Command{Throttle: 0.95})
				v.Sense()
				v.Truth()
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestImpossibleWorldsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"mass_kg":      func(c *Config) { c.Airframe.Mass = 0 },
		"period":       func(c *Config) { c.Period = -tick },
		"delay":        func(c *Config) { c.Delay = time.Hour },
		"wind":         func(c *Config) { c.Wind.Mean = math.NaN() },
		"gust":         func(c *Config) { c.Wind.Gust = -1 },
		"noise":        func(c *Config) { c.Noise = &Noise{Gyro: math.Inf(1)} },
		"height":       func(c *Config) { c.Start.Height = -1 },
		"slope":        func(c *Config) { c.Start.Slope = 1 },
		"fault 2":      func(c *Config) { c.Faults = []Fault{{}, {At: -1}} },
		"payload":      func(c *Config) { c.Faults = []Fault{{Payload: Payload{Mass: -1}}} },
		"gyro bias":    func(c *Config) { c.Faults = []Fault{{GyroBias: r3.Vec{X: math.NaN()}}} },
		"thrust loss":  func(c *Config) { c.Faults = []Fault{{ThrustLoss: [flight.MaxRotors]float64{20}}} },
		"thrust curve": func(c *Config) { c.RateLoop = &RateLoopConfig{ThrustCurve: 2} },
	} {
		cfg := windy(t)
		spoil(&cfg)
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about the %s", err, want)
		}
	}
}

// BenchmarkStep is one tick's work at 250 Hz, with turbulence and noisy sensors.
func BenchmarkStep(b *testing.B) {
	for _, output := range []string{"motors", "rate-loop"} {
		b.Run(output, func(b *testing.B) {
			cfg := windy(b)
			if output == "rate-loop" {
				cfg.RateLoop = &RateLoopConfig{}
			}
			v := start(b, cfg)
			for b.Loop() {
				_ = v.Send(flight.Command{Motors: all(0.77), Throttle: 0.77})
				v.Sense()
			}
			b.ReportMetric(v.Time().Seconds()/b.Elapsed().Seconds(), "×real-time")
		})
	}
}
