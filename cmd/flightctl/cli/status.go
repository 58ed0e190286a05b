package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/latest"
	"github.com/flightctl/flightctl/internal/plain"
)

const (
	statusInterval = 100 * time.Millisecond
	messageQueue   = 256
	eraseLine      = "\r\x1b[K"
)

// statusLine owns standard error during a flight. It prints messages and the
// supervisor's changes, and on a terminal keeps a live line below them. None of
// its methods but Close blocks, so the control thread may call them.
type statusLine struct {
	out      io.Writer
	messages *latest.Queue[func() string]
	wanted   atomic.Bool // the line is due, and waits for a tick
	ticks    chan flight.Tick
	stop     chan struct{}
	printer  sync.WaitGroup

	brokenPipe chan os.Signal // never read

	supervision flight.Supervision // as of the last tick
}

func newStatusLine(stderr io.Writer) *statusLine {
	s := &statusLine{
		out: stderr, messages: latest.NewQueue[func() string](messageQueue, false),
		ticks: make(chan flight.Tick, 1), stop: make(chan struct{}), brokenPipe: make(chan os.Signal, 1),
	}
	// Ctrl-C also ends a tee that reads us. Unless this is caught, the next message would kill the hand-back.
	signal.Notify(s.brokenPipe, syscall.SIGPIPE)
	s.printer.Go(s.print)
	return s
}

// Say prints a message on a line of its own. Any goroutine may call it.
func (s *statusLine) Say(message string) { s.messages.Put(func() string { return message }) }

// Observe takes every tick, from one goroutine.
func (s *statusLine) Observe(tick *flight.Tick) {
	before, now := s.supervision, tick.Status.Supervision
	s.supervision = now
	// Where PX4's own loops are given the vehicle, the flight says so itself, and why.
	if now != before && now != flight.Standby && !tick.Setpoint.Delegated && (before != flight.Standby || now != flight.Active) {
		at, reason := tick.State.Time, tick.Status.Reason
		s.messages.Put(func() string { return fmt.Sprintf("supervisor at %.1f s: %s", at.Seconds(), now.Describe(reason)) })
	}
	if s.wanted.Load() {
		s.wanted.Store(false)
		select {
		case s.ticks <- *tick:
		default:
		}
	}
}

// Close prints what is queued and erases the live line. Call it once, before printing results.
func (s *statusLine) Close() {
	close(s.stop)
	s.printer.Wait()
	signal.Stop(s.brokenPipe)
}

func (s *statusLine) print() {
	var due <-chan time.Time
	if terminalWidth(s.out) > 0 {
		ticker := time.NewTicker(statusInterval)
		defer ticker.Stop()
		due = ticker.C
	}
	erase := "" // needed only while the live line shows
	say := func(message func() string) {
		fmt.Fprintln(s.out, erase+plain.Line(message()))
		erase = ""
	}
	for {
		select {
		case <-due:
			s.wanted.Store(true)
		case tick := <-s.ticks:
			// A line that wrapped could not be erased.
			fmt.Fprintf(s.out, "%s%.*s", eraseLine, max(0, terminalWidth(s.out)-1), describeTick(&tick))
			erase = eraseLine
		case message := <-s.messages.Values:
			say(message)
		case <-s.stop:
			for len(s.messages.Values) > 0 {
				say(<-s.messages.Values)
			}
			fmt.Fprint(s.out, erase)
			if n := s.messages.Dropped(); n > 0 {
				fmt.Fprintf(s.out, "%d more messages came too fast to print\n", n)
			}
			return
		}
	}
}

func describeTick(tick *flight.Tick) string {
	status := &tick.Status
	text := fmt.Sprintf("%6.1f s  %v", tick.State.Time.Seconds(), status.Supervision)
	switch {
	case status.Rejected:
		return text + "  no good sample"
	case tick.Setpoint.Hold == flight.Idle:
		return text + "  idle"
	}
	text += fmt.Sprintf("  error %5.2f°", tick.State.Attitude.To(status.Target).Angle()/flight.Degree)
	if tick.Setpoint.Hold == flight.HoldPosition {
		text += fmt.Sprintf(" %4.2f m", r3.Norm(r3.Sub(tick.State.Position, tick.Setpoint.Position)))
	}
	text += fmt.Sprintf("  correction %4.1f rad/s²", r3.Norm(status.Correction))
	if wind := status.Wind; status.WindKnown {
		from := math.Mod(math.Atan2(wind.Y, wind.X)/flight.Degree+180.5, 360)
		text += fmt.Sprintf("  wind %.1f m/s from %03d°", math.Hypot(wind.X, wind.Y), int(from))
	}
	if status.Learning {
		text += "  learning"
	}
	if status.Saturated {
		text += "  saturated"
	}
	return text
}

// terminalWidth returns the columns of w, or 0 if it is not a terminal that can redraw a line.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}
