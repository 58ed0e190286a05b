package report

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// axis is a labelled range. Its zero range is empty, and grows to hold the data.
type axis struct {
	label    string // with the unit
	log      bool
	fromZero bool
	names    []string // in place of numbers: rows 0, 1, 2 and so on, from the top

	low, high float64
	used      bool
}

func (a *axis) include(values ...float64) {
	for _, v := range values {
		switch {
		case !drawable(v) || a.log && v <= 0:
		case a.used:
			a.low, a.high = min(a.low, v), max(a.high, v)
		default:
			a.low, a.high, a.used = v, v, true
		}
	}
}

// apply sets p to the range, with a margin on each side as a share of it, and about count ticks.
func (a *axis) apply(p *plot.Axis, margin float64, count int) {
	switch {
	case a.names != nil:
		var ticks plot.ConstantTicks
		for i, name := range a.names {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: name + "    "}) // room for a reader's wider font
		}
		p.Min, p.Max, p.Tick.Marker = -0.5, float64(len(a.names))-0.5, ticks
		p.Tick.Length = 0
		p.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	case a.log:
		low, high := 1.0, 1.0
		if a.used {
			low, high = a.low, a.high
		}
		room := max(1.1, math.Pow(high/low, margin), math.Sqrt(5*low/high))
		p.Min, p.Max, p.Scale = low/room, high*room, plot.LogScale{}
		p.Tick.Marker = logTicks(p.Min, p.Max, count)
	default:
		low, high := a.low, a.high
		if a.fromZero {
			low = min(low, 0)
		}
		room := margin * (high - low)
		if high-low < 1e-6*max(1, math.Abs(high)) {
			room = max(1, math.Abs(high)) / 10
		}
		p.Min, p.Max = low-room, high+room
		if a.fromZero && low == 0 {
			p.Min = 0
		}
		p.Tick.Marker = linearTicks(p.Min, p.Max, count)
	}
}

// linearTicks returns at most count steps of 1, 2 or 5 times a power of ten.
func linearTicks(low, high float64, count int) plot.ConstantTicks {
	least := (high - low) / float64(count)
	decade := math.Pow(10, math.Floor(math.Log10(least)))
	step := 10 * decade
	for _, multiple := range []float64{5, 2, 1} {
		if multiple*decade >= least {
			step = multiple * decade
		}
	}
	places := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	var ticks plot.ConstantTicks
	for i := int(math.Ceil(low / step)); float64(i)*step <= high; i++ {
		v := float64(i) * step
		ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'f', places, 64)})
	}
	return ticks
}

// unlabelled keeps the ticks and their grid lines, without the numbers.
func unlabelled(ticks []plot.Tick) plot.ConstantTicks {
	for i := range ticks {
		if !ticks[i].IsMinor() {
			ticks[i].Label = " "
		}
	}
	return ticks
}

// logTicks labels each decade and, where there is room, its 2 and 5 or every multiple.
func logTicks(low, high float64, count int) plot.ConstantTicks {
	room := float64(count) / math.Log10(high/low) // labels for each decade
	var ticks plot.ConstantTicks
	for power := int(math.Floor(math.Log10(low))); math.Pow10(power) <= high; power++ {
		for multiple := 1; multiple < 10; multiple++ {
			tick := plot.Tick{Value: float64(multiple) * math.Pow10(power)}
			if multiple == 1 || room >= 12 || room >= 3 && (multiple == 2 || multiple == 5) {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 5, 64)
			}
			if tick.Value >= low && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}
