package follow

import (
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

var (
	attitudeTargetID = mavlink.IDOf[common.MessageAttitudeTarget]()
	parameterID      = mavlink.IDOf[common.MessageParamValue]()
)

// Setpoint is what a program or the pilot last asked for.
type Setpoint struct {
	Number  int           // counts from 1; zero before the first
	Arrived time.Duration // on the vehicle's clock

	// Foreign names a kind of setpoint that only PX4 flies. The fields below are then unset.
	Foreign  string
	Goal     flight.Target // NaN leaves a value free
	Throttle float64       // 0 to 1, with an attitude
}

// Gate lets either the setpoints or flightctl's commands through to PX4, and
// never both. It starts open. Its methods may be called from several goroutines.
type Gate struct {
	vehicle *px4.Vehicle

	mu       sync.Mutex
	newest   Setpoint
	raw      message.Message // newest as it came; nil for the sticks
	held     bool
	shut     bool // to foreign setpoints too
	witness  witness
	settings settings
}

// Newest returns the last setpoint.
func (g *Gate) Newest() Setpoint {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.newest
}

// Settings returns what PX4's parameters now say of setpoints.
func (g *Gate) Settings() Settings {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.settings.Settings
}

// Hold keeps setpoints back from now on. A foreign one opens the gate again by
// itself, so that it does not wait for the next tick.
func (g *Gate) Hold() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held, g.witness = g.newest.Foreign == "", witness{}
}

// Shut keeps every setpoint back, while the vehicle is taken out of Offboard.
func (g *Gate) Shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held, g.shut = true, true
}

// Held reports whether setpoints are being kept back.
func (g *Gate) Held() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.held
}

// Open lets setpoints through again. With repeat it gives PX4 the last of them
// now, since the next may be long in coming.
func (g *Gate) Open(repeat bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held && repeat {
		g.pass()
	}
	g.held, g.shut = false, false
}

// Send gives PX4 a command of flightctl's, if the gate is held.
func (g *Gate) Send(c flight.Command) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.held {
		return nil
	}
	g.witness.sent(g.vehicle.Clock(), &c)
	return g.vehicle.Send(c)
}

// Bypassed reports whether, since the gate was last taken, PX4 has been seen to
// obey setpoints that did not come through it.
func (g *Gate) Bypassed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.witness.convinced
}

// offer takes a new setpoint.
func (g *Gate) offer(sp Setpoint, raw message.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sp.Number = g.newest.Number + 1
	g.newest, g.raw, g.held = sp, raw, g.shut || g.held && sp.Foreign == ""
	if !g.held {
		g.pass()
	}
}

// pass leaves a stalled link to be found by the control loop, which gets no samples.
func (g *Gate) pass() {
	if g.raw != nil {
		_ = g.vehicle.SendRaw(g.raw)
		return
	}
	_ = g.vehicle.Send(flight.Command{Target: g.newest.Goal})
}

// overhear takes each frame of the autopilot's.
func (g *Gate) overhear(f mavlink.Frame) {
	if f.ID() != attitudeTargetID && f.ID() != parameterID {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if f.ID() == parameterID {
		g.settings.heard(f.Message())
	} else if g.held {
		g.witness.heard(g.vehicle.Clock(), f.Message())
	}
}
