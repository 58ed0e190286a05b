package reader

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
	"github.com/flightctl/flightctl/internal/textfile"
)

const (
	// Each format only adds to the last, so an earlier map means the same in it.
	columnMapFormat = 3

	maxColumnMapSize = 64 << 10
)

// ColumnMap says how to read a CSV file that is not in flightctl's columns. Its
// TOML form is described in docs/logs.md.
type ColumnMap struct {
	world, body string // keys of worldFrames and bodyFrames
	quantities  map[string]quantity
	numbered    bool // its columns are given by number, so the file needs no header
}

// motionSignals are those of which a log must have one.
var motionSignals = []flight.Signal{flight.SignalAttitude, flight.SignalRate, flight.SignalGyro}

// quantity is one entry of a map's [columns] table.
type quantity struct {
	Columns    []any     `toml:"from"` // names, or numbers from 1
	From       []string  `toml:"-"`    // the same, as text
	Unit       string    `toml:"unit"`
	Scale      []float64 `toml:"scale"`
	ScalarLast bool      `toml:"scalar_last"`
	Above      *float64  `toml:"above"`
	Below      *float64  `toml:"below"`
}

// frame is a set of axes, as the half turn that takes its vectors to ours. Each is its own inverse.
type frame = flight.Rotation

var (
	worldFrames = map[string]frame{"ned": flight.Level(), "nwu": {Imag: 1}, "enu": {Imag: math.Sqrt2 / 2, Jmag: math.Sqrt2 / 2}}
	bodyFrames  = map[string]frame{"frd": flight.Level(), "flu": {Imag: 1}}
)

// LoadColumnMap reads a column map from a TOML file.
func LoadColumnMap(path string) (*ColumnMap, error) {
	return textfile.Load(path, ReadColumnMap)
}

// ReadColumnMap is [LoadColumnMap] for a stream.
func ReadColumnMap(stream io.Reader) (*ColumnMap, error) {
	text, err := textfile.ReadAll(stream, maxColumnMapSize)
	if errors.Is(err, textfile.ErrTooLong) {
		return nil, fmt.Errorf("a column map is at most %d kB", maxColumnMapSize>>10)
	} else if err != nil {
		return nil, err
	}
	var file struct {
		Format  int                 `toml:"format"`
		World   string              `toml:"world"`
		Body    string              `toml:"body"`
		Columns map[string]quantity `toml:"columns"`
	}
	err = textfile.DecodeTOML(text, &file)
	switch {
	case file.Format < 0 || file.Format > columnMapFormat:
		return nil, fmt.Errorf("its format is %d: this release reads column maps with format = 1 to %d", file.Format, columnMapFormat)
	case errors.Is(err, textfile.ErrKind):
		return nil, fmt.Errorf(`%w: from and scale are lists, such as ["x"] and [0.5], and a number has no quotes`, err)
	case err != nil:
		return nil, err
	case file.Format == 0:
		return nil, fmt.Errorf("format is missing: begin the column map with format = %d", columnMapFormat)
	}
	m := &ColumnMap{world: strings.ToLower(file.World), body: strings.ToLower(file.Body), quantities: file.Columns}
	// A wrong frame flips signs and nothing else, so neither has a default.
	if _, err := choose("world", file.World, worldFrames); err != nil {
		return nil, err
	}
	if m.body == "" && !m.hasBodyAxes() {
		m.body = "frd"
	}
	if _, err := choose("body", m.body, bodyFrames); err != nil {
		return nil, err
	}
	if err := m.spellColumns(); err != nil {
		return nil, err
	}
	return m, m.validate()
}

func (m *ColumnMap) has(signal flight.Signal) bool { return m.quantities[signal.String()].From != nil }

func (m *ColumnMap) hasBodyAxes() bool {
	for name := range m.quantities {
		if signal, err := ParseSignal(name); err == nil && (signal.Spec().Frame == flight.BodyFrame || signal.Spec().Frame == flight.BodyToWorld) {
			return true
		}
	}
	return false
}

