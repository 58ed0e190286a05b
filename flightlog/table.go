package flightlog

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flightctl/flightctl/internal/schema"
)

// Limits on a CSV file.
const (
	maxLine     = 1 << 20 // bytes
	maxColumns  = 10000
	maxPreamble = 100 // lines above the header
)

// table reads CSV as people save it: with any line ending and separator, with
// decimal points or commas, and with titles, comments and blank rows. It goes
// line by line, so that a stray quote spoils one row and not the rest.
type table struct {
	lines      *bufio.Scanner
	line       int
	terminated bool // the last line had a line ending
	separator  rune
	header     []string
	cells      []string
	quoted     bufio.Reader // spares each line with quotes a new buffer
	decimal    byte         // the file's decimal mark, once a number has shown it
}

// openTable finds the header: the first line that bind accepts. If none is, the
// error is about the line on which bind knew the most names.
func openTable(stream io.Reader, bind func(cells []string) (known int, err error)) (*table, error) {
	t := &table{lines: bufio.NewScanner(transform.NewReader(stream, unicode.BOMOverride(transform.Nop)))}
	t.lines.Buffer(make([]byte, 64<<10), maxLine)
	t.lines.Split(t.splitLine)
	var nearest error
	for most := -1; t.line < maxPreamble && t.lines.Scan(); {
		t.line++
		for _, t.separator = range ",;\t|" {
			cells := withoutBlankEnd(t.split(strings.TrimPrefix(t.lines.Text(), "#")))
			if len(cells) > maxColumns {
				return nil, fmt.Errorf("line %d has more columns than the limit of %d", t.line, maxColumns)
			}
			known, err := bind(cells)
			if err == nil {
				t.header = slices.Clone(cells)
				return t, nil
			}
			if known > most {
				most, nearest = known, fmt.Errorf("line %d: %w", t.line, err)
			}
		}
	}
	if err := t.failure(); err != nil {
		return nil, err
	}
	if nearest == nil {
		nearest = errors.New("the file is empty")
	}
	return nil, nearest
}

func (t *table) failure() error {
	if errors.Is(t.lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d MB", t.line+1, maxLine>>20)
	}
	return t.lines.Err()
}

// splitLine is a [bufio.SplitFunc] for lines that end in LF, CRLF or CR.
func (t *table) splitLine(data []byte, atEOF bool) (int, []byte, error) {
	const noteLength = 1000 // bytes that a quoted cell may run on past a line ending
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 || end+noteLength > len(data) && end+noteLength < maxLine && !atEOF {
		if t.terminated = false; !atEOF || len(data) == 0 {
			return 0, nil, nil
		}
		return len(data), data, nil
	}
	if bytes.Count(data[:end], []byte(`"`))%2 == 1 {
		for at, open := end, true; at < min(len(data), end+noteLength); at++ {
			if open = open != (data[at] == '"'); !open && (data[at] == '\r' || data[at] == '\n') {
				end = at
				break
			}
		}
	}
	t.terminated = true
	if bytes.HasPrefix(data[end:], []byte("\r\n")) {
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

func (t *table) split(line string) []string {
	if !strings.Contains(line, `"`) {
		t.cells = slices.AppendSeq(t.cells[:0], strings.SplitSeq(line, string(t.separator)))
		return t.cells
	}
	t.quoted.Reset(strings.NewReader(line))
	quoted := csv.NewReader(&t.quoted)
	quoted.Comma, quoted.LazyQuotes, quoted.TrimLeadingSpace = t.separator, true, t.separator != '\t'
	cells, _ := quoted.Read() // with lazy quotes, any line is some record
	return cells
}

func withoutBlankEnd(cells []string) []string {
	for len(cells) > 0 && strings.Trim(cells[len(cells)-1], " \t\u00a0\x1a") == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// next returns the cells of the next line with data, or io.EOF.
func (t *table) next() ([]string, error) {
	sameName := func(a, b string) bool { return schema.Fold(a) == schema.Fold(b) }
	for t.lines.Scan() {
		t.line++
		cells := t.split(t.lines.Text())
		filled := withoutBlankEnd(cells)
		// Files that were joined repeat their header.
		if len(filled) > 0 && !strings.HasPrefix(cells[0], "#") && !slices.EqualFunc(filled, t.header, sameName) {
			return cells, nil
		}
	}
	if err := t.failure(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// checkWidth refuses a row whose cells cannot be matched with the header's.
func (t *table) checkWidth(cells []string) error {
	if len(cells) < len(t.header) || len(withoutBlankEnd(cells)) > len(t.header) {
		return fmt.Errorf("it has %d values and the header has %d", len(cells), len(t.header))
	}
	return nil
}

// number reads cell i of a row. It returns NaN if i is negative or the cell says that it has no value.
func (t *table) number(cells []string, i int) (float64, error) {
	if i < 0 {
		return math.NaN(), nil
	}
	text := strings.Replace(strings.TrimSpace(cells[i]), "\u2212", "-", 1)
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		switch strings.ToLower(text) {
		case "", "-nan", "na", "n/a", "#n/a", "null", "none":
			return math.NaN(), nil
		case "true", "false":
			return flag(len(text) == len("true")), nil
		}
		return 0, fmt.Errorf("%.40s is %.40q, which is not a number", schema.Fold(t.header[i]), text)
	}
	if at := strings.IndexAny(text, ".,"); at >= 0 {
		if t.decimal == 0 {
			t.decimal = text[at]
		}
		if text[at] != t.decimal {
			return 0, fmt.Errorf("%.40s is %.40q, but earlier numbers have %q as their decimal mark: save them without thousands separators",
				schema.Fold(t.header[i]), text, t.decimal)
		}
	}
	return value, nil
}

// bindSchema is the part of a bind function for [openTable] that knows flightctl's columns.
func bindSchema(cells []string, require func(*schema.Header) error) (header *schema.Header, known int, err error) {
	for _, cell := range cells {
		if _, ok := schema.Lookup(cell); ok {
			known++
		}
	}
	if header, err = schema.Bind(cells); err == nil {
		err = require(header)
	}
	return header, known, err
}
