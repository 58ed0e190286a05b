package px4

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/latest"
	"github.com/flightctl/flightctl/mavlink"
)

// Status is what an autopilot has lately said about itself.
type Status struct {
	mavlink.Peer
	PX4         bool   // and not another autopilot
	Type        string // of vehicle, such as "quadrotor"
	Multicopter bool
	HIL         bool // its sensors and motors are a simulator's
	SITL        bool // it is a simulation build, on no board; known once [Vehicle.Firmware] has answered
	Version     mavlink.Version

	Mode      Mode
	Armed     bool
	Failsafe  bool // a failsafe chose the mode, and the mode before it may come back
	Failsafes int  // that have begun since we joined it
	Killed    bool // its motors are cut by the kill switch or a termination, though it may be armed
	Pilot     bool // it has a live transmitter or joystick
	Global    bool // it has a global position, as Hold and Return need
	Ready     bool // it passes its checks for arming, in its present mode
	Airborne  bool // it has said so within the last second, which hides a flicker
	Valid     flight.Signals

	Time      time.Duration // the newest reading of its clock
	RoundTrip time.Duration // on that clock, from a sample to the arrival of our answer; a median
	Probes    int           // that RoundTrip is the median of
	Rebooted  bool          // since we joined it; it then gives no samples until [Vehicle.Reset]
}

// Simulated reports whether the vehicle is shown to have no real motors.
func (s Status) Simulated() bool { return s.HIL || s.SITL }

// Virtual reports whether there is no board either, so that the parameters are no real vehicle's.
func (s Status) Virtual() bool { return s.SITL && !s.HIL }

// Ours reports whether the vehicle is armed and takes our setpoints.
func (s Status) Ours() bool { return s.Armed && s.Mode == Offboard }

// Vehicle is a PX4 autopilot on a link. Its methods may be called from several
// goroutines, but Next from only one at a time.
type Vehicle struct {
	*mavlink.Link
	samples latest.Slot[sample]
	taken   sample // the last that Next returned
	closing sync.Once

	mu              sync.Mutex
	status          Status
	heartbeats      int
	estimator       estimator
	truth           truth
	fresh           bool          // the estimator has a sample that samples lacks
	sampled         int           // samples so far
	handledAt       time.Duration // the time of the last sample that a loop has dealt with
	probed          time.Duration
	traffic         traffic
	streams         map[uint32]*stream // those that we need or have slowed
	intervalChanges atomic.Int64       // counts the changes to those
	rateMonitor     rateMonitor
	sticks          sticks
	globalAt        stamp
	loop            entry // of the last setpoint
	loopUpdates     int   // still to send, since that changed
}

// Connect is [Open] and then [mavlink.Link.Await].
func Connect(ctx context.Context, url string, opts mavlink.Options) (*Vehicle, error) {
	v, err := Open(url, opts)
	if err != nil {
		return nil, err
	}
	if err := v.Await(ctx); err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

// Open opens the link that url names and starts listening for an autopilot.
func Open(url string, opts mavlink.Options) (*Vehicle, error) {
	link, err := mavlink.Open(url, opts)
	if err != nil {
		return nil, err
	}
	v := &Vehicle{Link: link, samples: latest.NewSlot[sample](), streams: map[uint32]*stream{}, traffic: newTraffic(0)}
	link.Listen(listener{v})
	return v, nil
}

// Close gives the streams that were changed their earlier rates again, and
// closes the link. It does not hand the vehicle back.
func (v *Vehicle) Close() error {
	v.Hurry()
	v.closing.Do(v.restoreStreams)
	return v.Link.Close()
}

// Status returns what the autopilot has lately said about itself.
func (v *Vehicle) Status() Status {
	v.mu.Lock()
	s := v.status
	s.Valid, s.Airborne = v.estimator.state.Valid, v.estimator.latelyAirborne()
	s.Global = v.globalAt.within(statusMaxAge, s.Time)
	v.mu.Unlock()
	s.Peer = v.Peer()
	s.RoundTrip, s.Probes = v.RoundTrip()
	return s
}

// Wait reports whether the status came to satisfy done within limit.
func (v *Vehicle) Wait(ctx context.Context, limit time.Duration, done func(Status) bool) (bool, error) {
	return v.Watch(ctx, limit, func() bool { return done(v.Status()) })
}

// Ground is what a vehicle knows of the ground.
type Ground struct {
	Height float64 // m above it
	Known  bool
	Ranged bool // by a rangefinder; otherwise the height is above the home position
	// FlowAlone says that the horizontal estimate has only optical flow, which fails above some speed.
	FlowAlone bool
}

// Ground returns what the vehicle now knows of the ground.
func (v *Vehicle) Ground() Ground {
	v.mu.Lock()
	defer v.mu.Unlock()
	e := &v.estimator
	height, known := e.clearanceNow()
	return Ground{Height: height, Known: known, Ranged: known && e.ranged, FlowAlone: e.onFlowAlone()}
}

// Reset gives the streams their earlier rates again, and takes samples anew from an
// autopilot that has rebooted. It must not be called beside [Vehicle.Next].
func (v *Vehicle) Reset() {
	v.mu.Lock()
	if v.status.Rebooted {
		v.status.Rebooted, v.samples, v.taken = false, latest.NewSlot[sample](), sample{}
		clear(v.streams)
	}
	v.mu.Unlock()
	v.restoreStreams()
}

// TestRatio returns the larger innovation test ratio of the horizontal position and
// velocity, whose readings are rejected beyond 1, and whether the estimator has rejected those of
// its heading within the given time.
func (v *Vehicle) TestRatio(lately time.Duration) (ratio float64, headingRejected bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.estimator.testRatio, v.estimator.headingRejectedAt.within(lately, v.status.Time)
}
