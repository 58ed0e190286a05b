package schema

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Header says which cell of a line holds which column.
type Header struct {
	cell  [Columns]int // counted from 1; 0 if absent
	width int
}

// Bind reads the cells of a header line. It ignores unknown names, and refuses
// a name that comes twice.
func Bind(cells []string) (*Header, error) {
	h := &Header{width: len(cells)}
	for i, cell := range cells {
		if c, known := Lookup(cell); known {
			if h.Has(c) {
				return nil, fmt.Errorf("the header names %s twice, in columns %d and %d", c, h.cell[c], i+1)
			}
			h.cell[c] = i + 1
		}
	}
	return h, nil
}

// Has reports whether the header names c.
func (h *Header) Has(c Column) bool { return h.cell[c] != 0 }

// Cell returns the index of c's cell, or −1.
func (h *Header) Cell(c Column) int { return h.cell[c] - 1 }

// Require names those of the columns that the header lacks.
func (h *Header) Require(columns ...Column) error {
	if missing := slices.DeleteFunc(slices.Clone(columns), h.Has); len(missing) > 0 {
		return fmt.Errorf("the header lacks %s", Join(missing, ", "))
	}
	return nil
}

// RequireState checks that the header has what [Row.State] needs.
func (h *Header) RequireState() error {
	if err := h.Require(Time.Span(int(Accel))...); err != nil {
		return err
	}
	// A height needs no horizontal position, so only x and y must come together.
	return errors.Join(h.whole(Accel, 3), h.whole(Position, 2), h.whole(Velocity, 2))
}

// RequireSetpoint checks that the header has what [Row.Setpoint] needs.
func (h *Header) RequireSetpoint() error {
	if !slices.ContainsFunc(append(SetAttitude.Span(4), SetPosition.Span(3)...), h.Has) {
		return fmt.Errorf("the header has no setpoint: give %s, or %s",
			Join(SetAttitude.Span(5), ", "), Join(SetPosition.Span(3), ", "))
	}
	faults := []error{h.Require(Time), h.whole(SetAttitude, 4)}
	if !h.Has(SetPosition) {
		faults = append(faults, h.Require(SetThrust))
	}
	for c := SetRate; c < SetYaw; c += 3 {
		faults = append(faults, h.whole(c, 3))
	}
	return errors.Join(faults...)
}

// whole refuses a vector of which only some parts are named.
func (h *Header) whole(first Column, n int) error {
	if parts := first.Span(n); slices.ContainsFunc(parts, h.Has) {
		return h.Require(parts...)
	}
	return nil
}

// Parse reads the cells of one line into row. An empty cell leaves its column
// absent; anything else must be a finite number.
func (h *Header) Parse(cells []string, row *Row) error {
	garbled, err := h.Salvage(cells, row, nil)
	if len(garbled) > 0 {
		return h.Fault(cells, garbled[0])
	}
	return err
}

// Salvage is [Header.Parse] for a line that must be used if it can be. It leaves
// absent each column that holds no finite number, and appends it to garbled.
func (h *Header) Salvage(cells []string, row *Row, garbled []Column) ([]Column, error) {
	if len(cells) != h.width {
		return garbled, fmt.Errorf("the line has %d values and the header has %d", len(cells), h.width)
	}
	row.Clear()
	for c := range Columns {
		if !h.Has(c) {
			continue
		}
		text := strings.TrimSpace(cells[h.Cell(c)])
		if text == "" {
			continue
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			garbled = append(garbled, c)
			continue
		}
		row[c] = value
	}
	return garbled, nil
}

// Fault describes a column that [Header.Salvage] found garbled.
func (h *Header) Fault(cells []string, c Column) error {
	return fmt.Errorf("%s is %.40q, which is not a finite number", c, strings.TrimSpace(cells[h.Cell(c)]))
}
