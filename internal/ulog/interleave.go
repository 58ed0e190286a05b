package ulog

import (
	"errors"
	"io"
	"math"
	"slices"
)

// maxRuns bounds the windows that an [Interleaver] keeps open.
const maxRuns = 64

// Interleaver reads in time order a file that stores one whole topic after
// another. No logger does that, but the format allows it and editing tools do it.
type Interleaver struct {
	cursors []cursor // the first is for everything but data
}

type cursor struct {
	*Reader
	head *Record // nil if the next has not been read
}

// Interleave returns a reader of r's records, with the data of the wanted topics
// only. It returns nil if their data are mixed already, which it sees within a
// few records, or if it has the topic own, which is only ever written in order. r must be at the start of the same file.
func Interleave(r *Reader, file io.ReaderAt, wanted func(*Topic) bool, own string) *Interleaver {
	probe, err := NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return nil
	}
	type run struct {
		topic      *Topic
		start, end int64
	}
	var runs []run
	for {
		rec, err := probe.Next()
		if errors.Is(err, io.EOF) && len(runs) > 1 {
			break
		} else if err != nil || rec.Kind == Restart || rec.Kind == Data && rec.Topic.Name == own {
			return nil
		}
		switch end := probe.in.offset(); {
		case rec.Kind != Data:
		case len(runs) > 0 && runs[len(runs)-1].topic == rec.Topic:
			runs[len(runs)-1].end = end
		case !wanted(rec.Topic):
		case len(runs) == maxRuns || slices.ContainsFunc(runs, func(r run) bool { return r.topic == rec.Topic }):
			return nil
		default:
			runs = append(runs, run{rec.Topic, end - int64(headerSize+2+len(rec.Data)), end})
		}
	}
	m := &Interleaver{cursors: []cursor{{Reader: r}}}
	for _, run := range runs {
		part := &Reader{in: newWindow(io.NewSectionReader(file, run.start, run.end-run.start)), topics: probe.topics, only: run.topic}
		m.cursors = append(m.cursors, cursor{Reader: part})
	}
	return m
}

// Next returns the earliest record that is left, or io.EOF after the last.
// Records without a time come as soon as they are reached.
func (m *Interleaver) Next() (*Record, error) {
	var first *cursor
	for i := range m.cursors {
		c := &m.cursors[i]
		if err := c.load(); err != nil {
			return nil, err
		}
		if c.head != nil && (first == nil || c.due() < first.due()) {
			first = c
		}
	}
	if first == nil {
		return nil, io.EOF
	}
	rec := first.head
	first.head = nil
	return rec, nil
}

func (c *cursor) due() uint64 {
	if c.head.Kind == Data || c.head.Kind == Text {
		return c.head.Time
	}
	return 0
}

func (c *cursor) load() error {
	for c.head == nil && c.Reader != nil {
		switch rec, err := c.Next(); {
		case errors.Is(err, io.EOF):
			c.Reader = nil
		case err != nil:
			return err
		case c.only == nil && rec.Kind != Data, c.only != nil && rec.Topic == c.only:
			c.head = rec
		}
	}
	return nil
}
