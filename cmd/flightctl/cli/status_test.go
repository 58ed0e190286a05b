//go:build unix

package cli

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestStatusLineReportsTheSupervisorAsPlainLines(t *testing.T) {
	var out strings.Builder
	status := newStatusLine(&out)
	for second, now := range []flight.Supervision{flight.Standby, flight.Active, flight.Fading, flight.Fading, flight.Active} {
		status.Observe(&flight.Tick{
			State:  flight.State{Time: time.Duration(second) * time.Second},
			Status: flight.Status{Supervision: now, Reason: flight.Oscillation},
		})
	}
	status.Say("PX4: \x1b[2J")
	status.Close()
	if want := "supervisor at 2.0 s: fading (oscillation)\nsupervisor at 4.0 s: active\nPX4: \\x1b[2J\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestStatusLineNamesWhereTheWindComesFrom(t *testing.T) {
	tick := flight.Tick{State: flight.State{Attitude: flight.Level()}, Setpoint: flight.Setpoint{Hold: flight.HoldPosition}}
	tick.Status = flight.Status{Target: flight.Level(), Wind: r3.Vec{X: 5}}
	if got := describeTick(&tick); strings.Contains(got, "wind") {
		t.Errorf("a wind that is not known shows in %q", got)
	}
	tick.Status.WindKnown = true
	for want, going := range map[string]r3.Vec{
		"wind 5.0 m/s from 180°": {X: 5, Z: 3},
		"wind 2.0 m/s from 090°": {Y: -2},
		"wind 5.0 m/s from 233°": {X: 3, Y: 4},
		"wind 8.0 m/s from 000°": {X: -8, Y: 0.01},
	} {
		tick.Status.Wind = going
		if got := describeTick(&tick); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestStatusLineNeverWaitsForItsReader(t *testing.T) {
	reader, stalled := io.Pipe()
	status := newStatusLine(stalled)
	for range 2 * messageQueue {
		status.Say("news")
	}
	tick := new(flight.Tick)
	if n := testing.AllocsPerRun(1000, func() { status.Observe(tick) }); n > 0 {
		t.Errorf("Observe allocates %g times", n)
	}
	go func() {
		status.Close()
		stalled.Close()
	}()
	if text, err := io.ReadAll(reader); err != nil || !strings.Contains(string(text), "more messages came too fast") {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestStatusLineIsLiveOnATerminalAndThenErased(t *testing.T) {
	t.Setenv("TERM", "xterm")
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	defer screen.Close()
	defer terminal.Close()
	status, seen := newStatusLine(terminal), make(chan struct{})
	go func() {
		tick := flight.Tick{
			State:    flight.State{Attitude: flight.FromEuler(2*flight.Degree, 0, 0)},
			Setpoint: flight.Setpoint{Hold: flight.HoldHeight},
			Status:   flight.Status{Supervision: flight.Active, Target: flight.Level()},
		}
		for {
			select {
			case <-seen:
				status.Close()
				_, _ = terminal.WriteString("result\n")
				return
			case <-time.After(time.Millisecond):
				status.Observe(&tick)
			}
		}
	}()
	lines := bufio.NewReader(screen)
	live, err := lines.ReadString('/')
	close(seen)
	if err != nil || !strings.Contains(live, "active  error  2.00°") {
		t.Errorf("got %q, %v", live, err)
	}
	if rest, err := lines.ReadString('\n'); err != nil || !strings.HasSuffix(rest, eraseLine+"result\r\n") {
		t.Errorf("got %q, %v", rest, err)
	}
}

// Only a process's real standard error raises the signal, so the test runs itself.
func TestAFlightOutlivesTheReaderOfItsMessages(t *testing.T) {
	if os.Getenv("FLIGHTCTL_TEST_CHILD") != "" {
		status := newStatusLine(os.Stderr)
		status.Say("handing back")
		status.Close()
		return
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.Stderr = append(os.Environ(), "FLIGHTCTL_TEST_CHILD=1"), writer
	if err := child.Run(); err != nil {
		t.Error(err)
	}
}
