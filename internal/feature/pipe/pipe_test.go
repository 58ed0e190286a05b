package pipe

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

const (
	period      = 4 * time.Millisecond
	header      = "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust\n"
	replyHeader = "time,motor1,motor2,motor3,motor4,thrust,torque_x,torque_y,torque_z\n"
	off         = "0,0,0,0,0,0,0,0"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// good returns a line whose command differs from its neighbours'.
func good(seconds float64) string {
	return fmt.Sprintf("%g,1,0,0,0,%g,0,0,1,0,0,0,20\n", seconds, 0.1*math.Sin(50*seconds))
}

// goods returns the lines from first to before end, at a rate.
func goods(first, end int, hertz float64) (lines string) {
	for i := first; i < end; i++ {
		lines += good(float64(i) / hertz)
	}
	return lines
}

// exchange is a whole input and its answers.
type exchange struct {
	Summary
	times, commands []string // of each answer
	said            []string
	ticks           []flight.Tick
	err             error
}

func (e *exchange) config() Config {
	airframe := must(flight.BuiltIn("x500"))
	return Config{
		Controller: must(controller.New(controller.Config{Airframe: airframe})), Airframe: &airframe, Period: period,
		Say:     func(text string) { e.said = append(e.said, text) },
		Observe: func(tick *flight.Tick) { e.ticks = append(e.ticks, *tick) },
	}
}

func converse(t *testing.T, input string) (e exchange) {
	t.Helper()
	var out strings.Builder
	peer, err := Open(t.Context(), strings.NewReader(input), &out)
	if err != nil {
		return exchange{err: err}
	}
	e.Summary, e.err = peer.Fly(t.Context(), e.config())
	answers, ok := strings.CutPrefix(out.String(), replyHeader)
	if !ok {
		t.Fatalf("the output begins %.100q", answers)
	}
	for answer := range strings.Lines(answers) {
		at, command, _ := strings.Cut(strings.TrimSuffix(answer, "\n"), ",")
		e.times, e.commands = append(e.times, at), append(e.commands, command)
	}
	return e
}

func TestABadLineGetsTheLastCommandAndTeachesNothing(t *testing.T) {
	before, after := header+goods(0, 50, 250), goods(51, 100, 250)
	clean := converse(t, before+after)
	for line, want := range map[string]struct{ at, reason string }{
		"hello":                              {"0.196", "1 values"},
		"0.2,1,0,0,0,0,0,0,1,0,0,0,20,7":     {"0.196", "14 values"},
		"0.2,1,0,0,0,NaN,0,0,1,0,0,0,20":     {"0.2", "gyro_x"},
		"inf,1,0,0,0,0,0,0,1,0,0,0,20":       {"0.196", "time"},
		"0.2,1,0,0,0,,0,0,1,0,0,0,20":        {"0.2", "gyro_x is empty"},
		"0.2,1,0,0,0,1e6,0,0,1,0,0,0,20":     {"0.2", "body rate"},
		"0.2,2,0,0,0,0,0,0,1,0,0,0,20":       {"0.2", "unit length"},
		"0.196,1,0,0,0,0,0,0,1,0,0,0,20":     {"0.196", "not after"},
		"0.1,1,0,0,0,0,0,0,1,0,0,0,20":       {"0.1", "not after"},
		"2000,1,0,0,0,0,0,0,1,0,0,0,20":      {"2000", "leaps"},
		`0.2,"1,0,0,0,0,0,0,1,0,0,0,20`:      {"0.196", "quotation"},
		strings.TrimSpace(header):            {"0.196", "not a finite number"},
		strings.Repeat("0", 1<<20) + good(1): {"0.196", "64 KiB"},
	} {
		e := converse(t, before+line+"\n"+after)
		if e.err != nil || e.Bad != 1 || len(e.commands) != 100 || len(e.said) != 1 {
			t.Fatalf("%.40q: %d answers, %d bad, %q, %v", line, len(e.commands), e.Bad, e.said, e.err)
		}
		if e.times[50] != want.at || e.commands[50] != e.commands[49] || !strings.HasPrefix(e.said[0], "line 52: ") || !strings.Contains(e.said[0], want.reason) {
			t.Errorf("%.40q is answered at %s with %s, and reported as %q", line, e.times[50], e.commands[50], e.said[0])
		}
		if !slices.Equal(e.commands[51:], clean.commands[50:]) {
			t.Errorf("%.40q changed later commands", line)
		}
	}
}

func TestMotorsAreOffBeforeAGoodLineAndAfter100msOfBadOnes(t *testing.T) {
	for hertz, held := range map[float64]int{50: 5, 250: 25, 1000: 100} {
		e := converse(t, header+"?\n"+goods(0, 20, hertz)+strings.Repeat("?\n", 200)+good(220/hertz))
		want := slices.Concat([]string{off}, e.commands[1:21], slices.Repeat(e.commands[20:21], held), slices.Repeat([]string{off}, 200-held))
		if !slices.Equal(e.commands[:221], want) || e.commands[20] == off || e.commands[221] == off {
			t.Errorf("at %g Hz the command is held for %d lines, want %d", hertz, slices.Index(e.commands[21:], off), held)
		}
		if e.Bad != 201 || len(e.said) != badReports+2 || e.err == nil {
			t.Errorf("%d bad lines were reported in %d messages", e.Bad, len(e.said))
		}
	}
}

func TestAGapInTimeNeedsASecondLine(t *testing.T) {
	if e := converse(t, header+goods(0, 5, 250)+goods(5000, 5005, 250)); e.Good != 9 || e.Bad != 1 {
		t.Errorf("across a pause, %d lines are good and %d bad", e.Good, e.Bad)
	}
	if e := converse(t, header+goods(0, 50, 0.25)); !errors.Is(e.err, errNoClock) || !strings.Contains(e.said[0], "in seconds") || slices.Contains(e.commands, off) {
		t.Errorf("with time in milliseconds, %d lines are good: %q", e.Good, e.said)
	}
}

func TestSpellingsOfOneStreamGiveOneAnswer(t *testing.T) {
	plain := header + goods(0, 20, 250)
	want := converse(t, plain)
	eachLine := func(change func(cells []string) []string) (changed string) {
		for line := range strings.Lines(plain) {
			changed += strings.Join(change(strings.Split(strings.TrimSpace(line), ",")), ",") + "\n"
		}
		return changed
	}
	for name, input := range map[string]string{
		"windows":        "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"blank lines":    " \n" + strings.ReplaceAll(plain, "\n", "\n\n\r\n"),
		"no last ending": strings.TrimSpace(plain),
		"spaces":         strings.ReplaceAll(plain, ",", " , "),
		"capitals":       strings.ToUpper(plain),
		"reversed":       eachLine(func(c []string) []string { slices.Reverse(c); return c }),
		"quoted":         eachLine(func(c []string) []string { return []string{`"` + strings.Join(c, `","`) + `"`} }),
		"unknown column": eachLine(func(c []string) []string { return append(c, `"wind, gusty"`) }),
		"64 KiB": eachLine(func(c []string) []string {
			return append(c, strings.Repeat("x", maxLine-len(strings.Join(c, ","))-1)+"\r")
		}),
	} {
		if got := converse(t, input); got.err != nil || !slices.Equal(got.commands, want.commands) || !slices.Equal(got.times, want.times) {
			t.Errorf("%s: %v %q", name, got.err, got.said)
		}
	}
}

func TestColumnsOfAnswersAndLogsAreIgnored(t *testing.T) {
	want := converse(t, header+good(0))
	got := converse(t, "armed,segment,motor1,throttle,throttle,"+header+"true,climb,nan,40%,,"+good(0))
	if got.err != nil || got.Good != 1 || !slices.Equal(got.commands, want.commands) {
		t.Errorf("got %q, want %q: %v %q", got.commands, want.commands, got.err, got.said)
	}
}

func TestInputThatCannotBeFlownIsRefused(t *testing.T) {
	const state = "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z"
	for input, want := range map[string]string{
		"":                                   "empty",
		good(0):                              "must name the columns",
		strings.ReplaceAll(header, ",", ";"): "commas",
		state:                                "no setpoint",
		strings.TrimSpace(header) + "\r" + good(0): "line feed",
		"qw," + header:                        "twice",
		state + ",sp_pos_x,sp_pos_y,sp_pos_z": "pos_x, pos_y, pos_z, which a position setpoint needs",
		strings.Repeat("x", maxLine+1):        "64 KiB",
		header + "?\n":                        "no line was good",
	} {
		if err := converse(t, input).err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", input, err, want)
		}
	}
}

