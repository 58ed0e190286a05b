package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/latest"
	"github.com/flightctl/flightctl/internal/testkit/alloctest"
	"github.com/flightctl/flightctl/sim/scenario"
)

func header(law string) record.Header {
	return record.Header{
		Config:   controller.Config{Airframe: flight.Airframe{Name: "x500"}, Law: law, Output: flight.BodyRates},
		Scenario: "hover", Source: "hil", Simulated: true,
	}
}

// noisyTick fills every plot with noise, which is what takes most room.
func noisyTick(at time.Duration, random *rand.Rand) flight.Tick {
	n := random.Float64
	v := func() r3.Vec { return r3.Vec{X: n(), Y: n(), Z: n()} }
	small := func() flight.Rotation { return flight.Exp(r3.Scale(0.01, v())) }
	return flight.Tick{
		State:    flight.State{Time: at, Attitude: small(), Rate: v(), Position: v(), Valid: flight.HasNavigation},
		Setpoint: flight.Setpoint{Hold: flight.HoldPosition, Position: v()},
		Command:  flight.Command{Rate: v(), Throttle: n()},
		Status: flight.Status{
			Supervision: flight.Active + flight.Supervision(random.IntN(2)), Share: n(), Airborne: true, Saturated: at/time.Second%8 == 0,
			Target: small(), Disturbance: v(), Prediction: v(), HiddenNorm: n(), OutputNorm: n(), Delay: time.Duration(1e7 * n()),
		},
		Truth:  flight.Truth{Known: true, Attitude: small(), Wind: v(), Motors: flight.Motors{n(), n(), n(), n()}},
		Scored: true, Latency: time.Duration(1 + 1e5*n()), Lateness: time.Duration(1e5 * n()),
	}
}

// noisyFlight lets change alter each tick.
func noisyFlight(h record.Header, length, step time.Duration, change func(*flight.Tick)) *Flight {
	c, random := Collect(h), rand.New(rand.NewPCG(1, 2))
	for at := time.Duration(0); at < length; at += step {
		tick := noisyTick(at, random)
		if change != nil {
			change(&tick)
		}
		c.Observe(&tick)
	}
	return c.Close()
}

func render(t *testing.T, p *Page, name string) string {
	t.Helper()
	var out strings.Builder
	if err := p.Write(&out, name, "v0"); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(out.String(), "NaN") || strings.Contains(out.String(), "Inf") {
		t.Errorf("%s holds a number that is not finite", name)
	}
	return out.String()
}

func TestAnHourStaysSmallAndKeepsItsPeak(t *testing.T) {
	h, step := header("adaptive"), 100*time.Millisecond // that fills every bucket
	h.Config.Period = step
	f := noisyFlight(h, time.Hour, step, func(tick *flight.Tick) {
		if tick.State.Time == 2345*time.Second {
			tick.State.Attitude, tick.Status.Target = flight.FromEuler(40*flight.Degree, 0, 0), flight.Level()
		}
	})
	other := *f
	other.Result.Scenario = "figure8"
	for _, flights := range [][]*Flight{{f}, slices.Repeat([]*Flight{f}, MaxFlights), append(slices.Repeat([]*Flight{f}, MaxFlights-1), &other)} {
		p, count := Flights(flights...), len(flights)
		if size := len(render(t, p, "hour.html")); size >= 5_000_000 {
			t.Errorf("%d flights take %d bytes", count, size)
		} else {
			t.Logf("%d flights take %d bytes", count, size)
		}
		tracking := p.Sections[slices.IndexFunc(p.Sections, func(s section) bool { return s.Title == "Tracking error" })]
		if y := tracking.Charts[0].panels[1].y; y.label != "attitude error (°)" || math.Abs(y.high-40) > 1e-6 {
			t.Errorf("%s reaches %g, want 40", y.label, y.high)
		}
	}
	if len(f.events) != maxEvents || f.omitted == 0 || f.events[maxEvents-1].at < 3590 {
		t.Errorf("%d events are kept, and %d left out", len(f.events), f.omitted)
	}
}

