package reader

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

// ErrOtherColumns says that a table has none of flightctl's setpoint columns.
var ErrOtherColumns = errors.New("the header has no setpoint")

// otherYawColumns are what people call the yaw beside flightctl's other setpoint columns.
var otherYawColumns = []string{"yaw", "heading", "psi", "sp_heading", "sp_psi", "yaw_sp", "yaw_setpoint"}

// Waypoints reads the rows of a table as setpoints, with the columns, units and
// maps of a CSV log. Since they will be flown, no row is skipped.
type Waypoints struct {
	Timed         bool     // the rows have times
	Posed         bool     // positions come with an Attitude, in place of a Yaw
	YawUnitStated bool     // by the file or its map
	Unread        []string // columns of the file, or signals of its map, that are not flown

	layout *csvLayout
	values [flight.SignalCount]Value // of the row in hand
	whole  [flight.SignalCount]bool  // likewise: the signal has all its parts
}

// OpenWaypoints reads a table's header, which is in flightctl's own columns if the map is nil.
func OpenWaypoints(stream io.Reader, columns *ColumnMap) (*Waypoints, error) {
	w := &Waypoints{}
	var err error
	if columns == nil {
		err = w.openOwn(stream)
	} else {
		err = w.openMapped(stream, columns)
	}
	if err != nil {
		return nil, err
	}
	l := w.layout
	yaw := l.channel(flight.SignalYawSetpoint)
	w.Timed, w.YawUnitStated = l.time >= 0, yaw == nil || yaw.unitStated || columns != nil
	w.Posed = yaw == nil && l.channel(flight.SignalAttitudeSetpoint) != nil
	return w, nil
}

func isSetpoint(s flight.Signal) bool {
	return s >= flight.SignalAttitudeSetpoint && s <= flight.SignalYawSetpoint
}

// requireSetpoint refuses a layout with neither a position, nor an attitude with its thrust.
func (l *csvLayout) requireSetpoint() error {
	switch {
	case l.channel(flight.SignalPositionSetpoint) != nil:
	case l.channel(flight.SignalAttitudeSetpoint) == nil:
		return fmt.Errorf("%w: give sp_pos_x, sp_pos_y, sp_pos_z, or sp_qw, sp_qx, sp_qy, sp_qz, sp_thrust", ErrOtherColumns)
	case l.channel(flight.SignalThrustSetpoint) == nil:
		return errors.New("the header lacks sp_thrust")
	case l.time < 0:
		return errors.New("the header lacks time")
	}
	return nil
}

// waypointLayout binds the header of a trajectory in flightctl's own columns.
func waypointLayout(cells []string) (*csvLayout, error) {
	l := newOwnLayout(cells)
	for signal := range flight.SignalCount {
		if isSetpoint(signal) {
			l.addOwn(signal, signal.Spec().Columns)
		}
	}
	for _, name := range otherYawColumns {
		if l.channel(flight.SignalYawSetpoint) == nil {
			l.addOwn(flight.SignalYawSetpoint, []string{name})
		}
	}
	l.header.missing = nil // a log may lack an axis, and a trajectory may not
	for _, c := range l.channels {
		for part, cell := range c.cells {
			if cell < 0 {
				l.header.missing = append(l.header.missing, c.From[part])
			}
		}
	}
	return l, cmp.Or(l.header.fault(), l.requireSetpoint())
}

func (w *Waypoints) openOwn(stream io.Reader) (err error) {
	if w.layout, _, err = openTable(stream, waypointLayout); err != nil {
		return err
	}
	l := w.layout
	for cell, name := range l.header.bare {
		if name != "" && cell != l.time && !slices.ContainsFunc(l.channels, func(c csvChannel) bool { return slices.Contains(c.cells, cell) }) {
			w.Unread = append(w.Unread, clipped(name))
		}
	}
	if l.time < 0 && len(w.Unread) > 0 { // any of them may be the time, under another name
		return fmt.Errorf("the header lacks time: give that name to the column that holds it or, for waypoints without times, remove %.200s", strings.Join(w.Unread, ", "))
	}
	if l.time >= 0 {
		if said := l.table.Units(l.time); len(said) > 0 && csvtable.TimeUnit(said[0]) == 0 && !strings.Contains(said[0], ":") {
			return fmt.Errorf("time is in %.40q: convert it to one of s, ms, us, ns", said[0])
		}
	}
	return nil
}

