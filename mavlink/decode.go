package mavlink

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/bluenviron/gomavlib/v3/pkg/dialect"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"github.com/bluenviron/gomavlib/v3/pkg/x25"
)

// The parts of a frame around its payload, in bytes.
const (
	headerV1      = 6
	headerV2      = 10
	checksumSize  = 2
	signatureSize = 13 // link id, 6 of time, 6 of hash
	hashSize      = 6
)

var messages = sync.OnceValue(func() *dialect.ReadWriter {
	rw := &dialect.ReadWriter{Dialect: common.Dialect}
	if err := rw.Initialize(); err != nil {
		panic(err) // the dialect is compiled in
	}
	return rw
})

// packet is a frame that passed its checks. It points into the decoder's input.
type packet struct {
	system, component, sequence uint8
	id                          uint32
	v2, signed                  bool
	link                        uint8  // of the signature
	signedAt                    uint64 // in the signature's units
	size                        int    // bytes on the wire
	payload                     []byte
	raw                         []byte // the whole frame; set by scan
	stale                       bool   // it is signed with our key, but too long ago to be accepted
	unchecked                   bool   // it is of another dialect, so its checksum is unknown
}

// decode returns the packet's message, or nil if its length is wrong.
func (p *packet) decode() message.Message {
	if p.unchecked {
		return nil
	}
	// Clipped, since the codec pads a short payload by appending to it.
	msg, err := messages().GetMessage(p.id).Read(&message.MessageRaw{ID: p.id, Payload: slices.Clip(p.payload)}, p.v2)
	if err != nil {
		return nil
	}
	return msg
}

// decoder finds frames in bytes. After a false start it tries again from the
// next byte, so damage costs only the frames that it touches. (The codec's own
// reader consumes whatever a false start claims, good frames included.)
type decoder struct {
	skip     int // bytes, at the start of what scan last left over, that belong to a frame already passed on
	key      *Key
	tally    *tally
	oldest   uint64              // the earliest signature time that is accepted
	signedAt map[[3]uint8]uint64 // by system, component and link: the newest signature's time
}

// scan delivers each frame in data, and returns the tail that may be the start
// of one. A frame that starts in the first stale bytes is not waited for.
func (d *decoder) scan(data []byte, stale int, deliver func(packet)) []byte {
	inStep := d.skip // where the last frame ended
	d.skip = 0
	for at := 0; at < len(data); at++ {
		if data[at] != frame.V2MagicByte && data[at] != frame.V1MagicByte {
			continue
		}
		p, result := parseFrame(data[at:])
		if result == unknown && at == inStep && p.v2 && data[at+2]&^frame.V2FlagSigned == 0 {
			// It may be a false start, so it is passed on but searched as well.
			p.unchecked = true
			if at+p.size > len(data) {
				result = partial
			} else {
				inStep = d.pass(p, data[at:], deliver) + at
			}
		}
		switch {
		case result == partial && at >= stale:
			d.skip = max(0, inStep-at)
			return data[at:]
		case (result == partial || result == damaged) && at >= inStep:
			d.tally.add(&d.tally.Corrupt)
		case result == whole:
			inStep = at + d.pass(p, data[at:], deliver)
			at = inStep - 1
		}
	}
	return nil
}

// pass delivers the frame at the start of data if it is to be trusted, and returns its size.
func (d *decoder) pass(p packet, data []byte, deliver func(packet)) int {
	p.raw = data[:p.size]
	if p.signed {
		signature := p.raw[p.size-signatureSize:]
		p.link, p.signedAt = signature[0], binary.LittleEndian.Uint64(signature[1:])&(1<<48-1)
	}
	if d.trusts(&p) {
		deliver(p)
	}
	return p.size
}

type parseResult uint8

const (
	whole   parseResult = iota
	partial             // more bytes are needed
	damaged             // the checksum is wrong
	unknown             // no message that we could check
)

func parseFrame(data []byte) (packet, parseResult) {
	p, ok := parseHeader(data)
	switch {
	case !ok:
		return p, partial
	case p.v2 && data[2]&^frame.V2FlagSigned != 0, messages().GetMessage(p.id) == nil:
		return p, unknown
	case len(data) < p.size:
		return p, partial
	case !p.parseBody(data):
		return p, damaged
	}
	return p, whole
}

// parseHeader reads what the frame at the start of data claims to be. It reports
// false if data ends too soon to tell.
func parseHeader(data []byte) (p packet, ok bool) {
	p.v2 = data[0] == frame.V2MagicByte
	if len(data) < p.headerSize() {
		return p, false
	}
	if p.v2 {
		p.signed = data[2]&frame.V2FlagSigned != 0
		p.sequence, p.system, p.component = data[4], data[5], data[6]
		p.id = binary.LittleEndian.Uint32(data[6:]) >> 8
	} else {
		p.sequence, p.system, p.component, p.id = data[2], data[3], data[4], uint32(data[5])
	}
	p.size = p.headerSize() + int(data[1]) + checksumSize
	if p.signed {
		p.size += signatureSize
	}
	return p, true
}

func (p *packet) headerSize() int {
	if p.v2 {
		return headerV2
	}
	return headerV1
}

// parseBody reads the rest of the frame, which must all be in data. It reports
// whether that is a message of the common dialect with the right checksum.
func (p *packet) parseBody(data []byte) bool {
	kind := messages().GetMessage(p.id)
	if kind == nil {
		return false
	}
	end := p.headerSize() + int(data[1])
	p.payload = data[p.headerSize():end]
	sum := x25.New()
	sum.Write(data[1:end])
	sum.Write([]byte{kind.CRCExtra()})
	return sum.Sum16() == binary.LittleEndian.Uint16(data[end:])
}

// trusts reports whether a frame is signed with our key, if we have one, and is
// no repeat of an earlier one. It marks one from before our time as stale.
func (d *decoder) trusts(p *packet) bool {
	if d.key == nil {
		return true
	}
	signed, hash := p.raw[:p.size-hashSize], p.raw[p.size-hashSize:]
	want := sha256.Sum256(slices.Concat(d.key[:], signed))
	if !p.signed || subtle.ConstantTimeCompare(hash, want[:hashSize]) != 1 {
		d.tally.add(&d.tally.Unsigned)
		return false
	}
	if p.signedAt < d.oldest {
		d.tally.add(&d.tally.Replayed)
		p.stale = true
		return true
	}
	sender := [3]uint8{p.system, p.component, p.link}
	if last, heard := d.signedAt[sender]; heard && p.signedAt <= last {
		d.tally.add(&d.tally.Replayed)
		return false
	}
	if d.signedAt == nil {
		d.signedAt = map[[3]uint8]uint64{}
	}
	d.signedAt[sender] = p.signedAt
	return true
}
