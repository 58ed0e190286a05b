package identify

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/stat"
)

const (
	windowLength = 2  // s
	highestBand  = 20 // Hz: above this, vibration and filters hide the body
)

// The columns of a window's spectrum. A slope column is taken under the
// window's derivative.
const (
	measuredColumn = iota
	commandColumn
	commandSlopeColumn
	rateColumn
	rateSlopeColumn
	aidColumns // from here on; the first aid acts through the motors
)

// spectra holds one axis of a flight as overlapping Hann windows.
type spectra struct {
	windows  [][][]complex128 // by window, frequency and column
	columns  int
	rateLoop bool // the motors answer the command less the body rate

	// By frequency:
	omega    []float64    // rad/s
	held     []float64    // what holding a command and averaging over a step leave of it
	integral []complex128 // body rate per angular acceleration
	answer   []complex128 // command per body rate: the vehicle's own feedback
}

// stretch is a run of usable flight, on an even clock. Each column has a mean
// for every step, and rates the body rate at the step's start.
type stretch struct {
	measured, command, rates []float64
	aids                     [][]float64
}

func (m *motion) spectra(axis int) *spectra {
	size := 2 * int(math.Round(windowLength/m.tick/2))
	s, transform := &spectra{rateLoop: m.drive == RateCommand}, fourier.NewFFT(size)
	for bin := 1; float64(bin) <= min(highestBand*m.tick, 0.2)*float64(size); bin++ {
		s.omega = append(s.omega, 2*math.Pi*float64(bin)/(float64(size)*m.tick))
	}
	hann, slope := make([]float64, size), make([]float64, size)
	for k := range size {
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(size))
		hann[k], slope[k] = (1-cos)/2, math.Pi*sin/(float64(size)*m.tick)
	}
	stretches := m.stretches(axis, size)
	for _, part := range stretches {
		columns := append([][]float64{part.measured, part.command, part.command, part.rates, part.rates}, part.aids...)
		s.columns = len(columns)
		for start := 0; start+size <= len(part.measured); start += size / 2 {
			window := make([][]complex128, len(s.omega))
			for c, column := range columns {
				shape, values := hann, slices.Clone(column[start:start+size])
				if c == commandSlopeColumn || c == rateSlopeColumn {
					shape = slope
				}
				trim := stat.Mean(values, nil)
				for k := range values {
					values[k] = (values[k] - trim) * shape[k]
				}
				for f, x := range transform.Coefficients(nil, values)[1 : len(s.omega)+1] {
					window[f] = append(window[f], x)
				}
			}
			s.windows = append(s.windows, window)
		}
	}
	s.describeLoop(m.tick, feedbackOf(stretches, m.tick))
	return s
}

func (s *spectra) describeLoop(tick float64, feedback []float64) {
	for _, omega := range s.omega {
		half := omega * tick / 2
		var answer complex128
		for i, weight := range feedback {
			answer += cmplx.Rect(weight, -omega*tick*float64(len(feedback)-1-i))
		}
		s.held = append(s.held, math.Pow(math.Sin(half)/half, 2))
		s.integral = append(s.integral, complex(tick, 0)/(cmplx.Rect(1, omega*tick)-1))
		s.answer = append(s.answer, answer)
	}
}

// feedbackOf returns how the commands answer the last few body rates, oldest first.
func feedbackOf(stretches []stretch, tick float64) []float64 {
	const spacing = 0.02 // s, so that the fit attends to the band that matters
	taps, stride := int(math.Ceil(answerMemory/tick)), max(1, int(spacing/tick))
	var commands []float64
	var recent [][]float64
	for _, part := range stretches {
		for k := taps; k < len(part.command); k += stride {
			commands, recent = append(commands, part.command[k]), append(recent, part.rates[k+1-taps:k+1])
		}
	}
	return fitAnswer(commands, recent)
}

// stretches returns each run of free, unsaturated flight that lasts at least so many ticks.
func (m *motion) stretches(axis, least int) (found []stretch) {
	start := 0
	for k := range m.times {
		if m.usable[k] && !m.saturated[axis][k] {
			continue
		}
		if steps := int((m.times[k] - m.times[start]) / m.tick); steps >= least {
			edges := make([]float64, steps+1)
			for i := range edges {
				edges[i] = m.times[start] + float64(i)*m.tick
			}
			found = append(found, m.stretch(axis, edges))
		}
		start = k + 1
	}
	return found
}

// stretch's aids stand for the other torques that go with the motion, and would
// otherwise pass for a change in effectiveness or lag.
func (m *motion) stretch(axis int, edges []float64) stretch {
	mean := func(w *waveform) []float64 { return w.means(edges, 0, 0) }
	rate := func(axis int) *waveform { return &waveform{m.times, m.rates[axis%3], 0} }
	s := stretch{command: mean(&m.commands[axis]), rates: rate(axis).at(edges)}
	for k := 1; k < len(edges); k++ {
		s.measured = append(s.measured, (s.rates[k]-s.rates[k-1])/m.tick)
	}
	gyroscopic := mean(rate(axis + 1))
	for k, other := range mean(rate(axis + 2)) {
		gyroscopic[k] *= other
	}
	// A frame that is not quite what the autopilot was told turns some yaw torque into tilt.
	coupling := mean(&m.commands[2])
	if axis == 2 {
		clear(coupling)
	}
	s.aids = [][]float64{coupling, gyroscopic, mean(rate(axis))} // the last is the air's damping
	if m.drive == RateCommand {
		// The rate loop hides the damping, and acts on the integral of its error too.
		var integral float64
		for k, command := range s.command {
			integral += (command - s.rates[k]) * m.tick
			s.aids[2][k] = integral
		}
	}
	if axis != 2 {
		// The air's moment goes with its sideways force, which the accelerometer feels.
		side := &m.sideways[1-axis]
		s.aids = append(s.aids, mean(side), side.means(edges, 0, 0.1))
	}
	return s
}
