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

// Scan delivers each frame of a datagram, and returns how many were damaged.
// It does not check signatures.
func Scan(datagram []byte, deliver func(Frame)) (damaged int) {
	d := decoder{tally: &tally{}}
	d.scan(datagram, len(datagram), func(p packet) { deliver(Frame{p}) })
	return d.tally.Corrupt
}

// Encode returns msg, which must be of the common dialect, as an unsigned frame from the given sender.
func Encode(msg message.Message, system, component, sequence uint8) Frame {
	kind := messages().GetMessage(msg.GetID())
	f := frame.V2Frame{SystemID: system, ComponentID: component, SequenceNumber: sequence, Message: kind.Write(msg, true)}
	f.Checksum = f.GenerateChecksum(kind.CRCExtra())
	raw := newEncoder(nil).appendFrame(nil, &f)
	p, _ := parseFrame(raw)
	p.raw = raw
	return Frame{p}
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
func (l *Link) Forward(f Frame) { _ = l.transport.send(forwarded, &guestFrame{f.Clone().p}) }

// guestFrame lets a frame wait in a lane as messages do.
type guestFrame struct{ packet }

func (g *guestFrame) GetID() uint32 { return g.id }
