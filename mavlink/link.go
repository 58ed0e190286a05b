package mavlink

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"

	"github.com/flightctl/flightctl/internal/latest"
)

// Options are the optional settings of a link.
type Options struct {
	// Key, if set, signs what we send and is required of what we receive.
	Key *Key
	// Timeout is how long to wait for an autopilot, on the wall clock; 5 s if zero.
	Timeout time.Duration
	// Pause is how long the clock of PX4 SITL may stand still, on the wall clock, with no time
	// passing for its waits. It is for a simulator that is not ours, and never holds for a board.
	Pause time.Duration
	// Dial, if set, opens the connection in place of the URL, which then only
	// describes it. It is called again when the connection fails.
	Dial func() (io.ReadWriteCloser, error)
	// Baud is the speed of Dial's connection, if it is a serial line.
	Baud int
	// System chooses the autopilot, as the URL's system=N does.
	System uint8
	// Component is our own id; 191, the first onboard computer's, if zero.
	Component uint8
}

// Listener is told what the autopilot says, from one goroutine at a time. That
// may be the control thread, so it must not wait.
type Listener interface {
	// OnFrame takes each frame. A late one has been overtaken by another.
	OnFrame(f Frame, late bool)
	// OnReadEnd follows the last frame of each read, and is given its time.
	OnReadEnd(read time.Time)
	// Ended follows the last read.
	Ended()
}

// Peer is the autopilot that a link has joined.
type Peer struct {
	System, Component uint8
	Chosen            bool // by its id, and not for being heard first
	Signed            bool // its frames are
	Others            int  // autopilots on the link that are being ignored
}

// Link is a connection to one autopilot. Its methods may be called from several goroutines.
type Link struct {
	*codec
	transport transport
	address   address
	timeout   time.Duration
	listener  Listener
	tap       atomic.Pointer[func(Frame)]
	world     World
	clock     atomic.Int64 // the autopilot's, as a time.Duration
	lockstep  atomic.Bool

	firstClock atomic.Int64 // its first reading since the autopilot last booted

	stop    chan struct{}
	running sync.WaitGroup
	closing sync.Once

	mu          sync.Mutex
	changed     chan struct{} // closed after the next read; nil while nobody waits
	joined      bool
	peer        Peer
	from        netip.AddrPort // the peer's address
	others      map[sender]bool
	heardOthers bool  // some frame was not the peer's
	sequence    uint8 // of the newest frame
	answers     answers
	echoes      echoes
	pauses      pauses
	announced   uint16 // the id of our last long text
}

// Open opens the link that url names. Nothing is read until [Link.Listen].
func Open(url string, opts Options) (*Link, error) {
	l := &Link{
		codec: newCodec(opts.Key), timeout: cmp.Or(opts.Timeout, 5*time.Second),
		stop: make(chan struct{}), others: map[sender]bool{}, answers: newAnswers(), pauses: pauses{limit: opts.Pause},
	}
	l.encoder.component = cmp.Or(opts.Component, defaultComponent)
	var err error
	if opts.Dial != nil {
		l.address = address{scheme: "connection", place: url, baud: opts.Baud}
		if named, err := parseAddress(url); err == nil {
			l.address, l.address.baud = named, cmp.Or(opts.Baud, named.baud)
		}
		l.transport, err = openStream(opts.Dial, l.address.baud, l.codec)
	} else if l.address, err = parseAddress(url); err == nil {
		l.transport, l.address, err = openTransport(l.address, l.codec)
	}
	if err != nil {
		return nil, err
	}
	l.address.system = cmp.Or(opts.System, l.address.system)
	l.world = World{link: l.transport, actuators: latest.NewSlot[Actuators]()}
	return l, nil
}

// Listen starts reading, and announcing us. It is called once.
func (l *Link) Listen(listener Listener) {
	l.listener = listener
	l.running.Go(func() {
		l.transport.run(l)
		listener.Ended()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.world.actuators.End(io.EOF)
	})
	l.running.Go(l.beat)
}

