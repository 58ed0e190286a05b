package report

// The axes of a track.
const (
	north = iota
	east
	up
)

var trackLabels = [...]string{"north (m)", "east (m)", "height (m)"}

const pathHeight = 190

// pathCharts overlays flights of one task, and gives any other its own row of charts.
func (l flightSet) pathCharts() []*chart {
	if len(l) > 1 && !l.oneTask() {
		var charts []*chart
		for i := range l {
			for _, c := range l[i : i+1].pathCharts() {
				c.title = l[i].label
				charts = append(charts, c)
			}
		}
		return charts
	}
	above, across := l.trackChart(east, north), east
	if len(above.panels) == 0 {
		return []*chart{l.heightChart(1)}
	}
	// The side view faces whichever way shows more.
	if y := above.panels[0].y; y.high-y.low > above.x.high-above.x.low {
		across = north
	}
	return []*chart{above, l.trackChart(across, up), l.heightChart(3)}
}

func (l flightSet) trackChart(across, upwards int) *chart {
	c := &chart{width: columnWidth(3), x: axis{label: trackLabels[across]}, square: true}
	var curves []curve
	for _, e := range l {
		if runs := e.path.view(across, upwards); runs != nil {
			start := marker(0)
			start.Color = e.color
			curves = append(curves, curve{name: l.key(e, "flown"), line: solid(e.color), runs: runs}, curve{marker: start, points: runs[0][:1]})
		}
	}
	curves = append(curves, curve{name: "setpoint", line: dashed(ink), runs: l.subject().plannedPath.view(across, upwards)})
	c.add(axis{label: trackLabels[upwards]}, nil, curves...).height = pathHeight
	return c
}

func (l flightSet) heightChart(columns int) *chart {
	c := l.timeChart(columnWidth(columns))
	var curves []curve
	for _, e := range l {
		curves = append(curves, c.over(l.key(e, "flown"), solid(e.color), &e.height))
	}
	curves = append(curves, c.over("setpoint", dashed(ink), &l.subject().heightSet))
	c.add(axis{label: trackLabels[up]}, nil, curves...).height = pathHeight
	return c
}
