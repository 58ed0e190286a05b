package gains

import (
	"math"
	"math/cmplx"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim/scenario"
)

// analysisPoints are enough to draw a curve, and to find its peak to a thousandth.
const analysisPoints = 200

// Range is a figure on the likeliest plant, and its extremes on all that the log allows.
// A margin that no change uses up is infinite, and null in JSON.
type Range struct {
	Value score.Figure `json:"value"`
	Low   score.Figure `json:"low"`
	High  score.Figure `json:"high"`
}

// include takes the figure of the i-th plant.
func (r *Range) include(i int, x score.Figure) {
	if i == likeliest {
		*r = Range{x, x, x}
	}
	r.Low, r.High = min(r.Low, x), max(r.High, x)
}

// Margins are those of a loop that is broken at its output, with the loops inside it
// closed. A rate or velocity loop's are the worst of the flight modes, which close none,
// some or all of those outside it. An unstable loop has no margin, and [scenario.UnstablePeak].
type Margins struct {
	Peak      Range `json:"sensitivity_peak"`
	GainDB    Range `json:"gain_db"`
	PhaseDeg  Range `json:"phase_deg"`
	DelayMs   Range `json:"delay_ms"`
	Bandwidth Range `json:"bandwidth_rad_s"` // from its setpoint, to 3 dB down

	// On the likeliest plant, with the loops outside it open.
	Frequencies []float64    `json:"-"` // rad/s
	Open        []complex128 `json:"-"` // the loop's gain
	Closed      []complex128 `json:"-"` // its answer to its setpoint
}

// Loop is one of PX4's, under both tunes.
type Loop struct {
	Axis     string   `json:"axis"`
	Name     string   `json:"loop"` // rate, attitude, velocity or position
	Present  Margins  `json:"present"`
	Proposed *Margins `json:"proposed,omitempty"`
}

// axis names the two loops of a chain's outermost stage.
type axis struct {
	name  string
	chain chain
	whole chain // with the stages outside it
}

var axes = []axis{
	{"roll", chain{roll}, chain{roll, horizontal}},
	{"pitch", chain{pitch}, chain{pitch, horizontal}},
	{"yaw", chain{yaw}, chain{yaw}},
	{"forward", chain{pitch, horizontal}, chain{pitch, horizontal}},
	{"right", chain{roll, horizontal}, chain{roll, horizontal}},
	{"down", chain{vertical}, chain{vertical}},
}

func (a *axis) stage() stage { return a.chain[len(a.chain)-1] }

func (a *axis) loopNames() [2]string {
	if a.stage().turns() {
		return [2]string{"rate", "attitude"}
	}
	return [2]string{"velocity", "position"}
}

// margins returns those of an axis's two loops.
func (d *designer) margins(a *axis, t *tune) (both [2]Margins) {
	for i, m := range d.models {
		at, stable := d.closeAll(a.whole, m, t)
		for j := range both {
			loop := a.chain.loops() - 2 + j
			worst := scenario.Margins{GainDB: infinite, PhaseDeg: infinite, DelayMs: infinite}
			for n := loop + 1; n <= a.whole.loops() && judged(loop, n); n++ {
				one := scenario.Margins{Peak: scenario.UnstablePeak}
				if n <= stable {
					one = scenario.MarginsOf(d.sensitivity(at, loop, n))
				}
				worst.Peak, worst.GainDB = max(worst.Peak, one.Peak), min(worst.GainDB, one.GainDB)
				worst.PhaseDeg, worst.DelayMs = min(worst.PhaseDeg, one.PhaseDeg), min(worst.DelayMs, one.DelayMs)
			}
			open, answer := make([]complex128, len(at)), make([]complex128, len(at))
			for k := range at {
				open[k] = at[k].difference[loop+1]/at[k].difference[loop] - 1
				answer[k] = at[k].forward[loop+1] / at[k].difference[loop+1]
			}
			r, bandwidth := &both[j], 0.0
			if loop < stable {
				bandwidth = d.bandwidth(answer)
			}
			r.Peak.include(i, worst.Peak)
			r.GainDB.include(i, worst.GainDB)
			r.PhaseDeg.include(i, worst.PhaseDeg)
			r.DelayMs.include(i, worst.DelayMs)
			r.Bandwidth.include(i, score.Figure(bandwidth))
			if i == likeliest {
				r.Frequencies, r.Open, r.Closed = d.frequencies, open, answer
			}
		}
	}
	return both
}

var infinite = score.Figure(math.Inf(1))

// closeAll returns a chain at every frequency, and how many of its loops can be closed before it is unstable.
func (d *designer) closeAll(c chain, m *model, t *tune) (at []closed, stable int) {
	at = make([]closed, len(d.frequencies))
	turns := make([]winding, c.loops())
	for k := len(at) - 1; k >= 0; k-- {
		c.close(&at[k], m, t, k)
		for loop := range turns {
			turns[loop].add(at[k].turnOf(loop + 1))
		}
	}
	for stable < len(turns) && turns[stable].stable() {
		stable++
	}
	return at, stable
}

// sensitivity returns that at a loop's output, with n loops closed.
func (d *designer) sensitivity(at []closed, loop, n int) []scenario.Response {
	responses := make([]scenario.Response, len(at))
	for k, w := range d.frequencies {
		responses[k] = scenario.Response{Frequency: w, Value: estimate.Over(at[k].difference[loop], at[k].difference[n])}
	}
	return responses
}

// bandwidth returns the frequency, rad/s, beyond which an answer stays 3 dB down.
func (d *designer) bandwidth(answer []complex128) float64 {
	for k := len(answer) - 2; k >= 0; k-- {
		if above, below := math.Log(2*norm2(answer[k])), math.Log(2*norm2(answer[k+1])); above > 0 {
			return d.frequencies[k] * math.Pow(d.frequencies[k+1]/d.frequencies[k], min(1, above/(above-below)))
		}
	}
	return 0
}

// Step returns the loop's answer to a unit step of its setpoint, at some times in s. It must be stable.
func (m *Margins) Step(times []float64) []float64 {
	// For a stable system, the answer is 2/π times the integral of Re T(jω) sin(ωt)/ω.
	const pieces = 8 // between two frequencies, so that the sine is followed where T still counts
	answer := make([]float64, len(times))
	for i, t := range times {
		sum := real(m.Closed[0]) * math.Sin(m.Frequencies[0]*t)
		for k := 1; k < len(m.Closed); k++ {
			from, width := m.Frequencies[k-1], (m.Frequencies[k]-m.Frequencies[k-1])/pieces
			for j := range pieces {
				share := (float64(j) + 0.5) / pieces
				w, gain := from+share*pieces*width, real(m.Closed[k-1])+share*real(m.Closed[k]-m.Closed[k-1])
				sum += gain / w * imag(cmplx.Rect(1, w*t)) * width
			}
		}
		answer[i] = 2 / math.Pi * sum
	}
	return answer
}
