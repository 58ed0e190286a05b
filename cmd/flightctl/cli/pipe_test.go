package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/sim"
)

const pipeStateHeader = "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,accel_x,accel_y,accel_z,pos_x,pos_y,pos_z,vel_x,vel_y,vel_z"

// pipePeer is an outside simulator, which knows flightctl only by its text.
type pipePeer struct {
	t       *testing.T
	lines   io.Writer
	answers *bufio.Reader
}

func (p *pipePeer) ask(line string) string {
	p.t.Helper()
	fmt.Fprintln(p.lines, line)
	answer, err := p.answers.ReadString('\n')
	if err != nil {
		p.t.Fatal(err)
	}
	return answer
}

// fly holds a setpoint in turbulent wind, and returns the RMS attitude and position errors of the last half.
func (p *pipePeer) fly(period, duration time.Duration, columns, setpoint string) (degrees, metres float64) {
	airframe, _ := flight.BuiltIn("x500")
	vehicle, err := sim.New(sim.Config{
		Airframe: airframe, Period: period, Delay: 4 * time.Millisecond, Seed: 1,
		Wind: sim.Wind{Mean: 10, Turbulent: true}, Start: sim.Start{Height: 100},
	})
	if err != nil {
		p.t.Fatal(err)
	}
	p.ask(pipeStateHeader + "," + columns)
	for vehicle.Time() < duration {
		s := vehicle.Sense()
		line := fmt.Sprintf("%v,%v,%v,%v,%v,", s.Time.Seconds(), s.Attitude.Real, s.Attitude.Imag, s.Attitude.Jmag, s.Attitude.Kmag)
		for _, v := range []r3.Vec{s.Rate, s.Accel, s.Position, s.Velocity} {
			line += fmt.Sprintf("%v,%v,%v,", v.X, v.Y, v.Z)
		}
		var at float64
		var m flight.Motors
		if _, err := fmt.Sscanf(p.ask(line+setpoint), "%g,%g,%g,%g,%g", &at, &m[0], &m[1], &m[2], &m[3]); err != nil || at != s.Time.Seconds() {
			p.t.Fatalf("the line of %v is answered for %g s: %v", s.Time, at, err)
		}
		vehicle.Step(m)
		if truth := vehicle.Truth(); s.Time >= duration/2 {
			degrees += math.Pow(truth.Attitude.Angle()/flight.Degree, 2)
			metres += r3.Norm2(r3.Sub(truth.Position, r3.Vec{Z: -100}))
		}
	}
	scored := float64(duration / 2 / period)
	return math.Sqrt(degrees / scored), math.Sqrt(metres / scored)
}

// throughPipe runs flightctl pipe for as long as converse does.
func throughPipe(t *testing.T, args []string, converse func(*pipePeer)) {
	t.Helper()
	stdin, lines := io.Pipe()
	answers, stdout := io.Pipe()
	var stderr strings.Builder
	code := make(chan int, 1)
	go func() {
		code <- run(t.Context(), append([]string{"pipe"}, args...), stdin, stdout, &stderr)
		stdin.Close()
		stdout.Close()
	}()
	converse(&pipePeer{t, lines, bufio.NewReader(answers)})
	lines.Close()
	if code := <-code; code != exitDone {
		t.Fatalf("exit %d: %s", code, &stderr)
	}
}

func TestPipeFliesStreamsOfAnyRate(t *testing.T) {
	level := func(period time.Duration, law string) (degrees float64) {
		throughPipe(t, []string{"--law", law}, func(p *pipePeer) {
			degrees, _ = p.fly(period, 6*time.Second, "sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust", "1,0,0,0,20.25")
		})
		return degrees
	}
	pd := level(4*time.Millisecond, "pd")
	for _, hertz := range []time.Duration{50, 100, 250, 400, 1000} {
		if got := level(time.Second/hertz, "adaptive"); !flight.Between(got, 0, pd) {
			t.Errorf("%d Hz: %.3f°, against pd's %.3f° at 250 Hz", hertz, got, pd)
		}
	}
}

func TestPipeHoldsAPositionAndItsRecordingReplays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe.ulg")
	throughPipe(t, []string{"--record", path, "--report", path + ".html"}, func(p *pipePeer) {
		if _, metres := p.fly(5*time.Millisecond, 10*time.Second, "sp_pos_x,sp_pos_y,sp_pos_z", "0,0,-100"); metres > 0.2 {
			t.Errorf("the position error is %.2f m", metres)
		}
	})
	expectReport(t, path+".html", "pipe on x500", "motors (0 to 1)")
	var printed strings.Builder
	if code := run(t.Context(), []string{"replay", path}, nil, &printed, &printed); code != exitDone {
		t.Errorf("exit %d: %s", code, &printed)
	}
}

