package pipe

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"time"
)

const maxLine = 64 << 10 // bytes, without the line's ending

var errTooLong = errors.New("the line is longer than 64 KiB")

// line is a line that is not empty.
type line struct {
	text    string
	number  int
	tooLong bool // and text is empty

	// On a serial port.
	arrived    time.Time
	superseded int // how many older lines were dropped for this one
}

// lineReader reads lines in bounded memory.
type lineReader struct {
	begun    bool
	in       *bufio.Reader
	number   int
	skipping bool // the rest of a line that has been refused
}

func newLineReader(in io.Reader) *lineReader {
	return &lineReader{in: bufio.NewReaderSize(in, maxLine+len("\r\n"))}
}

// read refuses a long line as soon as it passes the limit, not when it ends.
func (r *lineReader) read() (line, error) {
	for {
		text, err := r.in.ReadSlice('\n')
		skip := r.skipping
		r.skipping = errors.Is(err, bufio.ErrBufferFull)
		if unterminated := errors.Is(err, io.EOF) && len(text) > 0; err != nil && !r.skipping && !unterminated {
			return line{}, err
		}
		if skip {
			continue
		}
		r.number++
		if r.skipping || len(bytes.TrimRight(text, "\r\n")) > maxLine {
			return line{number: r.number, tooLong: true}, nil
		}
		// After the header, a line of spaces is bad rather than empty: a peer in lockstep awaits its answer.
		spaces := r.begun && len(bytes.TrimRight(text, "\r\n")) > 0
		text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
		if len(text) > 0 || spaces {
			r.begun = true
			return line{text: string(text), number: r.number}, nil
		}
	}
}

// another reports whether a whole line that is not blank has already come in.
func (r *lineReader) another() bool {
	waiting, _ := r.in.Peek(r.in.Buffered())
	return !r.skipping && bytes.ContainsRune(bytes.TrimLeft(waiting, " \t\r\n"), '\n')
}
