package report

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/sim/scenario"
)

// MaxFlights is how many flights fit on a page: each needs a colour of its own.
const MaxFlights = 7

// maxLabel is the most letters of a name that fit in a legend.
const maxLabel = 44

// entry is a flight as one page names and colours it.
type entry struct {
	*Flight
	label string
	color color.Color
}

// lineup is the flights of a page. The last is the one that the others are compared with.
type lineup []entry

// Flights returns the page of one flight, or of up to [MaxFlights] side by side.
func Flights(flights ...*Flight) *Page {
	l := newLineup(flights)
	p := &Page{headline: l.headline()}
	p.Title, p.Subtitle = l.title()
	p.Tone, p.Verdict = l.verdict()
	p.Tiles, p.Tables = l.tiles(), l.tables()
	for _, e := range l {
		for _, warning := range e.warnings {
			if len(l) > 1 {
				warning = e.label + ": " + warning
			}
			p.Warnings = append(p.Warnings, warning)
		}
	}
	for _, s := range l.sections() {
		p.addSection(s)
	}
	return p
}

// newLineup calls flights by their laws if that tells them apart, and otherwise by their files.
func newLineup(flights []*Flight) lineup {
	var laws, names []string
	for _, f := range flights {
		laws, names = append(laws, f.Result.Law), append(names, shorten(cmp.Or(f.name, f.Result.Law)))
	}
	byLaw := distinct(laws) && !slices.ContainsFunc(laws, func(law string) bool { return !slices.Contains(lawOrder, law) })
	l := make(lineup, len(flights))
	for i, f := range flights {
		switch {
		case byLaw:
			l[i] = entry{f, laws[i], palette[slices.Index(lawOrder, laws[i])]}
		case distinct(names):
			l[i] = entry{f, names[i], palette[i]}
		default:
			l[i] = entry{f, fmt.Sprintf("%d: %s", i+1, names[i]), palette[i]}
		}
	}
	return l
}

func distinct(names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
}

func shorten(name string) string {
	letters := []rune(name)
	if len(letters) <= maxLabel {
		return name
	}
	return string(letters[:maxLabel/2]) + "…" + string(letters[len(letters)-maxLabel/2+1:])
}

func (l lineup) subject() *entry { return &l[len(l)-1] }

func (l lineup) all(holds func(*entry) bool) bool {
	return !slices.ContainsFunc(l, func(e entry) bool { return !holds(&e) })
}

// oneTask reports whether all flew the same scenario on the same airframe.
func (l lineup) oneTask() bool {
	first := &l[0].Result
	return l.all(func(e *entry) bool {
		return e.log == nil && e.Result.Scenario == first.Scenario && e.Result.Airframe == first.Airframe
	})
}

// sameWind reports whether all met the very same simulated air, from start to end.
func (l lineup) sameWind() bool {
	return l.all(func(e *entry) bool {
		return len(e.windSpeed.buckets) > 0 && slices.Equal(e.windSpeed.buckets, l[0].windSpeed.buckets)
	})
}

func (l lineup) title() (title, subtitle string) {
	var labels, files []string
	for _, e := range l {
		labels = append(labels, e.label)
		if e.name != "" {
			files = append(files, e.name)
		}
	}
	r := &l.subject().Result
	switch {
	case l.oneTask():
		title, subtitle = fmt.Sprintf("%s on %s", r.Scenario, r.Airframe), list(labels)
	case len(l) == 1:
		return l[0].name, "A flight log"
	default:
		return fmt.Sprintf("%d logs side by side", len(l)), list(files)
	}
	if l.all(func(e *entry) bool { return e.simulated }) {
		subtitle += " · simulated"
	}
	if r.Wind.Known() {
		subtitle += fmt.Sprintf(" · mean wind %g m/s", r.Wind)
	}
	if l.all(func(e *entry) bool { return e.Result.Seed == r.Seed }) {
		subtitle += fmt.Sprintf(" · seed %d", r.Seed)
	}
	if len(files) > 0 && !slices.Equal(files, labels) {
		subtitle += " · from " + list(files)
	}
	return title, subtitle
}

