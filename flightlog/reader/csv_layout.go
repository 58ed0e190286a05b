package reader

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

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
