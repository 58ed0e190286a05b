package mavlink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/flight"
)

// Options are the optional settings of a link.
type Options struct {
	// Key, if set, signs what we send and is required of what we receive.
	Key *Key
	// Patience is how long to wait for an autopilot, on the wall clock; 5 s if zero.
	Patience time.Duration
	// Dial, if set, opens the connection in place of the URL, which then only
	// describes it. It is called again when the connection fails.
	Dial func() (io.ReadWriteCloser, error)
	// Baud is the speed of Dial's connection, if it is a serial line.
	Baud int
}

// Status is what an autopilot has lately said about itself.
type Status struct {
	System      uint8
	Chosen      bool   // by the URL, and not for being heard first
	PX4         bool   // and not another autopilot
	Type        string // of vehicle, such as "quadrotor"
	Multicopter bool
	HIL         bool // its sensors and motors are a simulator's

	Mode     Mode
	Armed    bool
	Failsafe bool // a failsafe chose the mode, and the mode before it may come back
	Ready    bool // it passes its checks for arming, in its present mode
	Airborne bool // it has said so within the last second, which hides a flicker
	Valid    flight.Signals

	Time      time.Duration // the newest reading of its clock
	RoundTrip time.Duration // on that clock, from a sample to the arrival of our answer; a median
	Probes    int           // that RoundTrip is the median of
	Rebooted  bool          // since we joined it; it then gives no more samples
	Others    int           // autopilots on the link that are being ignored
}

// Ours reports whether the vehicle is obeying our setpoints.
func (s Status) Ours() bool { return s.Armed && s.Mode == Offboard }

// Vehicle is the link to one autopilot. Its methods may be called from several
// goroutines, but Next from only one at a time.
type Vehicle struct {
	*codec
	link     transport
	address  address
	patience time.Duration
	samples  slot[sample]
	taken    sample // the last that Next returned
	world    World

	stop    chan struct{}
	running sync.WaitGroup
	closing sync.Once

	mu        sync.Mutex
	changed   chan struct{} // closed at the next news; nil while nobody waits
	joined    bool
	peer      netip.AddrPort
	component uint8
	others    map[sender]bool
	status    Status
	sequence  uint8 // of the newest frame
	estimator estimator
	fresh     bool          // the estimator has a sample that samples lacks
	sampled   int           // samples so far
	overheard bool          // some frame was not our vehicle's
	attended  time.Duration // the time of the last sample that a loop has dealt with
	probed    time.Duration
	trips     []time.Duration // the latest round trips
	traffic   traffic
	answers   answers
	retimed   map[uint32]bool // the streams whose rate we have set
	announced uint16          // the id of our last long text
}

// Connect is [Open] and then [Vehicle.Await].
func Connect(ctx context.Context, url string, opts Options) (*Vehicle, error) {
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
func Open(url string, opts Options) (*Vehicle, error) {
	v := &Vehicle{
		codec: newCodec(opts.Key), patience: cmp.Or(opts.Patience, 5*time.Second),
		samples: newSlot[sample](), stop: make(chan struct{}),
		others: map[sender]bool{}, retimed: map[uint32]bool{}, answers: newAnswers(), traffic: newTraffic(0),
	}
	var err error
	if opts.Dial != nil {
		v.address = address{scheme: "connection", place: url, baud: opts.Baud}
		if named, err := parseAddress(url); err == nil {
			v.address, v.address.baud = named, cmp.Or(opts.Baud, named.baud)
		}
		v.link, err = openStream(opts.Dial, v.address.baud, v.codec)
	} else if v.address, err = parseAddress(url); err == nil {
		v.link, v.address, err = openTransport(v.address, v.codec)
	}
	if err != nil {
		return nil, err
	}
	v.world = World{link: v.link, actuators: newSlot[Actuators]()}
	v.running.Go(func() {
		v.link.run(v)
		v.mu.Lock()
		defer v.mu.Unlock()
		v.samples.end(io.EOF)
		v.world.actuators.end(io.EOF)
	})
	v.running.Go(v.beat)
	return v, nil
}

// Address returns the link's URL, with the port that it was given if it asked for any.
func (v *Vehicle) Address() string { return v.address.String() }

// Await waits for an autopilot's first heartbeat.
func (v *Vehicle) Await(ctx context.Context) error {
	if found, err := v.until(ctx, v.patience, func() bool { return v.joined }); found || err != nil {
		return err
	}
	v.mu.Lock()
	others, overheard := len(v.others), v.overheard
	v.mu.Unlock()
	counters := v.Counters()
	remedy := "start PX4, and check that it sends MAVLink to this address"
	switch {
	case counters.Unsigned > 0:
		remedy = fmt.Sprintf("%d frames came that were not signed with the key: give PX4 the same key", counters.Unsigned)
	case others > 0:
		remedy = fmt.Sprintf("autopilots were heard, but none is system %d: check MAV_SYS_ID", v.address.system)
	case overheard:
		remedy = "MAVLink was heard, but only from ground stations or accessories: check that the autopilot is on and routed here"
	case v.address.baud > 0:
		remedy = fmt.Sprintf("check that it is powered, and runs MAVLink on that port (MAV_n_CONFIG) at %d baud (SER_*_BAUD)", v.address.baud)
	}
	return fmt.Errorf("no autopilot on %q within %v: %s", v.address, v.patience, remedy)
}

// Close gives the streams that were changed their default rates again, and
// closes the link. It does not hand the vehicle back.
func (v *Vehicle) Close() (err error) {
	v.closing.Do(func() {
		v.restoreStreams()
		close(v.stop)
		err = v.link.close()
		v.running.Wait()
	})
	return err
}

// Status returns what the autopilot has lately said about itself.
func (v *Vehicle) Status() Status {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.status
	s.Valid, s.Airborne, s.Others = v.estimator.state.Valid, v.estimator.latelyAirborne(), len(v.others)
	if s.Chosen, s.Probes = v.address.system != 0, len(v.trips); s.Probes > 0 {
		s.RoundTrip = median(v.trips)
	}
	return s
}

// Counters returns the account of what the link has dropped.
func (v *Vehicle) Counters() Counters { return v.tally.read() }

// beat announces us once a second while no samples come to pace that. A USB port
// stays silent until it hears a heartbeat.
func (v *Vehicle) beat() {
	second := time.NewTicker(time.Second)
	defer second.Stop()
	for last := time.Duration(0); ; {
		if now := v.Status().Time; now == last {
			v.heartbeat(common.MAV_TYPE_ONBOARD_CONTROLLER)
		} else {
			last = now
		}
		select {
		case <-v.stop:
			return
		case <-second.C:
		}
	}
}

func (v *Vehicle) heartbeat(as common.MAV_TYPE) {
	v.say(&common.MessageHeartbeat{
		Type: as, Autopilot: common.MAV_AUTOPILOT_INVALID, SystemStatus: common.MAV_STATE_ACTIVE, MavlinkVersion: 3,
	})
}

func median(values []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
