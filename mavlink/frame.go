package mavlink

import (
	"slices"

	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// Frame is one message as it came. It points into the reader's buffer, so
// whoever keeps it must [Frame.Clone] it.
type Frame struct{ p packet }

// ID returns the id of the frame's message.
func (f Frame) ID() uint32 { return f.p.id }

// Sender returns the system and component that sent the frame.
func (f Frame) Sender() (system, component uint8) { return f.p.system, f.p.component }

// Sequence returns the frame's number among those of its sender.
func (f Frame) Sequence() uint8 { return f.p.sequence }

// Bytes returns the whole frame.
func (f Frame) Bytes() []byte { return f.p.raw }

// Message decodes the frame, which allocates. It returns nil for a message
// outside the common dialect, or one of the wrong length.
func (f Frame) Message() message.Message { return f.p.decode() }

// Clone returns a frame with bytes of its own.
func (f Frame) Clone() Frame {
	f.p.raw = slices.Clone(f.p.raw)
	f.p.payload = f.p.raw[f.p.headerSize():][:len(f.p.payload)]
	return f
}

// FrameSize returns how many bytes carry a payload in MAVLink 2.
func FrameSize(payload int, signed bool) int {
	if signed {
		payload += signatureSize
	}
	return headerV2 + payload + checksumSize
}

// Scanner finds the frames in another program's datagrams. It is for one goroutine.
type Scanner struct{ decoder decoder }

// NewScanner returns a scanner. With a key it drops what is not signed with it, or is replayed.
func NewScanner(key *Key) *Scanner { return &Scanner{newCodec(key).decoder} }

// Scan delivers each frame of a datagram.
func (s *Scanner) Scan(datagram []byte, deliver func(Frame)) {
	s.decoder.scan(datagram, len(datagram), func(p packet) {
		if !p.stale {
			deliver(Frame{p})
		}
	})
}

// Counters returns the account of what the scanner has dropped.
func (s *Scanner) Counters() Counters { return s.decoder.tally.read() }

// Encoder makes frames in any sender's name.
type Encoder struct{ encoder *encoder }

// NewEncoder returns an encoder, which signs if it is given a key.
func NewEncoder(key *Key) Encoder { return Encoder{newEncoder(key, 0)} }

// Append adds to b the frame of msg, which must be of the common dialect.
func (e Encoder) Append(b []byte, msg message.Message, system, component, sequence uint8) []byte {
	e.encoder.mu.Lock()
	defer e.encoder.mu.Unlock()
	return e.encoder.seal(b, frame.V2Frame{SystemID: system, ComponentID: component, SequenceNumber: sequence, Message: msg})
}

// Tap shows tap every frame that comes from the autopilot's address, whichever
// component sent it. It may run on the control thread, so it must not wait. A nil tap ends this.
func (l *Link) Tap(tap func(Frame)) {
	if tap == nil {
		l.tap.Store(nil)
	} else {
		l.tap.Store(&tap)
	}
}

// Forward sends another program's frame to the autopilot as it is, but signed if
// we have a key. It does not wait, and never keeps our own messages waiting for more than one frame.
// An urgent frame overtakes the rest, and is dropped sooner than it would be late.
func (l *Link) Forward(f Frame, urgent bool) {
	queue := bulkForwardLane
	if urgent {
		queue = urgentForwardLane
	}
	_ = l.transport.send(queue, &forwardedFrame{f.Clone().p}) // the control loop reports a stall
}

// forwardedFrame lets a frame wait in a lane as messages do.
type forwardedFrame struct{ packet }

func (g *forwardedFrame) GetID() uint32 { return g.id }

type forwardQueue struct {
	frames []*forwardedFrame
	bytes  int
}

// push reports whether there was room, in bytes, for g.
func (q *forwardQueue) push(g *forwardedFrame, room int) bool {
	if q.bytes+g.size > room {
		return false
	}
	q.frames, q.bytes = append(q.frames, g), q.bytes+g.size
	return true
}

func (q *forwardQueue) pop() *forwardedFrame {
	if len(q.frames) == 0 {
		return nil
	}
	g := q.frames[0]
	q.frames, q.bytes = q.frames[1:], q.bytes-g.size
	return g
}
