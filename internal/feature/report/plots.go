package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

var axisNames = [3]string{"roll", "pitch", "yaw"}

// sections returns every plot of the flights. Those without data come out empty.
func (l flightSet) sections() []section {
	attitude := section{
		Title: "Attitude", Charts: l.each(attitudeChart),
		Caption: "Euler angles against the attitude that was being followed. Yaw is unwrapped.",
	}
	tracking := section{
		Title: "Tracking error", Charts: l.errorCharts(),
		Caption: "The attitude error is the angle to the setpoint, and is also split about the body's axes. However long the flight, each line keeps its peaks.",
	}
	if len(l) > 1 {
		attitude, tracking = tracking, attitude
	}
	return []section{
		attitude, tracking,
		{Title: "Body rates", Charts: l.each(rateChart), Caption: "What the autopilot's rate loop was asked for, and what the gyro measured."},
		l.windSection(), l.placeSection(),
		{
			Title: "Disturbance and prediction", Charts: l.each(disturbanceChart),
			Caption: "The measured angular acceleration that the commands do not explain, against the law's own estimate of it. " +
				"Both are smoothed alike.",
		},
		{
			Title: "Learning", Charts: l.each(learningChart),
			Caption: "The Euclidean norms of the attitude network's weights, the share of the map of the place that is flown, and the delay that the law has identified.",
		},
		{Title: "Motors", Charts: l.each(motorChart), Caption: "Commands, in the autopilot's order. On PX4's quad X, 1 is front right, 2 rear left, 3 front left and 4 rear right."},
		{
			Title: "Error spectrum", Charts: []*chart{l.spectrumChart()},
			Caption: "The attitude error of the scored part, all axes together, by Welch's method in 4 s Hann windows. A narrow peak is an oscillation.",
		},
		{Title: "Path", Charts: l.pathCharts(), Caption: "From above and from the side, to scale and with a dot at the start. Height is above the local origin."},
		{
			Title: "Timing", Charts: l.each(timingChart),
			Caption: "The time between attitude samples and, where flightctl flew on the wall clock, how promptly its loop answered them.",
		},
		{
			Title: "Events", Charts: l.each(shareChart), Tables: l.eventTables(),
			Caption: "What the supervisor did and the law yielded to, with each factor that lowered the gains, or the messages of a logged vehicle.",
		},
	}
}

// each draws a chart for every flight, side by side and to the same scales.
func (l flightSet) each(fill func(*chart, *entry)) []*chart {
	build := func(width vg.Length) []*chart {
		var charts []*chart
		for i := range l {
			c := l[i : i+1].timeChart(width)
			if len(l) > 1 {
				c.title = l[i].label
			}
			fill(c, &l[i])
			if len(c.panels) > 0 {
				charts = append(charts, c)
			}
		}
		shareScales(charts)
		return charts
	}
	switch charts := build(fullWidth); len(charts) {
	case 0, 1:
		return charts
	case 2, 4:
		return build(columnWidth(2))
	}
	return build(columnWidth(3))
}

func (l flightSet) timeChart(width vg.Length) *chart {
	c := &chart{width: width, x: axis{label: "time (s)", fromZero: true}}
	for _, e := range l {
		c.x.include(0, e.duration)
	}
	return c
}

// shading marks what the figures leave out.
func (e *entry) shading() []band {
	if e.log != nil {
		return []band{{"on the ground", shadeGrey, e.unscored.spans()}}
	}
	return []band{{"not scored", shadeGrey, e.unscored.spans()}}
}

// extend makes a hold what matters of the signals: the scored part of a flight, and all of a log.
func (e *entry) extend(a *axis, signals ...*series) {
	var except []span
	if e.log == nil {
		except = e.unscored.spans()
	}
	for _, s := range signals {
		s.extend(a, except)
	}
}

// key returns what a legend calls e. A flight that is alone on the page needs no name.
func (l flightSet) key(e entry, alone string) string {
	if len(l) == 1 {
		return alone
	}
	return e.label
}

// overlay adds a panel with one line for each flight, scaled to their scored parts.
func (l flightSet) overlay(c *chart, y axis, of func(*entry) *series) *panel {
	var curves []curve
	var shading []band
	var scored axis
	for i := range l {
		curves = append(curves, c.over(l.key(l[i], ""), solid(l[i].color), of(&l[i])))
		l[i].extend(&scored, of(&l[i]))
	}
	if len(l) == 1 || l.oneTask() && l.sameWind() {
		shading = l.subject().shading()
	}
	p := c.add(y, shading, curves...)
	p.focus(scored)
	return p
}

