package follow

import (
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"

	"github.com/flightctl/flightctl/flight"
)

// bypassDetector notices a second source of setpoints, such as ROS 2 over DDS, which
// shows nowhere on our link but in what PX4 says that it is aiming for.
//
// While PX4 obeys our body rates, ATTITUDE_TARGET repeats them to the bit, under
// the unchanging time of the last attitude setpoint. Anyone else's rates differ,
// and anyone else's position or attitude sets PX4's outer loops running, and
// that time with them.
type bypassDetector struct {
	rates [512][2]float32 // of roll and pitch: half a second's at the highest control rate
	count int             // of body-rate commands in a row
	since time.Duration   // the first of them

	stamp     uint32 // of the last report
	suspected bool
	suspectAt time.Duration
	confirmed bool
}

func (w *bypassDetector) sent(now time.Duration, c *flight.Command) {
	if c.Target.Hold != flight.Idle {
		w.count = 0
		return
	}
	if w.count == 0 {
		w.since = now
	}
	w.rates[w.count%len(w.rates)] = [2]float32{float32(c.Rate.X), float32(c.Rate.Y)}
	w.count++
}

func (w *bypassDetector) heard(now time.Duration, msg message.Message) {
	const (
		// PX4 may run its outer loops for half a second after our first body rate.
		changeOver = time.Second
		// Two odd reports within this time are no accident.
		memory = 5 * time.Second
		// But a change of mode starts the outer loops too, and takes this long to show.
		modeChange = 200 * time.Millisecond
	)
	report, ok := msg.(*common.MessageAttitudeTarget)
	if !ok {
		return
	}
	before := w.stamp
	w.stamp = report.TimeBootMs
	if w.count == 0 || now-w.since < changeOver {
		return
	}
	if w.stamp == before && slices.Contains(w.rates[:], [2]float32{report.BodyRollRate, report.BodyPitchRate}) {
		return
	}
	if w.suspected && now-w.suspectAt < modeChange {
		return
	}
	w.confirmed = w.confirmed || w.suspected && now-w.suspectAt < memory
	w.suspected, w.suspectAt = true, now
}
