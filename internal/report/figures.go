package report

import (
	"fmt"

	"github.com/flightctl/flightctl/sim/scenario"
)

// figures are those of a flight as people read them.
var figures = []struct {
	label, format string
	of            func(*scenario.Result) scenario.Figure
}{
	{"attitude error, RMS", "%.3f°", func(r *scenario.Result) scenario.Figure { return r.AttitudeDeg }},
	{"  tilt", "%.3f°", func(r *scenario.Result) scenario.Figure { return r.TiltDeg }},
	{"  yaw", "%.3f°", func(r *scenario.Result) scenario.Figure { return r.YawDeg }},
	{"attitude error, peak", "%.2f°", func(r *scenario.Result) scenario.Figure { return r.PeakDeg }},
	{"true tilt error, RMS", "%.3f°", func(r *scenario.Result) scenario.Figure { return r.TrueTiltDeg }},
	{"position error, RMS", "%.3f m", func(r *scenario.Result) scenario.Figure { return r.Position }},
	{"rotation", "%.0f°", func(r *scenario.Result) scenario.Figure { return r.RotationDeg }},
	{"height lost", "%.2f m", func(r *scenario.Result) scenario.Figure { return r.HeightLost }},
	{"final position error", "%.2f m", func(r *scenario.Result) scenario.Figure { return r.FinalError }},
	{"motor activity", "%.2f rad/s", func(r *scenario.Result) scenario.Figure { return r.Activity }},
}

// Figures returns a row for each figure that any of the results has: its label,
// then a cell for each result. The terminal and the page show the same rows.
func Figures(results ...scenario.Result) [][]string {
	var rows [][]string
	for _, figure := range figures {
		cells, known := []string{figure.label}, false
		for i := range results {
			cell := "-"
			if value := figure.of(&results[i]); value.Known() {
				cell, known = fmt.Sprintf(figure.format, value), true
			}
			cells = append(cells, cell)
		}
		if known {
			rows = append(rows, cells)
		}
	}
	return rows
}