func TestAFastStreamIsThinnedAndStillAnswered(t *testing.T) {
	e := converse(t, header+goods(0, 400, 1000))
	if len(e.commands) != 400 || len(e.ticks) != 100 || len(slices.Compact(e.commands)) != 100 || e.times[399] != "0.399" {
		t.Errorf("%d answers from %d ticks", len(e.times), len(e.ticks))
	}
}

// In a synctest bubble, an answer that was held back would show as a deadlock.
func TestEachAnswerComesBeforeTheNextLineAndCancellingEndsAnyWait(t *testing.T) {
	for _, unread := range []int{0, 2} {
		synctest.Test(t, func(t *testing.T) {
			in, feed := io.Pipe()
			answers, out := io.Pipe()
			defer feed.Close()
			defer answers.Close()
			ctx, cancel := context.WithCancel(t.Context())
			ended := make(chan error)
			go func() {
				_, err := must(Open(ctx, in, out)).Fly(ctx, new(exchange).config())
				ended <- err
			}()
			reader := bufio.NewReader(answers)
			for _, line := range []string{header, good(0), "bad\n", good(0.001), good(0.004), strings.Repeat("9", 2*maxLine)} {
				must(io.WriteString(feed, line))
				must(reader.ReadString('\n'))
			}
			must(io.WriteString(feed, "\n"+goods(2, 2+unread, 250)))
			synctest.Wait()
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) {
				t.Errorf("ended with %v", err)
			}
		})
	}
}

