package csvtable

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// column is what a table knows of one of its columns.
type column struct {
	units []string // as the header and the row of units spell them

	// Slow signals repeat their value for many rows, which need not be parsed again.
	lastText  string
	lastValue float64
}

func (t *Table) nameColumns(header []string) {
	t.Header, t.columns = slices.Clone(header), make([]column, len(header))
	for i, cell := range header {
		_, unit := SplitUnit(cell)
		t.columns[i].lastValue = math.NaN()
		t.AddUnit(i, unit)
	}
}

func (t *Table) numberColumns(width int) {
	header := make([]string, width)
	for i := range header {
		header[i] = fmt.Sprint("column ", i+1)
	}
	t.nameColumns(header)
	t.Numbered = true
}

// AddUnit notes a unit that the file states for column i. A dash or a 1 states none.
func (t *Table) AddUnit(i int, unit string) {
	if !statesNoUnit(unit) {
		t.columns[i].units = append(t.columns[i].units, unit)
	}
}

// Fold returns the spelling of a header cell that names are compared in: lower
// case, without a comment mark, quotes, a byte-order mark or surrounding space,
// and with an underscore for each inner space or hyphen.
func Fold(cell string) string {
	words := strings.FieldsFunc(strings.ToLower(strings.TrimLeft(cell, commentMarks)), func(r rune) bool {
		return strings.ContainsRune(" \t\r\n\"-\u00a0\ufeff", r)
	})
	return strings.Join(words, "_")
}

// SplitUnit parts a header cell such as "Gyro X [deg/s]" into its folded name
// and its unit. An index in brackets is part of the name.
func SplitUnit(cell string) (name, unit string) {
	cell = strings.TrimSpace(cell)
	open := strings.LastIndexAny(cell, "[(")
	if open <= 0 || !strings.ContainsAny(cell[len(cell)-1:], "])") {
		return Fold(cell), ""
	}
	unit = strings.TrimSpace(cell[open+1 : len(cell)-1])
	if _, err := strconv.Atoi(unit); err == nil {
		return Fold(cell), ""
	}
	return Fold(cell[:open]), unit
}

// ReadUnits takes the first row as the columns' units, if it holds no number and
// isUnit knows one of its cells, or one is a dash. Call it before [Table.Next].
func (t *Table) ReadUnits(isUnit func(string) bool) error {
	cells, err := t.next(true)
	for ; err == nil && isComment(cells[0]); cells, err = t.next(true) {
		t.readCommentedUnits(cells, isUnit)
	}
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	units := make([]string, max(len(cells), len(t.columns)))
	for i, cell := range cells {
		units[i] = strings.Trim(cell, " \t[]()")
	}
	// A pure number's unit may be given as 1.
	isNumber := func(text string) bool {
		digits := strings.TrimLeft(text, "+-.")
		return digits != "" && unicode.IsDigit(rune(digits[0])) && text != "1" && !isUnit(text)
	}
	if slices.ContainsFunc(units, isNumber) || !slices.ContainsFunc(units, isUnit) && !slices.Contains(units, "-") {
		t.pending = cells
		return nil
	}
	t.unitsRow = slices.Clone(withoutBlankEnd(cells))
	for i := range t.columns {
		t.AddUnit(i, units[i])
	}
	return nil
}

// readCommentedUnits takes a comment for the row of units, if it has a unit, a dash or nothing for each column.
func (t *Table) readCommentedUnits(cells []string, isUnit func(string) bool) {
	var units []string
	for _, cell := range t.splitHeader(strings.Join(cells, string(t.separator))) {
		units = append(units, strings.Trim(cell, " \t[]()"))
	}
	if len(units) != len(t.columns) || slices.ContainsFunc(units, func(unit string) bool { return !isUnit(unit) && !statesNoUnit(unit) }) {
		return
	}
	for i, unit := range units {
		t.AddUnit(i, unit)
	}
}

func statesNoUnit(text string) bool { return strings.Trim(text, "-–—1") == "" }

// Units returns every unit that the file states for column i. They may disagree.
func (t *Table) Units(i int) []string { return t.columns[i].units }

// Number reads cell i of a row. It returns NaN if i is negative or the cell says that it has no value.
func (t *Table) Number(cells []string, i int) (float64, error) {
	if i < 0 {
		return math.NaN(), nil
	}
	c := &t.columns[i]
	if cells[i] == c.lastText {
		return c.lastValue, nil
	}
	value, err := t.parse(cells[i], i)
	if err != nil {
		return 0, t.cellError(cells, i, err)
	}
	c.lastText, c.lastValue = cells[i], value
	return value, nil
}

var errNotNumber = errors.New("which is not a number")

func (t *Table) name(i int) string {
	name, _ := SplitUnit(t.Header[i])
	return name
}

func (t *Table) cellError(cells []string, i int, err error) error {
	return fmt.Errorf("%.40s is %.40q, %w", t.name(i), strings.TrimSpace(cells[i]), err)
}
