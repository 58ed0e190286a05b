package flightlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/internal/csvtable"
)

// How many columns each format has.
const (
	poseWidth  = 8  // time, position and a quaternion
	kittiWidth = 12 // a 3 × 4 matrix
)

// poseFormat is a table of times, positions and quaternions, with z up.
type poseFormat struct {
	name, timeUnit string
	columns        []string
	scalarLast     bool
}

var (
	tum   = poseFormat{name: "TUM", timeUnit: "s", columns: strings.Fields("timestamp tx ty tz qx qy qz qw"), scalarLast: true}
	euroc = poseFormat{name: "EuRoC", timeUnit: "ns", columns: strings.Fields("timestamp p_rs_r_x p_rs_r_y p_rs_r_z q_rs_w q_rs_x q_rs_y q_rs_z")}

	// eurocRowStart matches nanoseconds since 1970, and a comma.
	eurocRowStart = regexp.MustCompile(`(?m)^\d{19},`)
)

// What the lines above the numbers say in each format, in lower case.
var (
	tumHeader        = regexp.MustCompile(`\btx\W+ty\W+tz\W+qx\W+qy\W+qz\W+qw\b|#.*time\S* +\w*x +\w*y +\w*z +q_?x +q_?y +q_?z +q_?w\b`)
	eurocHeader      = regexp.MustCompile(`\bp_rs_r_x\b|#time\(ns\)\W+px\W+py\W+pz\W+qw\b`)
	polynomialHeader = regexp.MustCompile(`\bx\^0\b`)
	namesColumns     = regexp.MustCompile(`\bq_?w\b|\b\w*x\W+\w*y\W+\w*z\b`)
)

// readForeign reads a table whose header is not in flightctl's columns, which is what notOurs says. Head is its start.
func (w *waypoints) readForeign(in io.Reader, head []byte, notOurs error) error {
	table, above, err := csvtable.OpenAtNumbers(bytes.NewReader(head))
	if err != nil {
		return notOurs
	}
	preamble, width := strings.ToLower(strings.Join(above, "\n")), len(table.Header)
	unnamed := !namesColumns.MatchString(preamble) && (table.Numbered || strings.HasPrefix(preamble, "#"))
	switch {
	case polynomialHeader.MatchString(preamble), unnamed && width == polynomialWidth:
		return w.readPolynomials(in)
	case eurocHeader.MatchString(preamble), unnamed && width >= poseWidth && eurocRowStart.Match(head):
		return w.readPoses(in, table, &euroc)
	case tumHeader.MatchString(preamble), unnamed && width == poseWidth:
		return w.readPoses(in, table, &tum)
	case unnamed && width == kittiWidth:
		return errors.New("these look like KITTI poses, which have no times and a camera's axes: convert them to TUM's format with z up, or give a column map with --columns")
	}
	return fmt.Errorf("its columns are not flightctl's, so their frame and units are unknown. Check this column map, save it, and give it with --columns:\n  %s",
		strings.Join(suggestMap(table), "\n  "))
}

// stampUnit returns the unit of a column of times. Tools that convert between the formats often keep the other's.
func stampUnit(table *csvtable.Table, column int, usual string) string {
	if stated := table.Units(column); len(stated) > 0 && csvtable.TimeUnit(stated[0]) != 0 {
		return stated[0]
	}
	var stamp float64
	for range 2 { // the first may be zero
		if cells, err := table.Next(); err == nil && table.CheckWidth(cells) == nil {
			stamp, _ = table.Number(cells, column) // the reading proper reports a bad one
		}
	}
	const unixTime = 1e9 // s, in 2001: less is not a date
	for _, unit := range []string{"ns", "us", "ms", "s"} {
		if stamp*csvtable.TimeUnit(unit).Seconds() > unixTime {
			return unit
		}
	}
	if stamp != math.Trunc(stamp) {
		return "s"
	}
	return usual
}

