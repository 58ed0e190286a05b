// Package identify finds from a log how a vehicle answers its commands.
package identify

import (
	"errors"
	"fmt"
	"strings"

	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// What a log must show before its estimates are given out.
const (
	minFlight       = 8    // s that can be used
	minMotion       = 0.1  // rad/s, RMS, in roll and in pitch
	anyMotion       = 0.02 // rad/s, RMS: less is not worth even a rough fit
	maxGainMargin   = 0.15 // of the effectiveness
	maxYawMargin    = 0.1  // yaw is moved less, and errs by more than its margin shows
	maxTimingMargin = 0.01 // s, on lag plus delay
)

// ErrUninformative marks a flight that does not show how the vehicle responds.
var ErrUninformative = errors.New("the log does not determine the vehicle")

var axisNames = [3]string{"roll", "pitch", "yaw"}

// Identification is how a vehicle answered its commands in one log.
type Identification struct {
	Drive   Drive   `json:"command"`
	Rate    float64 `json:"rate_hz"` // of the samples that were used
	Seconds float64 `json:"used_s"`

	// Hover is the thrust command that holds the vehicle's weight: 0 to 1, or
	// in N with [PhysicalTorque].
	Hover Estimate `json:"hover_thrust"`
	// Effectiveness is angular acceleration, rad/s², per unit of [Drive], in
	// roll, pitch and yaw. Yaw is nil if the log does not determine it.
	Effectiveness [3]*Estimate `json:"effectiveness"`

	// A log shows the sum of lag and delay far better than it shows either.
	// With [RateCommand] they are those of the autopilot's rate loop.
	Lag          Estimate `json:"motor_lag_s"`
	Delay        Estimate `json:"delay_s"`
	LagPlusDelay Estimate `json:"lag_plus_delay_s"`

	Warnings []string `json:"warnings"`

	axes       [3]axisModel
	allocation allocation
	gainScale  [3]float64 // of the autopilot's rate loop, over its default
}

// Run estimates how the vehicle answers its commands. It does not guess:
// a log with too little motion gives [ErrUninformative], with what to do next.
func Run(logged *trace.Trace) (*Identification, error) {
	t, err := load(logged)
	if err != nil {
		return nil, err
	}
	c, err := t.channels()
	if err != nil {
		return nil, err
	}
	id, err := t.identify(t.finest(c))
	if err != nil {
		return nil, err
	}
	return id, nil
}

// identify returns whatever it could estimate along with an error.
func (t *log) identify(m *motion) (*Identification, error) {
	id := &Identification{
		Drive: m.drive, Rate: 1 / m.step, Seconds: m.seconds(), Hover: m.hover(),
		Warnings: append([]string{}, t.Info.Warnings...), allocation: m.allocation,
	}
	if t.Header != nil {
		id.gainScale = t.Header.Config.Airframe.Autopilot.GainScale()
	}
	var faults []string
	if id.Seconds < minFlight {
		faults = append(faults, fmt.Sprintf("%.1f s of flight can be used, and %d s are needed", id.Seconds, minFlight))
	}
	if m.thinned {
		faults = append(faults, fmt.Sprintf("it has torque commands at %.0f Hz, and needs those or the gyro at %d Hz", t.Rate(m.command), fullRate))
	}
	hopeless := len(faults) > 0
	for axis, name := range axisNames {
		model, solved, motion := axisModel{}, false, m.spread(axis)
		if motion >= anyMotion && m.tick < 2.0/minCommandRate {
			model, solved = m.spectra(axis).solve()
		}
		if m.restored {
			model.gain.widen(restoredGainError * model.gain.Value)
			for _, timing := range []*Estimate{&model.lag, &model.delay, &model.total} {
				timing.widen(restoredTimingError)
			}
		}
		if solved {
			id.axes[axis] = model
		}
		fault := judge(model, solved, motion, axis)
		switch {
		case hopeless:
		case fault == "":
			id.Effectiveness[axis] = &model.gain
		case name == "yaw":
			id.Warnings = append(id.Warnings, "yaw is not identified: it "+fault)
		default:
			faults = append(faults, name+" "+fault)
		}
	}
	if len(faults) == 0 {
		roll, pitch := &id.axes[0], &id.axes[1]
		looser := roll.total.Margin / pitch.total.Margin
		share := 1 / (1 + looser*looser)
		id.Lag, id.Delay = combine(roll.lag, pitch.lag, share), combine(roll.delay, pitch.delay, share)
		if id.LagPlusDelay = combine(roll.total, pitch.total, share); id.LagPlusDelay.Margin > maxTimingMargin {
			faults = append(faults, fmt.Sprintf("lag plus delay is known only to ±%.0f ms", 1000*id.LagPlusDelay.Margin))
		}
		if !id.Hover.within(maxGainMargin) {
			faults = append(faults, "the vehicle is never near a hover for long enough")
		}
	}
	if len(faults) > 0 {
		return id, t.decline(faults)
	}
	if id.Drive == RateCommand {
		id.Warnings = append(id.Warnings, "the recording shows only PX4's rate loop, whose gain this fit can overstate by 40%: PX4's own ULog shows the motors")
	}
	if v := t.Info.Vehicle; v != 0 && v != reader.Quadrotor {
		id.Warnings = append(id.Warnings, fmt.Sprintf("the vehicle is a %s, and an airframe file describes a quadrotor that responds like it", v))
	}
	return id, nil
}

// judge says why an axis's model is not to be trusted, if it is not.
func judge(model axisModel, solved bool, motion float64, axis int) string {
	switch {
	case axis != 2 && motion < minMotion:
		return fmt.Sprintf("has too little motion (%.3f rad/s RMS, and %g is needed)", motion, minMotion)
	case motion < anyMotion:
		return "hardly moves"
	case !solved, axis != 2 && model.total.Value < 2*shortestLag:
		return "shows no clear response to its commands"
	case !model.gain.within(maxGainMargin), axis == 2 && !model.gain.within(maxYawMargin):
		return fmt.Sprintf("has too little motion beside the noise (its effectiveness is known only to ±%.0f%%)", 100*model.gain.Margin/model.gain.Value)
	}
	return ""
}

func (t *log) decline(faults []string) error {
	remedy := "Rock the vehicle briskly in roll, pitch and yaw for 30 s"
	if t.Info.System != record.System {
		remedy += ", and log at full rate: " + trace.ProfileAdvice
	}
	return fmt.Errorf("%w: %s.\n%s", ErrUninformative, strings.Join(faults, "; "), remedy)
}
