package score

import "fmt"

// rows are a flight's figures as people read them, the truth first.
var rows = []struct {
	label, format string
	of            func(*Result) Figure
}{
	{"true position error, RMS", "%.3f m", func(r *Result) Figure { return r.besideEstimate(r.TruePosition) }},
	{"true tilt error, RMS", "%.3f°", func(r *Result) Figure { return r.besideEstimate(r.TrueTiltDeg) }},
	{"attitude error, RMS", "%.3f°", func(r *Result) Figure { return r.AttitudeDeg }},
	{"  tilt", "%.3f°", func(r *Result) Figure { return r.TiltDeg }},
	{"  yaw", "%.3f°", func(r *Result) Figure { return r.YawDeg }},
	{"attitude error, peak", "%.2f°", func(r *Result) Figure { return r.PeakDeg }},
	{"position error, RMS", "%.3f m", func(r *Result) Figure { return r.Position }},
	{"rotation", "%.0f°", func(r *Result) Figure { return r.RotationDeg }},
	{"height lost", "%.2f m", func(r *Result) Figure { return r.HeightLost }},
	{"final position error", "%.2f m", func(r *Result) Figure { return r.FinalError }},
	{"greatest tilt", "%.1f°", func(r *Result) Figure { return r.MaxTiltDeg }},
	{"body rate, RMS", "%.1f°/s", func(r *Result) Figure { return r.BodyRateDeg }},
	{"motor activity", "%.2f rad/s", func(r *Result) Figure { return r.Activity }},
	{"motor heat, over a hover's", "%.2f", func(r *Result) Figure { return r.Heat }},
	{"swing 5 to 10 s after the kick", "%.1f°", func(r *Result) Figure { return r.KickSwingDeg }},
	{"final swing, RMS", "%.1f°", func(r *Result) Figure { return r.SwingDeg }},
	{"contact force, mean", "%.2f N", func(r *Result) Figure { return r.Contact }},
	{"contact force, peak", "%.2f N", func(r *Result) Figure { return r.PeakContact }},
}

// besideEstimate hides a true error where the other rows give the same.
func (r *Result) besideEstimate(f Figure) Figure {
	if r.View != Estimate {
		return Unknown()
	}
	return f
}

// Rows returns a row for each figure that any of the results has: its label,
// then a cell for each result. The terminal and the report show the same rows.
func Rows(results ...Result) [][]string {
	var table [][]string
	for _, row := range rows {
		cells, known := []string{row.label}, false
		for i := range results {
			cell := "-"
			if value := row.of(&results[i]); value.Known() {
				cell, known = fmt.Sprintf(row.format, value), true
			}
			cells = append(cells, cell)
		}
		if known {
			table = append(table, cells)
		}
	}
	return table
}