func list(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

func (f *Flight) failed() bool {
	return f.Result.Outcome != "" && f.Result.Outcome != scenario.Completed
}

// mainError returns the RMS error that the flight is judged on, if it has one.
func (f *Flight) mainError() (value scenario.Figure, text, quantity string) {
	if f.scoredOn == scenario.Position && f.Result.Position.Known() {
		return f.Result.Position, fmt.Sprintf("%.3f m", f.Result.Position), "position"
	}
	return f.Result.AttitudeDeg, fmt.Sprintf("%.3f°", f.Result.AttitudeDeg), "attitude"
}

func (l lineup) verdict() (tone, string) {
	mood := neutral
	switch {
	case !l.all(func(e *entry) bool { return !e.failed() }):
		mood = bad
	case l.all(func(e *entry) bool { return e.Result.Outcome == scenario.Completed }):
		mood = good
	}
	if len(l) == 1 {
		return mood, l[0].verdict()
	}
	if l.oneTask() && mood != bad && l[0].scoredOn != scenario.Flip {
		if text, ok := l.ratios(); ok {
			return mood, text
		}
	}
	var sentences []string
	for _, e := range l {
		if l.oneTask() {
			sentences = append(sentences, e.verdict())
		} else if e.failed() {
			sentences = append(sentences, fmt.Sprintf("%s: %s.", e.label, e.Result.Outcome))
		}
	}
	if !l.oneTask() {
		sentences = append(sentences, "These are different flights, so their errors tell of the task and the weather as much as of the controller.")
	}
	return mood, strings.Join(sentences, " ")
}

// ratios compares the last flight with each of the others.
func (l lineup) ratios() (string, bool) {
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
	if e.log != nil {
		return e.logVerdict()
	}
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
	return fmt.Sprintf("%s had an RMS %s error of %s over %.1f s, in which no crash was recorded.", e.label, quantity, text, r.ScoredSeconds)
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

func (l lineup) tiles() []tile {
	var tiles []tile
	if len(l) > 1 {
		for _, e := range l {
			if value, text, quantity := e.mainError(); e.failed() {
				tiles = append(tiles, tile{"failed", e.label + ": " + e.Result.Outcome})
			} else if value.Known() {
				tiles = append(tiles, tile{text, e.label + ": RMS " + quantity + " error"})
			}
		}
		return tiles
	}
	for _, cells := range Figures(l[0].Result) {
		if !strings.HasPrefix(cells[0], " ") && len(tiles) < 5 {
			tiles = append(tiles, tile{cells[1], cells[0]})
		}
	}
	if log := l[0].log; log != nil && log.tiltDeg > 0 {
		tiles = append(tiles, tile{fmt.Sprintf("%.1f°", log.tiltDeg), "largest tilt"}, tile{fmt.Sprint(log.complaint), "warnings and errors logged"})
	}
	return tiles
}

func (l lineup) tables() []table {
	head, results := []string{""}, []scenario.Result{}
	for _, e := range l {
		head, results = append(head, e.label), append(results, e.Result)
	}
	if len(l) == 1 {
		head = nil
	}
	figures, facts := table{Title: "Figures", Head: head}, table{Title: "Conditions", Head: head}
	for _, cells := range Figures(results...) {
		figures.Rows = append(figures.Rows, row{Cells: cells})
	}
	for i, e := range l {
		own := e.facts
		if e.log == nil && !l.oneTask() {
			own = append([]fact{{"flight", fmt.Sprintf("%s on %s, by %s", e.Result.Scenario, e.Result.Airframe, e.Result.Law)}}, own...)
		}
		for _, f := range own {
			if f.value == "" {
				continue
			}
			at := slices.IndexFunc(facts.Rows, func(r row) bool { return r.Cells[0] == f.label })
			if at < 0 {
				at = len(facts.Rows)
				facts.Rows = append(facts.Rows, row{Cells: append([]string{f.label}, slices.Repeat([]string{"-"}, len(l))...)})
			}
			facts.Rows[at].Cells[i+1] = f.value
		}
	}
	return slices.DeleteFunc([]table{figures, facts}, func(t table) bool { return len(t.Rows) == 0 })
}