func TestEveryPlotIsThereAndEveryAxisHasAUnit(t *testing.T) {
	p := Flights(noisyFlight(header("adaptive"), 6*time.Second, 4*time.Millisecond, nil))
	var titles []string
	for _, s := range p.Sections {
		titles = append(titles, s.Title)
		for _, c := range s.Charts {
			for _, panel := range c.panels {
				if !strings.HasSuffix(c.x.label, ")") || !strings.HasSuffix(panel.y.label, ")") && !strings.HasSuffix(panel.y.label, "norm") {
					t.Errorf("%s plots %q against %q", s.Title, panel.y.label, c.x.label)
				}
			}
		}
	}
	const want = "Attitude, Tracking error, Body rates, Wind, Disturbance and prediction, Learning, Motors, Error spectrum, Path, Timing, Events"
	if got := strings.Join(titles, ", "); got != want {
		t.Errorf("the sections are %s", got)
	}
}

func TestThePageShowsWhichFactorLoweredTheGains(t *testing.T) {
	f := noisyFlight(header("adaptive"), 10*time.Second, 10*time.Millisecond, func(tick *flight.Tick) {
		status := &tick.Status
		status.Supervision, status.Gains = flight.Active, flight.GainFactors{Yield: 1, Resonance: 1, Slew: 1, Saturation: 1, Oscillation: 1}
		if tick.State.Time > 5*time.Second {
			status.Yield, status.Gains.Yield = flight.Contact, 0
		}
	})
	page := render(t, Flights(f), "flight.html")
	if !strings.Contains(page, "load or contact") || !strings.Contains(page, "law: yielding to a contact") || strings.Contains(page, "slew limit") {
		t.Error("the page does not name the contact, and that alone")
	}
}

func TestObserveNeitherWaitsNorAllocatesInRealTime(t *testing.T) {
	h := header("adaptive")
	c := &Collector{queue: latest.NewQueue[flight.Tick](8, false), done: make(chan struct{}), gatherer: newGatherer(&h)} // nothing drains it
	tick := noisyTick(0, rand.New(rand.NewPCG(1, 2)))
	if allocations := testing.AllocsPerRun(99, func() { c.Observe(&tick) }); allocations != 0 {
		t.Errorf("%g allocations", allocations)
	}
	close(c.done)
	if warnings := c.Close().warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "lack 92 ticks") {
		t.Errorf("warnings: %q", warnings)
	}
}