// openMapped lets the position, velocity and attitude of a map stand in for
// their setpoints, so that the map of a log also flies its path.
func (w *Waypoints) openMapped(stream io.Reader, columns *ColumnMap) (err error) {
	standIns := map[flight.Signal]flight.Signal{}
	if !columns.has(flight.SignalAttitudeSetpoint) && !columns.has(flight.SignalThrustSetpoint) { // it gives only the heading
		standIns[flight.SignalAttitude] = flight.SignalAttitudeSetpoint
	}
	if !columns.has(flight.SignalPositionSetpoint) {
		standIns[flight.SignalPosition] = flight.SignalPositionSetpoint
		if !columns.has(flight.SignalVelocitySetpoint) {
			standIns[flight.SignalVelocity] = flight.SignalVelocitySetpoint
		}
	}
	if w.layout, err = columns.open(stream); err != nil {
		return err
	}
	var flown []csvChannel
	for _, c := range w.layout.channels {
		if setpoint, standsIn := standIns[c.signal]; standsIn {
			c.signal = setpoint
		}
		if isSetpoint(c.signal) {
			flown = append(flown, c)
		} else {
			w.Unread = append(w.Unread, c.signal.String())
		}
	}
	w.layout.channels = flown
	if w.layout.requireSetpoint() != nil {
		return errors.New("the column map of a trajectory must have position, or time, attitude_setpoint and thrust_setpoint")
	}
	return nil
}

// Line returns the number of the line that was read last.
func (w *Waypoints) Line() int { return w.layout.table.Line }

// Next returns the next row, or io.EOF. Of an attitude with thrust and a position, it holds the attitude.
func (w *Waypoints) Next() (trajectory.Waypoint, error) {
	var point trajectory.Waypoint
	cells, err := w.layout.table.Next()
	if err != nil {
		return point, err
	}
	err = w.read(cells)
	if err == nil && w.Timed {
		point.Time, err = w.layout.table.Time(cells, w.layout.time, w.layout.tick)
	}
	if err == nil {
		err = w.fill(&point)
	}
	if err != nil {
		return point, fmt.Errorf("line %d: %w", w.Line(), err)
	}
	return point, nil
}

func (w *Waypoints) read(cells []string) error {
	if err := w.layout.table.CheckWidth(cells); err != nil {
		return err
	}
	for i := range w.layout.channels {
		c := &w.layout.channels[i]
		v := &w.values[c.signal]
		if err := c.read(w.layout.table, cells, v); err != nil {
			return err
		}
		if w.whole[c.signal] = !slices.ContainsFunc(v[:len(c.cells)], math.IsNaN); w.whole[c.signal] {
			c.convert(v)
		} else {
			*v = Value{}
		}
	}
	return nil
}

func (w *Waypoints) fill(point *trajectory.Waypoint) error {
	of := func(s flight.Signal) Sample { return Sample{Value: w.values[s]} }
	attitude := of(flight.SignalAttitudeSetpoint).Rotation()
	switch yaw := w.layout.channel(flight.SignalYawSetpoint); {
	case w.whole[flight.SignalAttitudeSetpoint] && w.whole[flight.SignalThrustSetpoint]:
		point.Setpoint = flight.Setpoint{
			Hold: flight.HoldAttitude, Attitude: attitude, Thrust: w.values[flight.SignalThrustSetpoint][0],
			Rate: of(flight.SignalRateSetpoint).Vec(), AngularAccel: of(flight.SignalAngularAccelSetpoint).Vec(),
		}
	case !w.whole[flight.SignalPositionSetpoint]:
		return errors.New("it has neither a whole position, nor a whole attitude with its thrust")
	case yaw != nil && !w.whole[flight.SignalYawSetpoint]:
		return fmt.Errorf("%s is empty", yaw.origin)
	default:
		point.Setpoint = flight.Setpoint{
			Hold: flight.HoldPosition, Attitude: flight.Level(), Yaw: w.values[flight.SignalYawSetpoint][0],
			Position: of(flight.SignalPositionSetpoint).Vec(), Velocity: of(flight.SignalVelocitySetpoint).Vec(),
			Accel: of(flight.SignalAccelSetpoint).Vec(), Jerk: of(flight.SignalJerkSetpoint).Vec(),
		}
		if w.Posed && w.whole[flight.SignalAttitudeSetpoint] {
			point.Attitude = attitude
			if !flight.SignalAttitudeSetpoint.Possible(w.values[flight.SignalAttitudeSetpoint][:]) {
				return errors.New("its quaternion is far from unit length")
			}
		}
	}
	point.HasVelocity, point.HasAccel = w.whole[flight.SignalVelocitySetpoint], w.whole[flight.SignalAccelSetpoint]
	point.HasRate = w.whole[flight.SignalRateSetpoint]
	err := point.Check()
	point.Attitude = point.Attitude.Unit()
	return err
}