// ReadHere reads a UDP link once on the caller's own thread, waiting for at most
// timeout. It reports false for a link that cannot be read so.
func (l *Link) ReadHere(timeout time.Duration) bool { return l.transport.readHere(l, timeout) }

// Key returns the key that signs the link, or nil.
func (l *Link) Key() *Key { return l.encoder.key }

// Baud returns the speed of a serial link, and 0 for any other.
func (l *Link) Baud() int { return l.address.baud }

// Address returns the link's URL, with the port that it was given if it asked for any.
func (l *Link) Address() string { return l.address.String() }

// Await waits for an autopilot's first heartbeat.
func (l *Link) Await(ctx context.Context) error {
	if found, err := l.until(ctx, l.timeout, func() bool { return l.joined }); found || err != nil {
		return err
	}
	l.mu.Lock()
	others, heardOthers := len(l.others), l.heardOthers
	l.mu.Unlock()
	counters := l.Counters()
	remedy := "start PX4, and check that it sends MAVLink to this address"
	switch {
	case counters.Unsigned > 0:
		remedy = fmt.Sprintf("%d frames came that were not signed with the key: give PX4 the same key "+
			"(v1.16 and earlier cannot sign, nor can v1.17 from before March 2026)", counters.Unsigned)
	case counters.Replayed > 0:
		remedy = fmt.Sprintf("%d frames came whose signatures are over %v old, as in a replay: "+
			"PX4 takes the time from ours, so check that it can hear us", counters.Replayed, signatureSlack)
	case others > 0:
		remedy = fmt.Sprintf("autopilots were heard, but none is system %d: check MAV_SYS_ID", l.address.system)
	case heardOthers:
		remedy = "MAVLink was heard, but only from ground stations or accessories: check that the autopilot is on and routed here"
	case l.address.baud > 0:
		remedy = fmt.Sprintf("check that it is powered, and runs MAVLink on that port (MAV_n_CONFIG) at %d baud (SER_*_BAUD)", l.address.baud)
	}
	return fmt.Errorf("no autopilot on %q within %v: %s", l.address, l.timeout, remedy)
}

// Close closes the link.
func (l *Link) Close() (err error) {
	l.closing.Do(func() {
		close(l.stop)
		err = l.transport.close()
		l.running.Wait()
	})
	return err
}

// Peer returns the autopilot that the link has joined, or zeros before [Link.Await].
func (l *Link) Peer() Peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.peer
	p.Chosen, p.Others = l.address.system != 0, len(l.others)
	return p
}

// SendMessage queues a message behind the setpoints. Whoever needs it to arrive repeats it.
func (l *Link) SendMessage(msg message.Message) { _ = l.transport.send(queuedLane, msg) }

// SendSetpoint sends a message ahead of all others, in place of the last such if
// that is still waiting. It does not wait for the link; it returns [ErrStalled]
// if nothing is getting through.
func (l *Link) SendSetpoint(msg message.Message) error { return l.world.carry(setpointLane, msg) }

// Counters returns the account of what the link has dropped.
func (l *Link) Counters() Counters { return l.tally.read() }

const beatEvery = time.Second

// beat announces us once a second while no samples come to trigger that. A USB port
// stays silent until it hears a heartbeat.
func (l *Link) beat() {
	second := time.NewTicker(beatEvery)
	defer second.Stop()
	for last := time.Duration(0); ; {
		now := l.Clock()
		if now == last {
			l.Heartbeat()
		}
		l.countPause(now != last)
		last = now
		select {
		case <-l.stop:
			return
		case <-second.C:
		}
	}
}

// Heartbeat announces us. It does not claim to be the onboard controller: PX4
// would raise an alarm once we exit, and miss the loss of the real one till then.
func (l *Link) Heartbeat() { l.HeartbeatAs(common.MAV_TYPE_GENERIC) }

// HeartbeatAs announces us as a component of the given type.
func (l *Link) HeartbeatAs(kind common.MAV_TYPE) {
	l.SendMessage(&common.MessageHeartbeat{
		Type: kind, Autopilot: common.MAV_AUTOPILOT_INVALID, SystemStatus: common.MAV_STATE_ACTIVE, MavlinkVersion: 3,
	})
}