// Garbage would have the collector of memory compete with the control thread.
func TestGatheringASteadyFlightMakesNoGarbage(t *testing.T) {
	h := header("adaptive")
	allocations := alloctest.Count(func() func() {
		g, tick := newGatherer(&h), noisyTick(0, rand.New(rand.NewPCG(1, 2)))
		return func() {
			for range 3 * maxTrack {
				tick.State.Time += 4 * time.Millisecond
				g.add(&tick)
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%d allocations", allocations)
	}
}

func TestAPeakThatLeavesTheScaleIsNamed(t *testing.T) {
	f := noisyFlight(header("adaptive"), 6*time.Second, 4*time.Millisecond, func(tick *flight.Tick) {
		if tick.Scored = tick.State.Time > time.Second; tick.State.Time == 400*time.Millisecond {
			tick.State.Position, tick.Setpoint.Position = r3.Vec{X: 77}, r3.Vec{}
		}
	})
	if p := Flights(f); p.headline.panels[0].y.high > 3 || !strings.Contains(render(t, p, "plot.svg"), "off scale, to 77") {
		t.Errorf("the scale reaches %g, or the peak is not named", p.headline.panels[0].y.high)
	}
}

func TestOddFlightsStillDraw(t *testing.T) {
	for name, change := range map[string]func(*flight.Tick){
		"all rejected": func(tick *flight.Tick) { tick.Status.Rejected = true },
		"at rest": func(tick *flight.Tick) {
			*tick = flight.Tick{State: flight.State{Time: tick.State.Time, Attitude: flight.Level(), Valid: flight.HasNavigation}}
		},
		"not finite": func(tick *flight.Tick) {
			tick.Status.Target, tick.Truth.Wind.X, tick.State.Position.Y = flight.Rotation{Real: math.NaN()}, math.Inf(1), 1e300
		},
		"years apart": func(tick *flight.Tick) { tick.State.Time *= 1e9 },
	} {
		t.Run(name, func(t *testing.T) {
			for _, length := range []time.Duration{0, time.Millisecond, time.Second} {
				render(t, Flights(noisyFlight(header("pd"), length, 4*time.Millisecond, change)), "odd.html")
			}
		})
	}
}

func TestTheVerdictClaimsNoMoreThanIsKnown(t *testing.T) {
	flown := func(law string, outcome flight.Outcome, position scenario.Figure, change func(*flight.Tick)) *Flight {
		f := noisyFlight(header(law), time.Second, 4*time.Millisecond, change)
		if outcome.Ending != flight.NotFlown {
			f.Result.Outcome, f.Result.Position = outcome, position
		}
		return f
	}
	ours, rival := flown("adaptive", scenario.Completed, 0.1, nil), flown("pid", scenario.Completed, 0.4, nil)
	other := flown("pid", scenario.Completed, 0.4, nil)
	other.Result.Scenario = "figure8"
	for _, c := range []struct {
		flights []*Flight
		tone    tone
		want    string
	}{
		{[]*Flight{rival, ours}, good, "adaptive has 0.25 of pid's RMS position error, in the same wind"},
		{[]*Flight{flown("pid", scenario.Completed, 0.4, func(tick *flight.Tick) { tick.Truth.Wind.X++ }), ours}, good, "wind may differ"},
		{[]*Flight{other, ours}, good, "different flights"},
		{[]*Flight{rival, flown("adaptive", flight.Failed.Because("crashed: ground contact"), 0.01, nil)}, bad, "adaptive did not complete the flight: crashed"},
		{[]*Flight{flown("pd", flight.Outcome{}, 0, nil)}, neutral, "no crash was recorded"},
		{[]*Flight{flown("pd", flight.Outcome{}, 0, func(tick *flight.Tick) { tick.Truth.Grounded = true })}, bad, "ground contact"},
		{[]*Flight{flown("pd", flight.Outcome{}, 0, func(tick *flight.Tick) {
			tick.Status.Supervision, tick.Status.Reason = flight.HandBack, flight.TiltLimit
		})}, bad, "handed back: tilt limit"},
	} {
		if p := Flights(c.flights...); p.Tone != c.tone || !strings.Contains(p.Verdict, c.want) {
			t.Errorf("%s: %s\nwant %s: %s", p.Tone, p.Verdict, c.tone, c.want)
		}
	}
}

func TestABenchmarksVerdictIsThatOfItsRules(t *testing.T) {
	c := &scenario.Comparison{Vehicles: enoughSeeds, Subject: "adaptive", Laws: []string{"adaptive"}}
	c.Cells = []scenario.Cell{{Scenario: "level", Law: "adaptive", Flights: 1, ScoredOn: scenario.Attitude, Error: scenario.Interval{Mean: 1, Low: 1, High: 1}}}
	c.Margins = []scenario.LoopMargins{{Law: "adaptive", Loop: "roll", Vehicles: 1, Median: scenario.Margins{Peak: 1.8}, Worst: scenario.Margins{Peak: 2.4}}}
	c.Rules = []scenario.Rule{{Name: "no-crash", Holds: true}, {Name: "margin: roll"}}
	p := Benchmark(c)
	if page := render(t, p, "bench.html"); p.Tone != bad || !strings.Contains(p.Verdict, "fails 1 of 2 rules") || !strings.Contains(page, "sensitivity peak (ratio)") {
		t.Errorf("%s: %s", p.Tone, p.Verdict)
	}
}

// markup would run, fetch or close an element if it were not kept as text.
const markup = `</text></svg><script>document.title="ran"</script><img src=x>` + "\x1b[2J\u202e&lt;"

func markedUpPage() *Page {
	h := header(markup)
	h.Scenario, h.Source, h.Config.Airframe.Name = markup, markup, markup
	a, b := noisyFlight(h, 5*time.Second, 4*time.Millisecond, nil), noisyFlight(h, 5*time.Second, 4*time.Millisecond, nil)
	a.name, a.warnings = `<img src=x>`, []string{markup}
	a.addEvent(event{text: markup})
	return Flights(a, b)
}

func TestTextStaysText(t *testing.T) {
	p := markedUpPage()
	for _, name := range []string{"page.html", "plot.svg"} {
		out := render(t, p, name)
		if strings.Contains(out, "<script") || strings.Contains(out, "<img") || strings.ContainsAny(out, "\x1b\u202e") {
			t.Errorf("%s holds the markup itself", name)
		}
		if !strings.Contains(out, "&lt;script&gt;") {
			t.Errorf("%s has lost the text", name)
		}
	}
	for decoder := xml.NewDecoder(bytes.NewReader(p.headline.svg())); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatalf("the SVG is not well formed: %v", err)
		}
	}
}
