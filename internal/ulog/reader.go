// Package ulog handles the container of PX4's ULog format:
// https://docs.px4.io/main/en/dev_log/ulog_file_format. It knows nothing of what
// the topics mean.
//
// A [Reader] streams, in memory that does not grow with the file. It steps over
// damage and stops quietly at a cut, and accounts for both in [Reader.Damage].
package ulog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Magic opens every ULog file.
const Magic = "ULog\x01\x12\x35"

// syncMagic is the body of a synchronisation message.
const syncMagic = "\x2f\x73\x13\x20\x25\x0c\xbb\x12"

const (
	fileHeaderSize = 16
	headerSize     = 3 // of a message: its size and type
	flagsSize      = 40
	appendedFlag   = 1
)

// Kind says what a [Record] holds.
type Kind uint8

// The kinds of record, with the fields that each one sets.
const (
	Data      Kind = iota // Topic, Time, Data, Suspect
	Subscribe             // Topic, which has no data yet
	Text                  // Time, Level, Data
	Info                  // Key, Type, Data; a long value comes in parts under one key
	Parameter             // Key, Type, Data
	Dropout               // Time is how long the logger lost data
	Restart               // Time: another file's header follows, and all topics end
)

// Record is one message of a file. It is valid until the next call of [Reader.Next].
type Record struct {
	Kind    Kind
	Topic   *Topic
	Time    uint64 // µs
	Data    []byte
	Key     string
	Type    Type
	Level   uint8 // 0 is an emergency and 7 is debugging, as in syslog
	Suspect bool  // damage follows, and may have begun inside Data
}

// Number returns the value of a parameter or of numeric information.
func (r *Record) Number() (float64, bool) {
	if r.Type == Char || len(r.Data) < r.Type.Size() {
		return 0, false
	}
	return Field{Type: r.Type}.Float(r.Data), true
}

// Topic is one logged instance of a format.
type Topic struct {
	Name     string
	Instance int
	Index    int // counts a file's topics from 0, for tables kept beside them

	layout *layout
	stamp  Field
	timed  bool // it has a stamp
}

// Field finds a number by a path such as "x", "q[0]" or "esc[2].esc_rpm".
func (t *Topic) Field(path string) (Field, bool) { return t.layout.field(path) }

// Damage is the account of what a [Reader] could not read.
type Damage struct {
	Places int   // stretches that were stepped over
	Bytes  int64 // in those stretches
	First  int64 // offset of the first of them
	Cut    bool  // the file ends inside a message
}

// Reader reads the records of a ULog in file order.
type Reader struct {
	Start  uint64 // µs: when logging began
	Damage Damage

	in      window
	formats formats
	topics  []*Topic // by message id
	count   int      // of topics
	origin  int64    // offset of the current file header
	record  Record
	only    *Topic // if set, this is a part of a file, read for this topic's data alone
}

// NewReader reads the file's header.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{in: newWindow(source)}
	header := r.in.peek(fileHeaderSize)
	switch {
	case r.in.failure() != nil:
		return nil, r.in.failure()
	case !bytes.HasPrefix(header, []byte(Magic)):
		return nil, errors.New("not a ULog file")
	case len(header) < fileHeaderSize:
		r.Damage.Cut = true
		r.in.skip(len(header))
	default:
		r.begin(header)
		r.in.skip(fileHeaderSize)
	}
	return r, nil
}

func (r *Reader) begin(header []byte) {
	r.Start = binary.LittleEndian.Uint64(header[8:])
	r.formats = formats{text: map[string]string{}, layouts: map[string]*layout{}}
	r.topics, r.count, r.origin = nil, 0, r.in.offset()
}

