package mavlink

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/frame"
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
	frame    packet
	size     int
	stamp    uint64
	verified bool // it is a message of the common dialect with the right checksum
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
	if len(b) <= tlogStampSize || !startsTlogEntry(b) {
		return e, false
	}
	e.frame, ok = parseHeader(b[tlogStampSize:])
	e.size = tlogStampSize + e.frame.size
	if !ok || len(b) < e.size {
		return e, false
	}
	e.stamp, e.verified = binary.BigEndian.Uint64(b), e.frame.parseBody(b[tlogStampSize:])
	return e, true
}

// findTlogEntry returns where the first verified entry starts in b[:end], or −1.
func findTlogEntry(b []byte, end int) int {
	for at := range end {
		if e, ok := parseTlogEntry(b[at:]); ok && e.verified {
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
		if e, ok := parseTlogEntry(head[at:]); ok && e.verified {
			if next, ok := parseTlogEntry(head[at+e.size:]); at == 0 || ok && next.verified {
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

	ClockSteps int // of the recorder, which were taken out
}

// TlogReader reads what one vehicle said from a ground station's telemetry log,
// in MAVLink 1 or 2. It steps over damage, and over messages of other dialects.
type TlogReader struct {
	Damage TlogDamage

	in               *bufio.Reader
	offset           int64
	damaged          int64           // offset where the last damage ended
	verifiedIDs      map[uint32]bool // messages that have been seen with a right checksum
	vehicle          TlogVehicle
	duplicates       duplicateFilter
	clock            tlogClock
	telemetryDecoder telemetryDecoder

	spreader burstSpreader
	burst    []arrival // to be told, from next on
	next     int
	ahead    arrival // the first of the burst after it, if that has been read
}

// NewTlogReader returns a reader of one of the [TlogVehicles] of the log in stream.
func NewTlogReader(stream io.Reader, vehicle TlogVehicle) *TlogReader {
	return &TlogReader{vehicle: vehicle, telemetryDecoder: telemetryDecoder{px4: vehicle.px4}, in: bufio.NewReaderSize(stream, 64<<10), verifiedIDs: map[uint32]bool{}, damaged: -1}
}

// Next returns what the vehicle's next message tells, or io.EOF after the last.
// The slice is valid until the next call.
func (r *TlogReader) Next() ([]Telemetry, error) {
	for {
		if r.next == len(r.burst) {
			if err := r.readBurst(); err != nil {
				return nil, err
			}
		}
		a := &r.burst[r.next]
		r.next++
		if items := r.telemetryDecoder.decode(a.message, a.at, a.uptime, a.rebooted); len(items) > 0 {
			return items, nil
		}
	}
}

// readBurst reads the vehicle's next messages, for as long as they share a stamp.
func (r *TlogReader) readBurst() error {
	r.burst, r.next = r.burst[:0], 0
	for len(r.burst) < longestBurst {
		if r.ahead.message == nil {
			e, err := r.nextEntry()
			if errors.Is(err, io.EOF) && len(r.burst) > 0 {
				break // the next call meets it again
			} else if err != nil {
				return err
			}
			r.ahead = r.receive(&e)
			continue
		}
		if len(r.burst) > 0 && (r.ahead.at != r.burst[0].at || r.ahead.rebooted) {
			break
		}
		r.burst, r.ahead = append(r.burst, r.ahead), arrival{}
	}
	r.spreader.spread(r.burst)
	return nil
}

// receive returns no message for an entry that is another's, or a double.
func (r *TlogReader) receive(e *tlogEntry) arrival {
	if e.frame.system != r.vehicle.System || e.frame.component != r.vehicle.component {
		return arrival{}
	}
	m := e.frame.decode()
	if m == nil {
		return arrival{} // MAVLink 1 at another length: a different message under the same number
	}
	stamp := time.Duration(e.stamp) * time.Microsecond
	uptime := uptimeOf(m)
	if r.duplicates.repeats(&e.frame, stamp, uptime != 0) {
		return arrival{}
	}
	now, rebooted := r.clock.read(stamp, m.GetID(), uptime)
	r.Damage.ClockSteps = r.clock.steps
	return arrival{message: m, at: now, uptime: r.clock.uptime, rebooted: rebooted}
}

// nextEntry returns the next verified entry, which is valid until the next call.
func (r *TlogReader) nextEntry() (tlogEntry, error) {
	for {
		b, err := r.in.Peek(2 * tlogMaxEntry)
		if len(b) == 0 || err != nil && !errors.Is(err, io.EOF) {
			return tlogEntry{}, err
		}
		e, whole := parseTlogEntry(b)
		switch {
		case whole && e.verified:
			r.verifiedIDs[e.frame.id] = true
			r.skip(e.size)
			return e, nil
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

// isForeign tells a valid message of another dialect from a damaged one.
func (r *TlogReader) isForeign(e *tlogEntry, b []byte) bool {
	return !r.verifiedIDs[e.frame.id] && r.damaged != r.offset && startsTlogEntry(b[e.size:]) && findTlogEntry(b, e.size) < 0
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
