package pipe

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

var allColumns = columnNames(inputs...)

func cellOf(name string) int { return slices.Index(allColumns, name) }

// spoiler changes the cells of the line of a time, s.
type spoiler func(seconds float64, cells []string)

// garble writes text in n columns from one time to another, s.
func garble(first int, n int, text string, from, to float64) spoiler {
	return func(seconds float64, cells []string) {
		if seconds >= from && seconds < to {
			copy(cells[first:], slices.Repeat([]string{text}, n))
		}
	}
}

func retime(change func(seconds float64) float64) spoiler {
	return func(seconds float64, cells []string) { cells[cellOf("time")] = fmt.Sprint(change(seconds)) }
}

const (
	startHeight = 50 // m
	forever     = math.MaxFloat64
)

// hover holds the position of a vehicle that is 15% heavier than pipe is told,
// through spoiled lines, and returns the truth after each.
func hover(t *testing.T, duration time.Duration, spoilers ...spoiler) (e exchange, truth []flight.Truth) {
	t.Helper()
	airframe := must(flight.BuiltIn("x500"))
	airframe.Mass *= 1.15
	vehicle := must(sim.New(sim.Config{Airframe: airframe, Period: period, Seed: 1, Start: sim.Start{Height: startHeight}}))
	in, lines := io.Pipe()
	answers, out := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		e.Summary, e.err = must(Open(t.Context(), in, out)).Fly(t.Context(), e.config())
	}()
	reader := bufio.NewReader(answers)
	ask := func(cells string) []string {
		must(io.WriteString(lines, cells+"\n"))
		return strings.Split(must(reader.ReadString('\n')), ",")
	}
	ask(strings.Join(allColumns, ","))
	for vehicle.Time() < duration {
		s, cells := vehicle.Sense(), make([]string, len(allColumns))
		values := []float64{s.Time.Seconds(), s.Attitude.Real, s.Attitude.Imag, s.Attitude.Jmag, s.Attitude.Kmag}
		for _, v := range []r3.Vec{s.Rate, s.Accel, s.Position, s.Velocity} {
			values = append(values, v.X, v.Y, v.Z)
		}
		for i, value := range values {
			cells[i] = strconv.FormatFloat(value, 'f', 6, 64)
		}
		copy(cells[cellOf("sp_pos_x"):], []string{"0", "0", strconv.Itoa(-startHeight)})
		for _, spoil := range spoilers {
			spoil(s.Time.Seconds(), cells)
		}
		var motors flight.Motors
		for i, cell := range ask(strings.Join(cells, ","))[1:5] {
			motors[i] = must(strconv.ParseFloat(cell, 64))
		}
		if motors == (flight.Motors{}) && len(truth) > 1 {
			t.Fatalf("the motors stopped at %v", s.Time)
		}
		vehicle.Step(motors)
		truth = append(truth, vehicle.Truth())
	}
	lines.Close()
	<-ended
	return e, truth
}

func TestAHoverOutlastsEveryFaultButOfAttitudeAndGyro(t *testing.T) {
	for name, spoil := range map[string]spoiler{
		"NaN accelerometer":        garble(cellOf("accel_x"), 3, "nan", 1, forever),
		"impossible accelerometer": garble(cellOf("accel_x"), 1, "1e9", 1, forever),
		"NaN velocity":             garble(cellOf("vel_x"), 3, "nan", 1, forever),
		"garbled airborne flag":    garble(cellOf("airborne"), 1, "7", 1, forever),
		"lost setpoint":            garble(cellOf("sp_pos_x"), 3, "?", 1, forever),
		"garbled yaw setpoint":     garble(cellOf("sp_yaw"), 1, "inf", 1, forever),
		"impossible feed-forward":  garble(cellOf("sp_vel_x"), 3, "1e7", 1, forever),
		"position back after 1 s":  garble(cellOf("pos_x"), 6, "", 1, 2),
		"position at 10 Hz": func(seconds float64, cells []string) {
			if int(math.Round(seconds*250))%25 != 0 {
				clear(cells[cellOf("pos_x"):cellOf("airborne")])
			}
		},
		"clock wraps":             retime(func(s float64) float64 { return math.Mod(s+4293.9, 4294.967296) }),
		"clock restarts":          retime(func(s float64) float64 { return math.Mod(s, 1) }),
		"clock is set":            retime(func(s float64) float64 { return s + 1.7e9*min(1, math.Floor(s)) }),
		"clock stops":             retime(func(s float64) float64 { return min(s, 1) }),
		"clock of 10 ms":          retime(func(s float64) float64 { return math.Floor(100*s) / 100 }),
		"clock is lost":           garble(cellOf("time"), 1, "nan", 1, forever),
		"first time is garbled":   garble(cellOf("time"), 1, "987654", 0, 0.002),
		"one time is a bit ahead": garble(cellOf("time"), 1, "1.9", 1, 1.002),
	} {
		t.Run(name, func(t *testing.T) {
			e, truth := hover(t, 3*time.Second, spoil)
			last := truth[len(truth)-1]
			if miss := r3.Norm(r3.Sub(last.Position, r3.Vec{Z: -startHeight})); miss > 0.4 || last.Attitude.Tilt() > 20*flight.Degree || e.err != nil {
				t.Errorf("it ends %.2f m off and tilted by %.1f°: %v %q", miss, last.Attitude.Tilt()/flight.Degree, e.err, e.said)
			}
			if e.Bad+e.Degraded == 0 || len(e.said) == 0 || len(e.ticks) < len(truth)/3 {
				t.Errorf("%d ticks, %+v, %q", len(e.ticks), e.Summary, e.said)
			}
		})
	}
}

