package reader

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flightctl/flightctl/flight"
)

// A wrong unit or frame gives plausible numbers, so a CSV file's signals are checked
// against each other. It is refused only if a named mistake explains what is seen.
const (
	goodFit   = 0.25 // the largest misfit of signals that tell the same
	muchWorse = 3    // times the misfit of an explanation, for that to be accepted
	sameScale = 2.5  // the largest ratio of two such signals: no two units in use are closer
	nearUnit  = 1.4  // the largest ratio of a scale to the unit that it is taken for

	leastRate  = 0.002 // rad/s; less is a gyro's bias
	clearRate  = 0.2   // rad/s, at which noise no longer excuses a misfit
	leastSpeed = 0.05  // m/s
	leastAccel = 0.3   // m/s²

	// No multicopter rolls or pitches this fast for a quarter of its flight, rad/s.
	sustainedRate = 6
)

// audit gathers what is wrong with a file, and corrects both its windows and a copy of its map as it goes.
type audit struct {
	windows   []window
	corrected ColumnMap
	causes    []string
	warning   string
}

// judge returns what the signals show to be wrong, or else what they only suggest.
func (m *motionRecord) judge(l *csvLayout) (warning string, mismatch error) {
	if len(m.windows) < minWindows {
		return "", nil
	}
	a := &audit{windows: m.windows, corrected: *l.columns}
	a.corrected.quantities = maps.Clone(l.columns.quantities)
	if a.checkRotation() {
		a.checkSetpoint()
		if a.checkGravity() {
			a.checkPath()
		}
	}
	if a.causes == nil {
		return a.warning, nil
	}
	lines, remedy := a.corrected.lines(), "Save this column map, and give it with --columns"
	if !l.implied {
		before := l.columns.lines()
		lines, remedy = slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(before, line) }), "Change the column map to"
	}
	if len(lines) == 0 || slices.Equal(lines, l.columns.lines()) {
		return "", errors.New(strings.Join(a.causes, "; "))
	}
	return "", fmt.Errorf("%s.\n%s:\n  %s", strings.Join(a.causes, "; "), remedy, strings.Join(lines, "\n  "))
}

func (a *audit) addCause(format string, args ...any) {
	a.causes = append(a.causes, fmt.Sprintf(format, args...))
}

// correct changes the lines of those signals that the map has.
func (a *audit) correct(change func(*quantity), signals ...flight.Signal) {
	for _, signal := range signals {
		if q, ok := a.corrected.quantities[signal.String()]; ok {
			q.From, q.Scale = slices.Clone(q.From), slices.Clone(q.Scale)
			change(&q)
			a.corrected.quantities[signal.String()] = q
		}
	}
}

// times multiplies the scale of each column.
func (q *quantity) times(factors ...float64) {
	scale := make([]float64, len(q.From))
	for i := range scale {
		scale[i] = factors[i%len(factors)]
		if q.Scale != nil {
			scale[i] *= q.Scale[i%len(q.Scale)]
		}
	}
	q.Scale = scale
	if slices.Min(scale) == 1 && slices.Max(scale) == 1 {
		q.Scale = nil
	}
}

var unitWordings = map[string]string{"deg/s": "degrees a second", "deg": "degrees", "rad/s": "radians a second", "rad": "radians"}

// correctUnit deals with signals that are ratio times too large.
func (a *audit) correctUnit(what string, ratio float64, evidence string, signals ...flight.Signal) {
	found := "has the wrong scale"
	for _, signal := range signals {
		a.correct(func(q *quantity) {
			family := unitsOf(signal, len(q.From))
			size, best := family.size(q.Unit)/ratio, ""
			off := func(unit string) float64 { return math.Abs(math.Log(family[unit] / size)) }
			for _, unit := range slices.Sorted(maps.Keys(family)) {
				if off(unit) < min(off(best), math.Log(nearUnit)) {
					best = unit
				}
			}
			if best == "" {
				rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", 1/ratio), 64)
				q.times(rounded)
				return
			}
			found, q.Unit = "is in "+cmp.Or(unitWordings[best], best)+", not "+q.Unit, best
		}, signal)
	}
	a.addCause("%s %s (it is %.3g times %s)", what, found, ratio, evidence)
}