func (l flightSet) addMainError(c *chart) *panel {
	if l.all(func(e *entry) bool { return e.scoredOn == scenario.Position }) {
		return l.overlay(c, axis{label: "position error (m)", fromZero: true}, func(e *entry) *series { return &e.positionError })
	}
	return l.addAttitudeError(c)
}

func (l flightSet) addAttitudeError(c *chart) *panel {
	return l.overlay(c, axis{label: "attitude error (°)", fromZero: true}, func(e *entry) *series { return &e.attitudeError })
}

// headline is the plot that can stand alone: the error of each law, over the wind that all met.
func (l flightSet) headline() *chart {
	named := slices.Clone(l)
	for i := range named {
		if value, text, _ := named[i].mainError(); named[i].failed() {
			named[i].label += ": not completed"
		} else if value.Known() {
			named[i].label += ": " + text + " RMS"
		}
	}
	c := l.timeChart(fullWidth * 0.85)
	c.title, _ = l.title()
	if r := &l.subject().Result; r.Wind == 0 && !l.subject().windSpeed.silent() {
		c.title += fmt.Sprintf(", simulated (seed %d)", r.Seed)
	} else if r.Wind.Known() {
		c.title += fmt.Sprintf(", simulated, in a mean wind of %.3g m/s (seed %d)", r.Wind, r.Seed)
	}
	p := named.addMainError(c)
	untracked := len(c.panels) == 0
	if untracked {
		attitudeChart(c, l.subject())
	}
	if len(c.panels) == 0 {
		rateChart(c, l.subject())
	}
	if untracked {
		return c
	}
	p.height, p.curves[0].name = 190, cmp.Or(p.curves[0].name, named[0].label)
	if e := l.subject(); e.mapped() && len(e.laps.done) > 1 {
		p.height = 130
		l.addLapErrors(c)
		c.add(axis{label: "wind (m/s)", fromZero: true}, e.shading(), c.over("", solid(grey), &e.windSpeed)).height = 60
	} else if l.sameWind() && !e.windSpeed.silent() {
		c.add(axis{label: "wind (m/s)", fromZero: true}, e.shading(), c.over("", solid(grey), &e.windSpeed)).height = 60
	}
	return c
}

// errorCharts overlays flights of one task. Others have no common time.
func (l flightSet) errorCharts() []*chart {
	if !l.oneTask() {
		return l.each(func(c *chart, e *entry) { flightSet{*e}.addErrors(c) })
	}
	c := l.timeChart(fullWidth)
	l.addErrors(c)
	return []*chart{c}
}

func (l flightSet) addErrors(c *chart) {
	main := l.addMainError(c)
	main.height = 170
	if l.all(func(e *entry) bool { return e.scoredOn == scenario.Position }) {
		l.addAttitudeError(c)
	}
	for i, name := range axisNames {
		l.overlay(c, axis{label: name + " error (°)"}, func(e *entry) *series { return &e.errorByAxis[i] }).height = 80
	}
}

func attitudeChart(c *chart, e *entry) {
	for i, name := range axisNames {
		c.add(axis{label: name + " (°)"}, e.shading(), c.over("attitude", solid(e.color), &e.attitude[i]), c.over("setpoint", dashed(ink), &e.target[i]))
	}
}

func rateChart(c *chart, e *entry) {
	for i, name := range axisNames {
		var scored axis
		e.extend(&scored, &e.rateTarget[i], &e.rate[i])
		c.add(axis{label: name + " rate (°/s)"}, e.shading(),
			c.over("commanded", backdrop(), &e.rateTarget[i]), c.over("measured", solid(e.color), &e.rate[i])).focus(scored)
	}
}

func (l flightSet) windSection() section {
	s := section{Title: "Wind", Caption: "By where the air is going: the simulator's true wind, which no law sees, and a law's own estimate."}
	estimating := slices.DeleteFunc(slices.Clone(l), func(e entry) bool { return e.windEstimate[0].silent() })
	if len(l) > 1 && l.sameWind() {
		s.Caption += " Every flight met this same wind."
		l = l[:1]
		if len(estimating) > 0 {
			l = estimating
		}
	}
	s.Charts = l.each(windChart)
	return s
}

func windChart(c *chart, e *entry) {
	if !e.windEstimate[0].silent() {
		for i, name := range [3]string{"north", "east", "down"} {
			c.add(axis{label: name + " (m/s)"}, e.shading(), c.over("true wind", backdrop(), &e.wind[i]), c.over("estimate", solid(e.color), &e.windEstimate[i])).height = 80
		}
	} else if !e.windSpeed.silent() {
		c.add(axis{label: "wind (m/s)"}, e.shading(), c.over("north", solid(blue), &e.wind[0]), c.over("east", solid(orange), &e.wind[1]),
			c.over("down", solid(green), &e.wind[2]), c.over("speed", solid(ink), &e.windSpeed)).height = 130
	}
}

