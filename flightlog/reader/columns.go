package reader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

const (
	columnMapFormat  = 1
	minRotors        = 4
	maxColumnMapSize = 64 << 10
)

// ColumnMap says how to read a CSV file that is not in flightctl's columns. Its
// TOML form is described in docs/logs.md.
type ColumnMap struct {
	world, body frame
	quantities  map[string]quantity
}

// quantity is one entry of a map's [columns] table.
type quantity struct {
	From       []string  `toml:"from"`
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

// The units of each dimension, in SI.
var (
	timeUnits   = map[string]float64{"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
	angleUnits  = map[string]float64{"rad": 1, "deg": flight.Degree}
	rateUnits   = map[string]float64{"rad/s": 1, "deg/s": flight.Degree, "mrad/s": 1e-3, "rpm": 2 * math.Pi / 60}
	lengthUnits = map[string]float64{"m": 1, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048}
	speedUnits  = map[string]float64{"m/s": 1, "cm/s": 1e-2, "mm/s": 1e-3, "ft/s": 0.3048}
	accelUnits  = map[string]float64{"m/s2": 1, "g": 9.80665, "mg": 9.80665e-3}

	// unitsLike gives the units that a signal may be in, by its own. An attitude is in angles if it is not a quaternion.
	unitsLike = map[string]map[string]float64{"rad": angleUnits, "rad/s": rateUnits, "m": lengthUnits, "m/s": speedUnits, "m/s2": accelUnits}
)

func unitsOf(signal flight.Signal) map[string]float64 {
	if signal.Spec().Frame == flight.BodyToWorld {
		return angleUnits
	}
	return unitsLike[signal.Spec().Unit]
}

// LoadColumnMap reads a column map from a TOML file.
func LoadColumnMap(path string) (*ColumnMap, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := readColumnMap(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func readColumnMap(stream io.Reader) (*ColumnMap, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(stream, unicode.BOMOverride(transform.Nop)), maxColumnMapSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxColumnMapSize {
		return nil, fmt.Errorf("a column map is at most %d kB", maxColumnMapSize>>10)
	}
	var file struct {
		Format  int                 `toml:"format"`
		World   string              `toml:"world"`
		Body    string              `toml:"body"`
		Columns map[string]quantity `toml:"columns"`
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file)
	if file.Format != columnMapFormat && (err == nil || file.Format != 0) {
		return nil, fmt.Errorf("its format is %d: this release reads column maps with format = %d", file.Format, columnMapFormat)
	}
	if err != nil {
		return nil, locateTOML(err)
	}
	m := &ColumnMap{quantities: file.Columns}
	// A wrong frame flips signs and nothing else, so neither has a default.
	if m.world, err = choose("world", file.World, worldFrames); err != nil {
		return nil, err
	}
	if m.body, err = choose("body", file.Body, bodyFrames); err != nil {
		return nil, err
	}
	return m, m.validate()
}

func locateTOML(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok && len(unknown.Errors) > 0 {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: %.60q is not a key of a column map", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func choose[T any](key, name string, choices map[string]T) (T, error) {
	choice, ok := choices[strings.ToLower(name)]
	if !ok {
		return choice, fmt.Errorf("%s is %.40q: choose from %s", key, name, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return choice, nil
}

func (m *ColumnMap) validate() error {
	clock := m.quantities["time"]
	if len(clock.From) != 1 || len(m.quantities["attitude"].From) == 0 {
		return errors.New("[columns] must have time, from one column, and attitude")
	}
	if clock.Scale != nil || clock.ScalarLast || clock.Above != nil || clock.Below != nil {
		return errors.New("columns.time takes only from and unit")
	}
	if _, err := choose("the unit of time", clock.Unit, timeUnits); err != nil {
		return err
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
		want = max(minRotors, min(parts, want))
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
	case unitsOf(signal) != nil && (!isRotation || parts == 3):
		_, err := choose("unit", q.Unit, unitsOf(signal))
		return err
	case q.Unit != "":
		return errors.New("it has no unit: use scale")
	}
	return nil
}

// layout binds a header to the map.
func (m *ColumnMap) layout(header []string) (layout csvLayout, known int, err error) {
	const twice = -1
	places := map[string]int{}
	for i, cell := range header {
		name := csvtable.Fold(cell)
		if _, taken := places[name]; taken {
			i = twice
		}
		places[name] = i
	}
	var missing []string
	locate := func(names []string) (cells []int) {
		for _, name := range names {
			cell, found := places[csvtable.Fold(name)]
			if cells = append(cells, cell); !found {
				missing = append(missing, fmt.Sprintf("%.40q", name))
			} else if known++; cell == twice {
				err = fmt.Errorf("the header names %.40q twice", name)
			}
		}
		return cells
	}
	clock := m.quantities["time"]
	if len(clock.From) == 0 {
		return layout, 0, errors.New("the column map is empty: make it with LoadColumnMap")
	}
	layout = csvLayout{time: locate(clock.From)[0], seconds: timeUnits[strings.ToLower(clock.Unit)], segment: -1}
	for signal := range flight.SignalCount {
		if q, ok := m.quantities[signal.String()]; ok {
			layout.channels = append(layout.channels, csvChannel{signal: signal, cells: locate(q.From), convert: m.converter(signal, q)})
		}
	}
	if len(missing) > 0 {
		err = fmt.Errorf("the header lacks %s, which the column map names", strings.Join(missing, ", "))
	}
	return layout, known, err
}

// converter returns what takes a signal's cells to our units and frames.
func (m *ColumnMap) converter(signal flight.Signal, q quantity) func(*Value) {
	unit := cmp.Or(unitsOf(signal)[strings.ToLower(q.Unit)], 1)
	return func(v *Value) {
		for i := range q.From {
			if v[i] *= unit; len(q.Scale) > 0 {
				v[i] *= q.Scale[i%len(q.Scale)]
			}
		}
		switch signal.Spec().Frame {
		case flight.BodyToWorld:
			*v = quaternion(m.world.Mul(q.rotation(v)).Mul(m.body.Inverse()))
		case flight.BodyFrame:
			reframe(v, m.body)
		case flight.WorldFrame:
			reframe(v, m.world)
		case flight.EachRotor:
			copy(v[len(q.From):], noRotors[:])
		}
		if signal == flight.SignalArmed || signal == flight.SignalAirborne {
			v[0] = flag(q.isOn(v[0]))
		}
	}
}

func (q quantity) rotation(v *Value) flight.Rotation {
	switch {
	case len(q.From) == 3:
		return flight.FromEuler(v[0], v[1], v[2])
	case q.ScalarLast:
		return flight.Rotation{Real: v[3], Imag: v[0], Jmag: v[1], Kmag: v[2]}
	}
	return Sample{Value: *v}.Rotation()
}

func (q quantity) isOn(value float64) bool {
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
