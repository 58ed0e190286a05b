package report

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim/scenario"
)

// MaxFlights is how many flights fit on a page: each needs a colour of its own.
const MaxFlights = 8

// maxLabel is the most letters of a name that fit in a legend.
const maxLabel = 44

// entry is a flight as one page names and colours it.
type entry struct {
	*Flight
	label string
	color color.Color
}

// flightSet is the flights of a page. The last is the one that the others are compared with.
type flightSet []entry

// Flights returns the page of one flight, or of up to [MaxFlights] side by side.
func Flights(flights ...*Flight) *Page {
	l := newFlightSet(flights)
	p := &Page{headline: l.headline()}
	p.Title, p.Subtitle = l.title()
	p.Tone, p.Verdict = l.verdict()
	p.Tiles, p.Tables = l.tiles(), l.figureTable()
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
	// One flight's conditions fit beside its figures. Those of several would push the plots down.
	if len(l) == 1 {
		p.Tables = append(p.Tables, l.factTable("Conditions"))
	} else {
		p.addSection(section{Title: "Conditions", Tables: []table{l.factTable("")}})
	}
	return p
}

// newFlightSet calls flights by their laws if that tells them apart, and otherwise by their files.
func newFlightSet(flights []*Flight) flightSet {
	var laws, names []string
	for _, f := range flights {
		laws, names = append(laws, f.Result.Law), append(names, shorten(cmp.Or(f.name, f.Result.Law)))
	}
	byLaw := distinct(laws) && !slices.ContainsFunc(laws, func(law string) bool { return !slices.Contains(lawOrder, law) })
	l := make(flightSet, len(flights))
	for i, f := range flights {
		switch {
		case byLaw:
			l[i] = entry{f, laws[i], palette[slices.Index(lawOrder, laws[i])]}
		case distinct(names):
			l[i] = entry{f, names[i], palette[i%len(palette)]}
		default:
			l[i] = entry{f, fmt.Sprintf("%d: %s", i+1, names[i]), palette[i%len(palette)]}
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

func (l flightSet) subject() *entry { return &l[len(l)-1] }

func (l flightSet) all(holds func(*entry) bool) bool {
	return !slices.ContainsFunc(l, func(e entry) bool { return !holds(&e) })
}

// oneTask reports whether all flew the same scenario on the same airframe.
func (l flightSet) oneTask() bool {
	first := &l[0].Result
	return l.all(func(e *entry) bool {
		return e.log == nil && e.Result.Scenario == first.Scenario && e.Result.Airframe == first.Airframe
	})
}

// sameWind reports whether all met the very same simulated air, from start to end.
func (l flightSet) sameWind() bool {
	return l.all(func(e *entry) bool {
		return len(e.windSpeed.buckets) > 0 && slices.Equal(e.windSpeed.buckets, l[0].windSpeed.buckets)
	})
}

func (l flightSet) title() (title, subtitle string) {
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
		subtitle += fmt.Sprintf(" · mean wind %.3g m/s", r.Wind)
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

// head names a column for each flight, if there are several.
func (l flightSet) head() []string {
	if len(l) == 1 {
		return nil
	}
	head := []string{""}
	for _, e := range l {
		head = append(head, e.label)
	}
	return head
}

func (l flightSet) figureTable() []table {
	var results []scenario.Result
	for _, e := range l {
		results = append(results, e.Result)
	}
	if rows := score.Rows(results...); len(rows) > 0 {
		return []table{newTable("Figures", l.head(), rows)}
	}
	return nil
}

func (l flightSet) factTable(title string) table {
	facts := table{Title: title, Head: l.head()}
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
	return facts
}
