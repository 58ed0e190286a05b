package mavlink

import (
	"bytes"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

const (
	defaultComponent = uint8(common.MAV_COMP_ID_ONBOARD_COMPUTER)
	// unjoinedSystem is our system id until we join a vehicle and take its own.
	unjoinedSystem = 254
	signatureUnit  = 10 * time.Microsecond
	// signatureSlack is how far MAVLink lets a new sender's signatures lag our clock.
	signatureSlack = time.Minute
)

var signatureEpoch = time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)

func signatureTime(t time.Time) uint64 { return uint64(max(0, t.Sub(signatureEpoch)/signatureUnit)) }

// encoder numbers and signs outgoing frames. (The codec's stream writer can give
// two frames the same signature time, and PX4 then drops the second.)
type encoder struct {
	key       *Key
	component uint8

	mu       sync.Mutex
	system   uint8
	sequence uint8
	signedAt uint64
	out      bytes.Buffer
	writer   frame.Writer
}

func newEncoder(key *Key, component uint8) *encoder {
	e := &encoder{key: key, component: component, system: unjoinedSystem}
	e.writer = frame.Writer{ByteWriter: &e.out, DialectRW: messages()}
	_ = e.writer.Initialize() // fails only without a ByteWriter
	return e
}

// join makes us a component of the system that sent p.
func (e *encoder) join(p packet) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.system = p.system
	// A companion computer often has no idea of the date, and PX4 refuses times behind its own.
	e.signedAt = max(e.signedAt, p.signedAt)
}

// append adds msg's frame to b.
func (e *encoder) append(b []byte, msg message.Message) []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	relayed, isRelayed := msg.(*forwardedFrame)
	switch {
	case !isRelayed:
		e.sequence++
		return e.seal(b, frame.V2Frame{SystemID: e.system, ComponentID: e.component, SequenceNumber: e.sequence - 1, Message: msg})
	case e.key == nil || relayed.unchecked:
		return append(b, relayed.raw...)
	}
	// It keeps its sender, and gains our signature.
	return e.seal(b, frame.V2Frame{
		SystemID: relayed.system, ComponentID: relayed.component, SequenceNumber: relayed.sequence,
		Message: &message.MessageRaw{ID: relayed.id, Payload: relayed.payload},
	})
}

// seal adds f to b, with its checksum and signature.
func (e *encoder) seal(b []byte, f frame.V2Frame) []byte {
	kind := messages().GetMessage(f.Message.GetID())
	if _, encoded := f.Message.(*message.MessageRaw); !encoded {
		f.Message = kind.Write(f.Message, true)
	}
	if e.key != nil {
		f.IncompatibilityFlag = frame.V2FlagSigned
	}
	f.Checksum = f.GenerateChecksum(kind.CRCExtra())
	if e.key != nil {
		e.signedAt = max(e.signedAt+1, signatureTime(time.Now()))
		f.SignatureTimestamp = e.signedAt
		f.Signature = f.GenerateSignature((*frame.V2Key)(e.key))
	}
	e.out.Reset()
	_ = e.writer.Write(&f) // an encoded message into memory cannot fail
	return append(b, e.out.Bytes()...)
}
