package report

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/replay"
)

// Differences gathers how far a replay's commands are from the recorded ones. The zero value is ready to use.
type Differences struct {
	started    bool
	start, now float64 // s, on the recording's clock
	largest    series
}

// Observe suits [replay.Options].
func (d *Differences) Observe(recorded *flight.Tick, replayed flight.Command) {
	if recorded.Status.Rejected {
		return
	}
	d.now = recorded.State.Time.Seconds()
	if !d.started {
		d.started, d.start = true, d.now
	}
	was := &recorded.Command
	off := max(math.Abs(replayed.Throttle-was.Throttle), r3.Norm(r3.Sub(replayed.Rate, was.Rate)))
	for i, motor := range replayed.Motors {
		off = max(off, math.Abs(motor-was.Motors[i]))
	}
	d.largest.add(d.now-d.start, off)
}

// Replay returns the page of a recorded flight whose law was run again.
func Replay(f *Flight, c *replay.Comparison, d *Differences) *Page {
	p := Flights(f)
	p.Subtitle = "Replay · " + p.Subtitle
	p.Tone, p.Verdict = good, fmt.Sprintf("Run again, %s gives the recorded commands on all %d ticks. %s", c.Law, c.Ticks, p.Verdict)
	if f.failed() {
		p.Tone = bad
	}
	if err := c.Err(); errors.Is(err, replay.ErrLawChanged) {
		p.Tone, p.Verdict = neutral, fmt.Sprintf("Run again, %s gives other commands, because %v.", c.Law, err)
	} else if err != nil {
		p.Tone, p.Verdict = bad, fmt.Sprintf("The replay does not confirm the recording: %v.", err)
	}
	p.Tiles = append([]tile{{fmt.Sprintf("%d of %d", c.Differing, c.Ticks), "ticks differ"}}, p.Tiles...)
	if !d.largest.silent() {
		plot := newFlightSet([]*Flight{f}).timeChart(fullWidth)
		plot.add(axis{label: "difference (0 to 1, or rad/s)", fromZero: true}, nil, plot.over("", solid(vermillion), &d.largest)).height = 150
		p.lead(section{
			Title: "Replayed commands", Charts: []*chart{plot},
			Caption: "The largest difference from the recorded motor, throttle or body-rate commands. The other plots show the flight as it was recorded.",
		})
	}
	return p
}

// lead puts a section first, and makes its plot the headline.
func (p *Page) lead(s section) {
	if len(s.Charts) > 0 {
		p.Sections, p.headline = slices.Insert(p.Sections, 0, s), s.Charts[0]
	}
}