func TestPipeTakesThePositionAsCurrentOnlyIfTold(t *testing.T) {
	for _, want := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "pipe.ulg")
		throughPipe(t, []string{"--record", path, fmt.Sprint("--current-position=", want)}, func(p *pipePeer) {
			p.fly(5*time.Millisecond, 100*time.Millisecond, "sp_pos_x,sp_pos_y,sp_pos_z", "0,0,-100")
		})
		recording, err := record.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := recording.Header.Config.CurrentPosition; got != want {
			t.Errorf("--current-position=%v gave the controller %v", want, got)
		}
		recording.Close()
	}
}

func TestPipeOnASerialPort(t *testing.T) {
	board, port, err := pty.Open()
	if err != nil {
		t.Skip(err)
	}
	defer board.Close()
	defer port.Close()
	if _, err := term.MakeRaw(int(port.Fd())); err != nil { // or the header would be echoed until flightctl opens the port
		t.Fatal(err)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stderr strings.Builder
	code := make(chan int, 1)
	go func() { code <- run(ctx, []string{"pipe", "--connect", port.Name()}, nil, io.Discard, &stderr) }()

	peer := pipePeer{t, board, bufio.NewReader(board)}
	if degrees, _ := peer.fly(4*time.Millisecond, 2*time.Second, "sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust", "1,0,0,0,20.25"); degrees > 2 {
		t.Errorf("the attitude error is %.2f°", degrees)
	}
	interrupt()
	if last, _ := peer.answers.ReadString('\n'); last != "1.996,0,0,0,0,0,0,0,0\n" {
		t.Errorf("the last word is %q", last)
	}
	if code := <-code; code != exitFailed || !strings.Contains(stderr.String(), "sample to command p50") {
		t.Errorf("exit %d: %s", code, &stderr)
	}
}

func TestPipeAnswersForEachRotor(t *testing.T) {
	throughPipe(t, []string{"--airframe", "hexa"}, func(p *pipePeer) {
		header := p.ask(pipeStateHeader + ",sp_pos_x,sp_pos_y,sp_pos_z")
		cells := strings.Split(p.ask("0,1,0,0,0,0,0,0,0,0,-9.81,0,0,-2,0,0,0,0,0,-2"), ",")
		if !strings.Contains(header, "motor6,thrust") || len(cells) != 11 || cells[6] == "0" {
			t.Errorf("%s%q", header, cells)
		}
	})
}

func TestPipeFindsOutAnUnknownVehicleAndGivesNoNewtons(t *testing.T) {
	throughPipe(t, []string{"--airframe", "auto"}, func(p *pipePeer) {
		if _, metres := p.fly(10*time.Millisecond, 10*time.Second, "sp_pos_x,sp_pos_y,sp_pos_z", "0,0,-100"); !flight.Between(metres, 0, 0.3) {
			t.Errorf("the position error is %.2f m", metres)
		}
		if answer := p.ask("10,1,0,0,0,0,0,0,,,,,,,,,,0,0,-100"); !strings.HasSuffix(answer, ",,,,\n") {
			t.Errorf("the answer is %q", answer)
		}
	})
}

func TestPipeSaysWhatIsWrong(t *testing.T) {
	const header = "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust\n"
	dir := t.TempDir()
	for _, c := range []struct {
		args        []string
		input, want string
		code        int
	}{
		{nil, header + "0,1,0,0,0,0,0,0,1,0,0,0,20\n\x1b[2J,1,0,0,0,0,0,0,1,0,0,0,20\n", "bad lines: 1 of 2", exitDone},
		{[]string{"--record", filepath.Join(dir, "none.ulg")}, "time,qw\n", "the header lacks qx", exitFailed},
		{nil, header + "0,1,0,0,0,0,0,0,1,0,0,0,20\n" + strings.Repeat("0.1,1,0,0,0,nan,0,0,1,0,0,0,20\n", 26), "motors off after 100ms", exitFailed},
		{[]string{"--airframe", "auto"}, header, "sp_thrust is in newtons", exitFailed},
		{[]string{"--record", dir}, header, "--record", exitFailed},
		{[]string{"--connect", filepath.Join(dir, "absent")}, "", "ports found", exitFailed},
		{[]string{"--connect", "udp://127.0.0.1:0"}, "", "not a serial port", exitUsage},
		{[]string{"--law", "px4"}, header, "no law is called", exitUsage},
	} {
		var stderr strings.Builder
		code := run(t.Context(), append([]string{"pipe"}, c.args...), strings.NewReader(c.input), io.Discard, &stderr)
		if said := stderr.String(); code != c.code || !strings.Contains(said, c.want) || strings.Contains(said, "\x1b") {
			t.Errorf("%v: exit %d, %q", c.args, code, said)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("a refused flight left %v", left)
	}
}
