package loop_test

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

const (
	ms     = time.Millisecond
	period = 4 * ms
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func still(at time.Duration) flight.State {
	return flight.State{Time: at, Attitude: flight.Level(), Airborne: true, Valid: flight.HasAirborne | flight.HasNavigation}
}

type source func(time.Duration) (flight.State, error)

func (s source) Next(timeout time.Duration) (flight.State, error) { return s(timeout) }

type sink func(flight.Command) error

func (s sink) Send(c flight.Command) error { return s(c) }

// stream gives samples of these times, and no clock.
func stream(times ...time.Duration) source {
	return func(time.Duration) (flight.State, error) {
		if len(times) == 0 {
			return flight.State{}, io.EOF
		}
		next := times[0]
		times = times[1:]
		return still(next), nil
	}
}

// link gives samples on the clock of a synctest bubble, and is then silent.
type link struct {
	start   time.Time
	samples []delivery
	arrived time.Time
}

type delivery struct{ at, stamp time.Duration }

func (l *link) Arrived() time.Time { return l.arrived }

func (l *link) Next(timeout time.Duration) (flight.State, error) {
	if len(l.samples) == 0 || l.samples[0].at > time.Since(l.start)+timeout {
		time.Sleep(timeout)
		return flight.State{}, os.ErrDeadlineExceeded
	}
	next := l.samples[0]
	l.samples, l.arrived = l.samples[1:], l.start.Add(next.at)
	time.Sleep(time.Until(l.arrived))
	return still(next.stamp), nil
}

// punctual returns a link with n samples on time.
func punctual(n int) *link {
	l := &link{start: time.Now()}
	for i := range time.Duration(n) {
		l.samples = append(l.samples, delivery{i * period, i * period})
	}
	return l
}

// wire returns a loop that holds level under an autopilot, and the ticks that it will have made.
func wire(from loop.Source) (loop.Config, *[]flight.Tick) {
	var ticks []flight.Tick
	airframe := must(flight.BuiltIn("x500"))
	return loop.Config{
		Source: from, Sink: sink(func(flight.Command) error { return nil }),
		Controller: must(controller.New(controller.Config{Airframe: airframe, Law: "pd", Limits: controller.Limits{HandBack: true}})),
		Guide: func(flight.State, flight.Status) loop.Guidance {
			return loop.Guidance{Setpoint: flight.Setpoint{Hold: flight.HoldAttitude, Attitude: flight.Level(), Thrust: airframe.Weight()}}
		},
		Observe: func(tick *flight.Tick) { ticks = append(ticks, *tick) },
	}, &ticks
}

func TestStreamsAreThinnedToTheRate(t *testing.T) {
	for _, c := range []struct {
		name            string
		hertz, jitter   float64 // jitter is a share of the interval
		rate            float64
		least, greatest time.Duration
	}{
		{"on time", 250, 0, 250, 4 * ms, 4 * ms},
		{"jittery", 250, 0.3, 250, ms, 7 * ms},
		{"a fast clock", 252, 0.1, 252, 3 * ms, 5 * ms},
		{"a third of the rate", 250.0 / 3, 0.1, 250.0 / 3, 9 * ms, 15 * ms},
		{"twice, drifting", 500.5, 0.1, 250.25, 3500 * time.Microsecond, 4500 * time.Microsecond},
		{"four times", 1000, 0.1, 250, 3700 * time.Microsecond, 4300 * time.Microsecond},
		{"no multiple", 400, 0, 250, 2 * ms, 5 * ms},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		times := make([]time.Duration, int(10*c.hertz))
		for i := range times {
			times[i] = time.Hour + time.Duration(math.Round((float64(i)+c.jitter*(2*random.Float64()-1))/c.hertz*1e9))
		}
		cfg, ticks := wire(stream(times...))
		summary := must(loop.Run(t.Context(), cfg))
		if math.Abs(float64(summary.Ticks)/10/c.rate-1) > 0.02 || summary.Ticks+summary.Skipped != len(times) {
			t.Errorf("%s: %d ticks and %d skipped in 10 s", c.name, summary.Ticks, summary.Skipped)
		}
		for i, tick := range (*ticks)[1:] {
			if step := tick.State.Time - (*ticks)[i].State.Time; step < c.least || step > c.greatest {
				t.Errorf("%s: tick %d comes after %v", c.name, i+1, step)
				break
			}
		}
	}
}

func TestAGapIsNotMadeUp(t *testing.T) {
	times := []time.Duration{0, 1 * ms, 2 * ms, 100 * ms, 101 * ms, 102 * ms, 103 * ms, 104 * ms, 105 * ms}
	want := []time.Duration{0, 100 * ms, 104 * ms}
	cfg, ticks := wire(stream(times...))
	must(loop.Run(t.Context(), cfg))
	if !slices.EqualFunc(*ticks, want, func(tick flight.Tick, at time.Duration) bool { return tick.State.Time == at }) {
		t.Errorf("there are %d ticks, want them at %v", len(*ticks), want)
	}
}

func TestSilenceTicksOnDeadlinesAndHandsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, ticks := wire(punctual(10))
		summary := must(loop.Run(t.Context(), cfg))
		if summary.Last.Supervision != flight.HandBack || summary.Last.Reason != flight.StaleData || summary.Overdue != 50 {
			t.Fatalf("ended as %v (%v) after %d overdue ticks", summary.Last.Supervision, summary.Last.Reason, summary.Overdue)
		}
		good := (*ticks)[9]
		for i, tick := range (*ticks)[10:] {
			if tick.State.Overdue != time.Duration(i+2)*period || tick.State.Time != good.State.Time || tick.Command != good.Command {
				t.Fatalf("deadline tick %d is %v overdue, with the command %v", i, tick.State.Overdue, tick.Command)
			}
		}
	})
}

func TestFlightGoesOnAfterAShortSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := punctual(40)
		l.samples = slices.Delete(l.samples, 10, 20)
		cfg, ticks := wire(l)
		must(loop.Run(t.Context(), cfg))
		if before, after := (*ticks)[18], (*ticks)[19]; !before.Status.Rejected || after.Status.Rejected || after.State.Time != 20*period {
			t.Errorf("around the silence's end the states are %+v and %+v", before.State, after.State)
		}
	})
}

func TestAFrozenClockIsSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := punctual(1000)
		for i := range l.samples {
			l.samples[i].stamp = min(l.samples[i].stamp, 5*period)
		}
		simulated := source(func(time.Duration) (flight.State, error) { return still(0), nil })
		for _, from := range []loop.Source{l, simulated} {
			cfg, _ := wire(from)
			if summary := must(loop.Run(t.Context(), cfg)); summary.Last.Reason != flight.StaleData || summary.Overdue != 50 {
				t.Errorf("%T ended for %v after %d overdue ticks", from, summary.Last.Reason, summary.Overdue)
			}
		}
		if len(l.samples) < 900 {
			t.Errorf("the loop waited through %d samples", 1000-len(l.samples))
		}
	})
}

func TestTimeoutWaitsForASlowWorld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := punctual(10)
		for i := range l.samples {
			l.samples[i].at *= 100
		}
		cfg, _ := wire(l)
		cfg.Timeout = time.Second
		if summary := must(loop.Run(t.Context(), cfg)); summary.Ticks != 11 || summary.Overdue != 1 {
			t.Errorf("%d ticks, of which %d overdue", summary.Ticks, summary.Overdue)
		}
	})
}

func TestNothingIsSentWithoutAFirstSample(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, _ := wire(punctual(0))
		if summary, err := loop.Run(t.Context(), cfg); !errors.Is(err, loop.ErrNoSamples) || summary.Ticks != 0 {
			t.Errorf("%d ticks, and the error %v", summary.Ticks, err)
		}
	})
}

