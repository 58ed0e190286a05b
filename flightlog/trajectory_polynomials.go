package flightlog

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

// A row of a Crazyswarm file is one piece: its duration in seconds, and then the
// coefficients of x, y, z and yaw in the time since its start, the constant first.
const (
	polynomialTerms = 8
	polynomialWidth = 1 + 4*polynomialTerms

	polynomialStep = 0.02 // s between samples, which [trajectory.Through] joins to within a millimetre
	largestGap     = 0.05 // m between two pieces, which coefficients with few digits may leave
)

type polynomialPiece [polynomialWidth]float64

func (w *waypoints) readPolynomials(in io.Reader) error {
	table, _, err := csvtable.OpenAtNumbers(in)
	if err != nil {
		return err
	}
	names := []string{"duration"}
	for _, axis := range []string{"x", "y", "z", "yaw"} {
		for power := range polynomialTerms {
			names = append(names, fmt.Sprint(axis, "^", power))
		}
	}
	columns, named := columnsOf(table, names)
	if !named && len(table.Header) != polynomialWidth || slices.ContainsFunc(table.Header, func(cell string) bool { return csvtable.Fold(cell) == "x^8" }) {
		return errors.New("a file of Crazyswarm polynomials has 33 columns: the duration, and x^0 to x^7, y^0 to y^7, z^0 to z^7 and yaw^0 to yaw^7")
	}
	w.note("read as Crazyswarm polynomials, with x north and z up")
	w.yawUnitStated = true
	for {
		cells, err := table.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var piece polynomialPiece
		if err := piece.parse(table, cells, columns); err != nil {
			return fmt.Errorf("line %d: %w", table.Line, err)
		}
		if err := w.addPiece(&piece, table.Line); err != nil {
			return err
		}
	}
}

func (p *polynomialPiece) parse(table *csvtable.Table, cells []string, columns []int) (err error) {
	if err := table.CheckWidth(cells); err != nil {
		return err
	}
	for i, column := range columns {
		if p[i], err = table.Number(cells, column); err != nil {
			return err
		}
	}
	switch {
	case slices.ContainsFunc(p[:], math.IsNaN):
		return errors.New("a value is missing")
	case p[0] < 0 || p[0] > maxWaypoints*polynomialStep:
		return fmt.Errorf("the duration is %g: give 0 to %g s", p[0], maxWaypoints*polynomialStep)
	}
	return nil
}

func (w *waypoints) addPiece(piece *polynomialPiece, line int) error {
	if len(w.points) == 0 {
		w.points, w.lines = append(w.points, piece.at(0)), append(w.lines, line)
	}
	last := w.points[len(w.points)-1]
	if gap := flight.Length(r3.Sub(piece.at(0).Position, last.Position)); gap > largestGap {
		return fmt.Errorf("line %d: the piece starts %.3g m from the end of the one before", line, gap)
	}
	steps := math.Ceil(piece[0] / polynomialStep)
	for step := 1.0; step <= steps; step++ {
		point := piece.at(piece[0] * step / steps)
		point.Time += last.Time
		if err := point.Check(); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if err := w.add(point, line); err != nil {
			return err
		}
	}
	return nil
}

// at returns the waypoint t seconds into the piece, turned from z up to z down about x.
func (p *polynomialPiece) at(t float64) trajectory.Waypoint {
	var position, velocity, accel [4]float64
	for axis, sign := range [...]float64{1, -1, -1, -1} {
		// Horner's rule, and its derivatives.
		for _, term := range slices.Backward(p[1+axis*polynomialTerms:][:polynomialTerms]) {
			accel[axis] = accel[axis]*t + 2*velocity[axis]
			velocity[axis] = velocity[axis]*t + position[axis]
			position[axis] = position[axis]*t + sign*term
		}
	}
	return trajectory.Waypoint{
		Setpoint: flight.Setpoint{
			Hold: flight.HoldPosition, Attitude: flight.Level(), Yaw: position[3],
			Position: flight.Axes(position[:3]).Vec(), Velocity: flight.Axes(velocity[:3]).Vec(), Accel: flight.Axes(accel[:3]).Vec(),
		},
		Time: time.Duration(math.Round(t * float64(time.Second))), HasVelocity: true, HasAccel: true,
	}
}
