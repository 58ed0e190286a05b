package flightlog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flightctl/flightctl/internal/csvtable"
)

// plannerColumns are the names that planners give their columns. An asterisk stands for each axis.
var plannerColumns = []struct {
	signal, pattern string
	axes            []string
	unit            string
}{
	{"time", `t|.*time.*|.*stamp|secs?|seconds`, []string{""}, "s"},
	{"position", `(p|t|r|ref|(.*[._])?pos\w*)?[._]?*(_\w+)?`, []string{"(x|north)", "(y|east)", "(z|down)"}, "m"},
	{"velocity", `(v|vel\w*)[._]?*(_\w+)?`, []string{"x", "y", "z"}, "m/s"},
	{"accel_setpoint", `(a|a_lin|acc\w*)[._]?*`, []string{"x", "y", "z"}, "m/s2"},
	{"attitude", `(q|quat\w*|.*orientation)[._]?*`, []string{"w", "x", "y", "z"}, ""},
	{"yaw_setpoint", `(yaw|heading|psi)(_\w+)?`, []string{""}, "rad"},
}

var unitSuffix = regexp.MustCompile(`_(mm|cm|ft|deg|ms|us|ns)$`)

// suggestMap returns the lines of a column map for a planner's table, as far as its names tell.
func suggestMap(table *csvtable.Table) []string {
	lines := []string{"format = 3", `world = "nwu" # x north and z up; or ned, or enu`, `body = "flu"`, "[columns]"}
	hasPosition := false
	for _, c := range plannerColumns {
		var from []string
		unit := c.unit
		for _, axis := range c.axes {
			pattern := regexp.MustCompile("^(" + strings.Replace(c.pattern, "?*", "?"+axis, 1) + ")$")
			cell := slices.IndexFunc(table.Header, func(cell string) bool {
				name, _ := csvtable.SplitUnit(cell)
				return pattern.MatchString(name)
			})
			if cell >= 0 {
				name, stated := csvtable.SplitUnit(table.Header[cell])
				from, unit = append(from, strconv.Quote(name)), cmp.Or(stated, strings.TrimPrefix(unitSuffix.FindString(name), "_"), unit)
				if c.signal == "time" && unit == c.unit {
					unit = stampUnit(table, cell, unit)
				}
			}
		}
		if len(from) < len(c.axes) {
			continue
		}
		keys := "from = [" + strings.Join(from, ", ") + "]"
		if c.unit != "" {
			keys += fmt.Sprintf(", unit = %.20q", unit)
		}
		lines, hasPosition = append(lines, c.signal+" = { "+keys+" }"), hasPosition || c.signal == "position"
	}
	if hasPosition {
		return lines
	}
	const preface = 4 // lines
	if len(table.Header) == 3 {
		return append(lines[:preface], `position = { from = [1, 2, 3], unit = "m" } # columns by their numbers`)
	}
	return append(lines[:preface], `time = { from = [1], unit = "s" } # columns by their numbers`, `position = { from = [2, 3, 4], unit = "m" }`)
}
