package adaptive

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// positionDesign sets the position loop: how fast the tilt may move, the gains behind that, and how the force is cancelled.
type positionDesign struct {
	tilt          tiltBandwidth
	level, height translation
	waited        float64 // s since the last turn of design work
	heightsTurn   bool

	// The force's cancellation, by world axis.
	direct  flight.Axes // the share that is cancelled at once
	restLag flight.Axes // s, with which the rest is
	slow    flight.Axes // m/s²: the force through that lag
	flown   float64     // s
}

// schedule takes the attitude loop's bandwidth, rad/s, which is 0 until that is designed.
func (d *positionDesign) schedule(s *law.Situation, estimates *estimate.Estimates, attitude float64, gains *law.Gains) {
	const interval = 0.03 // s between turns of design work
	if s.Setpoint.Hold == flight.HoldAttitude {
		return
	}
	switch {
	case attitude == 0 || d.tilt.bandwidth == 0:
		d.tilt.begin(s, gains.TiltFilter)
	case s.Setpoint.Hold == flight.HoldPosition && !s.Coupled:
		d.tilt.adjust(s, estimates, attitude, d.stiffness(), r3.Vec{X: d.slow[0], Y: d.slow[1]})
	}
	gains.TiltFilter = d.tilt.bandwidth

	level := translationPlant{tilt: gains.TiltFilter, attitude: &gains.Axes, estimates: estimates}
	height := translationPlant{estimates: estimates}
	d.level.lag, d.height.lag = level.lag(), height.lag()
	if d.waited += s.Step; d.waited >= interval && estimates.Height != (estimate.FilterGains{}) {
		if d.waited, d.heightsTurn = 0, !d.heightsTurn; d.heightsTurn {
			d.height.improve(&height, 0)
		} else {
			d.level.improve(&level, d.tilt.conservative)
		}
	}
	for axis, t := range [...]*translation{&d.level, &d.level, &d.height} {
		gains.Position[axis], gains.Velocity[axis] = t.shape.gains(t.lag)
		d.direct[axis], d.restLag[axis] = t.shape.direct, restLag*t.lag
	}
}

// stiffness returns the level position gain, 1/s².
func (d *positionDesign) stiffness() float64 {
	position, _ := d.level.shape.gains(d.level.lag)
	return position
}

// cancel returns the correction for a force, both in m/s² in the world frame.
func (d *positionDesign) cancel(dt float64, force r3.Vec) r3.Vec {
	// At first the force is the steady wind, so the lag is no more than this share of the time flown.
	const early = 0.25
	d.flown += dt
	var correction flight.Axes
	for axis, part := range flight.AxesOf(force) {
		slow := &d.slow[axis]
		*slow += filter.Approach(dt, min(d.restLag[axis], early*d.flown)) * (part - *slow)
		correction[axis] = -*slow - d.direct[axis]*(part-*slow)
	}
	return correction.Vec()
}

// tiltBandwidth chooses how fast the tilt follows the position loop: as fast as is safe, and worth the motors' work.
type tiltBandwidth struct {
	share    float64 // setting: the most bandwidth, over the attitude loop's
	activity float64 // setting, 1/s: the RMS rate of the motors' commands that tilting may take

	bandwidth float64 // rad/s; 0 until a position has been held
	// conservative, 0 to 1, takes over where the bandwidth has fallen to what gives PX4's gains. Less of the force is then cancelled.
	conservative float64

	// Mean squares.
	err       float64 // m²
	gusts     float64 // (m/s²)²
	wind      float64 // (m/s²)²
	manoeuvre float64 // (m/s²)², of the reference's acceleration
	band      filter.BandPass
}

const closeEnough = 0.005 // m

func (t *tiltBandwidth) begin(s *law.Situation, bandwidth float64) {
	const usualGust = 0.1 // m/s², until it has been measured
	t.bandwidth, t.err, t.gusts = bandwidth, 100*closeEnough*closeEnough, usualGust*usualGust
	t.wind = r3.Norm2(flight.Horizontal(s.ForceEstimate))
	t.band.Rest(s.ForceEstimate)
}

