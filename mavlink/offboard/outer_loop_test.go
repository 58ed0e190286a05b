package offboard_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

// outerLoop is a program that closes a loop of its own around the vehicle.
type outerLoop struct {
	kind    string
	gain    float64 // 1/s
	damping float64
	period  time.Duration
	delay   time.Duration
	noise   float64 // m; that of the velocity is twice this, in m/s
	seed    uint64
}

// outerKinds turn what a loop sees, the way to its goal and the acceleration of a PD law into a setpoint.
var outerKinds = []struct {
	name     string
	setpoint func(l *outerLoop, seen *flight.Truth, way, accel r3.Vec) message.Message
}{
	{"a position ahead", func(l *outerLoop, seen *flight.Truth, way, _ r3.Vec) message.Message {
		return standin.LocalSetpoint(flight.AddScaled(seen.Position, l.gain/2, flight.Shorten(way, 2)))
	}},
	{"a velocity", func(l *outerLoop, _ *flight.Truth, way, _ r3.Vec) message.Message {
		return standin.LocalSetpoint(standin.Free(), flight.Shorten(r3.Scale(l.gain/2, way), 3))
	}},
	{"a change of velocity", func(_ *outerLoop, seen *flight.Truth, _, accel r3.Vec) message.Message {
		return standin.LocalSetpoint(standin.Free(), flight.AddScaled(seen.Velocity, 0.5, accel))
	}},
	{"an acceleration", func(_ *outerLoop, _ *flight.Truth, _, accel r3.Vec) message.Message {
		return standin.LocalSetpoint(standin.Free(), standin.Free(), accel)
	}},
	{"the goal, with feedback for its acceleration", func(_ *outerLoop, seen *flight.Truth, way, accel r3.Vec) message.Message {
		return standin.LocalSetpoint(r3.Add(seen.Position, way), r3.Vec{}, accel)
	}},
	{"a plan from the measured state", func(l *outerLoop, seen *flight.Truth, _, accel r3.Vec) message.Message {
		dt := l.period.Seconds()
		return standin.LocalSetpoint(flight.AddScaled(seen.Position, dt, seen.Velocity), flight.AddScaled(seen.Velocity, dt, accel), accel)
	}},
	{"a plan from the measured acceleration too", func(l *outerLoop, seen *flight.Truth, _, accel r3.Vec) message.Message {
		measured := r3.Scale(-flight.Gravity, flight.Horizontal(seen.Attitude.Down()))
		return standin.LocalSetpoint(seen.Position, seen.Velocity, flight.Toward(measured, accel, min(1, 0.3+4*l.period.Seconds())))
	}},
	{"an attitude", func(_ *outerLoop, seen *flight.Truth, _, accel r3.Vec) message.Message {
		q := flight.FromEuler(accel.Y/flight.Gravity, -accel.X/flight.Gravity, 0)
		throttle := 0.77 * math.Sqrt((1-accel.Z/flight.Gravity)/seen.Attitude.Down().Z)
		return &common.MessageSetAttitudeTarget{TypeMask: 7, Q: [4]float32{float32(q.Real), float32(q.Imag), float32(q.Jmag), float32(q.Kmag)}, Thrust: float32(min(1, throttle))}
	}},
}

func drawOuterLoop(seed uint64) outerLoop {
	rng := rand.New(rand.NewPCG(seed, 19))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, rng.Float64()) }
	return outerLoop{
		kind: outerKinds[seed%uint64(len(outerKinds))].name, gain: between(0.8, 3.2), damping: between(0.7, 1.2), seed: seed,
		period: time.Duration(between(5, 50)) * standin.Step, delay: time.Duration(between(1, 40)) * standin.Step, noise: between(0.001, 0.02),
	}
}

// response is how a loop answered a step of 2 m in still air.
type response struct {
	overshoot float64 // m
	left      float64 // m, RMS: how much it still moved at the end
	shaking   float64 // °/s, RMS, likewise
	ours      bool    // our law flew to the end
}

func (l outerLoop) fly(t *testing.T, law string) (r response) {
	const length, late = 12 * time.Second, 8 * time.Second
	var history []flight.Truth
	c := followCase{px4: standin.Config{Height: 30, Wind: -1}, rough: true, adjust: func(cfg *offboard.Config) { cfg.Controller.Law = law }}
	c.px4.Params = map[string]float64{"MPC_THR_HOVER": 0.77}
	c.px4.Script = func(v *standin.Vehicle) { history = append(history, v.Truth) }
	_, _, _ = c.run(t, func(s *followScene) {
		rng, goal := rand.New(rand.NewPCG(l.seed, 20)), r3.Vec{X: 2, Z: -30}
		noise := func(size float64) r3.Vec {
			return r3.Scale(size, r3.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()})
		}
		s.hold(followPeriod, r3.Vec{Z: -30})
		s.SetMode(standin.Offboard)
		s.hold(4*time.Second, r3.Vec{Z: -30})
		s.Stream(l.period, length, func(float64) message.Message {
			var seen flight.Truth
			s.autopilot.Do(func(*standin.Vehicle) { seen = history[len(history)-1-int(l.delay/standin.Step)] })
			seen.Position, seen.Velocity = r3.Add(seen.Position, noise(l.noise)), r3.Add(seen.Velocity, noise(2*l.noise))
			way := r3.Sub(goal, seen.Position)
			accel := flight.Shorten(flight.AddScaled(r3.Scale(l.gain*l.gain, way), -2*l.damping*l.gain, seen.Velocity), 4)
			return outerKinds[l.seed%uint64(len(outerKinds))].setpoint(&l, &seen, way, accel)
		})
		s.autopilot.Do(func(v *standin.Vehicle) {
			flown := history[len(history)-int(length/standin.Step):]
			for _, truth := range flown {
				r.overshoot = max(r.overshoot, truth.Position.X-goal.X)
			}
			end := flown[late/standin.Step:]
			for _, truth := range end {
				r.left += r3.Norm2(flight.Horizontal(r3.Sub(truth.Position, end[len(end)-1].Position))) / float64(len(end))
				r.shaking += r3.Norm2(flight.Horizontal(truth.Rate)) / float64(len(end))
			}
			r.left, r.shaking, r.ours = math.Sqrt(r.left), math.Sqrt(r.shaking)/flight.Degree, v.OnBodyRates()
		})
	})
	return r
}

// FLIGHTCTL_LOOPS sets how many are drawn.
func TestOuterLoopsThatAreWellDampedOnPX4StayStable(t *testing.T) {
	skipFollowIfShort(t)
	count, damped := 32, 0
	if n, err := strconv.Atoi(os.Getenv("FLIGHTCTL_LOOPS")); err == nil {
		count = n
	}
	for seed := range uint64(count) {
		l := drawOuterLoop(seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			theirs := l.fly(t, offboard.PX4Law)
			if theirs.overshoot > 0.5 || theirs.left > 0.15 || theirs.shaking > 15 {
				return
			}
			damped++
			ours := l.fly(t, "")
			if !ours.ours || ours.overshoot > 1.25*theirs.overshoot+0.2 || ours.left > 1.25*theirs.left+0.1 || ours.shaking > 1.25*theirs.shaking+5 {
				t.Errorf("%+v: %+.2v, and on PX4's own loops %+.2v", l, ours, theirs)
			}
		})
	}
	if t.Logf("%d of %d were well damped", damped, count); damped < count/3 {
		t.Error("too few")
	}
}
