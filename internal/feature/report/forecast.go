package report

import (
	"fmt"
	"slices"

	"github.com/flightctl/flightctl/flightlog/forecast"
	"github.com/flightctl/flightctl/flightlog/identify"
)

// Forecast returns the page of a logged flight beside which the learner ran. It changes f.
func Forecast(f *Flight, foreseen *forecast.Forecast) *Page {
	f.disturbance, f.prediction = [3]series{}, [3]series{}
	p := Flights(f)
	for _, point := range foreseen.Series {
		addVector(&f.disturbance, point.Time, point.Disturbance.Vec())
		addVector(&f.lowPass, point.Time, point.LowPass.Vec())
		addVector(&f.prediction, point.Time, point.Learner.Vec())
	}
	l := newFlightSet([]*Flight{f})
	l[0].color = blue
	p.lead(section{
		Title: "Disturbance and prediction", Charts: l.each(disturbanceChart),
		Caption: fmt.Sprintf("The angular acceleration that the logged commands do not explain, against what was predicted %.0f ms before. "+
			"The learner started untrained and commanded nothing. The filter was chosen in hindsight.", 1000*foreseen.Horizon),
	})

	learner, filter := &foreseen.Learner, &foreseen.LowPass
	p.Subtitle, p.Tone = "The adaptive law's learner, run beside the logged commands", neutral
	p.Verdict = fmt.Sprintf("Over %.1f s of flight there was no disturbance to predict.", foreseen.Seconds)
	if whole := foreseen.None.Error; whole > 0 {
		p.Verdict = fmt.Sprintf("Over %.1f s of flight, the learner's error in the moment was %.2f of the disturbance, and the best low-pass filter's %.2f.",
			foreseen.Seconds, learner.Error/whole, filter.Error/whole)
	}
	p.Warnings = append(p.Warnings, slices.DeleteFunc(slices.Clone(foreseen.Warnings), func(w string) bool { return slices.Contains(p.Warnings, w) })...)
	p.Tiles = nil
	var tables []table
	for _, q := range foreseen.Quantities() {
		tables = append(tables, forecastTable(q))
		p.Tiles = append(p.Tiles,
			tile{fmt.Sprintf("%.3f %s", q.LowPass.Error, q.Unit), "RMS error in the " + q.Name + ", best low-pass filter"},
			tile{fmt.Sprintf("%.3f %s", q.Learner.Error, q.Unit), "RMS error in the " + q.Name + ", learner"})
	}
	p.Tables = slices.Concat(tables, []table{modelTable(foreseen.Model)}, p.Tables)
	return p
}

func forecastTable(q forecast.Quantity) table {
	t := table{
		Title: fmt.Sprintf("RMS error in the %s %.0f ms ahead, %s", q.Name, 1000*q.Horizon, q.Unit),
		Head:  []string{"", q.Axes[0], q.Axes[1], q.Axes[2], "all"},
	}
	for _, rival := range q.Rivals() {
		cells := []string{rival.Name}
		for _, rms := range append(rival.ByAxis[:], rival.Error) {
			cells = append(cells, fmt.Sprintf("%.3f", rms))
		}
		t.Rows = append(t.Rows, row{Cells: cells})
	}
	return t
}

func modelTable(m *identify.Model) table {
	t := table{Title: "The model of the commands", Head: []string{"", "value", "basis"}}
	for i, name := range axisNames {
		t.Rows = append(t.Rows, row{Cells: []string{fmt.Sprintf("%s, rad/s² per unit of %s", name, m.Input), fmt.Sprintf("%.4g", m.Effectiveness[i]), string(m.Basis[i])}})
	}
	t.Rows = append(t.Rows, row{Cells: []string{"lag and delay", fmt.Sprintf("%.0f ms, %.0f ms", 1000*m.Lag, 1000*m.Delay), string(m.TimingBasis)}})
	return t
}