// adjust takes the attitude loop's bandwidth, rad/s, the position gain, 1/s², and the steady force, m/s².
func (t *tiltBandwidth) adjust(s *law.Situation, estimates *estimate.Estimates, attitude, stiffness float64, steady r3.Vec) {
	const (
		settling   = 1    // s
		quickest   = 0.5  // of the bandwidth in that time
		slowest    = 4    // rad/s: any vehicle that flies can tilt this fast
		likePX4    = 9    // rad/s: it gives about the gains of PX4's own loop
		smoothing  = 7    // rad/s, for a position that strays by poorWander
		poorWander = 0.08 // m in a second: a poor satellite receiver's
		leverError = 0.1  // of a known arm, since the gyro and the accelerometer are not sampled together
	)
	// A tilt of 1/g for each m/s² swings a misplaced accelerometer by arm·ω²/g of that, which must stay under 1.
	arm := 2*estimates.LeverStdDev + leverError*math.Abs(estimates.Lever.Z)
	fastest := min(t.share*attitude, math.Sqrt(flight.Gravity/arm))
	// PX4's attitude loop lags, and so smooths the steps of a poor estimate. Ours follows them unless the filter is slower.
	poor := min(1, estimates.Wander/poorWander)
	least := max(slowest, min(likePX4-poor*poor*(likePX4-smoothing), fastest))

	change := filter.Approach(s.Step, settling) * flight.Clamp(min(t.affordable(s, estimates), t.worthwhile(s, estimates, stiffness, steady)), -quickest, quickest)
	switch {
	case s.Saturated:
		// The error is large, or the vehicle weak. Neither is helped by cancelling less.
		t.conservative = max(0, t.conservative-filter.Approach(s.Step, settling))
	case t.conservative > 0 || t.bandwidth <= least:
		t.conservative = flight.Clamp(t.conservative-change/quickest, 0, 1)
	}
	if t.conservative == 0 {
		t.bandwidth *= 1 + change
	}
	t.bandwidth = max(least, t.bandwidth+filter.Approach(s.Step, settling/4.0)*min(0, fastest-t.bandwidth))
}

// affordable returns the logarithm of the factor by which the motors let the bandwidth rise.
func (t *tiltBandwidth) affordable(s *law.Situation, estimates *estimate.Estimates) float64 {
	const (
		slewShare = 0.1 // of a slew limit, RMS
		mostHeat  = 0.3 // of a hover's, for speeding the rotors up and down
		sunk      = 0.3 // m
	)
	// The motors' activity grows with about the cube of the bandwidth, and their heat with its fourth power.
	budget := min(t.activity, slewShare*estimates.SlewRate()) * min(estimates.Plant.Reach[0], estimates.Plant.Reach[1])
	spare := min(math.Log(budget*budget/(estimates.TiltActivity+1e-9))/6, math.Log(mostHeat/(estimates.Heat+1e-9))/4)
	// A vehicle that sinks with its motors at their limit has none of their range to spare.
	// Nor is there any while the tilt is held back, though that keeps the activity low.
	switch {
	case s.Saturated && s.PositionError.Z > sunk:
		return -1
	case s.Saturated:
		return min(spare, 0)
	}
	return spare
}

// worthwhile returns the same for the error. A faster loop lessens only what the gusts and the
// reference cause, and there is no use in holding a position more closely than it is known.
func (t *tiltBandwidth) worthwhile(s *law.Situation, estimates *estimate.Estimates, stiffness float64, steady r3.Vec) float64 {
	const (
		memory    = 1.5 // s
		low       = 0.5 // rad/s: from here
		high      = 3   // rad/s: to here lie the gusts that move a vehicle
		gusty     = 0.2 // the most of a wind's force that lies there. More is the estimator's wander
		unplanned = 0.2 // of the reference's acceleration
		straying  = 4   // s over which an error lasts, and the position strays
	)
	band, share := filter.NewBand(s.Step, low, high), filter.Approach(s.Step, memory)
	t.gusts += share * (r3.Norm2(flight.Horizontal(t.band.Pass(&band, s.ForceEstimate))) - t.gusts)
	t.wind += share * (r3.Norm2(steady) - t.wind)
	t.manoeuvre += share * (r3.Norm2(r3.Scale(1-s.Setpoint.Leeway, s.Setpoint.Accel)) - t.manoeuvre)
	t.err += share * (r3.Norm2(flight.Horizontal(s.PositionError)) - t.err)
	disturbance := min(t.gusts, gusty*gusty*t.wind) + unplanned*unplanned*t.manoeuvre
	caused := min(t.err, disturbance/(stiffness*stiffness))
	return math.Log((caused+1e-12)/(closeEnough*closeEnough+straying*estimates.Wander*estimates.Wander)) / 6
}
