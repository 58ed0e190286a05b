package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// CoarseGain is how much the vehicle turns, over its control input. It only ever raises the
// modelled gain, where the [Identifier] would come too late: a tiny vehicle that is not known overturns before
// any fit can tell, and one that drops a low-slung load rings on any gains, so it never gets still enough to be probed.
type CoarseGain struct {
	measured, input filter.BandPass
	turned, asked   r3.Vec // (rad/s²)², by body axis: their mean squares
	shared          r3.Vec // and their mean product
}

// Add takes the measured angular acceleration over a step, and the input that acted in it.
func (g *CoarseGain) Add(dt float64, measured, input r3.Vec) {
	const (
		low    = 2    // rad/s: above the trim. A heavy vehicle's input is slow, and without it vibration would pass for gain
		high   = 100  // rad/s: below the vibration
		memory = 0.15 // s: a few swings
	)
	band, share := filter.NewBand(dt, low, high), filter.Approach(dt, memory)
	measured, input = g.measured.Pass(&band, measured), g.input.Pass(&band, input)
	g.turned = flight.Toward(g.turned, flight.AxesOf(measured).Times(measured), share)
	g.asked = flight.Toward(g.asked, flight.AxesOf(input).Times(input), share)
	g.shared = flight.Toward(g.shared, flight.AxesOf(measured).Times(input), share)
}

// Initial returns the gains of an unknown vehicle that has flown for so many seconds.
// Until an input can have been answered, they are those of the most agile one.
func (g *CoarseGain) Initial(flown float64) flight.Axes {
	const (
		mostAgile = 12   // one of 30 g
		firstLook = 0.15 // s
		faint     = 2    // rad/s²: what a smaller input gives is lost among the gusts
		// Little is asked of yaw at first, so its gain shows only once it rings. A small vehicle's is this much above its tilt's.
		yawOverTilt = 1.5
	)
	gain := func(turned, asked float64) float64 {
		return max(mostAgile*(1-flown/firstLook), math.Sqrt(turned/(asked+faint*faint)))
	}
	tilt := gain(g.turned.X+g.turned.Y, g.asked.X+g.asked.Y)
	return flight.Axes{tilt, tilt, max(yawOverTilt*tilt, gain(g.turned.Z, g.asked.Z))}
}

// Excess returns the gain of the axis that swings most over its estimate, or 1 if it is not clearly greater.
func (g *CoarseGain) Excess(e *Estimates) float64 {
	const (
		// A loop's echo of a vibration looks the same, but the gyro's filter keeps that echo small.
		large      = 0.2 // of the authority, RMS
		correlated = 0.8 // of the motion with the input; gusts give less
		clearly    = 1.5 // a large swing leaves the motors' linear range, so no less can be told
	)
	turned, asked, shared := flight.AxesOf(g.turned), flight.AxesOf(g.asked), flight.AxesOf(g.shared)
	axis := 0
	if turned[1] > turned[0] {
		axis = 1
	}
	input, excess := math.Sqrt(asked[axis]), shared[axis]/asked[axis]/e.Model.Gain[axis]
	if input > large*e.Plant.Authority[axis] && shared[axis] > correlated*input*math.Sqrt(turned[axis]) && excess > clearly {
		return excess
	}
	return 1
}
