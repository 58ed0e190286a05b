package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	tones         = 12  // four to an axis
	shortestProbe = 1   // s
	longestProbe  = 3.5 // s
	probeRamp     = 0.2 // s, in and out

	// Each tone's body rate starts small, and grows for as long as the model stays unsure.
	firstProbeRate = 0.06 // rad/s
	lastProbeRate  = 0.13 // rad/s

	// On a vehicle that shakes so much that the model stays vague, it grows by this factor more.
	mostBoost = 2.5
	vague     = 0.15 // a [Estimates.StdDev]

	wellKnown = 0.03 // a [Estimates.StdDev] that ends the probe
)

// ProbeBand returns the frequencies, rad/s, between which a loop on this plant will cross over.
func (p *Plant) ProbeBand() (low, high float64) {
	// Lower down, the air's answer to the tilt would pass for the motors'.
	const (
		slowest    = 7   // rad/s
		lagShare   = 0.2 // of the motors' lag, which feedback cannot win back
		below      = 0.5 // of the loop's bandwidth
		above      = 2.6 // likewise
		perTick    = 0.9 // rad: seven samples to a period
		leastRatio = 3   // of the two ends
	)
	bandwidth := 1 / (p.dead(&p.Nominal) + lagShare*p.Nominal.Lag)
	high = min(above*bandwidth, perTick/p.Period)
	return min(max(slowest, below*bandwidth), high/leastRatio), high
}

// Probe is a brief, small input of its own about each axis, from which the
// actuators can be told from the gusts. It tilts the vehicle by a degree or two.
type Probe struct {
	elapsed, end float64            // s; end is 0 while there is no probe
	boost        float64            // 0 to 1, of the way to the mostBoost
	waves        [2 * tones]float64 // the sine and the cosine of each tone, now
}

// Start begins a probe, or lets one go on for as long again.
func (p *Probe) Start() {
	if p.end == 0 {
		p.elapsed, p.boost = 0, 0
	}
	p.end = p.elapsed + longestProbe
}

// Stop ends a probe at once.
func (p *Probe) Stop() { p.end = 0 }

// Active reports whether the vehicle is being probed.
func (p *Probe) Active() bool { return p.end > 0 }

// Next returns the next step's input, rad/s².
func (p *Probe) Next(s *Estimates, dt float64) r3.Vec {
	if p.end == 0 {
		return r3.Vec{}
	}
	p.elapsed += dt
	low, high := s.Plant.ProbeBand()
	if s.StdDev < wellKnown && p.elapsed > shortestProbe {
		p.end = min(p.end, p.elapsed+probeRamp)
	}
	if p.elapsed >= p.end {
		p.end = 0
		return r3.Vec{}
	}
	size := min(1, p.elapsed/probeRamp, (p.end-p.elapsed)/probeRamp)
	rate := firstProbeRate + (lastProbeRate-firstProbeRate)*min(1, p.elapsed/(2*shortestProbe))
	if s.StdDev > vague && p.elapsed > shortestProbe {
		p.boost = min(1, p.boost+dt/shortestProbe)
	}
	rate *= 1 + (mostBoost-1)*p.boost

	// The axes' tones are interleaved, so that no axis is mistaken for another.
	var input flight.Axes
	frequency, ratio := low, math.Pow(high/low, 1.0/(tones-1))
	for tone := range tones {
		axis := (tone + 2) % 3
		phase := float64(tone*tone) * math.Pi / tones // Schroeder's, for a low peak
		sin, cos := math.Sincos(frequency*p.elapsed + phase)
		p.waves[2*tone], p.waves[2*tone+1] = size*sin, size*cos
		input[axis] += size * sin * toneInput(s, axis, frequency, rate, 1+p.boost/2)
		frequency *= ratio
	}
	return input.Vec()
}

// toneInput returns the input that swings an axis at about rate, rad/s, or as much as is prudent, times allowance.
func toneInput(s *Estimates, axis int, frequency, rate, allowance float64) float64 {
	const (
		authorityShare = 0.07 // for each tone, so that all twelve leave half of the motors' range free
		slewShare      = 0.1
	)
	p, m := &s.Plant, &s.Model
	input := rate * frequency * math.Hypot(1, m.Lag*frequency) / m.Gain[axis]
	limit := min(allowance*authorityShare*p.Authority[axis], slewShare*p.Jerk(axis, s.Slew)/frequency)
	if axis == 2 {
		// Yaw is weak, and matters least.
		input, limit = input/math.Hypot(1, m.YawLead*frequency)/2, limit/2
	}
	return min(max(input, rate*p.RateLoop.P[axis]), limit)
}
