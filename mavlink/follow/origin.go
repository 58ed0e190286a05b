package follow

import (
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

var (
	originID = mavlink.IDOf[common.MessageGpsGlobalOrigin]()
	homeID   = mavlink.IDOf[common.MessageHomePosition]()
)

// localOrigin is the origin of PX4's local frame on the Earth.
type localOrigin struct {
	latitude, longitude float64 // rad, of the local origin
	altitude, home      float64 // m above the sea: of that, and of the home position
	hasOrigin, hasHome  bool
	asked               time.Duration
}

func (g *localOrigin) heard(msg message.Message) {
	const millimetre = 1e-3
	switch m := msg.(type) {
	case *common.MessageGpsGlobalOrigin:
		g.latitude, g.longitude = float64(m.Latitude)*px4.GlobalUnit, float64(m.Longitude)*px4.GlobalUnit
		g.altitude, g.hasOrigin = float64(m.Altitude)*millimetre, true
	case *common.MessageHomePosition:
		g.home, g.hasHome = float64(m.Altitude)*millimetre, true
	}
}

// refresh asks for both places now and then, since PX4 may stream neither, and either may move.
func (g *localOrigin) refresh(v *px4.Vehicle) {
	if now := v.Clock(); !within(time.Second, g.asked, now) {
		g.asked = now
		v.Request(originID)
		v.Request(homeID)
	}
}

// place returns a setpoint's position in the local frame, m, and whether that is known.
// The terrain is given as a height in that frame, m down, or NaN.
func (g *localOrigin) place(m *common.MessageSetPositionTargetGlobalInt, terrain float64) (r3.Vec, bool) {
	p, altitude := g.project(float64(m.LatInt)*px4.GlobalUnit, float64(m.LonInt)*px4.GlobalUnit), float64(m.Alt)
	switch m.CoordinateFrame {
	case common.MAV_FRAME_GLOBAL_INT:
		p.Z = g.altitude - altitude
	case common.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT:
		// PX4 has the sign of home's height over the origin wrong. Its own loops may fly the next setpoint, so we must agree.
		p.Z = g.home - g.altitude - altitude
		return p, g.hasOrigin && g.hasHome
	default:
		p.Z = terrain - altitude
		return p, g.hasOrigin && !math.IsNaN(terrain)
	}
	return p, g.hasOrigin
}

func (g *localOrigin) project(latitude, longitude float64) r3.Vec {
	return px4.Project(g.latitude, g.longitude, latitude, longitude)
}
