// Package coupling notices what is tied to a vehicle or touches it: a load that swings
// or sloshes, a wall or a tether. It needs no sensor but those that fly the vehicle.
//
// Air pushes a vehicle whatever the vehicle does, so a loop may cancel its force. A load
// or a wall pushes back, and a loop that cancels that force feeds it.
package coupling

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	slowestSwing = 1.6  // rad/s: a rope of 4 m
	bandRatio    = 1.09 // from one frequency that is tried to the next; four periods drift by a sixth of a turn between
	bandCount    = 30   // up to 19.5 rad/s: a tank 8 cm wide

	cellsPerPeriod = 6
	longestFit     = 4 * cellsPerPeriod

	recordStep   = 0.01 // s between the points of the record
	recordLength = 2048 // points: the longest fit of the slowest swing
	sweepTime    = 0.1  // s in which every band is tried once
)

// Swing looks for a pure tone in the level force on the vehicle.
//
// The changes of a gust's force are close to white noise, so the share of their power that one
// sinusoid explains has a known distribution, whatever the wind's strength. The test asks that a
// tone be too pure for chance. A clean swing passes in under two periods, and one in gusts in four.
type Swing struct {
	record  [recordLength]sums
	count   int     // points recorded
	now     sums    // the integrals at this instant
	elapsed float64 // s since the newest point

	velocity r2.Vec // m/s, of the last sample
	thrust   r2.Vec // m/s², likewise
	started  bool

	owed  float64 // bands that are due to be tried
	band  int
	best  Tone // of the sweep that is under way
	found Tone // of the last whole one
}

// sums are integrals over time, so that the mean over any stretch is one subtraction.
type sums struct {
	force  r2.Vec  // m/s
	thrust r2.Vec  // m/s
	travel float64 // m
}

// Motion is one sample for a [Swing], in the world frame.
type Motion struct {
	// Velocity shows the force. An accelerometer is often mostly vibration, and an estimate of the force comes late.
	Velocity r3.Vec  // m/s
	Thrust   r3.Vec  // m/s², over the mass
	Foreseen r3.Vec  // m/s²: the force that a model of the air explains
	Speed    float64 // m/s, of the reference
}

// Tone is a swing. The zero value is none.
type Tone struct {
	Frequency float64 // rad/s
	Force     float64 // m/s²: its amplitude
	Lasting   bool    // it has gone on for four periods, and the last two were no smaller than the first

	Odds float64 // the logarithm of the odds against chance
}

// Restart forgets the record, for a sample that does not follow from the last.
func (w *Swing) Restart() { w.count, w.started, w.best, w.found = 0, false, Tone{}, Tone{} }

func horizontal(v r3.Vec) r2.Vec { return r2.Vec{X: v.X, Y: v.Y} }

// Detect takes a sample, and returns the clearest tone that has just been found.
func (w *Swing) Detect(dt float64, m *Motion) Tone {
	velocity, thrust := horizontal(m.Velocity), horizontal(m.Thrust)
	if !w.started {
		w.started, w.velocity, w.thrust = true, velocity, thrust
	}
	pushed := r2.Scale(dt/2, r2.Add(thrust, w.thrust))
	gained := r2.Sub(r2.Sub(velocity, w.velocity), r2.Add(pushed, r2.Scale(dt, horizontal(m.Foreseen))))
	before := w.now
	w.now = sums{r2.Add(before.force, gained), r2.Add(before.thrust, pushed), before.travel + dt*m.Speed}
	w.velocity, w.thrust = velocity, thrust
	for w.elapsed += dt; w.elapsed >= recordStep; w.count++ {
		w.elapsed -= recordStep
		w.record[w.count%recordLength] = w.now.toward(&before, w.elapsed/dt)
	}

	for w.owed = min(w.owed+dt*bandCount/sweepTime, bandCount/4); w.owed >= 1; w.owed-- {
		if tone := w.fit(slowestSwing * math.Pow(bandRatio, float64(w.band))); tone.Odds > w.best.Odds {
			w.best = tone
		}
		if w.band++; w.band == bandCount {
			w.band, w.found, w.best = 0, w.best, Tone{}
		}
	}
	return w.found
}

func (s *sums) toward(other *sums, share float64) sums {
	mix := func(a, b r2.Vec) r2.Vec { return r2.Add(a, r2.Scale(share, r2.Sub(b, a))) }
	return sums{mix(s.force, other.force), mix(s.thrust, other.thrust), s.travel + share*(other.travel-s.travel)}
}

// ago returns the integrals so many points before the newest.
func (w *Swing) ago(points float64) sums {
	whole := int(points)
	newer := w.count - 1 - whole
	return w.record[newer%recordLength].toward(&w.record[(newer-1)%recordLength], points-float64(whole))
}

// phasor gathers a level vector's product with a sinusoid.
type phasor struct{ cos, sin r2.Vec }

var (
	cellCos = [cellsPerPeriod]float64{1, 0.5, -0.5, -1, -0.5, 0.5}
	cellSin = [cellsPerPeriod]float64{0, math.Sqrt(0.75), math.Sqrt(0.75), 0, -math.Sqrt(0.75), -math.Sqrt(0.75)}
)

