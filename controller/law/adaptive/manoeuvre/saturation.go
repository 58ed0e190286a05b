package manoeuvre

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// saturation watches how much of the motors' range each axis takes. Behind an autopilot's
// rate loop no command of ours shows a limit, and yaw meets its own in ordinary flight.
type saturation struct {
	authority r3.Vec      // rad/s², body: the range
	rate      r3.Vec      // rad/s, body, at the last tick
	driven    r3.Vec      // rad/s², body: what the modelled actuators give, low-passed
	left      flight.Axes // s for which each axis still counts as saturated
	upset     float64     // s for which the vehicle still counts as far from its target
}

func (w *saturation) follow(s *law.Situation) {
	measured := r3.Scale(1/s.Step, r3.Sub(s.Rate, w.rate))
	if w.rate = s.Rate; s.Learn {
		w.driven = flight.Toward(w.driven, r3.Sub(measured, s.RawResidual), filter.Approach(s.Step, drivenLag))
	}
	if w.upset = max(0, w.upset-s.Step); flight.Length(flight.Horizontal(s.AttitudeError)) > upsetError {
		w.upset = upsetHold
	}
	for axis, driven := range flight.AxesOf(w.driven) {
		w.left[axis] = max(0, w.left[axis]-s.Step)
		if math.Abs(driven) > saturatedShare*flight.AxesOf(w.authority)[axis] && math.Abs(flight.AxesOf(s.AttitudeError)[axis]) > saturatedError {
			w.left[axis] = saturatedHold
		}
	}
}

// free returns 1 about each axis that has not been saturated lately, and otherwise 0.
func (w *saturation) free() (axes flight.Axes) {
	for axis, left := range w.left {
		if left == 0 {
			axes[axis] = 1
		}
	}
	return axes
}
