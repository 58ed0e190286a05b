package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim/scenario"
)

func (f *Flight) failed() bool {
	return f.Result.Outcome != flight.Outcome{} && f.Result.Outcome != scenario.Completed
}

// mainError returns the RMS error that the flight is judged on, if it has one.
func (f *Flight) mainError() (value scenario.Figure, text, quantity string) {
	if f.scoredOn == scenario.Position && f.Result.Position.Known() {
		return f.Result.Position, fmt.Sprintf("%.3f m", f.Result.Position), "position"
	}
	return f.Result.AttitudeDeg, fmt.Sprintf("%.3f°", f.Result.AttitudeDeg), "attitude"
}

func (l flightSet) verdict() (tone, string) {
	overall := neutral
	switch {
	case !l.all(func(e *entry) bool { return !e.failed() && e.incident == nil }):
		overall = bad
	case l.all(func(e *entry) bool { return e.Result.Outcome == scenario.Completed }):
		overall = good
	}
	if len(l) == 1 {
		return overall, l[0].verdict()
	}
	if l.oneTask() && overall != bad && l[0].scoredOn != scenario.Flip {
		if text, ok := l.ratios(); ok {
			return overall, text
		}
	}
	var sentences []string
	for _, e := range l {
		switch {
		case l.oneTask():
			sentences = append(sentences, e.verdict())
		case e.failed():
			sentences = append(sentences, fmt.Sprintf("%s: %s.", e.label, e.Result.Outcome))
		case e.incident != nil:
			sentences = append(sentences, fmt.Sprintf("%s: %s.", e.label, e.incidentText()))
		}
	}
	if !l.oneTask() {
		sentences = append(sentences, l.spread()+"These are different flights, so the task and the weather count as much as the controller.")
	}
	return overall, strings.Join(sentences, " ")
}

// spread names the flights with the least and the most attitude error, if two have one.
func (l flightSet) spread() string {
	scored := slices.DeleteFunc(slices.Clone(l), func(e entry) bool { return !e.Result.AttitudeDeg.Known() })
	if len(scored) < 2 {
		return ""
	}
	slices.SortStableFunc(scored, func(a, b entry) int { return cmp.Compare(a.Result.AttitudeDeg, b.Result.AttitudeDeg) })
	least, most := scored[0], scored[len(scored)-1]
	return fmt.Sprintf("RMS attitude error runs from %.3f° in %s to %.3f° in %s. ", least.Result.AttitudeDeg, least.label, most.Result.AttitudeDeg, most.label)
}

// ratios compares the last flight with each of the others.
func (l flightSet) ratios() (string, bool) {
	ours, _, quantity := l.subject().mainError()
	var parts []string
	for _, e := range l[:len(l)-1] {
		theirs, _, _ := e.mainError()
		if !(ours / theirs).Known() {
			return "", false
		}
		parts = append(parts, fmt.Sprintf("%.2f of %s's", ours/theirs, e.label))
	}
	parts[0] += " RMS " + quantity + " error"
	conditions := ", in the same wind."
	if !l.sameWind() {
		conditions = ". The flights were separate, and their wind may differ."
	}
	return l.subject().label + " has " + list(parts) + conditions, true
}

func (e *entry) verdict() string {
	text := e.flightVerdict
	if e.log != nil {
		text = e.logVerdict
	}
	if e.incident == nil || e.Result.Crashed {
		return text()
	}
	return text() + " " + e.incidentText() + "."
}

func (e *entry) incidentText() string {
	return fmt.Sprintf("At %.1f s %s, which may have been a crash", e.incident.at, e.incident.text)
}

func (e *entry) flightVerdict() string {
	r := &e.Result
	value, text, quantity := e.mainError()
	switch {
	case e.failed():
		return fmt.Sprintf("%s did not complete the flight: %s.", e.label, r.Outcome)
	case !value.Known():
		return fmt.Sprintf("No part of %s's flight was scored.", e.label)
	case r.RotationDeg.Known():
		return fmt.Sprintf("%s turned through %.0f° and lost %.2f m of height.", e.label, r.RotationDeg, r.HeightLost)
	case r.Outcome == scenario.Completed:
		return fmt.Sprintf("%s completed the flight with an RMS %s error of %s.", e.label, quantity, text)
	}
	text = fmt.Sprintf("%s had an RMS %s error of %s over %.1f s", e.label, quantity, text, r.ScoredSeconds)
	if e.incident == nil {
		text += ", in which no crash was recorded"
	}
	return text + "."
}

func (e *entry) logVerdict() string {
	log, r := e.log, &e.Result
	text := fmt.Sprintf("The vehicle was airborne for %.1f s", log.airborne)
	switch {
	case !log.judged:
		text = "The log does not tell when the vehicle was airborne, so all of it counts"
	case log.airborne == 0:
		return "The vehicle never left the ground, so nothing is scored."
	}
	if r.AttitudeDeg.Known() {
		text += fmt.Sprintf(". Its attitude error was %.2f° RMS, and %.1f° at worst.", r.AttitudeDeg, r.PeakDeg)
	} else {
		text += ". There is no attitude setpoint to score against."
	}
	if log.tiltDeg > 90 {
		text += fmt.Sprintf(" It turned over, to %.0f° of tilt.", log.tiltDeg)
	}
	return text
}

func (l flightSet) tiles() []tile {
	var tiles []tile
	if len(l) > 1 {
		for _, e := range l {
			if value, text, quantity := e.mainError(); e.failed() {
				tiles = append(tiles, tile{"failed", e.label + ": " + e.Result.Outcome.String()})
			} else if value.Known() {
				tiles = append(tiles, tile{text, e.label + ": RMS " + quantity + " error"})
			}
		}
		return tiles
	}
	for _, cells := range score.Rows(l[0].Result) {
		if !strings.HasPrefix(cells[0], " ") && len(tiles) < 5 {
			tiles = append(tiles, tile{cells[1], cells[0]})
		}
	}
	if log := l[0].log; log != nil && log.tiltDeg > 0 {
		tiles = append(tiles, tile{fmt.Sprintf("%.1f°", log.tiltDeg), "largest tilt"}, tile{fmt.Sprint(log.warningCount), "warnings and errors logged"})
	}
	return tiles
}