func (p *phasor) add(cell int, v r2.Vec) {
	p.cos, p.sin = r2.Add(p.cos, r2.Scale(cellCos[cell%cellsPerPeriod], v)), r2.Add(p.sin, r2.Scale(cellSin[cell%cellsPerPeriod], v))
}

func (p *phasor) power() float64 { return r2.Norm2(p.cos) + r2.Norm2(p.sin) }

// moments are the sums of a level vector's products with itself.
type moments struct{ xx, yy, xy float64 }

func (m *moments) add(weight float64, v r2.Vec) {
	m.xx, m.yy, m.xy = m.xx+weight*v.X*v.X, m.yy+weight*v.Y*v.Y, m.xy+weight*v.X*v.Y
}

// oddsOf returns the logarithm of the odds against noise giving a fit of n cells such purity. It is the
// tail of a beta distribution. Gusts blow mostly along the wind, so the noise has from one to two dimensions.
func oddsOf(purity float64, n int, noise moments, fitted *phasor) float64 {
	const colour = 1.25 // the power that a random walk's cells have at the tone, over their mean
	purity /= purity + colour*(1-purity)
	noise.add(-2/float64(n), fitted.cos)
	noise.add(-2/float64(n), fitted.sin)
	trace := noise.xx + noise.yy
	dimensions := flight.Clamp(trace*trace/(noise.xx*noise.xx+noise.yy*noise.yy+2*noise.xy*noise.xy+1e-30), 1, 2)
	left := float64(n-2) * dimensions / 2
	return -left*math.Log1p(-purity) - (dimensions-1)*math.Log1p(left*purity)
}

// bend returns the second difference of an integral, which is the change of a mean from one cell to the next.
func bend(a, b, c r2.Vec) r2.Vec { return r2.Add(r2.Sub(a, r2.Scale(2, b)), c) }

// What a tone must pass.
const (
	leastOdds     = 13   // the logarithm, in the slowest band, of the odds against chance
	oddsRise      = 2    // for each factor of e in frequency: quick bands are tried more often, and their noise is less white
	leastSwing    = 0.06 // m/s²: a load of a fifth of the mass that swings by 2°
	leastShare    = 0.35 // of the thrust's own tone
	stillTravel   = 0.5  // m, of the reference during the fit
	purest        = 0.93 // the share of the power that a tone needs beyond that
	lastingPurity = 0.8  // and one that is [Tone.Lasting]

	// A path that is in step with a rope swings it ever wider, whereas a jet's force stays as it is.
	largeSwing    = 0.5  // m/s²
	growth        = 1.4  // of its power, in two periods
	pureIfGrowing = 0.72 // the share of the power that such a tone needs
)

// fit tries a sinusoid on the last half periods of the record, from three of them up to eight.
func (w *Swing) fit(frequency float64) (best Tone) {
	const half = cellsPerPeriod / 2
	cell := 2 * math.Pi / cellsPerPeriod / frequency // s
	stride := cell / recordStep
	cells := min(longestFit, int(float64(w.count-2)/stride)-1)
	if cells < 3*half {
		return best
	}
	var force, thrust, recent phasor
	var all moments
	newest := w.ago(0)
	newer, middle := newest, w.ago(stride)
	for n := 1; n <= cells; n++ {
		older := w.ago(float64(n+1) * stride)
		change := bend(newer.force, middle.force, older.force)
		force.add(n, change)
		thrust.add(n, bend(newer.thrust, middle.thrust, older.thrust))
		all.add(1, change)
		newer, middle = middle, older
		if n == longestFit/2 {
			recent = force
		}
		if n%half != 0 || n < 3*half {
			continue
		}
		// At six cells a period, a sinusoid's second difference is as large as itself.
		amplitude := 2 / float64(n) * math.Sqrt(force.power()) * frequency
		purity := min(2/float64(n)*force.power()/(all.xx+all.yy), 0.999)
		// Errors of the model and of the sensors' timing give a force that is a small share of the thrust's own tone.
		if amplitude < leastSwing || force.power() < leastShare*leastShare*thrust.power() {
			continue
		}
		// Air that depends on place pushes a moving vehicle in any rhythm, but hardly in so pure and long a one.
		earlier := phasor{r2.Sub(force.cos, recent.cos), r2.Sub(force.sin, recent.sin)}
		pure := purity > purest || purity > pureIfGrowing && amplitude > largeSwing && recent.power() > growth*earlier.power()
		if newest.travel-older.travel > stillTravel && (n < longestFit || !pure) {
			continue
		}
		if odds := oddsOf(purity, n, all, &force); odds > max(leastOdds+oddsRise*math.Log(frequency/slowestSwing), best.Odds) {
			best = Tone{Frequency: frequency, Force: amplitude, Odds: odds}
		}
		if n == longestFit && best.Odds > 0 {
			best.Lasting = purity > lastingPurity && recent.power() >= earlier.power()
		}
	}
	return best
}