// spellColumns fills in each quantity's From.
func (m *ColumnMap) spellColumns() error {
	named := false
	for name, q := range m.quantities {
		for _, column := range q.Columns {
			_, isName := column.(string)
			number, _ := column.(int64)
			if !isName && number < 1 {
				return fmt.Errorf("columns: %.40q: from takes names in quotes, or numbers from 1", name)
			}
			q.From = append(q.From, fmt.Sprint(column))
			named, m.numbered = named || isName, m.numbered || !isName
		}
		m.quantities[name] = q
	}
	if named && m.numbered {
		return errors.New("give every column by its name, or every column by its number")
	}
	return nil
}

func choose[T any](key, name string, choices map[string]T) (T, error) {
	choice, ok := choices[strings.ToLower(name)]
	if ok {
		return choice, nil
	}
	given := fmt.Sprintf("%.40q", name)
	if name == "" {
		given = "missing"
	}
	return choice, fmt.Errorf("%s is %s: choose from %s", key, given, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
}

func (m *ColumnMap) validate() error {
	clock, timed := m.quantities[timeColumn]
	if timed && len(clock.From) != 1 {
		return errors.New("columns.time must be from one column")
	}
	if clock.Scale != nil || clock.ScalarLast || clock.Above != nil || clock.Below != nil {
		return errors.New("columns.time takes only from and unit")
	}
	if clock.Unit != "" && csvtable.TimeUnit(clock.Unit) == 0 {
		return fmt.Errorf("the unit of time is %.40q: choose from ms, ns, s, us", clock.Unit)
	}
	for _, name := range slices.Sorted(maps.Keys(m.quantities)) {
		if name == "time" {
			continue
		}
		signal, err := ParseSignal(name)
		if err == nil && name != signal.String() {
			err = fmt.Errorf("write it as %s", signal)
		}
		if err == nil {
			err = m.quantities[name].validate(signal)
		}
		if err != nil {
			return fmt.Errorf("columns: %.40q: %w", name, err)
		}
	}
	return nil
}

func (q quantity) validate(signal flight.Signal) error {
	want, parts := len(signal.Spec().Columns), len(q.From)
	isRotation, isFlag := signal == flight.SignalAttitude || signal == flight.SignalAttitudeSetpoint, signal == flight.SignalArmed || signal == flight.SignalAirborne
	if isRotation && parts == 3 {
		want = 3
	} else if signal.Spec().Frame == flight.EachRotor {
		want = max(flight.MinRotors, min(parts, want))
	}
	switch {
	case parts != want:
		return fmt.Errorf("from has %s, and needs %d", count(parts, "column"), want)
	case len(q.Scale) > 1 && len(q.Scale) != parts:
		return fmt.Errorf("scale needs one number, or %d", parts)
	case q.ScalarLast && (!isRotation || parts != 4):
		return errors.New("scalar_last is for a quaternion")
	case (q.Above != nil || q.Below != nil) && !isFlag:
		return errors.New("above and below are for armed and airborne")
	case q.Unit == "" && !needsUnit(signal, parts):
		return nil
	case unitsOf(signal, parts) == nil:
		return errors.New("it has no unit: use scale")
	}
	_, err := choose("unit", canonicalUnit(q.Unit), unitsOf(signal, parts))
	return err
}

// line returns one line of the map's [columns] table.
func (m *ColumnMap) line(name string) string {
	q := m.quantities[name]
	var from, scale []string
	for _, column := range q.From {
		if !m.numbered {
			column = strconv.Quote(column)
		}
		from = append(from, column)
	}
	for _, factor := range q.Scale {
		scale = append(scale, strconv.FormatFloat(factor, 'g', -1, 64))
	}
	keys := "from = [" + strings.Join(from, ", ") + "]"
	if q.Unit != "" {
		keys += ", unit = " + strconv.Quote(q.Unit)
	}
	if scale != nil {
		keys += ", scale = [" + strings.Join(scale, ", ") + "]"
	}
	if q.ScalarLast {
		keys += ", scalar_last = true"
	}
	return name + " = { " + keys + " }"
}

// lines returns m's text, but for the thresholds of its flags.
func (m *ColumnMap) lines() []string {
	lines := []string{fmt.Sprint("format = ", columnMapFormat), "world = " + strconv.Quote(m.world), "body = " + strconv.Quote(m.body), "[columns]", m.line(timeColumn)}
	for signal := range flight.SignalCount {
		if m.has(signal) {
			lines = append(lines, m.line(signal.String()))
		}
	}
	return lines
}
