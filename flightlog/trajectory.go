package flightlog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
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
	var header *schema.Header
	t, err := csvtable.Open(stream, func(cells []string) (known int, err error) {
		header, known, err = bindSchema(cells, (*schema.Header).RequireSetpoint)
		return known, err
	})
	if err != nil {
		return nil, err
	}
	w := &waypoints{}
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
		point, err := readWaypoint(t, header, cells)
		if err == nil {
			err = w.admit(&point)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", t.Line, err)
		}
		w.points, w.lines = append(w.points, point), append(w.lines, t.Line)
	}
}

// bindSchema is the part of a bind function for [csvtable.Open] that knows flightctl's columns.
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

func readWaypoint(t *csvtable.Table, header *schema.Header, cells []string) (point trajectory.Waypoint, err error) {
	if err := t.CheckWidth(cells); err != nil {
		return point, err
	}
	var row schema.Row
	row.Clear()
	for c := schema.Time; c <= schema.SetYaw; c++ {
		if c != schema.Time && c < schema.SetAttitude {
			continue
		}
		if row[c], err = t.Number(cells, header.Cell(c)); err != nil {
			return point, err
		}
	}
	if point.Time, err = row.Time(); err != nil {
		return point, err
	}
	point.HasVelocity, point.HasAccel, point.HasRate = row.Has(schema.SetVelocity, 3), row.Has(schema.SetAccel, 3), row.Has(schema.SetRate, 3)
	point.Setpoint, err = row.Setpoint()
	if point.Hold == flight.HoldPosition && header.Has(schema.SetYaw) && !row.Has(schema.SetYaw, 1) {
		return point, errors.New("sp_yaw is empty")
	}
	return point, err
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
