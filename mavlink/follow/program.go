package follow

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// Component is the id that flightctl must have on a link that it shares with a
// program, so that their answers can be told apart. MAVROS takes the usual one.
const Component = uint8(common.MAV_COMP_ID_ONBOARD_COMPUTER4)

// Counters account for what has passed between a program and the vehicle.
type Counters struct {
	ToVehicle int `json:"to_vehicle"` // frames other than setpoints
	ToProgram int `json:"to_program"` // frames, whether or not it was listening
	Setpoints int `json:"setpoints"`  // that were valid
	Malformed int `json:"malformed"`  // setpoints that nobody could fly
	Damaged   int `json:"damaged"`    // frames that failed the checksum, or were not signed with the key
	Flooded   int `json:"flooded"`    // frames dropped for coming faster than any autopilot takes them
}

func (c Counters) String() string {
	return fmt.Sprintf("%d setpoints, %d other frames from it and %d to it; dropped: %d malformed setpoints, %d damaged frames, %d in floods",
		c.Setpoints, c.ToVehicle, c.ToProgram, c.Malformed, c.Damaged, c.Flooded)
}

var (
	timesyncID  = mavlink.IDOf[common.MessageTimesync]()
	commandIDs  = []uint32{mavlink.IDOf[common.MessageCommandLong](), mavlink.IDOf[common.MessageCommandInt]()}
	setpointIDs = []uint32{
		mavlink.IDOf[common.MessageSetPositionTargetLocalNed](), mavlink.IDOf[common.MessageSetPositionTargetGlobalInt](),
		mavlink.IDOf[common.MessageSetAttitudeTarget](),
	}
	// urgentIDs are worthless when late, so they overtake parameters, missions and files.
	urgentIDs = []uint32{
		timesyncID, mavlink.IDOf[common.MessageOdometry](), mavlink.IDOf[common.MessageVisionPositionEstimate](),
		mavlink.IDOf[common.MessageAttPosMocap](), mavlink.IDOf[common.MessageOpticalFlowRad](), mavlink.IDOf[common.MessageDistanceSensor](),
		mavlink.IDOf[common.MessageLandingTarget](), mavlink.IDOf[common.MessageObstacleDistance](), mavlink.IDOf[common.MessageManualControl](),
	}
)

// Program relays MAVLink between a vehicle and a program that takes flightctl for it.
type Program struct {
	Gate
	conn     io.ReadWriteCloser
	say      func(string)
	reading  sync.WaitGroup
	downlink downlink

	// The reading goroutine's.
	setpoints, urgent, bulk rateLimiter
	heard                   time.Time
	warned                  map[error]bool

	counting sync.Mutex
	counters Counters
}

// Serve relays until [Program.Close], and owns conn, each read of which is one datagram.
// The vehicle's link must have been opened as [Component]. It takes what is known of
// [Parameters], follows their changes, and tells say of the program's mistakes.
func Serve(v *px4.Vehicle, conn io.ReadWriteCloser, parameters map[string]float64, say func(string)) *Program {
	p := &Program{Gate: Gate{vehicle: v}, conn: conn, say: say, warned: map[error]bool{}}
	p.settings.load(parameters)
	p.downlink.open(v, conn)
	v.Tap(func(f mavlink.Frame) {
		if p.downlink.relay(f) {
			p.onAutopilotFrame(f)
		}
	})
	p.reading.Go(p.read)
	return p
}

// LimitStreams takes the streams that our law has been given. The program may add only what leaves room for those.
func (p *Program) LimitStreams(streams px4.Streams) {
	o := &p.downlink
	o.mu.Lock()
	defer o.mu.Unlock()
	o.rates.setBudget(spareBytes(p.vehicle.Baud(), streams.Bytes))
	o.rateCheck = rateCheck{expected: streams.Attitude}
	o.localOrigin.refresh(p.vehicle) // so that the first global setpoint can be flown
}

// Close ends the relay, and leaves the vehicle's link open.
func (p *Program) Close() error {
	p.Gate.Close()
	err := p.conn.Close()
	p.reading.Wait()
	return err
}

// Counters returns the account so far.
func (p *Program) Counters() Counters {
	p.counting.Lock()
	c := p.counters
	p.counting.Unlock()
	c.ToProgram = p.downlink.frames()
	return c
}