func TestLatencyLatenessAndOverruns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, ticks := wire(punctual(200))
		cfg.Sink = sink(func(flight.Command) error {
			if time.Sleep(100 * time.Microsecond); len(*ticks) == 50 {
				time.Sleep(5 * ms)
			}
			return nil
		})
		s := must(loop.Run(t.Context(), cfg))
		if s.Latency.P50.Round(10*time.Microsecond) != 100*time.Microsecond || s.Latency.Max != 5100*time.Microsecond ||
			s.Lateness.P99 != 0 || s.Lateness.Max != 1100*time.Microsecond || s.Overruns != 1 || !strings.Contains(s.Timing(), "max 5.1ms") {
			t.Error(s.Timing())
		}
		if next := (*ticks)[51]; next.Lateness != 1100*time.Microsecond || next.Latency != 1200*time.Microsecond {
			t.Errorf("the tick after the overrun is %v late, with a latency of %v", next.Lateness, next.Latency)
		}
	})
}

func TestEveryEndKeepsTheSummary(t *testing.T) {
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		at3  func(cancel func()) (done bool, err error) // called in the fourth tick
		ends func(error) bool
	}{
		"done":   {func(func()) (bool, error) { return true, nil }, func(err error) bool { return err == nil }},
		"sink":   {func(func()) (bool, error) { return false, broken }, func(err error) bool { return errors.Is(err, broken) }},
		"cancel": {func(cancel func()) (bool, error) { cancel(); return false, nil }, func(err error) bool { return errors.Is(err, context.Canceled) }},
		"panic": {func(func()) (bool, error) { panic("oops") }, func(err error) bool {
			p, ok := errors.AsType[*loop.PanicError](err)
			return ok && strings.Contains(p.Error(), "oops") && strings.Contains(string(p.Stack), "loop_test.go")
		}},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		cfg, _ := wire(stream(0, period, 2*period, 3*period, 4*period))
		var sendErr error
		guide := cfg.Guide
		cfg.Guide = func(s flight.State, status flight.Status) loop.Guidance {
			guidance := guide(s, status)
			if s.Time == 3*period {
				guidance.Done, sendErr = c.at3(cancel)
			}
			return guidance
		}
		cfg.Sink, cfg.RealTime = sink(func(flight.Command) error { return sendErr }), true
		want := 3
		if name == "cancel" {
			want = 4 // a tick that has begun is finished
		}
		if summary, err := loop.Run(ctx, cfg); !c.ends(err) || summary.Ticks != want || summary.Last.Supervision != flight.Active {
			t.Errorf("%s: %d ticks, %v, and the error %v", name, summary.Ticks, summary.Last.Supervision, err)
		}
		cancel()
	}
	if _, err := loop.Run(t.Context(), loop.Config{}); err == nil {
		t.Error("a loop with no ends ran")
	}
}

func TestATickAllocatesNothing(t *testing.T) {
	airframe := must(flight.BuiltIn("x500"))
	allocations := func(duration time.Duration) float64 {
		return testing.AllocsPerRun(3, func() {
			vehicle := must(sim.New(sim.Config{Airframe: airframe, Start: sim.Start{Height: 10}}))
			must(loop.Run(t.Context(), loop.Config{
				Source: vehicle, Sink: vehicle, Truth: vehicle.Truth,
				Controller: must(controller.New(controller.Config{Airframe: airframe})),
				Guide: func(s flight.State, _ flight.Status) loop.Guidance {
					return loop.Guidance{Setpoint: flight.Setpoint{Hold: flight.HoldPosition, Position: r3.Vec{Z: -10}}, Done: s.Time > duration}
				},
			}))
		})
	}
	// Setting up may vary by a few, when a pool has been emptied.
	if short, long := allocations(period), allocations(1000*period); long > short+10 {
		t.Errorf("%v allocations in 2 ticks, and %v in 1,000", short, long)
	}
}
