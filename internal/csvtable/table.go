// Package csvtable reads CSV as people save it.
package csvtable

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
)

// Limits on a CSV file.
const (
	MaxLine     = 1 << 20 // bytes
	MaxColumns  = 10000
	MaxPreamble = 100 // lines above the header
)

// Table reads CSV as people save it: with any line ending and separator, with
// decimal points or commas, and with titles, comments and blank rows. It goes
// line by line, so that a stray quote spoils one row and not the rest.
type Table struct {
	lines      *bufio.Scanner
	Line       int  // counted from 1
	Terminated bool // the last line had a line ending
	separator  rune
	Header     []string
	cells      []string
	quoted     bufio.Reader // spares each line with quotes a new buffer
	decimal    byte         // the file's decimal mark, once a number has shown it
}

// Open finds the header: the first line that bind accepts. If none is, the
// error is about the line on which bind knew the most names.
func Open(stream io.Reader, bind func(cells []string) (known int, err error)) (*Table, error) {
	t := &Table{lines: bufio.NewScanner(transform.NewReader(stream, unicode.BOMOverride(transform.Nop)))}
	t.lines.Buffer(make([]byte, 64<<10), MaxLine)
	t.lines.Split(t.splitLine)
	var nearest error
	for most := -1; t.Line < MaxPreamble && t.lines.Scan(); {
		t.Line++
		for _, t.separator = range ",;\t|" {
			cells := withoutBlankEnd(t.split(strings.TrimPrefix(t.lines.Text(), "#")))
			if len(cells) > MaxColumns {
				return nil, fmt.Errorf("line %d has more columns than the limit of %d", t.Line, MaxColumns)
			}
			known, err := bind(cells)
			if err == nil {
				t.Header = slices.Clone(cells)
				return t, nil
			}
			if known > most {
				most, nearest = known, fmt.Errorf("line %d: %w", t.Line, err)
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

func (t *Table) failure() error {
	if errors.Is(t.lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d MB", t.Line+1, MaxLine>>20)
	}
	return t.lines.Err()
}

// splitLine is a [bufio.SplitFunc] for lines that end in LF, CRLF or CR.
func (t *Table) splitLine(data []byte, atEOF bool) (int, []byte, error) {
	const noteLength = 1000 // bytes that a quoted cell may run on past a line ending
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 || end+noteLength > len(data) && end+noteLength < MaxLine && !atEOF {
		if t.Terminated = false; !atEOF || len(data) == 0 {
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
	t.Terminated = true
	if bytes.HasPrefix(data[end:], []byte("\r\n")) {
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

func (t *Table) split(line string) []string {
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

// Next returns the cells of the next line with data, or io.EOF.
func (t *Table) Next() ([]string, error) {
	sameName := func(a, b string) bool { return Fold(a) == Fold(b) }
	for t.lines.Scan() {
		t.Line++
		cells := t.split(t.lines.Text())
		filled := withoutBlankEnd(cells)
		// Files that were joined repeat their header.
		if len(filled) > 0 && !strings.HasPrefix(cells[0], "#") && !slices.EqualFunc(filled, t.Header, sameName) {
			return cells, nil
		}
	}
	if err := t.failure(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// CheckWidth refuses a row whose cells cannot be matched with the header's.
func (t *Table) CheckWidth(cells []string) error {
	if len(cells) < len(t.Header) || len(withoutBlankEnd(cells)) > len(t.Header) {
		return fmt.Errorf("it has %d values and the header has %d", len(cells), len(t.Header))
	}
	return nil
}

// Number reads cell i of a row. It returns NaN if i is negative or the cell says that it has no value.
func (t *Table) Number(cells []string, i int) (float64, error) {
	if i < 0 {
		return math.NaN(), nil
	}
	text := strings.Replace(strings.TrimSpace(cells[i]), "\u2212", "-", 1)
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil {
		switch strings.ToLower(text) {
		case "", "-nan", "na", "n/a", "#n/a", "null", "none":
			return math.NaN(), nil
		case "true":
			return 1, nil
		case "false":
			return 0, nil
		}
		return 0, fmt.Errorf("%.40s is %.40q, which is not a number", Fold(t.Header[i]), text)
	}
	if at := strings.IndexAny(text, ".,"); at >= 0 {
		if t.decimal == 0 {
			t.decimal = text[at]
		}
		if text[at] != t.decimal {
			return 0, fmt.Errorf("%.40s is %.40q, but earlier numbers have %q as their decimal mark: save them without thousands separators",
				Fold(t.Header[i]), text, t.decimal)
		}
	}
	return value, nil
}

// Fold returns the spelling of a header cell that names are compared in: lower
// case, without surrounding space, quotes or byte-order mark, and with an
// underscore for each inner space or hyphen.
func Fold(cell string) string {
	words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool {
		return strings.ContainsRune(" \t\r\n\"-\u00a0\ufeff", r)
	})
	return strings.Join(words, "_")
}