// Next returns the next record, or io.EOF after the last.
func (r *Reader) Next() (*Record, error) {
	for {
		message, suspect, err := r.frame()
		if err != nil {
			return nil, err
		}
		rec := &r.record
		if message[2] == 'D' {
			t := r.topics[binary.LittleEndian.Uint16(message[headerSize:])]
			rec.Kind, rec.Topic, rec.Data, rec.Suspect, rec.Time = Data, t, message[headerSize+2:], suspect, 0
			if t.timed {
				rec.Time = uint64(t.stamp.Int(rec.Data))
			}
			r.in.skip(len(message))
			return rec, nil
		}
		if r.only != nil {
			r.in.skip(len(message))
			continue
		}
		*rec = Record{Suspect: suspect}
		wanted, err := r.decode(message, rec)
		r.in.skip(len(message))
		if err != nil {
			return nil, err
		}
		if wanted {
			return rec, nil
		}
	}
}

// decode takes in a well-formed message other than data, and reports whether it made a record.
func (r *Reader) decode(message []byte, rec *Record) (bool, error) {
	if isFileHeader(message) {
		r.begin(message)
		rec.Kind, rec.Time = Restart, r.Start
		return true, nil
	}
	switch body := message[headerSize:]; message[2] {
	case 'B':
		return false, r.readFlags(body)
	case 'F':
		return false, r.formats.define(string(body))
	case 'A':
		return r.subscribe(body, rec)
	case 'L':
		rec.Kind, rec.Level, rec.Time, rec.Data = Text, body[0]&7, binary.LittleEndian.Uint64(body[1:]), body[9:]
	case 'C':
		rec.Kind, rec.Level, rec.Time, rec.Data = Text, body[0]&7, binary.LittleEndian.Uint64(body[3:]), body[11:]
	case 'O':
		rec.Kind, rec.Time = Dropout, 1000*uint64(binary.LittleEndian.Uint16(body))
	case 'I':
		return rec.readKey(Info, body), nil
	case 'M':
		return rec.readKey(Info, body[1:]), nil
	case 'P':
		return rec.readKey(Parameter, body), nil
	default:
		return false, nil
	}
	return true, nil
}

func (r *Record) readKey(kind Kind, body []byte) (ok bool) {
	end := 1 + int(body[0])
	typeText, key, _ := strings.Cut(string(body[1:end]), " ")
	typeName, _, _ := strings.Cut(typeText, "[")
	r.Kind, r.Key, r.Data = kind, key, body[end:]
	r.Type, ok = basicType(typeName)
	return ok
}

func (r *Reader) readFlags(body []byte) error {
	if r.in.offset() != r.origin+fileHeaderSize || r.record.Suspect {
		return nil // only the first message can be the flags
	}
	incompatible := binary.LittleEndian.Uint64(body[8:])
	if incompatible&^appendedFlag != 0 {
		return fmt.Errorf("the ULog needs features that this release does not know (incompatibility flags %#x)", incompatible)
	}
	if incompatible != 0 {
		for at := 16; at < flagsSize; at += 8 {
			r.in.split(r.origin+int64(binary.LittleEndian.Uint64(body[at:])), headerSize+len(body))
		}
	}
	return nil
}

func (r *Reader) subscribe(body []byte, rec *Record) (bool, error) {
	t := &Topic{Name: string(bytes.TrimRight(body[3:], "\x00")), Instance: int(body[0]), Index: r.count}
	var err error
	t.layout, err = r.formats.layout(t.Name, 0)
	if errors.Is(err, errDefinition) {
		return false, nil // its data will be counted as damage
	} else if err != nil {
		return false, err
	}
	r.count++
	if r.count > maxTopics {
		return false, fmt.Errorf("%w: it has over %d topics", errLimit, maxTopics)
	}
	t.stamp, t.timed = t.Field("timestamp")
	id := int(binary.LittleEndian.Uint16(body[1:]))
	if id >= len(r.topics) {
		r.topics = append(r.topics, make([]*Topic, id+1-len(r.topics))...)
	}
	r.topics[id], rec.Kind, rec.Topic = t, Subscribe, t
	return true, nil
}
