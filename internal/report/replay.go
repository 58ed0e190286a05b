package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
)

// Differences gathers how far a replay's commands are from the recorded ones. The zero value is ready to use.
type Differences struct {
	started    bool
	start, now float64 // s, on the recording's clock
	largest    series
}

// Observe suits [flightlog.ReplayOptions].
func (d *Differences) Observe(recorded *flight.Tick, replayed flight.Command) {
	if recorded.Status.Rejected {
		return
	}
	if d.now = recorded.State.Time.Seconds(); !d.started {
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
func Replay(f *Flight, c *flightlog.Comparison, d *Differences) *Page {
	p := Flights(f)
	p.Subtitle = "Replay · " + p.Subtitle
	p.Tone, p.Verdict = good, fmt.Sprintf("Run again, %s gives the recorded commands on all %d ticks. %s", c.Law, c.Ticks, p.Verdict)
	if f.failed() {
		p.Tone = bad
	}
	if err := c.Err(); err != nil {
		p.Tone, p.Verdict = bad, fmt.Sprintf("The replay does not confirm the recording: %v.", err)
	}
	p.Tiles = append([]tile{{fmt.Sprintf("%d of %d", c.Differing, c.Ticks), "ticks differ"}}, p.Tiles...)
	if !d.largest.silent() {
		plot := newLineup([]*Flight{f}).timeChart(fullWidth)
		plot.add(axis{label: "difference (0 to 1, or rad/s)", fromZero: true}, nil, plot.over("", solid(vermillion), &d.largest)).height = 150
		p.lead(section{
			Title: "Replayed commands", Charts: []*chart{plot},
			Caption: "The largest difference from the recorded motor, throttle or body-rate commands. The other plots show the flight as it was recorded.",
		})
	}
	return p
}

// Forecast returns the page of a logged flight beside which the learner ran. It changes f.
func Forecast(f *Flight, forecast *flightlog.Forecast) *Page {
	f.disturbance, f.prediction = [3]series{}, [3]series{}
	p := Flights(f)
	for _, point := range forecast.Series {
		addVector(&f.disturbance, point.Time, point.Disturbance.Vec())
		addVector(&f.lowPass, point.Time, point.LowPass.Vec())
		addVector(&f.prediction, point.Time, point.Learner.Vec())
	}
	l := newLineup([]*Flight{f})
	l[0].color = blue
	p.lead(section{
		Title: "Disturbance and prediction", Charts: l.each(disturbanceChart),
		Caption: fmt.Sprintf("The angular acceleration that the logged commands do not explain, against what was predicted %.0f ms before. "+
			"The learner started untrained and commanded nothing. The filter was chosen in hindsight.", 1000*forecast.Horizon),
	})

	learner, filter := &forecast.Learner, &forecast.LowPass
	p.Subtitle, p.Tone = "The adaptive law's learner, run beside the logged commands", neutral
	p.Verdict = fmt.Sprintf("Over %.1f s of flight there was no disturbance to predict.", forecast.Seconds)
	if whole := forecast.None.Error; whole > 0 {
		p.Verdict = fmt.Sprintf("Over %.1f s of flight, the learner's error was %.2f of the disturbance, and the best low-pass filter's %.2f.",
			forecast.Seconds, learner.Error/whole, filter.Error/whole)
	}
	p.Warnings = append(p.Warnings, slices.DeleteFunc(slices.Clone(forecast.Warnings), func(w string) bool { return slices.Contains(p.Warnings, w) })...)
	scores := table{Title: "RMS error of the prediction, rad/s²", Head: []string{"", "roll", "pitch", "yaw", "all"}}
	p.Tiles = nil
	for _, rival := range []struct {
		name string
		*flightlog.Predictor
	}{{"no prediction", &forecast.None}, {"best low-pass filter", filter}, {"learner", learner}} {
		cells := []string{rival.name}
		for _, rms := range append(rival.ByAxis[:], rival.Error) {
			cells = append(cells, fmt.Sprintf("%.3f", rms))
		}
		scores.Rows = append(scores.Rows, row{Cells: cells})
		p.Tiles = append(p.Tiles, tile{fmt.Sprintf("%.3f rad/s²", rival.Error), "RMS error, " + rival.name})
	}
	p.Tables = append([]table{scores, modelTable(forecast.Model)}, p.Tables...)
	return p
}

func modelTable(m *flightlog.Model) table {
	t := table{Title: "The model of the commands", Head: []string{"", "value", "basis"}}
	for i, name := range axisNames {
		t.Rows = append(t.Rows, row{Cells: []string{fmt.Sprintf("%s, rad/s² per unit of %s", name, m.Drive), fmt.Sprintf("%.4g", m.Effectiveness[i]), string(m.Basis[i])}})
	}
	t.Rows = append(t.Rows, row{Cells: []string{"lag and delay", fmt.Sprintf("%.0f ms, %.0f ms", 1000*m.Lag, 1000*m.Delay), string(m.TimingBasis)}})
	return t
}

// lead puts a section first, and makes its plot the headline.
func (p *Page) lead(s section) {
	if len(s.Charts) > 0 {
		p.Sections, p.headline = slices.Insert(p.Sections, 0, s), s.Charts[0]
	}
}
