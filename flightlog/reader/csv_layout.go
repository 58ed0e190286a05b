package reader

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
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
	table  *csvtable.Table
	header *header

	// columns is the user's map or, if implied, what a map would say of a file in flightctl's own columns.
	columns *ColumnMap
	implied bool
	raw     bool // the file has [rawGyroColumns]

	time     int           // −1 if there is no such column
	tick     time.Duration // one unit of time
	segment  int           // likewise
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
	unitStated  bool // by the file, where no map gives one
}

// header finds columns by name, with or without a unit in brackets.
type header struct {
	full, bare []string
	suffixes   map[int]string // by cell, the unit that ends its name
	known      int            // names that were found
	missing    []string
	err        error
}

func newHeader(cells []string) *header {
	h := &header{suffixes: map[int]string{}}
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

// locateIn is locate for a name that may also end in one of its units, as sp_yaw_deg and gyro_x_deg_s do.
func (h *header) locateIn(name string, size func(unit string) float64) int {
	if cell := h.locate(name); cell >= 0 {
		return cell
	}
	for cell, bare := range h.bare {
		suffix, found := strings.CutPrefix(bare, name+"_")
		if unit := strings.ReplaceAll(suffix, "_", "/"); found && size(unit) != 0 {
			h.suffixes[cell] = unit
			return h.locate(bare)
		}
	}
	return -1
}

// fault says why the header cannot be used, if it cannot.
func (h *header) fault() error {
	if h.err == nil && len(h.missing) > 0 {
		return fmt.Errorf("the header lacks %s", strings.Join(h.missing, ", "))
	}
	return h.err
}

// binder makes the layout of a file, if cells are its header.
type binder func(cells []string) (*csvLayout, error)

// openTable reads a file's header and its units. Known is the most names that a line had of those that bind seeks.
func openTable(stream io.Reader, bind binder) (l *csvLayout, known int, err error) {
	table, err := csvtable.Open(stream, func(cells []string) (int, error) {
		var err error
		l, err = bind(cells)
		known = max(known, l.header.known)
		return l.header.known, err
	})
	if err != nil {
		return nil, known, err
	}
	return l, known, l.attach(table)
}

// open is openTable for a file that the map describes.
func (m *ColumnMap) open(stream io.Reader) (*csvLayout, error) {
	if !m.numbered {
		l, _, err := openTable(stream, m.layout)
		return l, err
	}
	table, _, err := csvtable.OpenAtNumbers(stream)
	if err != nil {
		return nil, err
	}
	numbers := make([]string, len(table.Header))
	for i := range numbers {
		numbers[i] = strconv.Itoa(i + 1)
	}
	l, err := m.layout(numbers)
	if err != nil {
		return nil, fmt.Errorf("line %d has %s, which is fewer than the column map takes", table.Line, count(len(numbers), "column"))
	}
	return l, l.attach(table)
}

// newOwnLayout starts the layout of a file in flightctl's own columns.
func newOwnLayout(cells []string) *csvLayout {
	l := &csvLayout{header: newHeader(cells), columns: &ColumnMap{world: "ned", body: "frd", quantities: map[string]quantity{}}, implied: true}
	l.time, l.segment = l.header.locateIn(timeColumn, secondsIn), -1
	return l
}

// logLayout binds the header of a log in flightctl's own columns.
func logLayout(cells []string) (*csvLayout, error) {
	l := newOwnLayout(cells)
	h := l.header
	l.segment, l.raw = h.locate(segmentColumn), slices.Contains(h.bare, rawGyroColumns[0])
	if l.time < 0 {
		h.missing = append(h.missing, timeColumn)
	}
	for signal := range flight.SignalCount {
		switch {
		case signal == flight.SignalGyro && l.raw:
			l.addOwn(signal, rawGyroColumns)
		case signal != flight.SignalRate || l.raw:
			l.addOwn(signal, signal.Spec().Columns)
		}
	}
	if l.channel(flight.SignalThrust) == nil { // what was asked for stands in
		l.addOwn(flight.SignalThrust, flight.SignalThrustSetpoint.Spec().Columns)
	}
	return l, h.fault()
}

// channel returns nil for a signal that the file lacks.
func (l *csvLayout) channel(signal flight.Signal) *csvChannel {
	if i := slices.IndexFunc(l.channels, func(c csvChannel) bool { return c.signal == signal }); i >= 0 {
		return &l.channels[i]
	}
	return nil
}

// addOwn adds a signal if the header has any of it. It notes the columns that it needs and lacks.
func (l *csvLayout) addOwn(signal flight.Signal, names []string) {
	h := l.header
	spec, channel := signal.Spec(), csvChannel{signal: signal, age: h.locate(ageColumn(signal, l.raw))}
	for _, name := range names {
		channel.cells = append(channel.cells, h.locateIn(name, unitsOf(signal, len(names)).size))
	}
	if slices.Max(channel.cells) < 0 && signal != flight.SignalGyro {
		return
	}
	for spec.Frame == flight.EachRotor && channel.cells[len(channel.cells)-1] < 0 {
		channel.cells = channel.cells[:len(channel.cells)-1]
	}
	for part, cell := range channel.cells {
		// A height needs no horizontal position, so only x and y must come together.
		paired := spec.Frame == flight.WorldFrame && part < 2 && channel.cells[1-part] >= 0
		if cell < 0 && (!spec.Partial || paired) {
			h.missing = append(h.missing, names[part])
		}
	}
	channel.From = names[:len(channel.cells)]
	l.channels = append(l.channels, channel)
}

// layout binds a header to the map.
func (m *ColumnMap) layout(cells []string) (*csvLayout, error) {
	h := newHeader(cells)
	locate := func(names []string) (cells []int) {
		for _, name := range names {
			cells = append(cells, h.locate(csvtable.Fold(name)))
			if cells[len(cells)-1] < 0 {
				h.missing = append(h.missing, fmt.Sprintf("%.40q", name))
			}
		}
		return cells
	}
	l := &csvLayout{header: h, columns: m, time: -1, segment: -1}
	if clock, timed := m.quantities[timeColumn]; timed {
		l.time = locate(clock.From)[0]
	}
	for signal := range flight.SignalCount {
		if q, ok := m.quantities[signal.String()]; ok {
			l.channels = append(l.channels, csvChannel{quantity: q, signal: signal, age: -1, cells: locate(q.From)})
		}
	}
	if err := h.fault(); err != nil {
		return l, fmt.Errorf("%w, which the column map names", err)
	}
	return l, nil
}

// attach takes the table whose header was bound, and weighs the units that it states against those of the map.
func (l *csvLayout) attach(t *csvtable.Table) error {
	l.table = t
	for cell, unit := range l.header.suffixes {
		t.AddUnit(cell, unit)
	}
	if err := t.ReadUnits(isUnit); err != nil {
		return err
	}
	if err := l.settleClock(); err != nil {
		return err
	}
	for i := range l.channels {
		c := &l.channels[i]
		c.world, c.body = worldFrames[l.columns.world], bodyFrames[l.columns.body]
		c.reframed = c.world != flight.Level() || c.body != flight.Level()
		if err := l.settleUnits(c); err != nil {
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

func (l *csvLayout) settleClock() error {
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

func (l *csvLayout) settleUnits(c *csvChannel) error {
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
			c.Unit = spelled(said)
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
