package estimate

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// kalman is the covariance of one axis of a [Navigation].
type kalman [states][states]float64

// firstCovariance allows 0.1 m, 0.3 m/s, a wind's force of 2 m/s² and a bias of 0.1 m/s².
var firstCovariance = kalman{position: {position: 0.01}, velocity: {velocity: 0.1}, force: {force: 4}, bias: {bias: 0.01}}

func (k *kalman) predict(dt float64) {
	const vast = 1e6 // m²: an axis with no fixes must not grow without end
	if k[position][position] > vast {
		const anySpeed = 100 // (m/s)²
		*k = firstCovariance
		k[position][position], k[velocity][velocity] = vast/2, anySpeed
	}
	for i := range k {
		predict(&k[i], dt, 0)
	}
	for j := range states {
		k[position][j] += dt * (k[velocity][j] + dt/2*k[force][j])
		k[velocity][j] += dt * k[force][j]
	}
	k[force][force] += forceWander * dt
	k[bias][bias] += biasWander * dt
}

// variance returns that of observes·state.
func (k *kalman) variance(observes *[states]float64) (variance float64) {
	for i, h := range observes {
		variance += h * (k[i][0]*observes[0] + k[i][1]*observes[1] + k[i][2]*observes[2] + k[i][3]*observes[3])
	}
	return variance
}

// measure takes in a measurement of observes·state, and returns the gain and the innovation's variance.
func (k *kalman) measure(observes *[states]float64, noise float64) (gain [states]float64, variance float64) {
	var shared [states]float64
	for i := range k {
		shared[i] = k[i][0]*observes[0] + k[i][1]*observes[1] + k[i][2]*observes[2] + k[i][3]*observes[3]
		noise += observes[i] * shared[i]
	}
	scale := 1 / noise
	for i := range k {
		gain[i] = shared[i] * scale
		for j := i; j < states; j++ {
			k[i][j] -= gain[i] * shared[j]
			k[j][i] = k[i][j]
		}
	}
	return gain, noise
}

// trackStep, s, spaces a track's points so that they reach back beyond the oldest fix.
const trackStep = 0.008

// track is the recent motion by dead reckoning alone, from which any part of it can be read.
type track struct {
	now    trackPoint
	points [64]trackPoint
	newest uint
}

type trackPoint struct {
	time               float64 // s
	position, velocity r3.Vec  // m and m/s, world, from wherever the track began
}

// add takes the change of velocity over dt.
func (t *track) add(dt float64, gained r3.Vec) {
	p := &t.now
	p.time, p.position = p.time+dt, flight.AddScaled(p.position, dt, flight.AddScaled(p.velocity, 0.5, gained))
	p.velocity = r3.Add(p.velocity, gained)
	if p.time-t.point(0).time >= trackStep*0.99 {
		t.newest++
		*t.point(0) = *p
	}
}

func (t *track) point(back uint) *trackPoint { return &t.points[(t.newest-back)%uint(len(t.points))] }

// at interpolates the track at a time.
func (t *track) at(time float64) (position, velocity r3.Vec) {
	later := &t.now
	for back := range uint(len(t.points)) {
		earlier := t.point(back)
		if span := later.time - earlier.time; earlier.time <= time && span > 0 {
			part := time - earlier.time
			velocity = flight.Toward(earlier.velocity, later.velocity, part/span)
			return flight.AddScaled(earlier.position, part/2, r3.Add(earlier.velocity, velocity)), velocity
		}
		later = earlier
	}
	return flight.AddScaled(later.position, time-later.time, later.velocity), later.velocity
}

// since returns what the last age, s, added to the velocity, what that did to
// the position as seen from now, and the acceleration at its start. more, m/s², is added to the track's throughout.
func (t *track) since(age float64, more r3.Vec) (moved, gained, accel flight.Axes) {
	const reach = 0.03 // s either way, over which the acceleration is taken
	then := t.now.time - age
	position, velocity := t.at(then)
	from, to := then-reach, min(t.now.time, then+reach)
	_, before := t.at(from)
	_, after := t.at(to)
	moves := r3.Sub(r3.Scale(age, t.now.velocity), r3.Sub(t.now.position, position))
	return flight.AxesOf(flight.AddScaled(moves, age*age/2, more)),
		flight.AxesOf(flight.AddScaled(r3.Sub(t.now.velocity, velocity), age, more)), flight.AxesOf(flight.AddScaled(more, 1/(to-from), r3.Sub(after, before)))
}
