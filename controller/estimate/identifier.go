package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// The indices of a model's parameters, after its three gains.
const (
	lagIndex = 3 + iota
	yawLeadIndex
	delayIndex
	innerDelayIndex
	parameters
)

type (
	vector = [parameters]float64
	matrix = [parameters][parameters]float64
)

const (
	shortestCell = 0.0075 // s: nothing that a loop can use is faster
	longestRun   = 640    // cells: five seconds or more
	// A run is fitted again for so many passes after its end, since each pass linearises afresh.
	closingPasses = 4
)

// Identifier fits a [Model] to a run of excited flight.
//
// In a closed loop the commands echo gusts and noise, so a fit to steady flight tends
// towards the controller's inverse. Only flight that is excited from outside the loop
// is kept, and only the band in which that excitation lies. The fit is Gauss and Newton's,
// on the whole run at once, which unlike a recursive one recovers from a poor first guess.
// Its passes are spread over the ticks.
type Identifier struct {
	plant Plant
	cell  float64 // s
	band  filter.Band

	// Each signal is low-passed alike before it is cut into cells, or vibration would fold into the band.
	corner float64 // rad/s
	smooth [3]filter.SmoothedVec

	// The cell that is being filled.
	filled  float64 // s
	trusted bool
	sums    [3]r3.Vec // measured, commanded and fed
	bands   [3]filter.BandPass
	started bool

	excitation float64    // (rad/s)²: the mean square of the commanded rate in the band
	own        [2]float64 // the delay of our own commands and its variance, while someone else flies

	run     []cell
	closing int // passes still to make once the run has ended; −1 while it goes on

	prior       vector
	information matrix // of the prior
	guess       vector
	pass        pass
}

// cell is the band-passed mean of each signal over a short time.
type cell struct {
	measured, commanded, fed flight.Axes
	trusted                  bool
}

// NewIdentifier starts s from the nominal model. With untold set, that is only a guess at a typical vehicle.
func NewIdentifier(s *Estimates, untold bool) *Identifier {
	p := &s.Plant
	id := &Identifier{plant: *p, run: make([]cell, 0, longestRun), trusted: true}
	id.cell = p.Period * math.Ceil(shortestCell/p.Period)
	low, high := p.ProbeBand()
	const margin = 0.2 // beyond each end of the probe's band, so that its outer tones pass
	id.corner = (1 + margin) * high
	id.band = filter.NewBand(id.cell, (1-margin)*low, id.corner)
	id.prior = pack(&p.Nominal)
	id.Reopen(s, untold)
	return id
}

// Reopen drops all certainty about the model, but keeps it as the first guess.
func (id *Identifier) Reopen(s *Estimates, untold bool) {
	// These are standard deviations, all but the last of logarithms.
	const (
		tiltGain   = 0.35   // an owner's inertia may be 40% off
		yawGain    = 0.4    // and the rotors' drag is seldom known
		lag        = 0.45   // the lag may be off by a factor of two
		guessed    = 0.7    // of what nobody has measured
		anyGain    = 1.2    // from a vehicle of 30 g to one of 25 kg
		innerDelay = 0.0015 // s
		perSlew    = 0.01   // of a slew limit, which acts as a delay too
	)
	spread := vector{tiltGain, tiltGain, yawGain, lag, guessed, id.plant.DelayStdDev, innerDelay + perSlew*id.plant.Slew}
	if untold {
		spread[0], spread[1], spread[2], spread[lagIndex] = anyGain, anyGain, anyGain, guessed
	}
	id.information, s.Covariance = matrix{}, matrix{}
	for i, sigma := range spread {
		id.information[i][i], s.Covariance[i][i] = 1/(sigma*sigma), sigma*sigma
	}
	id.guess, id.run, id.closing, id.pass = id.prior, id.run[:0], 0, pass{}
	s.Model, s.StdDev, s.Identified = unpack(&id.guess), 1, false
}

// Rescale takes roll and pitch to be of so many times the gain that was fitted. Call it only between runs.
func (id *Identifier) Rescale(s *Estimates, factor float64) {
	for axis := range 2 {
		id.guess[axis] = min(highest[axis], id.guess[axis]+math.Log(factor))
		id.prior[axis] = id.guess[axis]
	}
	s.Model = unpack(&id.guess)
}

func pack(m *Model) vector {
	return vector{math.Log(m.Gain[0]), math.Log(m.Gain[1]), math.Log(m.Gain[2]), math.Log(m.Lag), math.Log(m.YawLead), m.Delay, m.InnerDelay}
}

