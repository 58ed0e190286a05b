package estimate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/ann/lsq"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// pass runs a model over the cells of a run, and gathers the normal equations of its error.
type pass struct {
	model Model
	cell  float64 // s
	next  int
	axes  [3]axisPass

	normal   matrix // upper triangle
	gradient vector
	floor    flight.Axes // the error's variance in the last pass
	scratch  [parameters * parameters]float64
}

type axisPass struct {
	commanded, fed, twice float64 // each input through the lag, and their difference through it again
	recent                float64 // the error's variance lately
	sum, weights          float64
}

func (p *pass) begin(guess *vector, cell float64) {
	p.model, p.cell, p.normal, p.gradient = unpack(guess), cell, matrix{}, vector{}
	for axis := range p.axes {
		if a := &p.axes[axis]; a.weights > 0 {
			p.floor[axis] = a.sum / a.weights
		}
		p.axes[axis] = axisPass{}
	}
}

// lagStep moves a lag's state on by a cell, and returns its mean over that cell.
func lagStep(state *float64, share, input float64) float64 {
	before := *state
	*state += share * (input - before)
	return (before + *state) / 2
}

func (p *pass) advance(run []cell, count int, inner bool) {
	const (
		errorMemory = 0.15 // s
		leastError  = 0.03 // of the signal: the plant is not linear to better than this
	)
	m := &p.model
	share, recent, perLag := filter.Approach(p.cell, m.Lag), filter.Approach(p.cell, errorMemory), 1/m.Lag
	outer, outerPart := math.Modf(m.Delay / p.cell)
	innerCells, innerPart := math.Modf(m.InnerDelay / p.cell)
	at := func(i int) *cell { return &run[max(0, i)] }
	for end := min(len(run), p.next+count); p.next < end; p.next++ {
		c := &run[p.next]
		newer, older := at(p.next-int(outer)), at(p.next-int(outer)-1)
		newerFed, olderFed := at(p.next-int(innerCells)), at(p.next-int(innerCells)-1)
		for axis := range p.axes {
			a, gain, lead := &p.axes[axis], m.Gain[axis], 0.0
			if axis == 2 {
				lead = m.YawLead
			}
			commandStep, fedStep := newer.commanded[axis]-older.commanded[axis], newerFed.fed[axis]-olderFed.fed[axis]
			command, fed := newer.commanded[axis]-outerPart*commandStep, newerFed.fed[axis]-innerPart*fedStep
			commandRate := (command - lagStep(&a.commanded, share, command)) * perLag
			fedRate := (fed - lagStep(&a.fed, share, fed)) * perLag
			rate := commandRate - fedRate
			once := command - fed - rate*m.Lag
			twice := lagStep(&a.twice, share, once)
			predicted := gain * (once + lead*rate)
			miss := c.measured[axis] - predicted

			// A stretch with a large error, as in a gust or at the start, counts for less.
			a.recent += recent * (miss*miss + leastError*leastError*predicted*predicted - a.recent)
			if !c.trusted {
				continue
			}
			weight := 1 / (max(a.recent, p.floor[axis], miss*miss/4) + 1e-6)
			a.sum, a.weights = a.sum+miss*miss/(a.recent+1e-6), a.weights+1/(a.recent+1e-6)

			var slopes vector
			slopes[axis] = predicted
			slopes[lagIndex] = gain*(twice+lead*(once-twice)*perLag) - predicted
			slopes[yawLeadIndex] = gain * lead * rate
			slopes[delayIndex] = -gain * (commandRate + lead*(commandStep/p.cell-commandRate)*perLag)
			if inner {
				slopes[innerDelayIndex] = gain * (fedRate + lead*(fedStep/p.cell-fedRate)*perLag)
			}
			p.gather(axis, &slopes, miss, weight)
		}
	}
}

func (p *pass) gather(axis int, slopes *vector, miss, weight float64) {
	for _, i := range [...]int{axis, lagIndex, yawLeadIndex, delayIndex, innerDelayIndex} {
		weighted, row := weight*slopes[i], &p.normal[i]
		p.gradient[i] += weighted * miss
		for j := max(i, lagIndex); j < parameters; j++ {
			row[j] += weighted * slopes[j]
		}
	}
	p.normal[axis][axis] += weight * slopes[axis] * slopes[axis]
}

// solve ends a pass with one step of the fit, and returns the information that the prior and the run hold.
func (id *Identifier) solve(s *Estimates) (information matrix) {
	p := &id.pass
	// Band-passed cells are not independent: it takes this many to tell as much as one would.
	low, high := id.plant.ProbeBand()
	worth := 1 / max(1, 2*math.Pi/((high-low)*id.cell))
	gradient := p.gradient
	for i := range parameters {
		gradient[i] *= worth
		for j := range parameters {
			information[i][j] = id.information[i][j] + worth*p.normal[min(i, j)][max(i, j)]
			gradient[i] += id.information[i][j] * (id.prior[j] - id.guess[j])
		}
	}
	covariance, ok := p.invert(&information)
	if !ok || floats.HasNaN(gradient[:]) {
		return id.information
	}
	s.Covariance = covariance

	// The slopes hold only so far: a factor of 1.5 in a gain, and a cell in a delay.
	const factor = 0.4 // as a logarithm
	var step vector
	longest := vector{factor, factor, factor, factor, factor, id.cell, id.cell}
	scale := 1.0
	for i := range parameters {
		for j := range parameters {
			step[i] += covariance[i][j] * gradient[j]
		}
		scale = min(scale, longest[i]/math.Abs(step[i]))
	}
	for i := range parameters {
		id.guess[i] = flight.Clamp(id.guess[i]+scale*step[i], lowest[i], highest[i])
	}
	s.Model = unpack(&id.guess)
	// A fit that is still on its way is less sure than its curvature says.
	for i := range parameters {
		for j := range parameters {
			s.Covariance[i][j] += step[i] * step[j]
		}
	}
	return information
}

// invert returns the inverse of a symmetric matrix, if that is positive definite.
func (p *pass) invert(m *matrix) (inverse matrix, ok bool) {
	for i := range m {
		copy(p.scratch[i*parameters:], m[i][:])
	}
	ok = lsq.Normal(p.scratch[:]).Invert(parameters)
	for i := range inverse {
		for j := range inverse {
			inverse[i][j] = p.scratch[min(i, j)*parameters+max(i, j)]
		}
	}
	return inverse, ok
}

// No multirotor lies outside these, whatever was guessed.
var (
	lowest  = vector{-4, -4, -4, math.Log(0.004), math.Log(leastYawLead), 0, 0}
	highest = vector{4, 4, 4, math.Log(0.5), math.Log(1), 0.25, 0.05}
)