func (p *Program) count(counter *int) {
	p.counting.Lock()
	defer p.counting.Unlock()
	*counter++
}

func (p *Program) read() {
	datagram, scanner, take := make([]byte, 1<<16), mavlink.NewScanner(p.vehicle.Key()), p.take
	for {
		// Any other error only says that nobody was listening for something that we sent.
		n, err := p.conn.Read(datagram)
		if errors.Is(err, net.ErrClosed) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) {
			return
		}
		scanner.Scan(datagram[:n], take)
		dropped := scanner.Counters()
		p.counting.Lock()
		p.counters.Damaged = dropped.Corrupt + dropped.Unsigned + dropped.Replayed
		p.counting.Unlock()
		if dropped.Unsigned > 0 {
			p.warnOnce(errUnsigned)
		}
	}
}

var errUnsigned = errors.New("it is not signed with the key, which the program needs too")

// take handles one frame of the program's.
func (p *Program) take(f mavlink.Frame) {
	id := f.ID()
	urgent, setpoint := slices.Contains(urgentIDs, id), slices.Contains(setpointIDs, id)
	share := &p.bulk
	if setpoint {
		share = &p.setpoints
	} else if urgent {
		share = &p.urgent
	}
	switch {
	case !share.allow(time.Now()):
		p.count(&p.counters.Flooded)
		return
	case setpoint && p.takeSetpoint(f):
	case slow(f):
		if p.postpone(f) {
			p.count(&p.counters.ToVehicle)
		} else {
			p.count(&p.counters.Flooded)
		}
	case slices.Contains(commandIDs, id) && p.downlink.takeCommand(f):
	default:
		if id == timesyncID {
			p.downlink.expectEcho(f)
		}
		p.vehicle.Forward(f, urgent)
		p.count(&p.counters.ToVehicle)
	}
	// A program that has been silent for this long has most likely been started again.
	const absence = 5 * time.Second
	before := p.heard
	if p.heard = time.Now(); p.heard.Sub(before) > absence {
		p.downlink.greet()
		system, component := f.Sender()
		p.say(fmt.Sprintf("a program has connected, as system %d, component %d", system, component))
	}
}

// takeSetpoint reports whether the frame has been dealt with.
func (p *Program) takeSetpoint(f mavlink.Frame) bool {
	msg := f.Message()
	state, _ := p.vehicle.Latest()
	s := situation{attitude: state.Attitude, terrain: math.NaN()}
	if _, global := msg.(*common.MessageSetPositionTargetGlobalInt); global {
		s.localOrigin = p.downlink.locate()
		if ground := p.vehicle.Ground(); ground.Ranged {
			s.terrain = state.Position.Z + ground.Height
		}
	}
	to, sp, err := parse(msg, &s)
	if !addressed(p.vehicle.Peer(), to.system, to.component) {
		return false
	}
	if err != nil {
		p.count(&p.counters.Malformed)
		p.warnOnce(err)
		return !errors.Is(err, errFrame) && !errors.Is(err, errGlobalFrame) && !errors.Is(err, errForce)
	}
	sp.Arrived = p.vehicle.Clock()
	p.offer(sp, msg)
	p.count(&p.counters.Setpoints)
	return true
}

// warnOnce names each kind of mistake once.
func (p *Program) warnOnce(err error) {
	if !p.warned[err] {
		p.warned[err] = true
		p.say("warning: a message of the program's is not used: " + err.Error())
	}
}

func addressed(peer mavlink.Peer, system, component uint8) bool {
	return (system == 0 || system == peer.System) && (component == 0 || component == peer.Component)
}

// rateLimiter keeps a program that floods from filling PX4's receive buffer, where
// our commands would then wait.
type rateLimiter struct{ busyUntil time.Time }

func (a *rateLimiter) allow(now time.Time) bool {
	const (
		each  = 500 * time.Microsecond // a frame: several times what any sensor or transfer needs
		burst = 200 * each
	)
	if a.busyUntil.Before(now) {
		a.busyUntil = now
	}
	if a.busyUntil.Sub(now) > burst {
		return false
	}
	a.busyUntil = a.busyUntil.Add(each)
	return true
}
