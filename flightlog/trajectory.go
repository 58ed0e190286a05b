package flightlog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/internal/schema"
)

// Limits on a trajectory file.
const (
	maxWaypoints      = 250000
	maxTrajectoryTime = 24 * time.Hour
)

// waypoints are the rows of a trajectory file.
type waypoints struct {
	points []trajectory.Waypoint
	lines  []int

	yawUnitStated bool
}

// LoadTrajectory reads setpoints from a CSV file with a time column and the
// setpoint columns of flightctl's schema, and returns the trajectory through
// them, as [trajectory.Through] makes it, with its duration. Since it will be
// flown, a row that cannot be read is an error, and so are units that seem wrong.
func LoadTrajectory(path string) (trajectory.Trajectory, time.Duration, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	tr, duration, err := readTrajectory(file)
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	return tr, duration, nil
}

func readTrajectory(stream io.Reader) (trajectory.Trajectory, time.Duration, error) {
	w, err := readWaypoints(stream)
	if err == nil {
		err = w.checkUnits()
	}
	if err != nil {
		return nil, 0, err
	}
	tr, duration := trajectory.Through(w.points, trajectory.DefaultLimits())
	return tr, duration, nil
}

func readWaypoints(stream io.Reader) (*waypoints, error) {
	t, err := openWaypoints(stream)
	if err != nil {
		return nil, err
	}
	w := &waypoints{yawUnitStated: t.unit[schema.SetYaw] != ""}
	for {
		cells, err := t.Next()
		switch {
		case errors.Is(err, io.EOF) && len(w.points) < 2:
			return nil, errors.New("a trajectory needs at least two rows")
		case errors.Is(err, io.EOF):
			return w, nil
		case err != nil:
			return nil, err
		}
		point, err := t.waypoint(cells)
		if err == nil {
			err = w.admit(&point)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", t.Line, err)
		}
		w.points, w.lines = append(w.points, point), append(w.lines, t.Line)
	}
}

// admit checks that next can follow the waypoints.
func (w *waypoints) admit(next *trajectory.Waypoint) error {
	if len(w.points) == 0 {
		return nil
	}
	first, last := &w.points[0], &w.points[len(w.points)-1]
	switch {
	case len(w.points) == maxWaypoints:
		return fmt.Errorf("a trajectory has at most %d rows", maxWaypoints)
	case next.Time <= last.Time:
		return fmt.Errorf("time goes from %g to %g: it must increase", last.Time.Seconds(), next.Time.Seconds())
	case next.Time-first.Time > maxTrajectoryTime:
		return fmt.Errorf("a trajectory lasts at most %g hours: is time in seconds?", maxTrajectoryTime.Hours())
	}
	return nil
}
