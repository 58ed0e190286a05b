package score

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// A flip is completed within these.
const (
	flipSlack    = 20  // degrees, either side of a full turn
	flipSink     = 1   // m below the hover
	flipDistance = 0.3 // m from the hover
	flipRecovery = 5 * time.Second
)

// flipScore follows a flip from the hover before it, which is the first scored
// tick, until flipRecovery after the turn, which is the last aerobatic one.
type flipScore struct {
	hover, forward r3.Vec // world

	pitch     float64 // rad, wrapped
	rotation  float64 // rad, nose up
	sink      float64 // m
	distance  float64 // m
	turnEnded time.Duration

	started, turned, over bool
}

func (f *flipScore) add(tick *flight.Tick, attitude flight.Rotation, position r3.Vec) {
	if !f.started {
		f.hover = tick.Setpoint.Position
		f.forward.Y, f.forward.X = math.Sincos(tick.Setpoint.Yaw)
	}
	f.sink = max(f.sink, position.Z-f.hover.Z)
	if f.over {
		return
	}
	// The thrust axis is followed round the plane of the flip, where Euler angles would fold at 90°.
	down := attitude.Down()
	pitch := math.Atan2(r3.Dot(down, f.forward), down.Z)
	if f.started {
		f.rotation += math.Remainder(pitch-f.pitch, 2*math.Pi)
	}
	f.started, f.pitch, f.distance = true, pitch, math.Sqrt(r3.Norm2(r3.Sub(position, f.hover)))
	if tick.Setpoint.Aerobatic {
		f.turned, f.turnEnded = true, tick.State.Time
	}
	f.over = f.turned && tick.State.Time-f.turnEnded >= flipRecovery
}

func (f *flipScore) judge(r *Result) {
	degrees := f.rotation / flight.Degree
	if f.started {
		r.RotationDeg, r.HeightLost, r.FinalError = Figure(degrees), Figure(f.sink), Figure(f.distance)
	}
	switch {
	case !f.over:
		r.Outcome = flight.Missed.Because("ended less than 5 s after the turn")
	case math.Abs(degrees-360) > flipSlack:
		r.Outcome = flight.Missed.Because(fmt.Sprintf("turned %.0f°, not 360°", degrees))
	case f.sink > flipSink:
		r.Outcome = flight.Missed.Because(fmt.Sprintf("sank %.2f m below the hover", f.sink))
	case f.distance > flipDistance:
		r.Outcome = flight.Missed.Because(fmt.Sprintf("still %.2f m from the hover 5 s after the turn", f.distance))
	}
}
