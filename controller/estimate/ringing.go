package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Ringing measures the gain in roll and pitch from a loop that rings. A vehicle that drops a low-slung
// load may turn three times as readily. Even calm gains then ring, so it never gets calm enough to be probed.
type Ringing struct {
	measured, driven filter.BandPass
	turned, asked    r3.Vec // (rad/s²)², by body axis: their mean squares
	shared           r3.Vec // and their mean product
}

// Add takes the measured angular acceleration over a step, and the drive that acted in it.
func (r *Ringing) Add(dt float64, measured, driven r3.Vec) {
	const (
		low    = 10   // rad/s: above the gusts
		high   = 100  // rad/s: below the vibration
		memory = 0.15 // s: a few swings
	)
	band, share := filter.NewBand(dt, low, high), filter.Approach(dt, memory)
	measured, driven = r.measured.Pass(&band, measured), r.driven.Pass(&band, driven)
	r.turned = flight.Toward(r.turned, flight.AxesOf(measured).Times(measured), share)
	r.asked = flight.Toward(r.asked, flight.AxesOf(driven).Times(driven), share)
	r.shared = flight.Toward(r.shared, flight.AxesOf(measured).Times(driven), share)
}

// Excess returns by what factor the axis that swings most is livelier than the estimates says, or 1 if it is not clearly so.
func (r *Ringing) Excess(s *Estimates) float64 {
	const (
		// A loop's echo of a vibration looks the same, but the gyro's filter keeps that echo small.
		large      = 0.2 // of the authority, RMS
		correlated = 0.8 // of the motion with the drive; gusts give less
		clearly    = 1.5 // a large swing leaves the motors' linear range, so no less can be told
	)
	turned, asked, shared := flight.AxesOf(r.turned), flight.AxesOf(r.asked), flight.AxesOf(r.shared)
	axis := 0
	if turned[1] > turned[0] {
		axis = 1
	}
	drive, excess := math.Sqrt(asked[axis]), shared[axis]/asked[axis]/s.Model.Gain[axis]
	if drive > large*s.Plant.Authority[axis] && shared[axis] > correlated*drive*math.Sqrt(turned[axis]) && excess > clearly {
		return excess
	}
	return 1
}