func TestAnOutputThatClosesIsAnError(t *testing.T) {
	answers, out := io.Pipe()
	answers.Close()
	_, err := must(Open(t.Context(), strings.NewReader(header+good(0)), out)).Fly(t.Context(), new(exchange).config())
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("ended with %v", err)
	}
}

func FuzzLines(f *testing.F) {
	f.Add(header + goods(0, 5, 250) + "\"\n\n1e308,\x00\n" + good(4e9) + good(4e9+1))
	f.Add("time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,accel_x,accel_y,accel_z,pos_x,pos_y,pos_z,airborne,sp_pos_x,sp_pos_y,sp_pos_z,sp_yaw\n" +
		"0,0,1,0,0,99,0,0,0,0,0,0,0,0,1,0,0,1e7,3\n0.004,0,1,0,0,-99,0,0,400,0,0,1e7,0,0,1,0,0,0,0\n1e-300,1,0,0,0,0,0,0,,,,,,,,0,0,0,\n")
	f.Fuzz(func(t *testing.T, input string) {
		e := converse(t, input)
		if e.times == nil && e.err != nil {
			return
		}
		lines := -1
		for line := range strings.Lines(input) {
			if strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) != "" || len(strings.TrimRight(line, "\r\n")) > maxLine {
				lines++
			}
		}
		if len(e.commands) != lines || e.Good+e.Bad != lines {
			t.Fatalf("%d lines got %d answers: %+v, %v", lines, len(e.commands), e.Summary, e.err)
		}
		for i, command := range e.commands {
			for column, cell := range strings.Split(e.times[i]+","+command, ",") {
				x, err := strconv.ParseFloat(cell, 64)
				if motor := column >= 1 && column <= 4; err != nil || math.IsNaN(x) || math.IsInf(x, 0) || motor && (x < 0 || x > 1) {
					t.Fatalf("the answer is %s,%s", e.times[i], command)
				}
			}
		}
	})
}
