package aero_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/flight"
)

// air gives the true residual from the airspeed and rate in the body frame, and the rotor speed over a hover's.
type air func(v, rate r3.Vec, n float64) aero.Residual

// racer is a 5-inch quadrotor, fitted to the NeuroBEM flights.
func racer(v, _ r3.Vec, n float64) aero.Residual {
	edgewise := math.Hypot(v.X, v.Y)
	flap := n * (13/(2+edgewise/n) + 1.75)
	return aero.Residual{
		Force:  r3.Vec{X: -0.25 * n * v.X, Y: -0.25 * n * v.Y, Z: -0.016*edgewise*edgewise - (0.057*flight.Length(v)+0.06*n)*v.Z},
		Moment: r3.Vec{X: -flap * v.Y, Y: flap * v.X},
	}
}

// straight is the racer's air at 6 m/s, with its bends taken out.
func straight(v, _ r3.Vec, _ float64) aero.Residual {
	const flap = 3.4
	return aero.Residual{
		Force:  r3.Vec{X: -0.25 * v.X, Y: -0.25 * v.Y, Z: -0.1*math.Hypot(v.X, v.Y) - 0.4*v.Z},
		Moment: r3.Vec{X: -flap * v.Y, Y: flap * v.X},
	}
}

// path is a sum of sines on each axis: an amplitude of velocity, m/s, and a frequency, rad/s.
type path [3][]struct{ speed, frequency float64 }

var (
	hover  path
	gentle = path{{{2, 0.8}}, {{2, 1.6}}, {{0.3, 0.8}}}
	fast   = path{{{5, 0.43}, {2, 1.3}}, {{4, 0.71}, {1.2, 1.9}}, {{1, 0.57}, {1.2, 2.3}}}
)

func (p *path) at(t float64) flight.Setpoint {
	var d [4]flight.Axes
	for axis, waves := range p {
		for _, w := range waves {
			sin, cos := math.Sincos(w.frequency * t)
			size := w.speed
			for order, phase := range [4]float64{sin, cos, -sin, -cos} {
				d[order][axis] += size * phase
				size *= w.frequency
			}
		}
	}
	return flight.Setpoint{Hold: flight.HoldPosition, Velocity: d[0].Vec(), Accel: d[1].Vec(), Jerk: d[2].Vec(), Snap: d[3].Vec(), YawRate: 0.3}
}

// trial flies a path exactly, so that only the learner is under test.
type trial struct {
	air       air // racer if nil
	path      path
	wind      r3.Vec                 // m/s
	jet       func(t float64) r3.Vec // m/s, on top of the wind
	gusts     float64                // m/s RMS
	vibration float64                // m/s² RMS, with 0.07 times that in rad/s
	step      float64                // s, jittered by a fifth; 4 ms if zero
	seconds   float64
	spoil     func(t float64, s *aero.Sample)
}

// instant is the truth at one tick, and what the learner planned for it.
type instant struct {
	time, dt float64
	aero.Condition
	aero.Residual
	wind r3.Vec
	plan aero.Plan
}

func newLearner(t testing.TB, cfg aero.Config) *aero.Learner {
	t.Helper()
	l, err := aero.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func (tr trial) ticks(yield func(*instant, *flight.Setpoint, aero.Sample)) {
	const gustLife = 6 // s
	if tr.air == nil {
		tr.air = racer
	}
	rng := rand.New(rand.NewPCG(1, 2))
	noise := func(size float64) r3.Vec {
		return r3.Scale(size, r3.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()})
	}
	now := instant{Condition: aero.Condition{Attitude: flight.Level(), Thrust: flight.Gravity}}
	var gust, gyroNoise r3.Vec
	for now.time < tr.seconds {
		now.dt = cmp.Or(tr.step, 0.004) * (0.8 + 0.4*rng.Float64())
		gust = flight.AddScaled(noise(tr.gusts*math.Sqrt(2*now.dt/gustLife)), 1-now.dt/gustLife, gust)
		now.wind = r3.Add(tr.wind, flight.Axes{1, 1, 0.3}.Times(gust))
		if tr.jet != nil {
			now.wind = r3.Add(now.wind, tr.jet(now.time))
		}
		sp := tr.path.at(now.time + now.dt)
		now.advance(tr.air, &sp)

		s, lastNoise := aero.Sample{Condition: now.Condition, Residual: now.Residual}, gyroNoise
		gyroNoise = noise(0.07 * tr.vibration)
		s.Rate, s.Moment = r3.Add(s.Rate, gyroNoise), flight.AddScaled(s.Moment, 1/now.dt, r3.Sub(gyroNoise, lastNoise))
		s.Force, s.Velocity = r3.Add(s.Force, noise(tr.vibration)), r3.Add(s.Velocity, noise(0.02))
		if tr.spoil != nil {
			tr.spoil(now.time, &s)
		}
		yield(&now, &sp, s)
	}
}

// advance finds the attitude and thrust that give the setpoint's acceleration.
func (now *instant) advance(air air, sp *flight.Setpoint) {
	before, iterations := now.Attitude, 5
	if now.time == 0 {
		iterations = 50
	}
	now.Velocity = sp.Velocity
	for range iterations {
		now.Residual = air(now.Attitude.ToBody(r3.Sub(sp.Velocity, now.wind)), now.Rate, math.Sqrt(now.Thrust/flight.Gravity))
		push := r3.Sub(r3.Sub(sp.Accel, r3.Vec{Z: flight.Gravity}), now.Attitude.ToWorld(flight.Horizontal(now.Force)))
		down := r3.Scale(-1/flight.Length(push), push)
		now.Attitude = flight.Rotation{Real: 1 + down.Z, Imag: -down.Y, Jmag: down.X}.Unit().Mul(flight.Exp(r3.Vec{Z: sp.YawRate * now.time}))
		now.Thrust = max(1, flight.Length(push)+now.Force.Z)
	}
	if now.time > 0 {
		now.Rate = r3.Scale(1/now.dt, before.To(now.Attitude).Log())
	}
	now.time += now.dt
}

// fly runs l through the trial, with a plan of no lead, and shows each tick to watch.
func (tr trial) fly(l *aero.Learner, watch func(*instant)) {
	tr.ticks(func(now *instant, sp *flight.Setpoint, s aero.Sample) {
		l.Learn(now.dt, s)
		now.plan = l.Plan(now.dt, sp, 0)
		if watch != nil {
			watch(now)
		}
	})
}

// leftover measures what an observer with a lag of 0.2 s would leave of a signal.
type leftover struct {
	observed r3.Vec
	square   float64
}

func (o *leftover) add(dt float64, scored bool, v r3.Vec) {
	o.observed = flight.Toward(o.observed, v, dt/0.2)
	if scored {
		o.square += dt * r3.Norm2(r3.Sub(v, o.observed))
	}
}

// left returns what an observer is left with under l's plan, over what it is
// left with under none, in the second half of the trial.
func (tr trial) left(l *aero.Learner) (force, moment float64) {
	var o [4]leftover
	tr.fly(l, func(now *instant) {
		world := now.Attitude.ToWorld(now.Force)
		for i, v := range [4]r3.Vec{r3.Sub(world, now.plan.Force), world, r3.Sub(now.Moment, now.plan.Moment), now.Moment} {
			o[i].add(now.dt, now.time > tr.seconds/2, v)
		}
	})
	return math.Sqrt(o[0].square / o[1].square), math.Sqrt(o[2].square / o[3].square)
}
