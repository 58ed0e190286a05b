package flightlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
	"github.com/flightctl/flightctl/internal/schema"
)

var waypointColumns = append([]schema.Column{schema.Time}, schema.SetAttitude.Span(int(schema.SetYaw-schema.SetAttitude)+1)...)

// waypointUnits are those that a trajectory file may state, each in SI units.
var waypointUnits = map[string]float64{
	"": 1, "-": 1, "1": 1, "n": 1, "s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6,
	"m": 1, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048, "m/s": 1, "cm/s": 1e-2, "m/s2": 1, "m/s^2": 1, "m/s²": 1, "m/s3": 1, "m/s^3": 1, "m/s³": 1,
	"rad": 1, "rad/s": 1, "rad/s2": 1, "rad/s^2": 1, "rad/s²": 1,
	"deg": flight.Degree, "degrees": flight.Degree, "°": flight.Degree, "deg/s": flight.Degree, "°/s": flight.Degree,
}

func isWaypointUnit(text string) bool { return text != "" && waypointUnits[strings.ToLower(text)] != 0 }

// waypointTable is a trajectory file whose header has been read.
type waypointTable struct {
	*csvtable.Table
	header *schema.Header
	unit   [schema.Columns]string
}

func openWaypoints(stream io.Reader) (t *waypointTable, err error) {
	t = &waypointTable{}
	if t.Table, err = csvtable.Open(stream, t.bind); err != nil {
		return nil, err
	}
	if err := t.ReadUnits(isWaypointUnit); err != nil {
		return nil, err
	}
	for _, c := range waypointColumns {
		if !t.header.Has(c) {
			continue
		}
		cell := t.header.Cell(c)
		_, named := splitColumn(t.Header[cell])
		t.unit[c] = strings.ToLower(cmp.Or(t.Unit(cell), named))
		if waypointUnits[t.unit[c]] == 0 {
			return nil, fmt.Errorf("%v is in %.20q, which is not known: give SI units", c, t.unit[c])
		}
	}
	return t, nil
}

func (t *waypointTable) bind(cells []string) (known int, err error) {
	names := slices.Clone(cells)
	for i, cell := range cells {
		names[i], _ = splitColumn(cell)
		if _, ok := schema.Lookup(names[i]); ok {
			known++
		}
	}
	if t.header, err = schema.Bind(names); err != nil {
		return known, err
	}
	return known, t.header.RequireSetpoint()
}

// splitColumn reads "sp_yaw (deg)" and "sp_yaw_deg" alike. Were they taken for
// unknown columns, the flight would have no yaw at all.
func splitColumn(cell string) (name, unit string) {
	name, unit = csvtable.SplitUnit(cell)
	if at := strings.LastIndex(name, "_"); unit == "" && at > 0 && isWaypointUnit(name[at+1:]) {
		return name[:at], name[at+1:]
	}
	return name, unit
}

func (t *waypointTable) waypoint(cells []string) (point trajectory.Waypoint, err error) {
	if err := t.CheckWidth(cells); err != nil {
		return point, err
	}
	var row schema.Row
	row.Clear()
	for _, c := range waypointColumns {
		if row[c], err = t.Number(cells, t.header.Cell(c)); err != nil {
			return point, err
		}
		row[c] *= waypointUnits[t.unit[c]]
	}
	if point.Time, err = row.Time(); err != nil {
		return point, err
	}
	point.HasVelocity, point.HasAccel, point.HasRate = row.Has(schema.SetVelocity, 3), row.Has(schema.SetAccel, 3), row.Has(schema.SetRate, 3)
	point.Setpoint, err = row.Setpoint()
	if point.Hold == flight.HoldPosition && t.header.Has(schema.SetYaw) && !row.Has(schema.SetYaw, 1) {
		return point, errors.New("sp_yaw is empty")
	}
	return point, err
}