// correctAxes deals with signals whose axes are swapped or reversed.
func (a *audit) correctAxes(what string, order axisOrder, in frame, against string, signals ...flight.Signal) {
	// The order is of our axes, and the map's columns are in the file's.
	numbered := Value{1, 2, 3}
	reframe(&numbered, in)
	numbered = components(order.apply(Sample{Value: numbered}.Vec()))
	reframe(&numbered, in)
	a.correct(func(q *quantity) {
		q.times(1)
		from, scale := slices.Clone(q.From), slices.Clone(q.Scale)
		for axis, source := range numbered[:3] {
			q.From[axis] = from[int(math.Abs(source))-1]
			if scale != nil {
				q.Scale[axis] = scale[int(math.Abs(source))-1]
			}
		}
		q.times(math.Copysign(1, numbered[0]), math.Copysign(1, numbered[1]), math.Copysign(1, numbered[2]))
	}, signals...)
	a.addCause("%s is in another frame than %s: its axes are swapped or reversed, as with z up for z down", what, against)
}

// explains reports whether a change that leaves one misfit is to be accepted, where there was another.
func explains(after, before float64) bool {
	const least = 0.03 // of misfit that is worth explaining
	return after < goodFit && before > muchWorse*after+least
}

func offScale(ratio float64) bool { return ratio > sameScale || ratio < 1/sameScale }

// form is a way to misread a quaternion.
type form struct{ reordered, conjugated bool }

var wrongForms = []form{{reordered: true}, {conjugated: true}, {true, true}}

// reread returns what a signal's value q would be, were its columns read in another form.
func (a *audit) reread(signal flight.Signal, f form, q flight.Rotation) flight.Rotation {
	world, body := worldFrames[a.corrected.world], bodyFrames[a.corrected.body]
	q = world.Inverse().Mul(q).Mul(body)
	switch {
	case f.reordered && a.corrected.quantities[signal.String()].ScalarLast:
		q = flight.Rotation{Real: q.Imag, Imag: q.Jmag, Jmag: q.Kmag, Kmag: q.Real}
	case f.reordered:
		q = flight.Rotation{Real: q.Kmag, Imag: q.Real, Jmag: q.Imag, Kmag: q.Jmag}
	}
	if f.conjugated {
		q = q.Inverse()
	}
	return world.Mul(q).Mul(body.Inverse())
}

// bestForm returns the wrong form of a quaternion with the least cost.
func (a *audit) bestForm(signal flight.Signal, cost func(form) float64) (best form, least float64) {
	least = math.Inf(1)
	for _, f := range wrongForms {
		// Two mistakes at once must fit clearly better than either.
		if c := cost(f); len(a.corrected.quantities[signal.String()].From) == 4 && (c < least && f != form{true, true} || c < least/muchWorse) {
			best, least = f, c
		}
	}
	return best, least
}

func (a *audit) correctForm(what string, signal flight.Signal, f form) {
	for i := range a.windows {
		if s := &a.windows[i]; signal == flight.SignalAttitude {
			s.from, s.to = a.reread(signal, f, s.from), a.reread(signal, f, s.to)
		}
	}
	a.correct(func(q *quantity) {
		q.ScalarLast = q.ScalarLast != f.reordered
		if f.reordered && q.ScalarLast {
			a.addCause("%s is a scalar-last quaternion (x, y, z, w)", what)
		} else if f.reordered {
			a.addCause("%s is not scalar-last: its first column is w", what)
		}
		if f.conjugated {
			signs := []float64{1, -1, -1, -1}
			if q.ScalarLast {
				slices.Reverse(signs)
			}
			q.times(signs...)
			a.addCause("%s is conjugated: it turns from world to body", what)
		}
	}, signal)
}
