package record

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// ErrNotRecording marks a file that flightctl did not record. Package reader may read it.
var ErrNotRecording = errors.New("not a flightctl recording")

const maxHeader = 32 << 20 // bytes

// Reader reads back the ticks that a [Recorder] wrote.
type Reader struct {
	Header Header

	log         *ulog.Reader
	file        *os.File // nil when the caller owns the source
	tick, truth entry
	topics      map[*ulog.Topic][]slotBinding
	next        uint64 // the index that follows the last tick read
	lost        uint64
	damaged     bool // a message failed its checksum
	closed      bool // by the recorder, rather than cut short
	ended       bool
}

// Open opens a recording and reads its header.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(file)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.file = file
	return r, nil
}

// NewReader reads a recording's header from source.
func NewReader(source io.Reader) (*Reader, error) {
	in := bufio.NewReader(source)
	if magic, err := in.Peek(len(ulog.Magic)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if string(magic) != ulog.Magic {
		return nil, ErrNotRecording
	}
	log, err := ulog.NewReader(in)
	if err != nil {
		return nil, err
	}
	r := &Reader{log: log, topics: map[*ulog.Topic][]slotBinding{}}
	return r, r.readHeader()
}

// readHeader reads the definitions, which end at the first subscription.
func (r *Reader) readHeader() error {
	var format, sum string
	var text []byte
	for {
		rec, err := r.log.Next()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err != nil || rec.Kind == ulog.Subscribe {
			if format == "" && text == nil {
				return ErrNotRecording
			}
			var failure error
			r.Header, failure = parseHeader(format, string(text), sum)
			if err == nil {
				r.subscribe(rec.Topic)
			}
			return failure
		}
		switch rec.Key {
		case formatKey:
			format = string(rec.Data)
		case headerSumKey:
			sum = string(rec.Data)
		case headerKey:
			text = append(text, rec.Data...)
			if len(text) > maxHeader {
				return fmt.Errorf("the recording's configuration is over %d MB", maxHeader>>20)
			}
		}
	}
}

func (r *Reader) subscribe(topic *ulog.Topic) {
	switch topic.Name {
	case TickTopic:
		r.topics[topic] = bindSlots(topic, tickSlots(&r.tick, r.Header.Config.Output, flight.MaxRotors))
	case truthTopic:
		r.topics[topic] = bindSlots(topic, truthSlots(&r.truth))
	}
}

// Next returns the next tick that survives, or io.EOF after the last. Inputs and
// commands are exact. Status and Truth are rounded to single precision.
func (r *Reader) Next() (flight.Tick, error) {
	for !r.ended {
		rec, err := r.log.Next()
		if errors.Is(err, io.EOF) || err == nil && rec.Kind == ulog.Restart {
			break
		} else if err != nil {
			return flight.Tick{}, err
		}
		if r.take(rec) {
			tick := r.tick.Tick
			if r.truth.timestamp == r.tick.timestamp {
				tick.Truth = r.truth.Truth
			}
			r.truth.Truth.Known = false
			return tick, nil
		}
	}
	r.ended = true
	return flight.Tick{}, io.EOF
}

// take reports whether rec was a new tick.
func (r *Reader) take(rec *ulog.Record) bool {
	switch {
	case rec.Kind == ulog.Subscribe:
		r.subscribe(rec.Topic)
	case rec.Kind == ulog.Info && rec.Key == tickCountKey:
		if count, err := strconv.ParseUint(string(rec.Data), 10, 64); err == nil {
			r.closed = r.skipTo(count)
		}
	case rec.Kind != ulog.Data || r.topics[rec.Topic] == nil:
	case !intact(rec.Data):
		r.damaged = true
	case rec.Topic.Name == truthTopic:
		decodeSlots(rec.Data, r.topics[rec.Topic])
		r.truth.Truth.Known = true
	default:
		decodeSlots(rec.Data, r.topics[rec.Topic])
		if r.skipTo(r.tick.index) {
			r.next++
			return true
		}
	}
	return false
}

// skipTo counts the ticks before index as lost. It refuses an index that is past, or absurd.
func (r *Reader) skipTo(index uint64) bool {
	if index < r.next || index >= 1<<31 {
		r.damaged = true
		return false
	}
	r.lost += index - r.next
	r.next = index
	return true
}

// Lost returns how many ticks were missing so far, dropped in flight or damaged since.
func (r *Reader) Lost() int { return int(r.lost) }

// Warnings says what is missing from the file. It is whole after io.EOF.
func (r *Reader) Warnings() []string {
	var warnings []string
	if r.damaged || r.log.Damage.Places > 0 {
		warnings = append(warnings, fmt.Sprintf("the file is damaged, and %d ticks are missing", r.lost))
	} else if r.lost > 0 {
		warnings = append(warnings, fmt.Sprintf("the disk could not keep up in flight, and %d ticks were not recorded", r.lost))
	}
	if r.ended && !r.closed {
		warnings = append(warnings, "the recording was cut short, as by a kill or a full disk")
	}
	return warnings
}

// Close closes the file that [Open] opened.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// AutopilotLaw is the law in the header of a flight on PX4's own loops.
const AutopilotLaw = "px4"

// ErrAutopilotFlew marks a recording of [AutopilotLaw], where its commands are needed.
var ErrAutopilotFlew = errors.New("PX4's own loops flew, and their commands are not in the recording: use PX4's own ULog of the flight")
