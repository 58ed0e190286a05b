package pipe

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Open reads the header of a peer that waits for each answer, or does not mind
// when it comes. No line is dropped, and the wall clock plays no part.
func Open(ctx context.Context, in io.Reader, out io.Writer) (*Peer, error) {
	s := newStreams(ctx, in, out)
	header, err := s.lines.read()
	if errors.Is(err, io.EOF) {
		err = errors.New("the input is empty: its first line must name the columns")
	}
	var d *decoder
	if err == nil {
		d, err = newDecoder(&header)
	}
	if err != nil {
		_ = s.close() // nothing has been written
		return nil, err
	}
	return &Peer{transport: s, decoder: d}, nil
}

// streams reaches in and out through pipes, because a read or a write that is
// blocked on a standard stream cannot be interrupted.
type streams struct {
	ctx     context.Context
	lines   *lineReader
	in      *io.PipeReader
	out     *io.PipeWriter
	answers *bufio.Writer // of out
	written chan error
	release func() bool
}

func newStreams(ctx context.Context, in io.Reader, out io.Writer) *streams {
	input, feed := io.Pipe()
	drain, output := io.Pipe()
	s := &streams{ctx: ctx, lines: newLineReader(input), in: input, out: output, answers: bufio.NewWriterSize(output, maxLine), written: make(chan error, 1)}
	go func() {
		_, err := io.Copy(feed, in)
		feed.CloseWithError(err)
	}()
	go func() {
		_, err := io.Copy(out, drain)
		if err != nil {
			err = fmt.Errorf("writing an answer: %w", err)
			feed.CloseWithError(err) // the peer may be waiting for it
		}
		drain.CloseWithError(err)
		s.written <- err
	}()
	s.release = context.AfterFunc(ctx, func() {
		feed.CloseWithError(ctx.Err())
		drain.CloseWithError(ctx.Err())
	})
	return s
}

// receive delivers the answers before it waits, so that a file is answered in
// large writes and a peer in lockstep at once.
func (s *streams) receive(time.Time) (line, error) {
	if !s.lines.another() {
		if err := s.answers.Flush(); err != nil {
			return line{}, err
		}
	}
	return s.lines.read()
}

func (s *streams) send(reply []byte) error {
	_, err := s.answers.Write(reply)
	return err
}

func (s *streams) close() error {
	_ = s.answers.Flush() // if the output has failed, its writer says so below
	s.release()
	s.in.Close()
	s.out.Close()
	select {
	case err := <-s.written:
		return err
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
