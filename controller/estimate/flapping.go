package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Flapping measures [Survey.Flapping]. The air that drags a vehicle also tips it, so
// the ratio of the two residuals, in gusts and in motion alike, is the moment of a unit of drag.
type Flapping struct {
	moment, force filter.BandPass
	product, size float64
	started       bool
}

// Learn takes the moment residual, rad/s², and the force residual, m/s², both in the body frame.
func (f *Flapping) Learn(s *Survey, dt float64, moment, force r3.Vec) {
	const (
		low, high = 0.7, 6 // rad/s: above the trim, and below the buffeting
		memory    = 20     // s
		prior     = 0.003  // (m/s²)²·s: a change of drag too small to tell anything
		most      = 5      // times the usual flapping
	)
	if !f.started {
		f.started = true
		f.moment.Rest(moment)
		f.force.Rest(force)
	}
	band := filter.NewBand(dt, low, high)
	moment, force = f.moment.Pass(&band, moment), f.force.Pass(&band, force)
	keep := 1 - dt/memory
	f.product = keep*f.product + dt*(moment.X*force.Y-moment.Y*force.X)
	f.size = keep*f.size + dt*(force.X*force.X+force.Y*force.Y)
	usual := s.Plant.Flapping * math.Sqrt(s.Model.Gain[0]*s.Model.Gain[1])
	s.Flapping = flight.Clamp((f.product*usualDrag*flight.Gravity+prior*usual)/(f.size+prior), 0, most*usual)
}
