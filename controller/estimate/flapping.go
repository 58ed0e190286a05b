package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Flapping measures [Estimates.Flapping]. The air that drags a vehicle also tips it, so
// the ratio of the two residuals, in gusts and in motion alike, is the moment of a unit of drag.
type Flapping struct {
	moment, force        filter.BandPass
	product, size, noise float64
	watched              float64 // s
	first                r3.Vec  // the moment, low-passed, before the fit begins
}

// Learn takes the moment residual, rad/s², and the force residual, m/s², both in the body frame.
func (f *Flapping) Learn(s *Estimates, dt float64, moment, force r3.Vec) {
	const (
		low         = 0.7 // rad/s: above the trim
		high        = 6   // rad/s: below the buffeting
		settling    = 0.8 // s that the force's estimate takes to find the wind
		memory      = 20  // s
		correlation = 0.5 // s, of the noise in that band
		least       = 0.3 // times the usual flapping
		most        = 5   // likewise
	)
	usual := s.Plant.Flapping * math.Sqrt(s.Model.Gain[0]*s.Model.Gain[1])
	f.watched += dt
	if f.watched < settling {
		f.moment.Rest(f.first)
		f.force.Rest(force)
		f.first, s.Flapping = flight.Toward(f.first, moment, filter.Approach(dt, settling/4)), usual
		return
	}
	band := filter.NewBand(dt, low, high)
	moment, force = f.moment.Pass(&band, moment), f.force.Pass(&band, force)
	keep := 1 - dt/memory
	f.product = keep*f.product + dt*(moment.X*force.Y-moment.Y*force.X)
	f.size = keep*f.size + dt*(force.X*force.X+force.Y*force.Y)
	perDrag := usualDrag * flight.Gravity
	ratio := s.Flapping / perDrag
	misfit := r3.Norm2(flight.Horizontal(r3.Sub(moment, r3.Vec{X: ratio * force.Y, Y: -ratio * force.X}))) / 2
	f.noise += filter.Approach(dt, min(memory, f.watched-settling)) * (misfit - f.noise)

	// The usual flapping is as uncertain as it is large.
	prior := 1e-3 + f.noise*correlation*perDrag*perDrag/(usual*usual)
	s.Flapping = flight.Clamp((f.product*perDrag+prior*usual)/(f.size+prior), least*usual, most*usual)
}
