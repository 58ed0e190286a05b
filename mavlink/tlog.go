package mavlink

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"github.com/bluenviron/gomavlib/v3/pkg/x25"
)

// A telemetry log is a series of entries: a big-endian stamp in µs, then one
// MAVLink frame. gomavlib's own reader of them cannot go on after damage.
const (
	tlogStampSize = 8
	tlogMaxEntry  = tlogStampSize + headerV2 + 255 + checksumSize + signatureSize
	tlogMaxStamp  = 4e15 // µs: the year 2096
)

// tlogEntry is a view of one entry's bytes.
type tlogEntry struct {
	size              int
	stamp             uint64
	v2                bool
	system, component byte
	id                uint32
	payload           []byte
	summed            []byte // what the checksum covers, and then the checksum
}

// startsTlogEntry reports whether b, as far as it goes, is a stamp and the first byte of a frame.
func startsTlogEntry(b []byte) bool {
	if len(b) <= tlogStampSize {
		return len(b) == 0 || b[0] == 0
	}
	magic := b[tlogStampSize]
	return (magic == frame.V1MagicByte || magic == frame.V2MagicByte) && binary.BigEndian.Uint64(b) < tlogMaxStamp
}

// parseTlogEntry reports false unless b starts with a whole entry.
func parseTlogEntry(b []byte) (e tlogEntry, ok bool) {
	if len(b) < tlogStampSize+headerV1+checksumSize || !startsTlogEntry(b) {
		return e, false
	}
	f := b[tlogStampSize:]
	header, trailer := headerV1, checksumSize
	if e.v2 = f[0] == frame.V2MagicByte; e.v2 {
		header = headerV2
		trailer += int(f[2]&frame.V2FlagSigned) * signatureSize
	}
	end := header + int(f[1])
	if e.size = tlogStampSize + end + trailer; len(b) < e.size {
		return e, false
	}
	e.stamp, e.payload, e.summed = binary.BigEndian.Uint64(b), f[header:end], f[1:end+checksumSize]
	e.system, e.component, e.id = f[3], f[4], uint32(f[5])
	if e.v2 {
		e.system, e.component, e.id = f[5], f[6], binary.LittleEndian.Uint32(f[6:])>>8
	}
	return e, true
}

// verified reports whether the entry is a message of the common dialect with the right checksum.
func (e *tlogEntry) verified() bool {
	codec := messages().GetMessage(e.id)
	if codec == nil {
		return false
	}
	end := len(e.summed) - checksumSize
	sum := x25.New()
	sum.Write(e.summed[:end])
	sum.Write([]byte{codec.CRCExtra()})
	return sum.Sum16() == binary.LittleEndian.Uint16(e.summed[end:])
}

func (e *tlogEntry) decode() (message.Message, error) {
	// The decoder pads a short payload in place.
	raw := &message.MessageRaw{ID: e.id, Payload: bytes.Clone(e.payload)}
	return messages().GetMessage(e.id).Read(raw, e.v2)
}

// findTlogEntry returns where the first verified entry starts in b[:end], or −1.
func findTlogEntry(b []byte, end int) int {
	for at := range end {
		if e, ok := parseTlogEntry(b[at:]); ok && e.verified() {
			return at
		}
	}
	return -1
}

// IsTlog reports whether the first bytes of a file are those of a telemetry log.
func IsTlog(head []byte) bool {
	if len(head) > tlogStampSize && len(head) < tlogMaxEntry && startsTlogEntry(head) {
		return true
	}
	// One good checksum can be chance, so the entry must lead on to another.
	for at := range head {
		if e, ok := parseTlogEntry(head[at:]); ok && e.verified() {
			if next, ok := parseTlogEntry(head[at+e.size:]); at == 0 || ok && next.verified() {
				return true
			}
		}
	}
	return false
}

// TlogDamage is the account of what a [TlogReader] could not read.
type TlogDamage struct {
	Places int   // stretches that were stepped over
	Bytes  int64 // in those stretches
	First  int64 // offset of the first of them
	Cut    bool  // the file ends inside an entry
}

// TlogReader reads what one vehicle said from a ground station's telemetry log,
// in MAVLink 1 or 2. It steps over damage, and over messages of other dialects.
type TlogReader struct {
	Damage TlogDamage

	in      *bufio.Reader
	offset  int64
	damaged int64           // offset where the last damage ended
	sound   map[uint32]bool // messages that have been seen with a right checksum
	vehicle tlogVehicle
}

// NewTlogReader returns a reader of the log in stream.
func NewTlogReader(stream io.Reader) *TlogReader {
	return &TlogReader{in: bufio.NewReaderSize(stream, 64<<10), sound: map[uint32]bool{}, damaged: -1}
}

// Next returns what the vehicle's next message tells, or io.EOF after the last.
// The slice is valid until the next call.
func (r *TlogReader) Next() ([]Telemetry, error) {
	for {
		b, err := r.in.Peek(2 * tlogMaxEntry)
		if len(b) == 0 || err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		e, whole := parseTlogEntry(b)
		switch {
		case whole && e.verified():
			r.sound[e.id] = true
			told := r.vehicle.hear(&e, time.Duration(e.stamp)*time.Microsecond)
			r.skip(e.size)
			if len(told) > 0 {
				return told, nil
			}
		case whole && r.isForeign(&e, b):
			r.skip(e.size)
		case !whole && r.damaged != r.offset && startsTlogEntry(b) && findTlogEntry(b, len(b)) < 0:
			r.Damage.Cut = true
			r.skip(len(b))
		default:
			r.skipDamage()
		}
	}
}

// isForeign tells a sound message of another dialect from a damaged one.
func (r *TlogReader) isForeign(e *tlogEntry, b []byte) bool {
	return !r.sound[e.id] && r.damaged != r.offset && startsTlogEntry(b[e.size:]) && findTlogEntry(b, e.size) < 0
}

func (r *TlogReader) skip(n int) {
	r.offset += int64(n)
	_, _ = r.in.Discard(n) // they were peeked at, so this cannot fail
}

func (r *TlogReader) skipDamage() {
	if r.Damage.Places == 0 {
		r.Damage.First = r.offset
	}
	if r.damaged != r.offset {
		r.Damage.Places++
	}
	r.skip(1)
	r.Damage.Bytes, r.damaged = r.Damage.Bytes+1, r.offset
}
