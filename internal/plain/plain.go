// Package plain keeps text from a file or a link from acting on whatever
// displays it.
package plain

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Line returns text as one line that is safe to print on a terminal. Control
// characters, which could move the cursor or reorder the line, are spelled out
// as Go escapes, and bytes that are not UTF-8 become U+FFFD.
func Line(text string) string {
	var line strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// Cell is [Line] for a CSV cell. Text that a spreadsheet would run as a formula
// gets a leading apostrophe.
func Cell(text string) string { return formula.ReplaceAllString(Line(text), "$1'$2") }

// Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
var formula = regexp.MustCompile(`(^|;)([\pZ"]*[=+@-])`)
