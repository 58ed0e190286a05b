package coupling

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const dt = 0.004 // s

// gusts is a level force with an RMS, m/s², that lasts for about three seconds.
type gusts struct {
	rms    float64
	random *rand.Rand
	force  r3.Vec
}

func newGusts(rms float64) *gusts { return &gusts{rms: rms, random: rand.New(rand.NewPCG(1, 2))} }

func (g *gusts) next() r3.Vec {
	const life = 3 // s
	step := r3.Vec{X: g.random.NormFloat64(), Y: g.random.NormFloat64() / 2}
	g.force = flight.AddScaled(r3.Scale(1-dt/life, g.force), g.rms*math.Sqrt(2*dt/life), step)
	return g.force
}

// detect returns the first tone within so many seconds, and when it was heard. at gives the force and the thrust.
func detect(seconds, speed float64, at func(time float64) (force, thrust r3.Vec)) (Tone, float64) {
	var w Swing
	m := Motion{Speed: speed}
	for time := 0.0; time < seconds; time += dt {
		force, thrust := at(time)
		m.Velocity, m.Thrust = flight.AddScaled(m.Velocity, dt, r3.Add(force, thrust)), thrust
		if tone := w.Detect(dt, &m); tone.Frequency > 0 {
			return tone, time
		}
	}
	return Tone{}, seconds
}

func TestASwingIsDetectedSoonerTheCleanerItIs(t *testing.T) {
	const kick, size = 10, 0.6 // s and m/s²
	for _, frequency := range []float64{2.2, 3.5, 5.7, 9.4, 15} {
		for rms, periods := range map[float64]float64{0.01: 2.2, 0.3: 4.5} {
			wind := newGusts(rms)
			tone, when := detect(40, 0, func(time float64) (r3.Vec, r3.Vec) {
				return r3.Add(wind.next(), r3.Vec{Y: size * math.Sin(frequency*max(0, time-kick))}), r3.Vec{}
			})
			took := (when - kick) * frequency / (2 * math.Pi)
			if took < 1 || took > periods+0.1*frequency || math.Abs(tone.Frequency/frequency-1) > 0.12 || math.Abs(tone.Force/size-1) > 0.3 {
				t.Errorf("%g rad/s in gusts of %g: %+v after %.1f periods", frequency, rms, tone, took)
			}
		}
	}
}

func TestWhatIsNoLoadIsNotDetected(t *testing.T) {
	wind := newGusts(0.8)
	for name, c := range map[string]struct {
		speed float64
		at    func(time float64) (force, thrust r3.Vec)
	}{
		"gusts": {0, func(float64) (r3.Vec, r3.Vec) { return wind.next(), r3.Vec{} }},
		"laps through a jet": {2, func(time float64) (r3.Vec, r3.Vec) {
			return r3.Vec{Y: 1.5 + 1.5*math.Tanh(3*math.Sin(2*time))}, r3.Vec{}
		}},
		"a late attitude while it rocks": {0, func(time float64) (r3.Vec, r3.Vec) {
			return r3.Vec{X: 0.3 * math.Cos(6*time)}, r3.Vec{X: 2 * math.Sin(6*time)}
		}},
		"a faint swing": {0, func(time float64) (r3.Vec, r3.Vec) { return r3.Vec{X: 0.03 * math.Sin(3*time)}, r3.Vec{} }},
	} {
		if tone, when := detect(300, c.speed, c.at); tone.Frequency > 0 {
			t.Errorf("%s: %+v at %.1f s", name, tone, when)
		}
	}
}

func TestASwingThatAPathPumpsIsFoundInGusts(t *testing.T) {
	wind := newGusts(0.8)
	tone, when := detect(40, 2, func(time float64) (r3.Vec, r3.Vec) {
		return r3.Add(wind.next(), r3.Vec{Y: 0.04 * time * math.Sin(2*time)}), r3.Vec{}
	})
	if tone.Frequency == 0 || when > 35 {
		t.Errorf("%+v at %.1f s", tone, when)
	}
}

func TestAPureSwingIsDetectedOnTheMoveToo(t *testing.T) {
	if tone, _ := detect(20, 3, func(time float64) (r3.Vec, r3.Vec) { return r3.Vec{X: math.Sin(4 * time)}, r3.Vec{} }); tone.Frequency == 0 {
		t.Error("it was not heard")
	}
}

func TestOnlyASwingThatDoesNotDieAwayIsLasting(t *testing.T) {
	for growth, want := range map[float64]bool{0.03: true, -0.05: false} {
		var w Swing
		var m Motion
		var tone Tone
		for time := 0.0; time < 20; time += dt {
			m.Velocity.X += dt * math.Exp(growth*time) * math.Sin(4*time)
			tone = w.Detect(dt, &m)
		}
		if tone.Frequency == 0 || tone.Lasting != want {
			t.Errorf("growing by %g a second: %+v", growth, tone)
		}
	}
}
