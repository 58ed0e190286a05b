package ulog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
)

// A ULog has no checksums, so damage shows only as bytes that are not shaped
// like a message. This file finds the messages.

// probeSize is enough of a message to judge its shape.
const probeSize = 24

// shape is how much some bytes look like the start of a message.
type shape uint8

const (
	malformed shape = iota
	unknown         // a later version's message, or data whose topic was lost
	partial         // too few bytes are left to tell
	likely          // well formed, as noise sometimes is
	certain         // well formed, as noise practically never is
)

func isFileHeader(b []byte) bool { return len(b) >= len(Magic) && string(b[:len(Magic)]) == Magic }

// classify returns the shape of the message that starts b, and its whole length.
func (r *Reader) classify(b []byte) (shape, int) {
	if len(b) < headerSize {
		return partial, headerSize
	}
	size := int(binary.LittleEndian.Uint16(b))
	length, body := headerSize+size, b[headerSize:]
	if b[2] == 'D' && size >= 2 && len(body) >= 2 {
		id := int(binary.LittleEndian.Uint16(body))
		if id >= len(r.topics) || r.topics[id] == nil {
			return unknown, length
		}
		if l := r.topics[id].layout; size-2 < l.logged || size-2 > l.size {
			return malformed, length
		}
		return certain, length
	}
	if isFileHeader(b) {
		return certain, fileHeaderSize
	}
	if b[2] < 'A' || b[2] > 'Z' {
		return malformed, length
	}
	probe := min(size, probeSize-headerSize)
	if len(body) < probe {
		return partial, length
	}
	return classifyBody(b[2], size, body[:probe]), length
}

func classifyBody(kind byte, size int, start []byte) shape {
	grade := func(s shape, wellFormed bool) shape {
		if wellFormed {
			return s
		}
		return malformed
	}
	switch kind {
	case 'S':
		return grade(certain, string(start) == syncMagic)
	case 'B':
		return grade(likely, size >= flagsSize)
	case 'F':
		return grade(likely, size > 2 && isText(start))
	case 'A':
		return grade(likely, size > 3 && size < 256 && isText(start[3:]))
	case 'I', 'P':
		return grade(likely, isKeyed(size, start))
	case 'M', 'Q':
		return grade(likely, size > 0 && isKeyed(size-1, start[1:]))
	case 'L':
		return grade(likely, size >= 9 && isLevel(start[0]))
	case 'C':
		return grade(likely, size >= 11 && isLevel(start[0]))
	case 'O', 'R':
		return grade(likely, size == 2)
	case 'D':
		return malformed
	}
	return unknown
}

// isLevel accepts the digit that the specification asks for, and the bare number that some writers use.
func isLevel(b byte) bool { return b&^7 == '0' || b&^7 == 0 }

func isKeyed(size int, start []byte) bool {
	return size > 1 && start[0] > 2 && int(start[0]) < size && isText(start[1:min(1+int(start[0]), len(start))])
}

func isText(b []byte) bool {
	b = bytes.TrimRight(b, "\x00")
	return len(b) > 0 && !bytes.ContainsFunc(b, func(r rune) bool { return r < ' ' || r > '~' })
}

// frame returns the next well-formed message, which the caller must skip. It is
// suspect if what follows it is not a message.
func (r *Reader) frame() (message []byte, suspect bool, err error) {
	for {
		s, length := r.classify(r.in.peek(probeSize))
		if s < partial {
			r.resync()
			continue
		}
		b := r.in.peek(length + probeSize)
		whole := s != partial && length <= len(b)
		if whole {
			if next, _ := r.classify(b[length:]); next >= partial {
				return b[:length], false, nil
			}
		}
		// Where bytes are missing, a message swallows the start of the good ones after it.
		if inner := r.findCertain(b, min(length, len(b))); inner > 0 {
			r.countDamage(r.in.offset(), int64(inner))
			r.in.skip(inner)
			continue
		}
		if whole {
			suspect := !r.unknownChain(length)
			return r.in.peek(length)[:length], suspect, nil
		}
		// A section before appended data may stop anywhere.
		if !r.in.nextSection() {
			r.Damage.Cut = r.Damage.Cut || len(b) > 0 || len(r.in.splits) > 0
			return nil, false, cmp.Or(r.in.failure(), io.EOF)
		}
	}
}

// unknownChain reports whether messages of unknown types lead from offset at to a known one, or to the end.
func (r *Reader) unknownChain(at int) bool {
	const longest = 16
	for range longest {
		b := r.in.peek(at + probeSize)
		if len(b) < at {
			return false
		}
		s, length := r.classify(b[at:])
		at += length
		if s != unknown || at > windowSize/2 {
			return s >= partial
		}
	}
	return false
}

// findCertain returns where a message certainly starts within b[1:end], or 0.
func (r *Reader) findCertain(b []byte, end int) int {
	for at := 1; at < end; at++ {
		if s, _ := r.classify(b[at:]); s == certain {
			return at
		}
	}
	return 0
}

// resync moves to the next well-formed message, or to the end of the section.
// What it passes is damage, unless it is a chain of messages of unknown types,
// which the specification says to ignore.
func (r *Reader) resync() {
	start := r.in.offset()
	chain, lost := start, false
	for ; ; r.in.skip(1) {
		b := r.in.peek(probeSize)
		s, length := r.classify(b)
		chained := r.in.offset() == chain
		if len(b) == 0 || s == certain || s >= partial && chained || s == likely && r.followed(length) {
			break
		}
		if chained && s == unknown {
			chain, lost = chain+int64(length), lost || b[2] == 'D'
		}
	}
	if lost || r.in.offset() != chain {
		r.countDamage(start, r.in.offset()-start)
	}
}

// followed reports whether a message, or the end, comes after length bytes.
func (r *Reader) followed(length int) bool {
	b := r.in.peek(length + probeSize)
	if len(b) < length {
		return false
	}
	next, _ := r.classify(b[length:])
	return next >= partial
}

func (r *Reader) countDamage(offset, size int64) {
	if r.Damage.Places == 0 {
		r.Damage.First = offset
	}
	r.Damage.Places++
	r.Damage.Bytes += size
}
