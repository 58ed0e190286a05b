package pipe

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
)

// board is the far end of a serial port, in a synctest bubble.
type board struct {
	exchange
	port    net.Conn
	answers *bufio.Reader
	cancel  func()
	ended   chan struct{}
}

func plugIn(t *testing.T, baud int) *board {
	ours, theirs := net.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	b := &board{port: theirs, answers: bufio.NewReader(theirs), cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(b.ended)
		var peer *Peer
		if peer, b.err = OpenSerial(ctx, ours, baud); b.err == nil {
			b.Summary, b.err = peer.Fly(ctx, b.config())
		}
	}()
	t.Cleanup(func() { <-b.ended })
	return b
}

// flying returns a board that started noisily and has had its first command.
func flying(t *testing.T) *board {
	b := plugIn(t, 115200)
	b.write("\x00\xffboot 1.2\r\n" + header + header)
	if got := b.read(); got+"\n" != replyHeader {
		t.Fatalf("the header is answered with %q", got)
	}
	b.write(header + good(0))
	if got := b.read(); !strings.HasPrefix(got, "0,0.76") {
		t.Fatalf("the first line is answered with %q", got)
	}
	return b
}

func (b *board) write(text string) {
	must(io.WriteString(b.port, text))
	synctest.Wait()
}

func (b *board) read() string { return strings.TrimSpace(must(b.answers.ReadString('\n'))) }

func TestOnlyTheNewestLineOfABurstIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := flying(t)
		b.write(goods(1, 11, 250) + "\n0.044,1,0")
		if got := b.read(); !strings.HasPrefix(got, "0.04,0.7") {
			t.Errorf("the answer is %q", got)
		}
		b.cancel()
		if got := b.read(); got != "0.04,"+off {
			t.Errorf("the last word is %q", got)
		}
		<-b.ended
		if b.Good != 2 || b.Superseded != 9 || b.Bad != 0 || !errors.Is(b.err, context.Canceled) {
			t.Errorf("%+v, %v", b.Summary, b.err)
		}
	})
}

func TestABoardThatStopsReadingGetsNoBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := flying(t)
		for i := 1; i <= 100; i++ {
			b.write(good(float64(i) / 250))
		}
		if sending, newest := b.read(), b.read(); !strings.HasPrefix(sending, "0.004,") || !strings.HasPrefix(newest, "0.4,") {
			t.Errorf("the answers are %q and %q", sending, newest)
		}
		b.cancel() // and the motors-off line is never read
		if <-b.ended; len(b.ticks) != 101 {
			t.Errorf("%d ticks", len(b.ticks))
		}
	})
}

func TestSilenceStopsTheMotorsOnceAndUnpluggingEndsTheFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := flying(t)
		start := time.Now()
		if got := b.read(); got != "0,"+off || time.Since(start) != silenceLimit {
			t.Errorf("%q came after %v", got, time.Since(start))
		}
		time.Sleep(time.Minute)
		b.write(good(0.004))
		if got := b.read(); !strings.HasPrefix(got, "0.004,0.7") {
			t.Errorf("after the silence the answer is %q", got)
		}
		b.port.Close()
		if <-b.ended; b.err == nil || !strings.Contains(b.err.Error(), "port was lost") || !strings.Contains(b.err.Error(), "motors off") {
			t.Errorf("ended with %v", b.err)
		}
	})
}

func TestAPortThatCannotBeFlownIsRefused(t *testing.T) {
	for _, c := range []struct {
		baud       int
		says, want string
	}{
		{9600, header, "carries 960 bytes a second, and 13 columns of about 8 bytes at 50 Hz need 5200"},
		{115200, "", "nothing came"},
		{115200, "time,qw\n", "no header in 10s: the header lacks qx"},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := plugIn(t, c.baud)
			b.write(c.says)
			if <-b.ended; b.err == nil || !strings.Contains(b.err.Error(), c.want) {
				t.Errorf("got %v, want %q", b.err, c.want)
			}
		})
	}
}

// stalling is a law that returns zero, and takes a minute over its second step.
type stalling struct{ steps int }

func (*stalling) CorrectPosition(*law.Situation) r3.Vec { return r3.Vec{} }

func (s *stalling) CorrectAttitude(*law.Situation) r3.Vec {
	if s.steps++; s.steps == 2 {
		time.Sleep(time.Minute)
	}
	return r3.Vec{}
}

var registerStalling = sync.OnceValue(func() error {
	return controller.Register(law.Entry{Name: "stalling", New: func(law.Config) (law.Law, error) { return &stalling{}, nil }})
})

func TestALawThatBlocksHasItsMotorsStopped(t *testing.T) {
	must(0, registerStalling())
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		b := &board{port: theirs, answers: bufio.NewReader(theirs), ended: make(chan struct{})}
		cfg := b.config()
		cfg.Controller = must(controller.New(controller.Config{Airframe: *cfg.Airframe, Law: "stalling"}))
		go func() {
			defer close(b.ended)
			_, b.err = must(OpenSerial(t.Context(), ours, 115200)).Fly(t.Context(), cfg)
		}()
		b.write(header)
		answer, start := b.read(), time.Now()
		for i := 0; i < 10 && !strings.HasSuffix(answer, off); i++ {
			b.write(goods(i, i+1, 250))
			answer = b.read()
		}
		if !strings.HasSuffix(answer, off) || time.Since(start) != silenceLimit {
			t.Errorf("after %v the answer is %q", time.Since(start), answer)
		}
		theirs.Close()
		<-b.ended
		if !errors.Is(b.err, errOverrun) {
			t.Errorf("got %v", b.err)
		}
	})
}