func unpack(v *vector) Model {
	return Model{
		Gain: flight.Axes{math.Exp(v[0]), math.Exp(v[1]), math.Exp(v[2])},
		Lag:  math.Exp(v[lagIndex]), YawLead: math.Exp(v[yawLeadIndex]), Delay: v[delayIndex], InnerDelay: v[innerDelayIndex],
	}
}

// Observe takes the measured angular acceleration over a step, and the model that
// was just advanced over it. It updates s whenever a pass of the fit ends.
func (id *Identifier) Observe(s *Estimates, dt float64, measured r3.Vec, a *Actuators, excited, trusted bool) {
	switch {
	case excited && len(id.run) == 0:
		id.closing = -1
	case id.closing < 0 && (!excited || len(id.run) == cap(id.run)):
		id.closing = closingPasses
	}
	lowPass, signals := filter.NewSecondOrder(dt, id.corner, filter.Butterworth), [3]r3.Vec{measured, a.Commanded, a.Fed}
	for i := range signals {
		id.smooth[i].Follow(lowPass, signals[i])
	}
	for left := min(dt, LongGap); left > 0; {
		part := min(left, id.cell-id.filled)
		share := part / id.cell
		for i := range id.sums {
			id.sums[i] = flight.AddScaled(id.sums[i], share, id.smooth[i].Value())
		}
		id.filled, left, id.trusted = id.filled+part, left-part, id.trusted && trusted
		if id.filled >= id.cell*(1-1e-9) {
			id.closeCell()
		}
	}
	if len(id.run) > 0 {
		id.work(s, dt)
	}
}

func (id *Identifier) closeCell() {
	c, signals := cell{trusted: id.trusted}, id.sums
	for i, into := range [3]*flight.Axes{&c.measured, &c.commanded, &c.fed} {
		if !id.started {
			id.bands[i].Rest(signals[i])
		}
		*into = flight.AxesOf(id.bands[i].Pass(&id.band, signals[i]))
	}
	if p := &id.plant.RateLoop.P; id.plant.Inner {
		const memory = 1 // s
		rate := r3.Norm2(flight.Horizontal(p.Divide(c.commanded.Vec())))
		id.excitation += filter.Approach(id.cell, memory) * (rate - id.excitation)
	}
	if id.closing < 0 && len(id.run) < cap(id.run) {
		id.run = append(id.run, c)
	}
	id.started, id.filled, id.trusted, id.sums = true, 0, true, [3]r3.Vec{}
}

// work moves the fit on by a share that is in proportion to the time that has passed.
func (id *Identifier) work(s *Estimates, dt float64) {
	const (
		cellsPerSecond = 5000 // a pass over a whole run in an eighth of a second
		mostCells      = 60   // in one tick, which is some µs
	)
	if id.pass.next == 0 {
		id.pass.begin(&id.guess, id.cell)
	}
	id.pass.advance(id.run, min(mostCells, 1+int(cellsPerSecond*dt)), id.plant.Inner)
	if id.pass.next < len(id.run) {
		return
	}
	information := id.solve(s)
	id.pass.next = 0
	s.judge()
	if id.closing > 0 {
		id.closing--
	}
	if id.closing == 0 {
		id.prior, id.information, id.run = id.guess, information, id.run[:0]
	}
}

// Excited reports whether the commanded rates move, in the band that matters, as much as a probe
// would move them. A loop's answer to gusts is far less, so that motion comes from a pilot or a planner.
func (id *Identifier) Excited() bool { return id.excitation > lastProbeRate*lastProbeRate }

// HandOver says that the autopilot's own loops now command its rate loop, or else that we do
// again. Theirs pass no link, so they tell of the gains and the lag, and nothing of our delay.
func (id *Identifier) HandOver(s *Estimates, theirs bool) {
	const unstamped = 0.01 // s: how stale their commands may be when we see them
	delay := id.own
	if theirs {
		id.own = [2]float64{id.guess[delayIndex], s.Covariance[delayIndex][delayIndex]}
		delay = [2]float64{id.plant.GyroLag + escDelay, unstamped * unstamped}
	}
	for i := range parameters {
		s.Covariance[i][delayIndex], s.Covariance[delayIndex][i] = 0, 0
	}
	id.guess[delayIndex], s.Covariance[delayIndex][delayIndex] = delay[0], delay[1]
	if information, ok := id.pass.invert(&s.Covariance); ok {
		id.prior, id.information = id.guess, information
	}
	id.run, id.closing, id.pass.next, id.started, id.excitation = id.run[:0], 0, 0, false, 0
	s.Model = unpack(&id.guess)
}

// Busy reports whether a run is being recorded or fitted.
func (id *Identifier) Busy() bool { return len(id.run) > 0 }
