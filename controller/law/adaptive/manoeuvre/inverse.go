package manoeuvre

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// inverse is the filter that turns an attitude error into the input that caused it. An input shows
// only in later errors, so it looks ahead. It is summed from its frequency response, a little at a time.
type inverse struct {
	period float64 // s between frames
	ready  bool
	taps   [keptFrames]flight.Axes // 1/s², from the newest error to the oldest

	next       [keptFrames]flight.Axes
	point      int         // the frequency that is added next
	owed       float64     // s
	peak, last flight.Axes // of the closed loop's power, in this sweep and the one before
}

func (f *inverse) frames(seconds float64) int { return max(1, int(math.Round(seconds/f.period))) }

func (f *inverse) length() int { return f.frames(futureTime) + f.frames(pastTime) }

// work adds a frequency if one is due.
func (f *inverse) work(dt float64, estimates *estimate.Estimates, gains *[3]law.AxisGains) {
	if f.owed += dt; f.owed < designInterval {
		return
	}
	f.owed = 0
	w := (float64(f.point) + 0.5) * frequencyStep
	band := math.Exp(-w*w/(fastest*fastest)) * w * w / (w*w + slowest*slowest) * frequencyStep * f.period / math.Pi
	delay, turn := cmplx.Rect(band, -w*f.period*float64(f.frames(futureTime))), cmplx.Rect(1, w*f.period)
	for axis := range gains {
		loop := closedLoop(estimates, &gains[axis], axis, w)
		power := real(loop)*real(loop) + imag(loop)*imag(loop)
		f.peak[axis] = max(f.peak[axis], power)
		// Where the loop hardly answers, its inverse would be all noise, and gives way to its adjoint.
		term := cmplx.Conj(loop) * delay * complex((1+inverseFloor)/(power+inverseFloor*max(f.last[axis], power)), 0)
		for k := range f.length() {
			f.next[k][axis] += real(term)
			term *= turn
		}
	}
	if f.point++; w > min(2.2*fastest, math.Pi/f.period) {
		f.finish()
	}
}

// finish tapers the taps, and makes them pass nothing that is steady.
func (f *inverse) finish() {
	length, future := f.length(), f.frames(futureTime)
	taper := func(k int) float64 {
		return min(1, 2*float64(k+1)/float64(future), 2*float64(length-k)/float64(length-future))
	}
	var sum r3.Vec
	var total float64
	for k := range length {
		sum, total = flight.AddScaled(sum, taper(k), f.next[k].Vec()), total+taper(k)
	}
	if flight.Finite(sum) {
		for k := range length {
			f.taps[k] = flight.AxesOf(r3.Scale(taper(k), flight.AddScaled(f.next[k].Vec(), -1/total, sum)))
		}
		f.ready, f.last = f.last != flight.Axes{}, f.peak
	}
	clear(f.next[:])
	f.point, f.peak = 0, flight.Axes{}
}

// closedLoop returns the attitude error over a correction, s², at a frequency in rad/s.
func closedLoop(estimates *estimate.Estimates, g *law.AxisGains, axis int, w float64) complex128 {
	m, plant := &estimates.Model, &estimates.Plant
	gyro := estimate.Over(complex(g.Cutoff*g.Cutoff, 0), complex(g.Cutoff*g.Cutoff-w*w, 2*g.Damping*g.Cutoff*w)*complex(1, w/g.Rolloff))
	feedback := complex(g.Attitude, -g.Integral/w) + complex(-g.Accel*w*w, g.Rate*w)*gyro
	open := estimates.Respond(axis, w).Rate * complex(0, -1/w)
	loop := estimate.Over(open, 1+open*feedback) * cmplx.Rect(1/m.Gain[axis], w*plant.GyroLag)
	// The feed-forward's path undoes an autopilot's integral, and in yaw the zero of the rotors' inertia.
	if inner := &plant.RateLoop; plant.Inner {
		loop = estimate.Over(loop, 1+estimate.Over(complex(inner.I[axis]/inner.P[axis], 0), complex(estimate.IntegralLeak, w)))
	}
	if axis == 2 {
		loop *= estimate.Over(complex(1, w*m.Lag), complex(1, w*max(m.Lag, m.YawLead)))
	}
	return loop
}
