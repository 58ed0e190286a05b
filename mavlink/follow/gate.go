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

	// PX4Only names a kind of setpoint that only PX4 flies. The fields below are then unset.
	PX4Only  string
	Goal     flight.Target // NaN leaves a value free
	Throttle float64       // 0 to 1, with an attitude
}

// gateState says what a gate lets through to PX4.
type gateState uint8

const (
	open gateState = iota // the setpoints
	held                  // flightctl's commands, until a setpoint that only PX4 flies opens it
	shut                  // nothing
)

// Gate lets either live setpoints or flightctl's commands through to PX4, and
// never both. It starts open. Its methods may be called from several goroutines.
type Gate struct {
	vehicle *px4.Vehicle

	mu             sync.Mutex
	newest         Setpoint
	raw            message.Message // newest as it came; nil for the sticks
	passed         time.Duration   // when that was last given to PX4
	gateState      gateState
	bypassDetector bypassDetector
	backlog        backlog
	settings       settings
}

// Watch returns a gate for a vehicle that has no program, and listens to the
// vehicle until [Gate.Close]. It takes the values of [Parameters].
func Watch(v *px4.Vehicle, parameters map[string]float64) *Gate {
	g, peer := &Gate{vehicle: v}, v.Peer()
	g.settings.load(parameters)
	v.Tap(func(f mavlink.Frame) {
		if sentBy(f, peer) {
			g.onAutopilotFrame(f)
		}
	})
	return g
}

// Close stops listening to the vehicle.
func (g *Gate) Close() { g.vehicle.Tap(nil) }

// Newest returns the last setpoint.
func (g *Gate) Newest() Setpoint {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.newest
}

// Settings returns what PX4's parameters now say.
func (g *Gate) Settings() Settings {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.settings.Settings
}

// Busy reports whether PX4 has a request of the program's that may keep it from
// reading setpoints. It must then not be given body rates.
func (g *Gate) Busy() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.backlog.busy(g.vehicle.Clock())
}

// Hold keeps setpoints back from now on, and reports whether it may. One that only PX4 flies
// opens the gate again by itself, so that it does not wait for the next tick.
func (g *Gate) Hold() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gateState == shut || g.newest.PX4Only != "" || g.backlog.busy(g.vehicle.Clock()) {
		return false
	}
	g.gateState, g.bypassDetector = held, bypassDetector{}
	return true
}

// Shut lets nothing through, while the vehicle is taken out of Offboard.
func (g *Gate) Shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gateState = shut
}

// Open lets setpoints through again. With repeat it gives PX4 the last of them
// now, since the next may be long in coming.
func (g *Gate) Open(repeat bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gateState != open && repeat {
		g.pass()
	}
	g.gateState = open
}

// Send gives PX4 a command of flightctl's, if the gate is held.
func (g *Gate) Send(c flight.Command) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gateState != held {
		return nil
	}
	now := g.vehicle.Clock()
	g.bypassDetector.sent(now, &c)
	if c.Target.Hold == flight.Idle {
		g.backlog.bodyRateAt = now
	}
	return g.vehicle.Send(c)
}

// Bypassed reports whether, since the gate was last taken, PX4 has been seen to
// obey setpoints that did not come through it.
func (g *Gate) Bypassed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.bypassDetector.confirmed
}

// offer takes a new setpoint.
func (g *Gate) offer(sp Setpoint, raw message.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sp.Number = g.newest.Number + 1
	g.newest, g.raw = sp, raw
	if g.gateState == held && sp.PX4Only != "" {
		g.gateState = open
	}
	if g.gateState == open {
		g.pass()
	}
}

// pass leaves a stalled link to be found by the control loop, which gets no samples.
func (g *Gate) pass() {
	g.passed = g.vehicle.Clock()
	if g.raw != nil {
		_ = g.vehicle.SendRaw(g.raw)
	} else if g.newest.Number > 0 {
		_ = g.vehicle.Send(flight.Command{Target: g.newest.Goal})
	}
}

// repeat makes up for a loss time that was shortened for the sake of our body rates. A slow
// program then still has the second that PX4 gives it by default. Its own body rates get no longer.
func (g *Gate) repeat(now time.Duration) {
	loss, age := g.settings.LossTime, now-g.newest.Arrived
	if g.gateState == open && g.raw != nil && g.newest.PX4Only != bodyRatesKind && age >= 0 && age < usualLossTime-loss && now-g.passed > loss/4 {
		g.pass()
	}
}

// onAutopilotFrame takes each frame of the autopilot's.
func (g *Gate) onAutopilotFrame(f mavlink.Frame) {
	now := g.vehicle.Clock()
	g.mu.Lock()
	defer g.mu.Unlock()
	switch id := f.ID(); {
	case id == parameterID:
		g.settings.heard(f.Message())
	case id == attitudeTargetID && g.gateState == held:
		g.bypassDetector.heard(now, f.Message())
	default:
		g.backlog.heard(now, id)
	}
	g.repeat(now)
	g.backlog.drain(now, g.vehicle)
}

// postpone takes a slow request, and reports whether there was room for it.
func (g *Gate) postpone(f mavlink.Frame) bool {
	now := g.vehicle.Clock()
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.backlog.drain(now, g.vehicle)
	return g.backlog.add(now, f, g.gateState == held)
}
