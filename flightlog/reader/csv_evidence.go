package reader

import (
	"cmp"
	"math"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

var gyroSignals = []flight.Signal{flight.SignalRate, flight.SignalGyro}

// checkRotation compares the gyro with the attitude's rate of change. It reports whether the attitude and the clock can be relied on.
func (a *audit) checkRotation() bool {
	against := func(f form) (relation, bool) {
		return relate(pairsOf(a.windows, func(s *window) (r3.Vec, r3.Vec) {
			turn := a.reread(flight.SignalAttitude, f, s.from).To(a.reread(flight.SignalAttitude, f, s.to))
			return r3.Scale(1/s.seconds, turn.Log()), s.gyro
		}), leastRate/a.slowness())
	}
	r, moves := against(form{})
	if !moves {
		a.checkEachAlone()
		return true
	}
	if a.correctEulerUnit(r) {
		return false
	}
	f, reformed := a.bestForm(flight.SignalAttitude, func(f form) float64 {
		other, _ := against(f)
		return other.misfit
	})
	switch {
	// Near level, another form is the same as other axes, and is the likelier mistake.
	case explains(reformed, r.misfit) && !explains(r.reordered, reformed):
		a.correctForm("the attitude", flight.SignalAttitude, f)
	case explains(r.reordered, r.misfit):
		a.correctAxes("the gyro", r.order, bodyFrames[a.corrected.body], "the attitude", gyroSignals...)
	case r.misfit > 2*goodFit:
		if !offScale(r.scale) && a.tiltRate() > clearRate {
			a.warning = "the gyro does not follow the attitude's rate of change, in any frame: check their columns and their delay"
		}
		a.checkEachAlone()
		return true
	}
	if !offScale(r.scale) {
		return true
	}
	if a.tiltRate() < sustainedRate && a.correctClock(r.scale) {
		return false
	}
	a.correctUnit("the gyro", r.scale, "the attitude's rate of change", gyroSignals...)
	return true
}

// tiltRate is the rate of roll and pitch, by the gyro, that a quarter of the log exceeds.
func (a *audit) tiltRate() float64 {
	return quantile(a.windows, 0.75, func(s window) float64 { return math.Hypot(s.gyro.X, s.gyro.Y) })
}

// correctEulerUnit reports whether roll, pitch and yaw are in the other unit, given how the gyro relates to them.
func (a *audit) correctEulerUnit(r relation) bool {
	const implausibleTilt = 1 // rad, of a tilt that is usual when degrees are read as radians
	euler := a.corrected.quantities[flight.SignalAttitude.String()]
	tilt := func(share float64) float64 {
		return quantile(a.windows, share, func(s window) float64 { return s.to.Tilt() })
	}
	was, is := canonicalUnit(euler.Unit), "rad"
	switch {
	case len(euler.From) != 3 || !offScale(r.scale) || a.tiltRate() > sustainedRate:
		return false
	case was == "rad" && r.scale < 1 && tilt(0.9) > implausibleTilt:
		is = "deg"
	case was == "rad" || r.scale < 1 || r.reordered > goodFit || a.slowness() > 1 || tilt(1) > math.Pi*flight.Degree:
		return false
	}
	a.correct(func(q *quantity) { q.Unit = is }, flight.SignalAttitude)
	a.addCause("the attitude is in %s, not %s (it turns %.3g times as fast as the gyro says)", unitWordings[is], was, 1/r.scale)
	return true
}

// slowness is about how many times too slow the clock may be: 1 unless the rows are seconds apart.
func (a *audit) slowness() float64 {
	const usualStep = 0.004 // s
	if step := quantile(a.windows, 0.5, func(s window) float64 { return s.seconds }); step >= 1 {
		return step / usualStep
	}
	return 1
}

// correctClock reports whether another unit of time explains a gyro that is ratio times the attitude's rate of change.
func (a *audit) correctClock(ratio float64) bool {
	clock := a.corrected.quantities[timeColumn]
	was := cmp.Or(clock.Unit, "s")
	for _, clock.Unit = range []string{"s", "ms", "us", "ns"} {
		if !offScale(ratio * csvtable.TimeUnit(clock.Unit).Seconds() / csvtable.TimeUnit(was).Seconds()) {
			a.corrected.quantities[timeColumn] = clock
			a.addCause("time is in %s, not %s (the gyro is %.3g times the attitude's rate of change)", clock.Unit, was, ratio)
			return true
		}
	}
	return false
}

// checkEachAlone judges the gyro by its size and the attitude by gravity, where they cannot be compared.
func (a *audit) checkEachAlone() {
	if rate := a.tiltRate(); rate > sustainedRate {
		a.correct(func(q *quantity) { q.Unit = "deg/s" }, gyroSignals...)
		a.addCause("the gyro is in degrees a second, or in its sensor's counts (it reads over %.0f rad/s for a quarter of the log)", rate)
	}
	tilted := func(f form) float64 {
		return quantile(a.windows, 0.5, func(s window) float64 {
			return flight.Length(flight.Horizontal(r3.Unit(a.reread(flight.SignalAttitude, f, s.to).ToWorld(s.force))))
		})
	}
	const sideways = 0.5 // the sine of an angle that no lasting acceleration gives
	if f, least := a.bestForm(flight.SignalAttitude, tilted); tilted(form{}) > sideways && explains(least, tilted(form{})) {
		a.correctForm("the attitude", flight.SignalAttitude, f)
	}
}

// checkSetpoint finds the form of the attitude's setpoint from the attitude, which stays near it.
func (a *audit) checkSetpoint() {
	miss := func(f form) float64 {
		return quantile(a.windows, 0.75, func(s window) float64 {
			return s.to.To(a.reread(flight.SignalAttitudeSetpoint, f, s.setpoint)).Angle()
		})
	}
	if f, least := a.bestForm(flight.SignalAttitudeSetpoint, miss); explains(least, miss(form{})) {
		a.correctForm("the attitude's setpoint", flight.SignalAttitudeSetpoint, f)
	}
}

// checkGravity uses that over a whole log the accelerometer averages to the opposite of gravity. It reports whether that holds.
func (a *audit) checkGravity() bool {
	mean := func(of func(*window) r3.Vec) (sum r3.Vec) {
		pairs := pairsOf(a.windows, func(s *window) (r3.Vec, r3.Vec) { return of(s), r3.Vec{} })
		for _, p := range pairs {
			sum = flight.AddScaled(sum, 1/float64(len(pairs)), p.expected)
		}
		return sum
	}
	body, world := mean(func(s *window) r3.Vec { return s.force }), mean(func(s *window) r3.Vec { return s.to.ToWorld(s.force) })
	if flight.Length(world) < flight.Length(body)/2 { // there is no attitude
		world = body
	}
	gravity, before := flight.Length(world), len(a.causes)
	switch size := quantile(a.windows, 0.5, func(s window) float64 { return flight.Length(s.force) }); {
	case gravity == 0:
		return true
	case math.Abs(world.Z) < size/2 && gravity < flight.Gravity/sameScale:
		delete(a.corrected.quantities, flight.SignalAccel.String())
		a.addCause("the accelerometer shows no gravity (it averages %.2g m/s²): it must be the specific force in the body frame, or be left out of the column map", gravity)
		return false
	case offScale(gravity / flight.Gravity):
		a.correctUnit("the accelerometer", gravity/flight.Gravity, "gravity, on average", flight.SignalAccel)
	}
	if bodyUp, worldUp := body.Z > flight.Length(body)/2, world.Z > gravity/2; bodyUp || worldUp {
		a.correctZ(bodyUp, worldUp, "the accelerometer reads gravity on the wrong side; if only its sign is wrong, give it scale = [-1]")
	}
	return len(a.causes) == before
}

// correctZ turns over the frames whose z points the other way.
func (a *audit) correctZ(body, world bool, evidence string) {
	var frames []string
	m := &a.corrected
	if world {
		m.world = map[string]string{"ned": "nwu", "nwu": "ned", "enu": "ned"}[m.world]
		frames = append(frames, map[string]string{"ned": "the world frame is z-down", "nwu": "the world frame is z-up, nwu or enu"}[m.world])
	}
	if body {
		m.body = map[string]string{"frd": "flu", "flu": "frd"}[m.body]
		frames = append(frames, map[string]string{"frd": "the body frame is z-down", "flu": "the body frame is z-up"}[m.body])
	}
	a.addCause("%s (%s)", strings.Join(frames, ", and "), evidence)
}

// checkPath compares the velocity with the position's rate of change, and its own with what the accelerometer or the tilt would give.
func (a *audit) checkPath() {
	world := worldFrames[a.corrected.world]
	path := []flight.Signal{flight.SignalPosition, flight.SignalPositionSetpoint, flight.SignalVelocity, flight.SignalVelocitySetpoint}
	measured := pairsOf(a.windows, func(s *window) (r3.Vec, r3.Vec) { return s.middle().ToWorld(s.force), s.accel })
	if r, moves := relate(centred(measured), leastAccel); moves && explains(r.reordered, r.misfit) {
		a.correctAxes("the path", r.order, world, "the attitude", path...)
		return
	} else if moves && r.misfit < goodFit && offScale(r.scale) {
		if _, ok := a.corrected.quantities[flight.SignalVelocity.String()]; ok {
			a.correctUnit("the velocity", r.scale, "what the accelerometer gives", path[2:]...)
		} else {
			a.correctUnit("the position", r.scale, "what the accelerometer gives", path[:2]...)
		}
		for i := range a.windows {
			a.windows[i].velocity = r3.Scale(1/r.scale, a.windows[i].velocity)
		}
	}
	tilted := pairsOf(a.windows, func(s *window) (r3.Vec, r3.Vec) {
		return flight.Horizontal(s.middle().ToWorld(r3.Vec{Z: -flight.Gravity})), flight.Horizontal(s.accel)
	})
	if r, moves := relate(centred(tilted), leastAccel); moves && len(measured) == 0 && 2-r.misfit < goodFit && !offScale(r.scale) {
		a.correctZ(true, true, "the vehicle speeds up away from where it tilts")
		return
	}
	r, moves := relate(pairsOf(a.windows, func(s *window) (r3.Vec, r3.Vec) { return s.velocity, s.travel }), leastSpeed)
	switch {
	case moves && explains(r.reordered, r.misfit):
		a.correctAxes("the position", r.order, world, "the velocity", path[:2]...)
	case moves && r.misfit < goodFit && offScale(r.scale):
		a.correctUnit("the position", r.scale, "what the velocity gives", path[:2]...)
	}
}

func (s *window) middle() flight.Rotation {
	return s.from.Mul(flight.Exp(r3.Scale(0.5, s.from.To(s.to).Log())))
}

// centred takes out the means, which hold gravity and a steady wind.
func centred(pairs []pair) []pair {
	var mean pair
	for _, p := range pairs {
		mean = pair{flight.AddScaled(mean.expected, 1/float64(len(pairs)), p.expected), flight.AddScaled(mean.given, 1/float64(len(pairs)), p.given)}
	}
	for i, p := range pairs {
		pairs[i] = pair{r3.Sub(p.expected, mean.expected), r3.Sub(p.given, mean.given)}
	}
	return pairs
}
