package csvtable

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// decimalMark finds whether a file writes its fractions with a point or a comma.
// A number such as 1,500 cannot show that. It is read as a fraction on trust, and
// the whole file is refused unless another number bears that out.
type decimalMark struct {
	mark      byte  // zero until a number has had one
	proven    bool  // by a number that has no other reading
	ambiguous error // about the first number that was read on trust, until then
	refuted   bool  // a later number has the other mark
}

// grouped matches a number whose mark could be a thousands separator.
var grouped = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)

func parseDecimal(text string) (float64, error) {
	text = strings.Replace(strings.TrimSpace(text), "\u2212", "-", 1)
	return strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
}

// parse reads the text of a cell in column i.
func (t *Table) parse(text string, i int) (float64, error) {
	if t.decimal.proven && t.decimal.mark == '.' {
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			return value, nil
		}
	}
	text = strings.TrimSpace(text)
	value, err := parseDecimal(text)
	if err == nil {
		return value, t.checkMark(text, i)
	}
	switch strings.ToLower(text) {
	case "", "-nan", "na", "n/a", "#n/a", "null", "none":
		return math.NaN(), nil
	case "true", "yes":
		return 1, nil
	case "false", "no":
		return 0, nil
	}
	return 0, errNotNumber
}

func (t *Table) checkMark(number string, i int) error {
	d, at := &t.decimal, strings.IndexAny(number, ".,")
	switch {
	case at < 0 || strings.ContainsAny(number, "eE"): // only a number without an exponent can have thousands separators
		return nil
	case d.mark != 0 && number[at] != d.mark:
		d.refuted = !d.proven
		return fmt.Errorf("but earlier numbers have %q as their decimal mark: save them without thousands separators", d.mark)
	case d.proven:
		return nil
	}
	d.mark = number[at]
	// Where a point groups thousands, spreadsheets put semicolons or tabs between cells.
	couldGroup := d.mark == ',' || t.separator == ';' || t.separator == '\t'
	if !couldGroup || !grouped.MatchString(strings.TrimPrefix(number, "\u2212")) {
		d.proven, d.ambiguous = true, nil
	} else if d.ambiguous == nil {
		d.ambiguous = fmt.Errorf("line %d: %.40s is %q, and nothing shows that %q is the file's decimal mark: save it without thousands separators, or write %s0 for the fraction",
			t.Line, t.name(i), number, d.mark, number)
	}
	return nil
}
