package sim

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func connect(t testing.TB, cfg Config) *Link {
	t.Helper()
	l, err := Connect(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// aloft returns a fleet vehicle in the air.
func aloft(n uint64, output flight.Output) Specimen {
	s := FleetVehicle(n)
	s.World.Start.Height = 10
	if output == flight.BodyRates {
		s.World.RateLoop = &RateLoopConfig{}
	}
	return s
}

// cascade is a plain controller like PX4's, slowed to suit the link and the position's age.
type cascade struct {
	px4                  flight.Autopilot
	rates                *RateLoop // nil if the vehicle has its own
	attitudeP, velocityP float64   // 1/s
	integral             r3.Vec    // m/s², world
	period               float64   // s
}

func newCascade(t *testing.T, s *Specimen) *cascade {
	world := &s.World
	c := &cascade{px4: world.Airframe.Autopilot, period: s.Period.Seconds()}
	c.attitudeP = c.px4.AttitudeP[0]
	late := (world.Delay + s.Period/2).Seconds()
	if world.RateLoop == nil {
		// The rate loop is then behind the link, and must be tuned for its delay.
		px4 := c.px4
		px4.Slew += 20 * late
		crossover, gain, lead := tiltLoop(&px4, world.Airframe.Rotors.Lag())
		for axis, authority := range world.Airframe.RateAuthority() {
			if p := gain / authority; axis < 2 {
				px4.RateP[axis], px4.RateI[axis], px4.RateD[axis] = p, p*crossover/10, p*lead
			}
		}
		px4.Slew, px4.GyroCutoff, c.attitudeP = 0, 0, min(6.5, crossover/3)
		c.rates = rateLoop(t, RateLoopConfig{Period: s.Period, Rotors: s.Told.Rotors, Autopilot: px4})
	}
	age := (world.Flaws.Position.Delay + world.Flaws.Position.Interval/2).Seconds()
	c.velocityP = min(1.8, 0.6/(1/c.attitudeP+age))
	return c
}

func (c *cascade) hold(state *flight.State, at r3.Vec) flight.Command {
	miss := r3.Sub(r3.Scale(c.velocityP/2, r3.Sub(at, state.Position)), state.Velocity)
	c.integral = flight.AddScaled(c.integral, c.period*c.velocityP*c.velocityP/4, miss)
	push := flight.AddScaled(c.integral, c.velocityP, miss)
	down := r3.Vec{X: -push.X, Y: -push.Y, Z: max(2, flight.Gravity-push.Z)}
	target := flight.FromEuler(math.Atan2(-down.Y, math.Hypot(down.X, down.Z)), math.Atan2(down.X, down.Z), 0)
	command := flight.Command{
		Rate:     flight.Axes{c.attitudeP, c.attitudeP, 1.5}.Times(state.Attitude.To(target).Log()),
		Throttle: flight.Clamp(c.px4.HoverThrottle*r3.Norm(down)/flight.Gravity, 0, 1),
	}
	if c.rates != nil {
		command.Motors = c.rates.Step(command.Rate, command.Throttle, state.Rate, false)
	}
	return command
}

// The fleet is of vehicles that people fly. FLIGHTCTL_FLEET sets how many are tried.
func TestAPlainCascadeFliesTheFleet(t *testing.T) {
	vehicles, err := strconv.Atoi(os.Getenv("FLIGHTCTL_FLEET"))
	if err != nil {
		vehicles = 40
	}
	if testing.Short() {
		vehicles = 4
	}
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		var upset []string
		var rates []float64
		for n := 1; n <= vehicles; n++ {
			s := aloft(uint64(n), output)
			l, c, at := connect(t, s.World), newCascade(t, &s), r3.Vec{Z: -10}
			var tilt, distance, rate, ticks float64
			for l.Time() < 20*time.Second {
				state, _ := l.Next(time.Second)
				_ = l.Send(c.hold(&state, at))
				if truth := l.Truth(); l.Time() > 5*time.Second {
					tilt, distance = max(tilt, truth.Attitude.Tilt()/flight.Degree), max(distance, r3.Norm(r3.Sub(truth.Position, at)))
					rate, ticks = rate+r3.Norm2(truth.Rate), ticks+1
				}
			}
			rates = append(rates, math.Sqrt(rate/ticks)/flight.Degree)
			if !flight.Between(tilt, 0, 45) || distance > 5 {
				upset = append(upset, fmt.Sprintf("%d (%.0f°, %.1f m)", n, tilt, distance))
			}
		}
		slices.Sort(rates)
		t.Logf("%v: median body rate %.0f°/s, 95th percentile %.0f; upset: %v", output, rates[vehicles/2], rates[vehicles*95/100], upset)
		if len(upset) > 1+vehicles/50 {
			t.Errorf("with %v output these passed 45° or 5 m: %v", output, upset)
		}
	}
}

func TestTheFleetFillsItsRanges(t *testing.T) {
	ms := func(d time.Duration) float64 { return 1000 * d.Seconds() }
	ranges := []struct {
		name      string
		of        func(s *Specimen, a *flight.Airframe, f *Flaws) float64
		low, high float64
	}{
		{"mass", func(_ *Specimen, a *flight.Airframe, _ *Flaws) float64 { return a.Mass }, 0.03, 25},
		{"thrust", func(_ *Specimen, a *flight.Airframe, _ *Flaws) float64 { return a.Rotors.FullThrust() / a.Weight() }, 1.5, 6},
		{"rotors", func(_ *Specimen, a *flight.Airframe, _ *Flaws) float64 { return float64(a.Rotors.Count) }, 4, 8},
		{"lag", func(_ *Specimen, a *flight.Airframe, _ *Flaws) float64 { return a.Rotors.Lag() }, 0.012, 0.13},
		{"told mass", func(s *Specimen, a *flight.Airframe, _ *Flaws) float64 { return s.Told.Mass / a.Mass }, 0.75, 1.25},
		{"told inertia", func(s *Specimen, a *flight.Airframe, _ *Flaws) float64 { return s.Told.Inertia[0] / a.Inertia[0] }, 0.6, 1.4},
		{"told lag", func(s *Specimen, a *flight.Airframe, _ *Flaws) float64 { return s.Told.Rotors.Lag() / a.Rotors.Lag() }, 0.5, 2},
		{"vibration", func(_ *Specimen, _ *flight.Airframe, f *Flaws) float64 { return f.AccelVibration.Z }, 0.7, 5.4},
		{"cut-off", func(_ *Specimen, _ *flight.Airframe, f *Flaws) float64 { return f.Link.GyroCutoff }, 25, 100},
		{"period", func(s *Specimen, _ *flight.Airframe, _ *Flaws) float64 { return ms(s.Period) }, 4, 20},
		{"delay", func(s *Specimen, _ *flight.Airframe, _ *Flaws) float64 { return ms(s.World.Delay) }, 4, 30},
		{"fixes", func(_ *Specimen, _ *flight.Airframe, f *Flaws) float64 { return ms(f.Position.Interval) }, 8, 200},
	}
	var fleet []Specimen
	for n := range uint64(TuningVehicles) {
		s := FleetVehicle(n + 1)
		if err := s.World.complete(); err != nil {
			t.Fatalf("vehicle %d: %v", n+1, err)
		}
		if err := s.Told.Validate(); err != nil {
			t.Fatalf("what vehicle %d's law is told: %v", n+1, err)
		}
		fleet = append(fleet, s)
	}
	for _, r := range ranges {
		low, high := math.Inf(1), 0.0
		for i := range fleet {
			value := r.of(&fleet[i], &fleet[i].World.Airframe, &fleet[i].World.Flaws)
			low, high = min(low, value), max(high, value)
		}
		near(t, "least "+r.name, low/r.low, 1.03, 0.031)
		near(t, "most "+r.name, high/r.high, 0.97, 0.031)
	}
}

// Published figures are of these very vehicles.
func TestTheFleetIsFixed(t *testing.T) {
	var sum float64
	for n := range uint64(50) {
		s := FleetVehicle(1001 + n)
		a := &s.World.Airframe
		sum += math.Log(a.Mass * a.Aero.Wind * a.Autopilot.RateP[0] * a.Autopilot.RateP[2] * s.Told.Mass * s.RoundTrip.Seconds())
	}
	near(t, "the sum", sum, -405.2003392, 1e-6)
}

// BenchmarkFleet is 4 ms of a fleet vehicle's flight, link and all.
func BenchmarkFleet(b *testing.B) {
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		b.Run(output.String(), func(b *testing.B) {
			var links []*Link
			for n := range uint64(16) {
				s := aloft(n+1, output)
				s.World.Start.Height = 1e7
				links = append(links, connect(b, s.World))
			}
			steps := 0
			for b.Loop() {
				l := links[steps/1000%len(links)]
				for end := time.Duration(steps/1000/len(links)*1000+steps%1000) * tick; l.Time() < end; {
					_, _ = l.Next(time.Second)
					_ = l.Send(l.command)
					l.Truth()
				}
				steps++
			}
		})
	}
}
