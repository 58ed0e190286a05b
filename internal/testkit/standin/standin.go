// Package standin is an autopilot for tests. It speaks MAVLink as PX4 does, and
// is written from PX4's behaviour, not on top of package mavlink: an assumption
// that is wrong there fails here too.
//
// It runs in one of three ways. By default it carries its own simulated
// vehicle, like PX4's SIH. With [Config.Simulator] it is a lockstep client of an
// outside simulator, like PX4 SITL. With [Config.HITL] sensors and actuators
// share the control link, as on a board.
//
// It waits only on channels and package time. On a [Pipe] inside a
// testing/synctest bubble it therefore flies in exact real time, as fast as the
// processor allows. On a socket, [Config.Lockstep] does nearly as well.
package standin

import (
	"io"
	"sync"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/flight"
)

// Step is the period of the stand-in's sensors and rate loop.
const Step = 4 * time.Millisecond

// Config describes a stand-in. The zero value is a stock PX4 quadrotor with
// system id 1: an x500 on the ground in still air, running in real time.
type Config struct {
	SystemID  uint8
	Type      common.MAV_TYPE
	Release   uint8              // the N of v1.N; 17 if zero
	Board     bool               // it is a real one, and not SITL
	Gazebo    bool               // it is set up as gz_x500 is, and tells its true state if asked
	Indoors   bool               // it has a local position but no global one, as under motion capture
	Params    map[string]float64 // laid over PX4's defaults
	DataRate  int                // bytes a second to which streams are slowed, like MAV_n_RATE; no cap if zero
	Key       *[32]byte          // sign every frame, and drop those that are not signed with it
	Uptime    time.Duration      // of the autopilot's clock at the start
	StartedAt time.Duration      // after boot, when it begins to answer about parameters
	ReadyAt   time.Duration      // after boot, when the estimator has settled and arming is allowed

	// The stand-in's own vehicle.
	Airframe flight.Airframe
	Wind     float64 // m/s, turbulent
	Seed     uint64
	Height   float64 // m; if not zero it starts there, armed and in Hold
	Heading  float64 // rad
	// Rangefinder makes it report its height above [Vehicle.Terrain].
	Rangefinder bool
	Flow        bool    // it has an optical flow sensor
	Slope       float64 // rad, by which the ground rises towards the north

	// Speed is simulated time over wall-clock time; 1 if zero.
	Speed float64
	// Lockstep makes the clock, in offboard flight, wait for the answer to each
	// attitude sample and for nothing else.
	Lockstep bool

	// Simulator, if set, is the connection to an outside simulator, which
	// then owns the vehicle and the clock.
	Simulator io.ReadWriteCloser
	// HITL takes sensors from the control link, and sets the heartbeat's HIL flag.
	HITL bool

	Faults Faults // at the start
	// Script, if set, runs before every step. It is the test's pilot, and injects its faults.
	Script func(*Vehicle)
}

// Autopilot is a running stand-in.
type Autopilot struct {
	mu      sync.Mutex
	vehicle *Vehicle

	link *port
	stop chan struct{}
	once sync.Once
	wg   sync.WaitGroup
}

// Start runs a stand-in on link until the test ends. It owns link and
// cfg.Simulator, and closes them.
func Start(tb testing.TB, cfg Config, link io.ReadWriteCloser) *Autopilot {
	tb.Helper()
	vehicle, err := newVehicle(cfg)
	if err != nil {
		tb.Fatalf("stand-in: %v", err)
	}
	a := &Autopilot{vehicle: vehicle, stop: make(chan struct{})}
	a.link = a.open(link, cfg.Key)
	switch {
	case cfg.Simulator != nil:
		simulator := a.open(cfg.Simulator, nil)
		a.wg.Go(func() { a.followSimulator(simulator) })
	case cfg.HITL:
		a.wg.Go(a.followLink)
	default:
		a.wg.Go(a.flyOwnVehicle)
	}
	tb.Cleanup(a.Close)
	return a
}

// Do calls f between two steps, to look at the vehicle or to act on it.
func (a *Autopilot) Do(f func(*Vehicle)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f(a.vehicle)
}

// Status returns the vehicle's status and history now.
func (a *Autopilot) Status() (s Status) {
	a.Do(func(v *Vehicle) { s = v.Status })
	return s
}

// Close cuts the stand-in's power.
func (a *Autopilot) Close() {
	a.once.Do(func() { close(a.stop) })
	a.wg.Wait()
}
