package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/plot/plotter"

	"github.com/flightctl/flightctl/flight"
)

const (
	firstCell = 0.3 // m
	maxCells  = 300
)

// field is the force that was learned and the one that was there, over the ground that was flown.
// Its cells grow with the path, and each keeps the mean of its last visits.
type field struct {
	cells     []cell
	doublings int
	last      float64 // s
	hasTruth  bool    // a simulator has told the force
}

type cell struct {
	seconds                  float64
	position, learned, truth r3.Vec // m and m/s², world
}

func (f *field) size() float64 { return math.Ldexp(firstCell, f.doublings) }

func (f *field) add(t float64, position r3.Vec, tick *flight.Tick) {
	dt := min(t-f.last, 0.1)
	f.last = t
	visit := cell{dt, position, tick.Status.LearnedForce, tick.Truth.AirForce}
	if dt <= 0 || !drawable(flight.Length(position)+flight.Length(visit.learned)+flight.Length(visit.truth)) {
		return
	}
	f.hasTruth = f.hasTruth || visit.truth != r3.Vec{}
	for f.put(visit); len(f.cells) > maxCells; {
		fine := f.cells
		f.cells, f.doublings = nil, f.doublings+1
		for _, c := range fine {
			f.put(c)
		}
	}
}

func (f *field) put(visit cell) {
	const memory = 0.4 // s in a cell: about two passes
	size := f.size()
	i := slices.IndexFunc(f.cells, func(c cell) bool {
		return r3.Norm2(flight.Horizontal(r3.Sub(c.position, visit.position))) < size*size*0.6
	})
	if i < 0 {
		f.cells = append(f.cells, visit)
		return
	}
	c := &f.cells[i]
	c.seconds = min(memory, c.seconds+visit.seconds)
	share := min(1, visit.seconds/c.seconds)
	c.learned, c.truth = flight.Toward(c.learned, visit.learned, share), flight.Toward(c.truth, visit.truth, share)
}

// forces returns one kind of force in each cell, level and less its mean.
func (f *field) forces(of func(*cell) r3.Vec) []r3.Vec {
	var mean r3.Vec
	for i := range f.cells {
		mean = flight.AddScaled(mean, 1/float64(len(f.cells)), of(&f.cells[i]))
	}
	forces := make([]r3.Vec, len(f.cells))
	for i := range forces {
		forces[i] = flight.Horizontal(r3.Sub(of(&f.cells[i]), mean))
	}
	return forces
}

// mapped reports whether a map of the place was flown for a good part of the flight, and not only by chance.
func (f *Flight) mapped() bool {
	const least = 0.25 // of the flight
	flown := 0
	for _, b := range f.mapWeight.buckets {
		if b.low.Y > 0.5 {
			flown++
		}
	}
	return flown > 0 && float64(flown) > least*float64(len(f.mapWeight.buckets))
}

func (l flightSet) placeSection() section {
	s := section{Title: "Place"}
	for i := range l {
		if l[i].mapped() {
			s.Charts = append(s.Charts, fieldCharts(&l[i])...)
			s.Caption = "The level force that the law had learned to expect on its last passes, from above, beside the air's true force where a simulator knows it. " +
				"Each is less its mean, which feedback cancels. "
		}
	}
	if len(l.subject().laps.done) > 1 && (len(l) == 1 || l.oneTask()) {
		c := l.timeChart(fullWidth)
		l.addLapErrors(c)
		for i := range c.panels[0].curves {
			if len(c.panels[0].curves) == len(l) {
				c.panels[0].curves[i].name = l.key(l[i], "")
			}
		}
		s.Charts, s.Caption = append(s.Charts, c), s.Caption+"The position error lap by lap."
	}
	return s
}

func fieldCharts(e *entry) []*chart {
	f := &e.field
	learned, truth := f.forces(func(c *cell) r3.Vec { return c.learned }), f.forces(func(c *cell) r3.Vec { return c.truth })
	longest := 1e-3 // m/s²
	for _, force := range slices.Concat(learned, truth) {
		longest = max(longest, flight.Length(force))
	}
	scale := 3 * f.size() / longest // m per m/s²
	draw := func(title string, shade color.Color, forces []r3.Vec) *chart {
		c := &chart{title: title, width: columnWidth(2), x: axis{label: trackLabels[east]}, square: true}
		arrows := curve{name: fmt.Sprintf("force: 1 m stands for %.2g m/s²", 1/scale), line: solid(shade)}
		for i, force := range forces {
			arrows.runs = append(arrows.runs, arrow(f.cells[i].position, r3.Scale(scale, force)))
		}
		c.add(axis{label: trackLabels[north]}, nil, curve{name: "path", line: solid(silver), runs: e.plannedPath.view(east, north)}, arrows).height = 300
		return c
	}
	charts := []*chart{draw(e.label+": learned", e.color, learned)}
	if f.hasTruth {
		charts = append(charts, draw("true", ink, truth))
		shareScales(charts)
		charts[0].x.include(charts[1].x.low, charts[1].x.high)
		charts[1].x = charts[0].x
	}
	return charts
}

// arrow returns one stroke that draws a shaft and its head, from above.
func arrow(from, length r3.Vec) (stroke plotter.XYs) {
	const (
		barb   = 0.25 // of the length
		spread = 0.1
	)
	tip := r3.Add(from, length)
	neck, side := flight.AddScaled(tip, -barb, length), r3.Vec{X: -spread * length.Y, Y: spread * length.X}
	for _, p := range [...]r3.Vec{from, tip, r3.Add(neck, side), tip, r3.Sub(neck, side)} {
		stroke = append(stroke, plotter.XY{X: p.Y, Y: p.X})
	}
	return stroke
}
