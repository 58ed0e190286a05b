package ulog

import (
	"errors"
	"io"
	"math"
	"slices"
)

// windowSize holds the largest message and the start of the next twice over.
const windowSize = 1 << 18

// window is a view that slides over a stream. Appended data divide the stream
// into sections, and the view never reaches past the end of the current one.
type window struct {
	source io.Reader
	buffer []byte
	at     int     // of the view in buffer
	end    int     // of the view in buffer
	base   int64   // offset of buffer in the stream
	splits []int64 // offsets where later sections start, ascending
	err    error
}

func newWindow(source io.Reader) window {
	return window{source: source, buffer: make([]byte, 0, windowSize)}
}

func (w *window) offset() int64 { return w.base + int64(w.at) }

func (w *window) skip(n int) { w.at += n }

// peek returns at least n bytes, unless the section ends first. They are valid until the next peek.
func (w *window) peek(n int) []byte {
	if w.end-w.at < n {
		w.fill(n)
	}
	return w.buffer[w.at:w.end]
}

func (w *window) fill(n int) {
	if have := len(w.buffer) - w.at; have < n && w.err == nil {
		copy(w.buffer, w.buffer[w.at:])
		w.base, w.at = w.offset(), 0
		var read int
		read, w.err = io.ReadAtLeast(w.source, w.buffer[have:windowSize], n-have)
		w.buffer = w.buffer[:have+read]
	}
	w.clip()
}

func (w *window) clip() {
	limit := int64(math.MaxInt64)
	if len(w.splits) > 0 {
		limit = w.splits[0] - w.base
	}
	w.end = int(min(int64(len(w.buffer)), limit))
}

// split starts a section at offset, unless that is within the next keep bytes.
func (w *window) split(offset int64, keep int) {
	if offset >= w.offset()+int64(keep) {
		w.splits = append(w.splits, offset)
		slices.Sort(w.splits)
		w.clip()
	}
}

// nextSection drops the rest of the view, and reports whether another section follows.
func (w *window) nextSection() bool {
	w.at = w.end
	if len(w.splits) == 0 || w.offset() < w.splits[0] {
		return false
	}
	w.splits = w.splits[1:]
	w.clip()
	return true
}

// failure returns the error that ended the stream early, if one did.
func (w *window) failure() error {
	if errors.Is(w.err, io.EOF) || errors.Is(w.err, io.ErrUnexpectedEOF) {
		return nil
	}
	return w.err
}
