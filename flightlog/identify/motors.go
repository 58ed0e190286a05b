package identify

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flight"
)

// motors models the way from commands to thrust: a slew limit, a delay, a
// first-order lag of the rotors' speed, and the thrust curve.
type motors struct {
	slew  float64 // s: the least time in which a command crosses its range
	delay float64 // s
	lag   float64 // s: the mean of the time constants up and down
	skew  float64 // the share of lag by which down is slower, and up faster
	curve float64 // as in [flight.Rotors]
}

// response is what the rotors did in each row of a motion.
type response struct {
	thrusts [][]float64 // by rotor: the mean share of full thrust
	changes [][]float64 // by rotor: of the share of full speed
}

// respond runs the rotors through every row of a motion.
func (p *motors) respond(r *response, commands *series, edges []float64) {
	if len(r.thrusts) != len(commands.parts) {
		r.thrusts, r.changes = table(len(commands.parts), len(edges)), table(len(commands.parts), len(edges))
	}
	state := restingRotors(commands, edges[0])
	for k := 1; k < len(edges); k++ {
		thrusts, changes := state.row(p, commands, edges[k])
		for i := range r.thrusts {
			r.thrusts[i][k], r.changes[i][k] = thrusts[i], changes[i]
		}
	}
}

// rotors follow speed commands, each of which holds until the next. The lag is
// solved exactly, so neither the commands nor the rows need be evenly spaced.
type rotors struct {
	count               int
	now                 float64 // s
	next                int     // the command that comes out of the delay next
	speed, target, area flight.Motors
}

// restingRotors have always had the first of some commands.
func restingRotors(commands *series, now float64) rotors {
	r := rotors{count: len(commands.parts), now: now, next: 1}
	for i, part := range commands.parts {
		r.speed[i], r.target[i] = part[0], part[0]
	}
	return r
}

// row advances to a later time, and returns a [response]'s row.
func (r *rotors) row(p *motors, commands *series, until float64) (thrusts, changes flight.Motors) {
	perSecond, before := 1/(until-r.now), r.speed
	r.area = flight.Motors{}
	for ; r.next < commands.len() && commands.times[r.next]+p.delay < until; r.next++ {
		r.advance(p, commands.times[r.next]+p.delay)
		most := (commands.times[r.next] - commands.times[r.next-1]) / p.slew
		for i, part := range commands.parts {
			target := part[r.next]
			if change := target - r.target[i]; math.Abs(change) > most {
				target = r.target[i] + math.Copysign(most, change)
			}
			r.target[i] = target
		}
	}
	r.advance(p, until)
	for i := range r.count {
		thrusts[i], changes[i] = flight.ThrustCurve(p.curve, r.area[i]*perSecond), r.speed[i]-before[i]
	}
	return thrusts, changes
}

func (r *rotors) advance(p *motors, until float64) {
	dt := until - r.now
	if dt <= 0 {
		return
	}
	// A branch on the gap's sign would be mispredicted half the time.
	lags := [2]float64{p.lag * (1 + p.skew), p.lag * (1 - p.skew)}
	closed := [2]float64{closing(dt / lags[0]), closing(dt / lags[1])}
	for i := range r.count {
		gap := r.speed[i] - r.target[i]
		way := math.Float64bits(gap) >> 63
		r.area[i] += r.target[i]*dt + gap*closed[way]*lags[way]
		r.speed[i] -= gap * closed[way]
	}
	r.now = until
}

// closing returns 1−exp(−x). Below 1, Padé's approximant is within 0.1% at a fraction of the cost.
func closing(x float64) float64 {
	if x < 1 {
		return x / (1 + x/2 + x*x/12)
	}
	return -math.Expm1(-x)
}

// blend writes the sum of each rotor's rows times its share, and times a scale.
func blend(sum []float64, rows [][]float64, shares *flight.Motors, scale float64) {
	clear(sum)
	for i, row := range rows {
		floats.AddScaled(sum, scale*shares[i], row)
	}
}

// slope returns the slope of a thrust curve at a speed.
func slope(curve, speed float64) float64 { return 2*curve*speed + 1 - curve }
