// Package csvtable reads CSV as people save it.
package csvtable

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/internal/textfile"
)

// Limits on a CSV file.
const (
	MaxLine     = 1 << 20 // bytes
	MaxColumns  = 10000
	MaxPreamble = 100 // lines above the header
)

const (
	separators   = ",;\t| " // the last stands for any run of white space
	commentMarks = "#%"     // with which numpy, MATLAB and ROS start a header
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
	columns    []column
	unitsRow   []string
	cells      []string
	pending    []string     // a row that was looked at, and is still to be returned
	quoted     bufio.Reader // spares each line with quotes a new buffer
	calendar   calendar
	decimal    decimalMark
	Numbered   bool // the file has no header, so Header holds the columns' numbers
}

func newTable(stream io.Reader) *Table {
	t := &Table{lines: bufio.NewScanner(textfile.NewReader(stream))}
	t.lines.Buffer(make([]byte, 64<<10), MaxLine)
	t.lines.Split(t.splitLine)
	return t
}

var errEmpty = errors.New("the file is empty")

// Open finds the header: the first line that bind accepts. If none is, the
// error is about the line on which bind knew the most names.
func Open(stream io.Reader, bind func(cells []string) (known int, err error)) (*Table, error) {
	t, nearest := newTable(stream), errEmpty
	for most := -1; t.Line < MaxPreamble && t.lines.Scan(); {
		t.Line++
		for _, t.separator = range separators {
			cells := t.splitHeader(t.lines.Text())
			if err := t.checkColumns(cells); err != nil {
				return nil, err
			}
			known, err := bind(cells)
			if err == nil {
				t.nameColumns(cells)
				return t, nil
			}
			if known > most {
				most, nearest = known, fmt.Errorf("line %d: %w", t.Line, err)
			}
		}
	}
	return nil, cmp.Or(t.failure(), nearest)
}

// OpenAtNumbers starts at the first line that is mostly numbers, and returns the
// lines above it. The first of those with as many cells is the header. Without
// one, the columns are named by their numbers.
func OpenAtNumbers(stream io.Reader) (t *Table, above []string, err error) {
	t = newTable(stream)
	for t.Line < MaxPreamble && t.lines.Scan() {
		t.Line++
		if !t.separateNumbers(t.lines.Text()) {
			above = append(above, t.lines.Text())
			continue
		}
		t.pending = slices.Clone(t.split(t.lines.Text()))
		width := len(withoutBlankEnd(t.pending))
		if named := slices.IndexFunc(above, func(line string) bool { return len(t.splitHeader(line)) == width }); named >= 0 {
			t.nameColumns(t.splitHeader(above[named]))
		} else {
			t.numberColumns(width)
		}
		return t, above, t.checkColumns(t.Header)
	}
	if t.Line == 0 {
		return nil, nil, cmp.Or(t.failure(), errEmpty)
	}
	return nil, above, cmp.Or(t.failure(), fmt.Errorf("none of its first %d lines is a row of numbers", t.Line))
}

// separateNumbers chooses the separator that finds most numbers in a line, and reports whether they make a row.
func (t *Table) separateNumbers(line string) bool {
	const fewest = 2 // as a position has with one cell spoilt
	best, most := t.separator, 0
	for _, t.separator = range separators {
		cells, numbers := withoutBlankEnd(t.split(line)), 0
		for _, cell := range cells {
			if _, err := parseDecimal(cell); err == nil {
				numbers++
			}
		}
		if numbers > most && 2*numbers > len(cells) {
			best, most = t.separator, numbers
		}
	}
	t.separator = best
	cells := t.split(line)
	return most >= fewest && !isComment(cells[0]) && !strings.HasPrefix(line, "%") && !countsColumns(cells)
}

// countsColumns reports whether cells are the header 0, 1, 2, 3 that pandas gives to an array.
func countsColumns(cells []string) bool {
	first := slices.Index(cells, "0")
	return first >= 0 && first <= 1 && slices.Equal(cells[first:min(len(cells), first+4)], []string{"0", "1", "2", "3"})
}

func (t *Table) splitHeader(line string) []string {
	return withoutBlankEnd(t.split(strings.TrimLeft(line, commentMarks)))
}

