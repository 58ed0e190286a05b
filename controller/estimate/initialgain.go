package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// InitialGain is a first, crude guess at an unknown vehicle's gain in roll and pitch: how much it
// has turned, over how much it was driven. A tiny vehicle overturns before any fit can tell.
type InitialGain struct {
	measured, driven filter.SmoothedVec // rad/s², body
	turned, asked    float64            // their mean squares
}

// Add takes the measured angular acceleration over a step, and the drive that acted in it.
func (l *InitialGain) Add(dt float64, measured, driven r3.Vec) {
	const (
		band   = 80  // rad/s, above which it is vibration
		memory = 0.5 // s
	)
	smooth, share := filter.NewSecondOrder(dt, band, filter.Butterworth), filter.Approach(dt, memory)
	l.measured.Follow(smooth, flight.Horizontal(measured))
	l.driven.Follow(smooth, flight.Horizontal(driven))
	l.turned += share * (r3.Norm2(l.measured.Value()) - l.turned)
	l.asked += share * (r3.Norm2(l.driven.Value()) - l.asked)
}

// Gain takes the time that has been flown, s. Until a drive can have been answered, it is that of the liveliest vehicle.
func (l *InitialGain) Gain(flown float64) float64 {
	const (
		liveliest = 12   // one of 30 g
		firstLook = 0.15 // s
		faint     = 2    // rad/s²: what a smaller drive gives is lost among the gusts
	)
	return max(liveliest*(1-flown/firstLook), math.Sqrt(l.turned/(l.asked+faint*faint)))
}
