// Package params reads and writes QGroundControl's parameter files, and sets the
// parameters of one on an autopilot: all of them, or none.
//
// QGroundControl skips a line that starts with #, and takes any other that has five fields
// between tabs: the vehicle's id, the component's, a name, a value and a MAV_PARAM_TYPE.
package params

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/internal/plain"
	"github.com/flightctl/flightctl/internal/textfile"
)

// File is the parameters of one vehicle's autopilot. Those of its other components, such as a gimbal, are left out.
type File struct {
	System uint8
	Values map[string]float64

	// These are comments to QGroundControl.
	Note     string             // for people; it is written, and not read
	Expected map[string]float64 // what a vehicle that the file fits has
	Undo     bool               // the values are a vehicle's own, from before a change
}

const (
	maxSize   = 1 << 20 // bytes: ten times a whole vehicle's
	autopilot = uint64(common.MAV_COMP_ID_AUTOPILOT1)

	expectsMark = "# flightctl expects "
	undoMark    = "# flightctl undo"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_]{1,16}$`)

// Load reads the file at a path.
func Load(path string) (*File, error) {
	return textfile.Load(path, Read)
}

// Read also takes spaces for tabs. Unlike QGroundControl it skips no line that it cannot read, since half a tune is no tune.
func Read(r io.Reader) (*File, error) {
	text, err := textfile.ReadAll(r, maxSize)
	if errors.Is(err, textfile.ErrTooLong) {
		return nil, fmt.Errorf("it is over %d MB, so it is no parameter file", maxSize>>20)
	} else if err != nil {
		return nil, err
	}
	f := &File{Values: map[string]float64{}, Expected: map[string]float64{}}
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for i, line := range strings.Split(lines, "\n") {
		// A spreadsheet quotes a comment that holds a comma.
		if err := f.readLine(strings.Fields(strings.ReplaceAll(line, `"`, ""))); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(f.Values) == 0 {
		return nil, errors.New("it holds no parameter of an autopilot: in QGroundControl, choose Parameters, Tools, Save to file")
	}
	return f, nil
}

func (f *File) readLine(fields []string) error {
	line := strings.Join(fields, " ")
	if rest, ok := strings.CutPrefix(line, expectsMark); ok {
		name, value, _ := strings.Cut(rest, " ")
		return set(f.Expected, name, value)
	}
	if line == "" || line[0] == '#' {
		f.Undo = f.Undo || line == undoMark
		return nil
	}
	if len(fields) != 5 {
		return fmt.Errorf("%.40q is not in QGroundControl's format, which has the vehicle's id, the component's, a name, a value and a type, between tabs", line)
	}
	system, badSystem := strconv.ParseUint(fields[0], 10, 8)
	component, badComponent := strconv.ParseUint(fields[1], 10, 8)
	_, badType := strconv.ParseUint(fields[4], 10, 8)
	switch {
	case cmp.Or(badSystem, badComponent, badType) != nil:
		return fmt.Errorf("in %.60q, the ids and the type must be whole numbers up to 255", line)
	case component != autopilot:
		return nil
	case len(f.Values) > 0 && uint8(system) != f.System:
		return fmt.Errorf("it is of vehicle %d, and the lines before it of vehicle %d", system, f.System)
	}
	f.System = uint8(system)
	return set(f.Values, fields[2], fields[3])
}

func set(values map[string]float64, name, text string) error {
	value, err := strconv.ParseFloat(text, 64)
	switch before, repeated := values[name]; {
	case !validName.MatchString(name):
		return fmt.Errorf("%.40q is not the name of a parameter", name)
	case err != nil || !(math.Abs(value) <= math.MaxFloat32):
		return fmt.Errorf("%s is %.40q, which is not a finite number with a decimal point", name, text)
	case repeated && before != value:
		return fmt.Errorf("%s is given twice, as %g and as %g", name, before, value)
	}
	values[name] = value
	return nil
}

// Write writes every value as a 32-bit float, which all of PX4's gains are, but for the flag that allows arming.
func (f *File) Write(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "# Onboard parameters for Vehicle %d\n#\n# Stack: PX4 Pro\n#\n", f.System)
	for line := range strings.Lines(f.Note) {
		fmt.Fprintf(&text, "# - %s\n", plain.Line(strings.TrimSuffix(line, "\n")))
	}
	if f.Undo {
		fmt.Fprintln(&text, undoMark)
	}
	for _, name := range names(f.Expected) {
		fmt.Fprintf(&text, "%s%s %s\n", expectsMark, name, Format(f.Expected[name]))
	}
	text.WriteString("#\n# Vehicle-Id Component-Id Name Value Type\n")
	for _, name := range names(f.Values) {
		kind := common.MAV_PARAM_TYPE_REAL32
		if name == armable {
			kind = common.MAV_PARAM_TYPE_INT32
		}
		fmt.Fprintf(&text, "%d\t%d\t%s\t%s\t%d\n", f.System, autopilot, name, Format(f.Values[name]), kind)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// Format returns the shortest text that gives an autopilot the same value.
func Format(value float64) string { return strconv.FormatFloat(value, 'f', -1, 32) }

// Same reports whether two values are one to an autopilot.
func Same(a, b float64) bool { return float32(a) == float32(b) }

func names(values map[string]float64) []string { return slices.Sorted(maps.Keys(values)) }