func (t *Table) checkColumns(cells []string) error {
	if len(cells) > MaxColumns {
		return fmt.Errorf("line %d has more columns than the limit of %d", t.Line, MaxColumns)
	}
	return nil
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
	end := lineEnd(data)
	if end < 0 || end+noteLength > len(data) && end+noteLength < MaxLine && !atEOF {
		t.Terminated = false
		if !atEOF || len(data) == 0 {
			return 0, nil, nil
		}
		return len(data), data, nil
	}
	if bytes.Count(data[:end], []byte(`"`))%2 == 1 {
		for at, open := end, true; at < min(len(data), end+noteLength); at++ {
			open = open != (data[at] == '"')
			if !open && (data[at] == '\r' || data[at] == '\n') {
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

// lineEnd returns the index of the first CR or LF, or −1. It looks a little way
// at a time, since a file may have only one of them.
func lineEnd(data []byte) int {
	const stretch = 1024
	for from := 0; from < len(data); from += stretch {
		part := data[from:min(len(data), from+stretch)]
		feed := bytes.IndexByte(part, '\n')
		if feed >= 0 {
			part = part[:feed]
		}
		if at := bytes.IndexByte(part, '\r'); at >= 0 {
			return from + at
		} else if feed >= 0 {
			return from + feed
		}
	}
	return -1
}

func (t *Table) split(line string) []string {
	switch {
	case strings.Contains(line, `"`):
		return t.splitQuoted(line)
	case t.separator == ' ':
		return t.splitAtSpaces(line)
	}
	cells, separator := t.cells[:0], byte(t.separator)
	for at := strings.IndexByte(line, separator); at >= 0; at = strings.IndexByte(line, separator) {
		cells, line = append(cells, line[:at]), line[at+1:]
	}
	cells = append(cells, line)
	t.cells = cells
	return cells
}

// splitAtSpaces keeps a unit in brackets with the name before it, and a time of day with its date.
func (t *Table) splitAtSpaces(line string) []string {
	t.cells = t.cells[:0]
	for word := range strings.FieldsSeq(line) {
		if last := len(t.cells) - 1; last >= 0 && (t.Header == nil && (word[0] == '[' || word[0] == '(') || strings.Contains(word, ":") && date.MatchString(t.cells[last])) {
			t.cells[last] += " " + word
		} else {
			t.cells = append(t.cells, word)
		}
	}
	return t.cells
}

func (t *Table) splitQuoted(line string) []string {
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
func (t *Table) Next() ([]string, error) { return t.next(false) }

func (t *Table) next(commentsToo bool) ([]string, error) {
	if t.pending != nil {
		cells := t.pending
		t.pending = nil
		return cells, nil
	}
	for !t.decimal.refuted && t.lines.Scan() {
		t.Line++
		cells := t.split(t.lines.Text())
		filled := withoutBlankEnd(cells)
		// Files that were joined repeat their header.
		if len(filled) > 0 && (commentsToo || !isComment(cells[0])) && !t.isHeader(filled) && !slices.Equal(filled, t.unitsRow) {
			return cells, nil
		}
	}
	return nil, cmp.Or(t.failure(), t.decimal.ambiguous, io.EOF)
}

// spreadsheetError matches what a formula leaves in a cell when it fails, such as #DIV/0!.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])$`)

func isComment(first string) bool {
	return strings.HasPrefix(first, "#") && !spreadsheetError.MatchString(first)
}

func (t *Table) isHeader(cells []string) bool {
	if first := cells[0]; first != "" && first[0] >= '0' && first[0] <= '9' {
		return false // as nearly every row shows at once
	}
	return slices.EqualFunc(cells, t.Header, func(a, b string) bool { return Fold(a) == Fold(b) })
}

// CheckWidth refuses a row whose cells cannot be matched with the header's.
func (t *Table) CheckWidth(cells []string) error {
	if len(cells) < len(t.Header) || len(withoutBlankEnd(cells)) > len(t.Header) {
		return fmt.Errorf("it has %d values and the header has %d", len(cells), len(t.Header))
	}
	return nil
}
