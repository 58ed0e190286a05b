package trajectory

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// Limits say how sharply the corners between waypoints may be turned. All must be positive.
type Limits struct {
	Accel     float64 // m/s², horizontal
	AccelUp   float64 // m/s²
	AccelDown float64 // m/s²
	Jerk      float64 // m/s³, horizontal and vertical each
}

// DefaultLimits returns those of a stock PX4's Position mode.
func DefaultLimits() Limits { return Limits{Accel: 5, AccelUp: 4, AccelDown: 3, Jerk: 8} }

// bounds are on the lengths of a motion's derivatives.
type bounds struct {
	accel sided
	jerk  float64
}

// sided is a bound that may differ between the two ways along X.
type sided struct{ forward, backward float64 }

func (s sided) towards(way r2.Vec) float64 {
	if way.X < 0 {
		return s.backward
	}
	return s.forward
}

func (l *Limits) horizontal() bounds { return bounds{sided{l.Accel, l.Accel}, l.Jerk} }

func (l *Limits) vertical() bounds { return bounds{sided{l.AccelDown, l.AccelUp}, l.Jerk} }

// heading has no parameter in PX4. Yaw has only the rotors' drag to turn it, and large vehicles reach little more.
func (*Limits) heading() bounds {
	const (
		accel = 2.5 // rad/s²
		jerk  = 15  // rad/s³
	)
	return bounds{sided{accel, accel}, jerk}
}

func horizontal(v r3.Vec) r2.Vec { return r2.Vec{X: v.X, Y: v.Y} }

// nearestTurn returns the same heading as yaw, within half a turn of another.
func nearestTurn(yaw, to float64) float64 {
	return yaw + 2*math.Pi*math.Round((to-yaw)/(2*math.Pi))
}
