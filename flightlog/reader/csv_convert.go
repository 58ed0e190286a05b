package reader

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

// attach takes the table whose header was bound, and weighs the units that it states against those of the map.
func (l *csvLayout) attach(t *csvtable.Table) error {
	l.table = t
	for cell, unit := range l.header.suffixes {
		t.AddUnit(cell, unit)
	}
	if err := t.ReadUnits(isUnit); err != nil {
		return err
	}
	if err := l.resolveClock(); err != nil {
		return err
	}
	for i := range l.channels {
		c := &l.channels[i]
		c.world, c.body = worldFrames[l.columns.world], bodyFrames[l.columns.body]
		c.reframed = c.world != flight.Level() || c.body != flight.Level()
		if err := l.resolveUnits(c); err != nil {
			return err
		}
		if l.implied && c.validate(c.signal) == nil && slices.Min(c.cells) >= 0 {
			c.From = l.names(c.cells...)
			l.columns.quantities[c.signal.String()] = c.quantity
		}
	}
	return nil
}

// names returns what the header calls those of the cells that the file has.
func (l *csvLayout) names(cells ...int) (names []string) {
	for _, cell := range cells {
		if cell >= 0 {
			name, _ := csvtable.SplitUnit(l.table.Header[cell])
			names = append(names, clipped(name))
		}
	}
	return names
}

// statedUnit returns the unit that the file gives a column, if any. It refuses two that differ.
func (l *csvLayout) statedUnit(cell int, size func(unit string) float64) (string, error) {
	said := ""
	for _, unit := range l.table.Units(cell) {
		if said != "" && size(unit) != size(said) {
			return "", fmt.Errorf("the file says that %.40s is in %.40q, and also in %.40q", l.names(cell)[0], said, unit)
		}
		said = unit
	}
	return said, nil
}

func (l *csvLayout) resolveClock() error {
	if l.time < 0 {
		return nil
	}
	said, err := l.statedUnit(l.time, secondsIn)
	if err != nil {
		return err
	}
	unit := l.columns.quantities[timeColumn].Unit
	mapped, stated := csvtable.TimeUnit(unit), csvtable.TimeUnit(said)
	if mapped != 0 && stated != 0 && mapped != stated {
		return fmt.Errorf("the file says that time is in %s, and not in %s", said, unit)
	}
	l.tick = cmp.Or(mapped, stated, time.Second)
	if l.implied {
		l.columns.quantities[timeColumn] = quantity{From: l.names(l.time), Unit: l.header.suffixes[l.time]}
	}
	return nil
}

func (l *csvLayout) resolveUnits(c *csvChannel) error {
	family := unitsOf(c.signal, len(c.cells))
	if l.implied && needsUnit(c.signal, len(c.cells)) {
		c.Unit = c.signal.Spec().Unit
	}
	mapped := cmp.Or(family.size(c.Unit), 1)
	for part, cell := range c.cells {
		if cell < 0 {
			continue
		}
		said, err := l.statedUnit(cell, family.size)
		if err != nil {
			return err
		}
		name, stated := l.names(cell)[0], family.size(said)
		switch c.factors[part] = mapped; {
		case c.Scale != nil:
			c.factors[part] *= c.Scale[part%len(c.Scale)]
		case stated != 0 && (l.implied || c.Unit == ""):
			c.factors[part], c.unitStated = stated, true
		case stated != 0 && stated != mapped:
			return fmt.Errorf("the file says that %.40s is in %.40s, and the column map says %s: if the map is right, add scale = [1] to its line", name, said, c.Unit)
		case stated == 0 && said != "" && l.implied && c.signal.Spec().Unit != "":
			return fmt.Errorf("%.40s is in %.40q: convert it to one of %s, or scale it in a column map", name, said, strings.Join(slices.Sorted(maps.Keys(family)), ", "))
		}
		if l.implied && part == 0 && stated != 0 {
			c.Unit = canonicalUnit(said)
		}
	}
	c.origin = strings.Join(l.names(c.cells...), " ")
	return nil
}

// read takes a signal's cells from a row, as the file has them. An empty one is NaN.
func (c *csvChannel) read(t *csvtable.Table, cells []string, v *Value) (err error) {
	for part, cell := range c.cells {
		if v[part], err = t.Number(cells, cell); err != nil {
			return err
		}
	}
	return nil
}

// convert takes the cells' numbers to our units and frames.
func (c *csvChannel) convert(v *Value) {
	for part := range c.cells {
		v[part] *= c.factors[part]
	}
	switch frame := c.signal.Spec().Frame; {
	case frame == flight.BodyToWorld && c.reframed:
		*v = quaternion(c.world.Mul(c.rotation(v)).Mul(c.body.Inverse()))
	case frame == flight.BodyToWorld:
		*v = quaternion(c.rotation(v))
	case frame == flight.BodyFrame && c.reframed:
		reframe(v, c.body)
	case frame == flight.WorldFrame && c.reframed:
		reframe(v, c.world)
	case frame == flight.EachRotor:
		copy(v[len(c.cells):], noRotors[:])
	case c.signal == flight.SignalYawSetpoint && c.reframed:
		v[0] = c.world.Mul(flight.FromEuler(0, 0, v[0])).Mul(c.body.Inverse()).Yaw()
	case c.signal == flight.SignalArmed, c.signal == flight.SignalAirborne:
		v[0] = flag(c.isOn(v[0]))
	}
}

func (q *quantity) rotation(v *Value) flight.Rotation {
	switch {
	case len(q.From) == 3:
		return flight.FromEuler(v[0], v[1], v[2])
	case q.ScalarLast:
		return flight.Rotation{Real: v[3], Imag: v[0], Jmag: v[1], Kmag: v[2]}
	}
	return flight.Rotation{Real: v[0], Imag: v[1], Jmag: v[2], Kmag: v[3]}
}

func (q *quantity) isOn(value float64) bool {
	if q.Above == nil && q.Below == nil {
		return value != 0
	}
	return (q.Above == nil || value > *q.Above) && (q.Below == nil || value < *q.Below)
}

// reframe swaps and negates axes. Unlike a rotation, it keeps a missing axis from spoiling the others.
func reframe(v *Value, from frame) {
	given := *v
	for i, axis := range [...]r3.Vec{{X: 1}, {Y: 1}, {Z: 1}} {
		for j, part := range flight.AxesOf(from.ToWorld(axis)) {
			if math.Abs(part) > 0.5 {
				v[j] = math.Round(part) * given[i]
			}
		}
	}
}
