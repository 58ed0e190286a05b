package reader

import (
	"cmp"
	"errors"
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

// The columns of a log that are no signal's.
const (
	timeColumn    = "time"
	segmentColumn = "segment" // changes when the vehicle reboots
)

// rawGyroColumns hold the gyro in a file whose gyro columns hold the filtered rate.
var rawGyroColumns = []string{"raw_gyro_x", "raw_gyro_y", "raw_gyro_z"}

// ageColumn names the column that says how many seconds before its row a signal's
// value was measured, in a file with or without [rawGyroColumns].
func ageColumn(signal flight.Signal, raw bool) string {
	switch {
	case signal == flight.SignalRate:
		return "gyro_age"
	case signal == flight.SignalGyro && raw:
		return "raw_gyro_age"
	}
	return signal.String() + "_age"
}

// csvLayout says where a file keeps what, and in which units.
type csvLayout struct {
	// columns is the user's map or, if implied, what a map would say of a file in flightctl's own columns.
	columns *ColumnMap
	implied bool
	raw     bool // the file has [rawGyroColumns]

	time     int
	tick     time.Duration // one unit of time
	segment  int           // −1 if there is no such column
	channels []csvChannel  // the attitude or a body rate first
}

// csvChannel is the cells of one signal.
type csvChannel struct {
	quantity
	signal flight.Signal
	cells  []int // −1 for a part that the file lacks
	age    int   // the cell of [ageColumn], or −1
	origin string

	factors     Value // to SI, by cell
	world, body frame
	reframed    bool
}

// header finds columns by name, with or without a unit in brackets.
type header struct {
	full, bare []string
	known      int // names that were found
	err        error
}

func newHeader(cells []string) *header {
	h := &header{}
	for _, cell := range cells {
		name, _ := csvtable.SplitUnit(cell)
		h.full, h.bare = append(h.full, csvtable.Fold(cell)), append(h.bare, name)
	}
	return h
}

// locate returns the index of a column, or −1.
func (h *header) locate(name string) int {
	for _, names := range [][]string{h.full, h.bare} {
		if cell := slices.Index(names, name); cell >= 0 {
			h.known++
			if again := slices.Index(names[cell+1:], name); again >= 0 {
				h.err = fmt.Errorf("the header names %.40s twice, in columns %d and %d", name, cell+1, cell+again+2)
			}
			return cell
		}
	}
	return -1
}

// ownLayout binds a header in flightctl's own columns.
func ownLayout(cells []string) (*csvLayout, int, error) {
	h := newHeader(cells)
	l := &csvLayout{columns: &ColumnMap{world: "ned", body: "frd", quantities: map[string]quantity{}}, implied: true, time: -1}
	for _, unit := range []string{"", "s", "ms", "us", "ns"} {
		if l.time < 0 {
			name := strings.TrimSuffix(timeColumn+"_"+unit, "_")
			l.time, l.columns.quantities[timeColumn] = h.locate(name), quantity{From: []string{name}, Unit: unit}
		}
	}
	l.segment, l.raw = h.locate(segmentColumn), slices.Contains(h.bare, rawGyroColumns[0])
	var missing []string
	if l.time < 0 {
		missing = append(missing, timeColumn)
	}
	for signal := range flight.SignalCount {
		switch {
		case signal == flight.SignalGyro && l.raw:
			missing = append(missing, l.addOwn(h, signal, rawGyroColumns)...)
		case signal != flight.SignalRate || l.raw:
			missing = append(missing, l.addOwn(h, signal, signal.Spec().Columns)...)
		}
	}
	if !slices.Contains(h.bare, "thrust") { // what was asked for stands in
		l.addOwn(h, flight.SignalThrust, flight.SignalThrustSetpoint.Spec().Columns)
	}
	if h.err == nil && len(missing) > 0 {
		h.err = fmt.Errorf("the header lacks %s", strings.Join(missing, ", "))
	}
	return l, h.known, h.err
}

// addOwn adds a signal if the header has any of it, and returns the columns that it needs and lacks.
func (l *csvLayout) addOwn(h *header, signal flight.Signal, names []string) (missing []string) {
	spec, channel := signal.Spec(), csvChannel{signal: signal, age: h.locate(ageColumn(signal, l.raw))}
	for _, name := range names {
		channel.cells = append(channel.cells, h.locate(name))
	}
	if slices.Max(channel.cells) < 0 && signal != flight.SignalGyro {
		return nil
	}
	for spec.Frame == flight.EachRotor && channel.cells[len(channel.cells)-1] < 0 {
		channel.cells = channel.cells[:len(channel.cells)-1]
	}
	for part, cell := range channel.cells {
		// A height needs no horizontal position, so only x and y must come together.
		paired := spec.Frame == flight.WorldFrame && part < 2 && channel.cells[1-part] >= 0
		if cell < 0 && (!spec.Partial || paired) {
			missing = append(missing, names[part])
		}
	}
	channel.From = names[:len(channel.cells)]
	l.channels = append(l.channels, channel)
	return missing
}

// layout binds a header to the map.
func (m *ColumnMap) layout(cells []string) (*csvLayout, int, error) {
	h := newHeader(cells)
	var missing []string
	locate := func(names []string) (cells []int) {
		for _, name := range names {
			cells = append(cells, h.locate(csvtable.Fold(name)))
			if cells[len(cells)-1] < 0 {
				missing = append(missing, fmt.Sprintf("%.40q", name))
			}
		}
		return cells
	}
	clock := m.quantities[timeColumn]
	if len(clock.From) == 0 {
		return nil, 0, errors.New("the column map is empty: make it with LoadColumnMap")
	}
	l := &csvLayout{columns: m, time: locate(clock.From)[0], segment: -1}
	for signal := range flight.SignalCount {
		if q, ok := m.quantities[signal.String()]; ok {
			l.channels = append(l.channels, csvChannel{quantity: q, signal: signal, age: -1, cells: locate(q.From)})
		}
	}
	if len(missing) > 0 {
		h.err = fmt.Errorf("the header lacks %s, which the column map names", strings.Join(missing, ", "))
	}
	return l, h.known, h.err
}

// settleUnits weighs the units that the file states against those of the map.
func (l *csvLayout) settleUnits(t *csvtable.Table) error {
	clock := l.columns.quantities[timeColumn]
	mapped, stated := csvtable.TimeUnit(clock.Unit), csvtable.TimeUnit(t.Unit(l.time))
	if mapped != 0 && stated != 0 && mapped != stated {
		return fmt.Errorf("the file says that time is in %s, and not in %s", t.Unit(l.time), clock.Unit)
	}
	l.tick = cmp.Or(mapped, stated, time.Second)
	for i := range l.channels {
		c := &l.channels[i]
		c.world, c.body = worldFrames[l.columns.world], bodyFrames[l.columns.body]
		c.reframed = c.world != flight.Level() || c.body != flight.Level()
		if err := c.settleUnits(t, l.implied); err != nil {
			return err
		}
		if l.implied && c.validate(c.signal) == nil && slices.Min(c.cells) >= 0 {
			l.columns.quantities[c.signal.String()] = c.quantity
		}
	}
	return nil
}

func (c *csvChannel) settleUnits(t *csvtable.Table, implied bool) error {
	family := unitsOf(c.signal, len(c.cells))
	if implied && needsUnit(c.signal, len(c.cells)) {
		c.Unit = c.signal.Spec().Unit
	}
	mapped := cmp.Or(family[spelled(c.Unit)], 1)
	var names []string
	for part, cell := range c.cells {
		if cell < 0 {
			continue
		}
		name, _ := csvtable.SplitUnit(t.Header[cell])
		names = append(names, clipped(name))
		said := t.Unit(cell)
		stated, known := family[spelled(said)]
		switch c.factors[part] = mapped; {
		case c.Scale != nil:
			c.factors[part] *= c.Scale[part%len(c.Scale)]
		case known && (implied || c.Unit == ""):
			c.factors[part] = stated
		case known && stated != mapped:
			return fmt.Errorf("the file says that %.40s is in %.40s, and the column map says %s: if the map is right, add scale = [1] to its line", name, said, c.Unit)
		case !known && implied && c.signal.Spec().Unit != "" && strings.Trim(said, "-") != "":
			return fmt.Errorf("%.40s is in %.40q: convert it to one of %s, or scale it in a column map", name, said, strings.Join(slices.Sorted(maps.Keys(family)), ", "))
		}
	}
	if first := c.cells[0]; implied && first >= 0 && family[spelled(t.Unit(first))] != 0 {
		c.Unit = spelled(t.Unit(first))
	}
	c.origin = strings.Join(names, " ")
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
