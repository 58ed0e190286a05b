package flightlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/internal/textfile"
)

// Limits on a trajectory file.
const (
	maxWaypoints      = 250000
	maxTrajectoryTime = 24 * time.Hour
)

const (
	manyWaypoints = 4096     // from which room is made for the most
	headSize      = 64 << 10 // bytes, from which a file's kind is told
	untimedSpeed  = 1        // m/s, between waypoints without times: slow enough for any room

	// Recorded poses are thinned to this, since a recorder that stamps them on arrival
	// bunches them. It is far shorter than the time over which a path is smoothed.
	posePeriod = 18 * time.Millisecond
)

// Trajectory is what a trajectory file says to fly.
type Trajectory struct {
	Setpoint trajectory.Trajectory
	Duration time.Duration
	// Geographic says that the file is meant for one place on Earth, which is the origin here.
	Geographic bool
	// Notes tell the user how the file was understood, and what in it is not flown.
	Notes []string
}

// waypoints are the rows of a trajectory file.
type waypoints struct {
	points []trajectory.Waypoint
	lines  []int
	notes  []string

	yawUnitStated, geographic bool
	recorded                  bool // the rows are a sensor's poses, and no plan
}

func (w *waypoints) note(format string, args ...any) {
	w.notes = append(w.notes, fmt.Sprintf(format, args...))
}

// LoadTrajectory reads any of the files that docs/trajectories.md describes. The
// column map may be nil. Since the file will be flown, a row that cannot be read
// is an error, and so are units that seem wrong.
func LoadTrajectory(path string, columns *reader.ColumnMap) (*Trajectory, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tr, err := readTrajectory(file, columns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tr, nil
}

func readTrajectory(stream io.Reader, columns *reader.ColumnMap) (*Trajectory, error) {
	w := &waypoints{}
	if err := w.read(stream, columns); err != nil {
		return nil, err
	}
	if len(w.points) < 2 {
		return nil, errors.New("a trajectory needs at least two rows")
	}
	if err := w.checkUnits(); err != nil {
		return nil, err
	}
	tr := &Trajectory{Geographic: w.geographic, Notes: w.notes}
	tr.Setpoint, tr.Duration = trajectory.Through(w.points, trajectory.DefaultLimits())
	return tr, nil
}

// read tells a file's kind from its content.
func (w *waypoints) read(stream io.Reader, columns *reader.ColumnMap) error {
	in := bufio.NewReaderSize(textfile.NewReader(stream), headSize)
	head, err := in.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch format, err := reader.Detect(head); {
	case err != nil:
		return err
	case format != reader.CSV:
		return fmt.Errorf("this is a %s file: to fly its setpoints, make it a table with `flightctl log export`", format)
	case columns != nil:
		return w.readTable(in, columns)
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")):
		return w.readMission(in)
	case bytes.HasPrefix(head, []byte("QGC WPL")):
		return errors.New("this is a mission in the plain-text format: open it in QGroundControl, and save it as a .plan")
	}
	if _, err := reader.OpenWaypoints(bytes.NewReader(head), nil); errors.Is(err, reader.ErrOtherColumns) {
		return w.readForeign(in, head, err)
	}
	return w.readTable(in, nil)
}

// readTable reads one waypoint from each row.
func (w *waypoints) readTable(in io.Reader, columns *reader.ColumnMap) error {
	table, err := reader.OpenWaypoints(in, columns)
	if err != nil {
		return err
	}
	for {
		point, err := table.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if !table.Timed {
			point.Time = time.Duration(len(w.points)) // which keeps their order
		}
		if err := w.add(point, table.Line()); err != nil {
			return err
		}
	}
	w.yawUnitStated = table.YawUnitStated
	if len(table.Unread) > 0 {
		w.note("not flown: %.300s", strings.Join(table.Unread, ", "))
	}
	if len(w.points) < 2 {
		return nil
	}
	if table.Posed {
		w.takeHeadings(table.Timed)
	}
	w.dropBlankAccelerations()
	if !table.Timed {
		return w.giveTimes()
	}
	return nil
}

// add checks that a waypoint can follow the others, and keeps it.
func (w *waypoints) add(next trajectory.Waypoint, line int) error {
	if len(w.points) > 0 {
		switch first, last := &w.points[0], &w.points[len(w.points)-1]; {
		case next.Time == last.Time && samePlace(last, &next):
			return nil // planners repeat the row at which two segments meet
		case w.recorded && (next.Time-last.Time).Abs() < posePeriod:
			return nil
		case len(w.points) == maxWaypoints:
			return fmt.Errorf("line %d: a trajectory has at most %d rows", line, maxWaypoints)
		case next.Time <= last.Time:
			return fmt.Errorf("line %d: time goes from %v to %v: it must increase", line, last.Time.Seconds(), next.Time.Seconds())
		case next.Time-first.Time > maxTrajectoryTime:
			return fmt.Errorf("line %d: a trajectory lasts at most %g hours: is time in seconds?", line, maxTrajectoryTime.Hours())
		}
	}
	// Growing by steps would leave several copies of a long file in memory. Room that is never used costs none.
	if len(w.points) == manyWaypoints {
		w.points = append(make([]trajectory.Waypoint, 0, maxWaypoints), w.points...)
	}
	w.points, w.lines = append(w.points, next), append(w.lines, line)
	return nil
}

func samePlace(a, b *trajectory.Waypoint) bool {
	apart := max(flight.Length(r3.Sub(a.Position, b.Position)), a.Yaw-b.Yaw, b.Yaw-a.Yaw)
	return a.Hold == flight.HoldPosition && b.Hold == flight.HoldPosition && apart <= writtenError
}

// dropBlankAccelerations takes a column of zeros beside dense rows for what it is: one that the planner did not fill.
func (w *waypoints) dropBlankAccelerations() {
	if slices.ContainsFunc(w.points, func(p trajectory.Waypoint) bool { return p.Accel != r3.Vec{} }) || w.checkAccelerations() == nil {
		return
	}
	for i := range w.points {
		w.points[i].HasAccel = false
	}
	w.note("its accelerations are all zero, so they are taken from its velocities")
}

// giveTimes times waypoints that came without.
func (w *waypoints) giveTimes() error {
	if err := w.checkYaw(); err != nil {
		return err
	}
	if slices.ContainsFunc(w.points, func(p trajectory.Waypoint) bool { return p.HasVelocity }) {
		return errors.New("it has velocities and no times: add the times, or leave the velocities out")
	}
	legs := make([]trajectory.Leg, len(w.points))
	for i, p := range w.points {
		legs[i] = trajectory.Leg{To: trajectory.Pose{Position: p.Position, Yaw: p.Yaw}, Speed: untimedSpeed}
	}
	w.note("it has no times, so it is flown at %d m/s, with a stop at each corner; a time column sets another speed", untimedSpeed)
	return w.follow(legs)
}

// follow replaces the waypoints with those of a route.
func (w *waypoints) follow(legs []trajectory.Leg) error {
	var ok bool
	if w.points, ok = trajectory.Route(legs, trajectory.DefaultLimits(), maxTrajectoryTime); !ok {
		return fmt.Errorf("it would take over %g hours: are its positions in metres?", maxTrajectoryTime.Hours())
	}
	if len(w.points) < 2 {
		return errors.New("it goes nowhere")
	}
	w.lines, w.yawUnitStated = make([]int, len(w.points)), true
	return nil
}