func disturbanceChart(c *chart, e *entry) {
	for i, name := range axisNames {
		curves := []curve{c.over("disturbance", backdrop(), &e.disturbance[i]), c.over("best low-pass filter", solid(vermillion), &e.lowPass[i])}
		if !e.prediction[i].silent() {
			curves = append(curves, c.over("prediction", solid(e.color), &e.prediction[i]))
		}
		var scored axis
		e.extend(&scored, &e.disturbance[i], &e.prediction[i])
		c.add(axis{label: name + " (rad/s²)"}, e.shading(), curves...).focus(scored)
	}
}

func learningChart(c *chart, e *entry) {
	c.add(axis{label: "hidden norm"}, e.shading(), c.over("", solid(e.color), &e.hiddenNorm)).height = 76
	c.add(axis{label: "output norm", fromZero: true}, e.shading(), c.over("", solid(e.color), &e.outputNorm)).height = 76
	if !e.mapWeight.silent() {
		c.add(axis{label: "map (0 to 1)", fromZero: true}, e.shading(), c.over("", solid(e.color), &e.mapWeight)).height = 60
	}
	if !e.delay.silent() {
		c.add(axis{label: "delay (ms)", fromZero: true}, e.shading(), c.over("", solid(e.color), &e.delay)).height = 60
	}
}

func motorChart(c *chart, e *entry) {
	bands := append(e.shading(), band{"saturated", shadeWarm, e.saturated.spans()})
	all := func(motors *[flight.MaxRotors]series) (curves []curve) {
		for i := range motors {
			curves = append(curves, c.over(fmt.Sprint("motor ", i+1), solid(palette[i]), &motors[i]))
		}
		return curves
	}
	c.add(axis{label: "motors (0 to 1)"}, bands, all(&e.motors)...).height = 150
	c.add(axis{label: "outputs (driver's units)"}, bands, all(&e.outputs)...).height = 150
	c.add(axis{label: "rotor speeds (rad/s)"}, bands, all(&e.speeds)...).height = 150
	c.add(axis{label: "throttle (0 to 1)"}, bands, c.over("", solid(ink), &e.throttle))
}

func (l flightSet) spectrumChart() *chart {
	c := &chart{width: fullWidth, left: leftMargin + 8, x: axis{label: "frequency (Hz)", log: true}}
	var curves []curve
	for _, e := range l {
		if density := e.errorSpectrum.density(); len(density) > 0 {
			curves = append(curves, curve{name: l.key(e, ""), line: solid(e.color), runs: []plotter.XYs{density}})
		}
	}
	p := c.add(axis{label: "attitude error (°/√Hz)", log: true}, nil, curves...)
	p.height, p.y.low = 190, max(p.y.low, p.y.high/1e4) // a simulation's tail falls without end
	return c
}

func timingChart(c *chart, e *entry) {
	c.add(axis{label: "interval (ms)", fromZero: true}, e.shading(), c.over("between samples", solid(grey), &e.interval))
	c.add(axis{label: "time taken (ms)", fromZero: true}, e.shading(),
		c.over("from sample to command", solid(blue), &e.latency), c.over("by which the tick was late", solid(orange), &e.lateness))
}

// shareChart shows each factor that has lowered the law's gains.
func shareChart(c *chart, e *entry) {
	var curves []curve
	if e.Result.Interventions > 0 {
		curves = append(curves, c.over("supervisor's share", solid(ink), &e.share))
	}
	for i, name := range gainFactorNames {
		if e.lowered[i] {
			curves = append(curves, c.over(name, solid(palette[i]), &e.gainFactors[i]))
		}
	}
	if len(curves) > 0 {
		c.add(axis{label: "gain factor (0 to 1)", fromZero: true, high: 1, used: true}, e.shading(), curves...).height = 110
	}
}

func (l flightSet) eventTables() []table {
	var tables []table
	for _, e := range l {
		t := table{Head: []string{"time (s)", "event"}, Prose: true}
		if len(l) > 1 {
			t.Title = e.label
		}
		for i, ev := range e.events {
			if e.omitted > 0 && i == maxEvents/2 {
				t.Rows = append(t.Rows, row{Cells: []string{"", fmt.Sprintf("… %d more …", e.omitted)}})
			}
			t.Rows = append(t.Rows, row{[]string{fmt.Sprintf("%.2f", ev.at), fmt.Sprintf("%.300s", ev.text)}, ev.severe})
		}
		if len(t.Rows) > 0 {
			tables = append(tables, t)
		}
	}
	return tables
}
