package pipe

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

// column is one number of a line: a part of a signal, or the time.
type column struct {
	signal flight.Signal
	part   int
	cell   int // its place in the line
}

// signalTime stands for the time, which has a column as signals do.
const signalTime = flight.SignalCount

// inputs are the signals that a line may hold. Columns that only answers have are unknown here, and may hold anything.
var inputs = func() (signals []flight.Signal) {
	for signal := range flight.SignalYawSetpoint + 1 {
		if signal != flight.SignalRate { // which shares the gyro's columns
			signals = append(signals, signal)
		}
	}
	return append([]flight.Signal{signalTime}, signals...)
}()

// columnNames returns the names of all the signals' columns.
func columnNames(signals ...flight.Signal) (names []string) {
	for _, signal := range signals {
		if signal == signalTime {
			names = append(names, "time")
		} else {
			names = append(names, signal.Spec().Columns...)
		}
	}
	return names
}

func (c column) name() string { return columnNames(c.signal)[c.part] }

// answerHeader returns the first line of the answers, for a number of rotors.
func answerHeader(rotors int) string {
	names := slices.Concat(columnNames(signalTime), columnNames(flight.SignalMotors)[:rotors], columnNames(flight.SignalThrust, flight.SignalTorque))
	return strings.Join(names, ",") + "\n"
}

// layout says which cell of a line holds which column.
type layout struct {
	names   []string // of every cell, folded
	columns []column // that are known, in the order of inputs
}

// bindHeader ignores unknown names, and refuses a header that no line could be flown by.
func bindHeader(cells []string) (*layout, error) {
	h := &layout{}
	for _, cell := range cells {
		h.names = append(h.names, csvtable.Fold(cell))
	}
	for _, signal := range inputs {
		for part, name := range columnNames(signal) {
			cell := slices.Index(h.names, name)
			if cell < 0 {
				continue
			}
			if again := slices.Index(h.names[cell+1:], name); again >= 0 {
				return nil, fmt.Errorf("the header names %s twice, in columns %d and %d", name, cell+1, cell+again+2)
			}
			h.columns = append(h.columns, column{signal, part, cell})
		}
	}
	if err := h.requireState(); err != nil {
		return nil, fmt.Errorf("%w: the first line must name the columns, with commas between them", err)
	}
	return h, h.requireSetpoint()
}

func (h *layout) has(name string) bool { return slices.Contains(h.names, name) }

// require names those of the columns that the header lacks.
func (h *layout) require(names []string) error {
	if missing := slices.DeleteFunc(slices.Clone(names), h.has); len(missing) > 0 {
		return fmt.Errorf("the header lacks %s", strings.Join(missing, ", "))
	}
	return nil
}

// allOrNone refuses a vector of which only some parts are named.
func (h *layout) allOrNone(names []string) error {
	if slices.ContainsFunc(names, h.has) {
		return h.require(names)
	}
	return nil
}

func (h *layout) requireState() error {
	if err := h.require(columnNames(signalTime, flight.SignalAttitude, flight.SignalGyro)); err != nil {
		return err
	}
	// A height needs no horizontal position, so only x and y must come together.
	return errors.Join(h.allOrNone(columnNames(flight.SignalAccel)),
		h.allOrNone(columnNames(flight.SignalPosition)[:2]), h.allOrNone(columnNames(flight.SignalVelocity)[:2]))
}

func (h *layout) requireSetpoint() error {
	attitude, position := columnNames(flight.SignalAttitudeSetpoint, flight.SignalThrustSetpoint), columnNames(flight.SignalPositionSetpoint)
	if !slices.ContainsFunc(columnNames(flight.SignalAttitudeSetpoint, flight.SignalPositionSetpoint), h.has) {
		return fmt.Errorf("the header has no setpoint: give %s, or %s", strings.Join(attitude, ", "), strings.Join(position, ", "))
	}
	var faults []error
	for signal := flight.SignalAttitudeSetpoint; signal <= flight.SignalYawSetpoint; signal++ {
		faults = append(faults, h.allOrNone(columnNames(signal)))
	}
	if !h.has(position[0]) {
		faults = append(faults, h.require(columnNames(flight.SignalThrustSetpoint)))
	}
	if err := errors.Join(faults...); err != nil || h.require(attitude) == nil {
		return err
	}
	if err := h.require(columnNames(flight.SignalPosition)); err != nil {
		return fmt.Errorf("%w, which a position setpoint needs", err)
	}
	return nil
}

// parse reads the cells of a line into r. A cell that is empty or holds no finite
// number leaves its column absent, and in the second case is appended to garbled.
func (h *layout) parse(cells []string, r *row, garbled []column) ([]column, error) {
	if len(cells) != len(h.names) {
		return garbled, fmt.Errorf("the line has %d values and the header has %d", len(cells), len(h.names))
	}
	*r = emptyRow
	for _, c := range h.columns {
		text := strings.TrimSpace(cells[c.cell])
		if text == "" {
			continue
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			garbled = append(garbled, c)
			continue
		}
		r[c.signal][c.part] = value
	}
	return garbled, nil
}

// fault describes a column that [layout.parse] found garbled.
func (c column) fault(cells []string) error {
	return fmt.Errorf("%s is %.40q, which is not a finite number", c.name(), strings.TrimSpace(cells[c.cell]))
}