func TestWithoutAPositionItHoldsLevelAndThenDescendsGently(t *testing.T) {
	const lost = 3 // s
	for name, c := range map[string]struct {
		spoilers       []spoiler
		drift, fastest float64 // m before the descent, and m/s after 4 s of it
	}{
		"with a height":     {[]spoiler{garble(cellOf("pos_x"), 2, "", lost, forever)}, 0.3, 0.9},
		"with a climb rate": {[]spoiler{garble(cellOf("pos_x"), 3, "nan", lost, forever)}, 0.5, 0.9},
		"blind":             {[]spoiler{garble(cellOf("pos_x"), 6, "", lost, forever)}, 1.5, 1.6},
		"blind and numb":    {[]spoiler{garble(cellOf("pos_x"), 6, "", lost, forever), garble(cellOf("accel_x"), 3, "", 0, forever)}, 4, 2.2},
	} {
		t.Run(name, func(t *testing.T) {
			e, truth := hover(t, (lost+9)*time.Second, c.spoilers...)
			waited, last := truth[(lost+5)*250], truth[len(truth)-1]
			if drift := waited.Position.Z + startHeight; math.Abs(drift) > c.drift || waited.Attitude.Tilt() > 2*flight.Degree {
				t.Errorf("it sank %.2f m while it waited, tilted by %.1f°", drift, waited.Attitude.Tilt()/flight.Degree)
			}
			if last.Velocity.Z < 0.3 || last.Velocity.Z > c.fastest || e.err != nil || !strings.Contains(e.said[len(e.said)-1], "descending") {
				t.Errorf("it descends at %.2f m/s: %v %q", last.Velocity.Z, e.err, e.said)
			}
		})
	}
}

// repeated returns the lines from first to before end, at 250 Hz, of a level vehicle with these further cells.
func repeated(first, end int, cells string) (lines string) {
	for i := first; i < end; i++ {
		lines += fmt.Sprintf("%.3f,1,0,0,0,0,0,0,%s\n", float64(i)/250, cells)
	}
	return lines
}

const bothKinds = "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,airborne,pos_x,pos_y,pos_z,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust,sp_pos_x,sp_pos_y,sp_pos_z\n"

func TestDegradingNeverStartsAMotor(t *testing.T) {
	idle := repeated(0, 10, "0,0,0,0,1,0,0,0,0,,,")
	for _, cells := range []string{"1,,,,,,,,,0,0,-2", "1,0,0,0,1,0,0,0,nan,0,0,-2", "1,0,0,0,,,,,,,,", "1,0,0,0,1,0,0,0,-1,0,0,-2"} {
		for _, before := range []string{"", idle} {
			e := converse(t, bothKinds+before+repeated(10, 1500, cells))
			if running := slices.IndexFunc(e.commands, func(c string) bool { return c != off }); running >= 0 {
				t.Errorf("%s is answered with %s", cells, e.commands[running])
			}
		}
	}
}

func TestAVehicleOnTheGroundDoesNotTakeOffBlind(t *testing.T) {
	e := converse(t, bothKinds+repeated(0, 10, "0,0,0,0,,,,,,0,0,-2")+repeated(10, 200, "0,,,,,,,,,0,0,-2"))
	if thrust := e.ticks[199].Command.Thrust; thrust <= 0 || thrust > 11 || e.err != nil {
		t.Errorf("the thrust is %.1f N under a weight of 20 N: %v", thrust, e.err)
	}
}

func TestAnAttitudeSetpointFliesOnAndALostOneLevels(t *testing.T) {
	const leaning = "0.99,0.14,0,0,25"
	e := converse(t, bothKinds+repeated(0, 50, "1,0,0,-2,"+leaning+",,,")+repeated(50, 150, "1,nan,nan,nan,"+leaning+",,,")+repeated(150, 250, "1,,,,,,,,,,,"))
	flown, held, level := e.ticks[149].Setpoint, e.ticks[170].Setpoint, e.ticks[249].Setpoint
	if flown.Thrust != 25 || held != flown || level.Attitude.Tilt() > 0 || math.Abs(level.Thrust-20.25) > 0.1 || e.Degraded != 200 || e.err != nil {
		t.Errorf("%+v\nthen %+v\nthen %+v\n%+v, %v", flown, held, level, e.Summary, e.err)
	}
}
