package scenario

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/flightctl/flightctl/flight/score"
)

// PeakLimit is the greatest sensitivity peak of a sound loop. It leaves at least 6 dB of gain and 29° of phase.
const PeakLimit = 2

// Margins are those of one loop, broken at the plant's input with all others closed.
type Margins struct {
	Loop string `json:"loop"` // roll, pitch or yaw; north, east or height

	Peak      Figure `json:"sensitivity_peak"` // [UnstablePeak] if the flight was not completed
	PeakAt    Figure `json:"peak_at_rad_s"`
	Crossover Figure `json:"crossover_rad_s"` // the highest
	GainDB    Figure `json:"gain_db"`         // the nearer of the rise and the fall that make it unstable
	PhaseDeg  Figure `json:"phase_deg"`
	DelayMs   Figure `json:"delay_ms"`
}

// Sound reports whether the peak is within [PeakLimit].
func (m Margins) Sound() bool { return m.Peak <= PeakLimit }

// UnstablePeak stands for the peak of a loop that did not hold the vehicle. None is given as higher.
const UnstablePeak = 20

// loopNames are by what a scenario is scored on.
var loopNames = map[Quantity][3]string{Attitude: {"roll", "pitch", "yaw"}, Position: {"north", "east", "height"}}

// leastMeasuredTime resolves the slowest loops.
const leastMeasuredTime = 10 * time.Second

// Measured reports whether margins are taken in scenario i of a list: they
// are in the first that is scored on attitude, and in the first on position.
func Measured(list []Scenario, i int) bool {
	return list[i].ScoredOn != Flip && i == slices.IndexFunc(list, func(s Scenario) bool { return s.ScoredOn == list[i].ScoredOn })
}

// Measure is [Fly], and also returns the margins of the three attitude loops or, if the scenario is
// scored on position, of the three position loops. It flies a second time, in the same wind and
// noise, and adds faint tones of which the law knows nothing: to the torque or the body rate that it
// commands, or as a force. The difference between the two flights is the loops' answer to the tones.
func Measure(ctx context.Context, cfg Config) (Result, []Margins, error) {
	s := &cfg.Scenario
	names, known := loopNames[s.ScoredOn]
	if !known || s.Duration-s.Unscored < leastMeasuredTime {
		return Result{}, nil, fmt.Errorf("margins need a flight that is scored on attitude or position for at least %v, and %s is not", leastMeasuredTime, s.Name)
	}
	signal := newInjection(&cfg)
	result, err := Fly(ctx, signal.listen(cfg))
	held := err == nil && result.Outcome.Completed()
	if held {
		var twin Result
		twin, err = Fly(ctx, signal.excite(cfg))
		held = twin.Outcome.Completed()
	}
	margins := make([]Margins, len(names))
	for axis, name := range names {
		margins[axis] = Margins{Peak: UnstablePeak, PeakAt: score.Unknown(), Crossover: score.Unknown()}
		if held {
			margins[axis] = MarginsOf(signal.sensitivity(axis))
		}
		margins[axis].Loop = name
	}
	return result, margins, err
}

// Response is a transfer function's value at one frequency, rad/s.
type Response struct {
	Frequency float64
	Value     complex128
}

// MarginsOf takes the sensitivity at rising frequencies. Between them it follows the
// open loop's Bode plot, which is smooth where the sensitivity has a sharp peak.
func MarginsOf(sensitivity []Response) Margins {
	m := Margins{PeakAt: score.Unknown(), Crossover: score.Unknown()}
	gain, phase, delay := math.Inf(1), math.Inf(1), math.Inf(1)
	points := openLoop(sensitivity)
	for i, p := range points {
		if peak := p.sensitivity(); peak > float64(m.Peak) {
			m.Peak, m.PeakAt = Figure(min(UnstablePeak, peak)), Figure(math.Exp(p.logFrequency))
		}
		if i == 0 {
			continue
		}
		before := points[i-1]
		if before.logGain*p.logGain < 0 {
			at := before.toward(p, before.logGain/(before.logGain-p.logGain))
			lag := math.Remainder(at.phase+math.Pi, 2*math.Pi)
			m.Crossover, phase = Figure(math.Exp(at.logFrequency)), min(phase, math.Abs(lag))
			delay = min(delay, math.Mod(lag+2*math.Pi, 2*math.Pi)/float64(m.Crossover))
		}
		if from, to := math.Remainder(before.phase+math.Pi, 2*math.Pi), math.Remainder(p.phase+math.Pi, 2*math.Pi); from*to < 0 && math.Abs(to-from) < math.Pi {
			gain = min(gain, math.Abs(before.toward(p, from/(from-to)).logGain))
		}
	}
	m.GainDB, m.PhaseDeg, m.DelayMs = Figure(20*gain/math.Ln10), Figure(phase*180/math.Pi), Figure(1000*delay)
	return m
}

// bodePoint has natural logarithms, and an unwrapped phase in rad.
type bodePoint struct{ logFrequency, logGain, phase float64 }

func (p bodePoint) toward(q bodePoint, share float64) bodePoint {
	between := func(a, b float64) float64 { return a + share*(b-a) }
	return bodePoint{between(p.logFrequency, q.logFrequency), between(p.logGain, q.logGain), between(p.phase, q.phase)}
}

func (p bodePoint) sensitivity() float64 {
	gain := math.Exp(p.logGain)
	return 1 / math.Sqrt(1+2*gain*math.Cos(p.phase)+gain*gain)
}

func openLoop(sensitivity []Response) (points []bodePoint) {
	const between = 8 // points from one tone to the next
	for i, s := range sensitivity {
		loop := 1/s.Value - 1
		next := bodePoint{math.Log(s.Frequency), math.Log(math.Hypot(real(loop), imag(loop))), math.Atan2(imag(loop), real(loop))}
		if i > 0 {
			last := points[len(points)-1]
			next.phase = last.phase + math.Remainder(next.phase-last.phase, 2*math.Pi)
			for j := 1; j < between; j++ {
				points = append(points, last.toward(next, float64(j)/between))
			}
		}
		points = append(points, next)
	}
	return points
}