// columnsOf returns the indices of a format's columns: by name if the header has
// them all, as after a spreadsheet has added its own, and otherwise in their usual order.
func columnsOf(table *csvtable.Table, names []string) (columns []int, named bool) {
	for _, name := range names {
		columns = append(columns, slices.IndexFunc(table.Header, func(cell string) bool {
			bare, _ := csvtable.SplitUnit(cell)
			return bare == name
		}))
	}
	if named = slices.Min(columns) >= 0; !named {
		for i := range columns {
			columns[i] = i
		}
	}
	return columns, named
}

// readPoses reads a file whose start has been opened as a table.
func (w *waypoints) readPoses(in io.Reader, start *csvtable.Table, format *poseFormat) error {
	at, _ := columnsOf(start, format.columns)
	for i := range at {
		at[i]++ // a map counts from 1
	}
	text := fmt.Sprintf(`format = 3
		world = "nwu"
		body = "flu"
		[columns]
		time = { from = [%d], unit = %q }
		position = { from = [%d, %d, %d], unit = "m" }
		`, at[0], stampUnit(start, at[0]-1, format.timeUnit), at[1], at[2], at[3])
	if len(start.Header) >= poseWidth { // EuRoC's laser tracker gives positions alone
		text += fmt.Sprintf("attitude = { from = [%d, %d, %d, %d], scalar_last = %t }", at[4], at[5], at[6], at[7], format.scalarLast)
	}
	columns, err := reader.ReadColumnMap(strings.NewReader(text))
	if err != nil {
		return err
	}
	w.recorded = true
	w.note("read as %s poses, with x north and z up", format.name)
	if err := w.readTable(in, columns); err != nil {
		return fmt.Errorf("as %s poses: %w", format.name, err)
	}
	return nil
}

// sensorAxes returns the directions of down and forward in a sensor's frame. Forward is
// x, unless z lies nearer to level than another axis does: a camera, and EuRoC's IMU, look along z.
func (w *waypoints) sensorAxes() (down, nose r3.Vec) {
	const upright = 0.8 // the least length of the mean vertical, which steady tilts of 35° would leave
	for i := range w.points {
		down = flight.AddScaled(down, 1/float64(len(w.points)), w.points[i].Attitude.ToBody(r3.Vec{Z: 1}))
	}
	if flight.Length(down) < upright {
		w.note("warning: the poses tumble, so z may not be up; for a SLAM result in its first camera's axes, give a column map with --columns")
	}
	if math.Abs(down.Z) < max(math.Abs(down.X), math.Abs(down.Y)) {
		return r3.Unit(down), r3.Vec{Z: -1} // the sensor's z, since its axes were read as forward, left and up
	}
	return r3.Vec{Z: math.Copysign(1, down.Z)}, r3.Vec{X: 1}
}

// takeHeadings turns each pose into a yaw, since the path decides a multirotor's tilt.
// The pose is levelled the shortest way, which unlike Euler's yaw stays smooth in a steep pitch.
func (w *waypoints) takeHeadings(timed bool) {
	const (
		inverted   = 0.1                 // 1 + cos(tilt) at 154°, past which there is no shortest way to speak of
		fastestYaw = 200 * flight.Degree // rad/s: PX4's default MC_YAWRATE_MAX
	)
	yaw, down, nose := 0.0, r3.Vec{Z: 1}, r3.Vec{X: 1}
	if w.recorded {
		down, nose = w.sensorAxes()
	}
	for i := range w.points {
		p := &w.points[i]
		if p.Hold != flight.HoldPosition {
			continue
		}
		// Reflecting in the plane normal to halfway turns the horizontal parts as levelling does.
		if halfway := r3.Add(p.Attitude.ToWorld(down), r3.Vec{Z: 1}); halfway.Z > inverted {
			pointing := p.Attitude.ToWorld(nose)
			pointing = flight.AddScaled(pointing, -r3.Dot(pointing, halfway)/halfway.Z, halfway)
			yaw = math.Atan2(pointing.Y, pointing.X)
		}
		p.Yaw, p.Attitude = yaw, flight.Level()
		if timed && i > 0 { // a glitch, or a pass through the inverted, must not spin the vehicle
			last := &w.points[i-1]
			most := fastestYaw * (p.Time - last.Time).Seconds()
			p.Yaw = last.Yaw + flight.Clamp(math.Remainder(yaw-last.Yaw, 2*math.Pi), -most, most)
		}
	}
}
