package sim

import (
	"errors"
	"fmt"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Flaws is what sets a real vehicle apart from an ideal one, all through its flight.
// The zero value is none. [Config] also has a delay and sensor noise, and the
// airframe has the rotors' inertia and buffeting.
type Flaws struct {
	// Slew is the least time in which a motor's command crosses its range. Under
	// a rate loop it acts there, as CA_Rn_SLEW does.
	Slew time.Duration
	// Sag is the share of their thrust that the rotors lose, steadily, over SagTime: 30 s if zero.
	Sag     float64
	SagTime time.Duration

	IMUOffset      r3.Vec        // m, body, from the nominal centre of mass
	GyroBias       r3.Vec        // rad/s, body
	GyroVibration  r3.Vec        // rad/s, RMS in a hover, as PX4 logs it at 200 Hz
	AccelVibration r3.Vec        // m/s², likewise
	AttitudeLag    time.Duration // by which the attitude estimate trails a steady turn

	// These act only through a [Link].
	Link     LinkFlaws
	Position PositionFlaws
}

// LinkFlaws is what happens to samples and commands on their way.
type LinkFlaws struct {
	GyroCutoff float64       // Hz, of PX4's filter on the body rate that it sends; if zero, see [Config.GyroCutoff]
	Jitter     time.Duration // each command's delay differs by up to this, either way
	Loss       float64       // the share of samples that is lost, and of commands
}

// PositionFlaws describes the fixes of position and velocity. Each is held until the next,
// unless there is a rate loop: PX4's estimator then takes them in, and makes up for their age.
type PositionFlaws struct {
	Interval time.Duration // between fixes; that of the samples if zero
	Delay    time.Duration // the age of a fix when it arrives
	Drift    float64       // m, RMS on each axis: a satellite position's slow wander
}

const (
	defaultSagTime = 30 * time.Second
	maxLoss        = 0.9
	maxSag         = 0.9
)

func (f *Flaws) validate() error {
	for _, d := range []time.Duration{f.Slew, f.AttitudeLag, f.Link.Jitter, f.Position.Interval, f.Position.Delay} {
		if d < 0 || d > maxDelay {
			return fmt.Errorf("a flaw's slew, lag, jitter, interval or delay is %v: it must be from 0 to %v", d, maxDelay)
		}
	}
	gyro, accel := f.GyroVibration, f.AccelVibration
	switch {
	case !flight.Between(f.Sag, 0, maxSag) || f.SagTime < 0:
		return fmt.Errorf("the battery sags by %g over %v: it must be from 0 to %g, over a time that is not negative", f.Sag, f.SagTime, maxSag)
	case !flight.Between(f.Link.Loss, 0, maxLoss):
		return fmt.Errorf("the link's loss is %g: it must be from 0 to %g", f.Link.Loss, maxLoss)
	case !flight.Finite(f.IMUOffset) || !flight.Finite(f.GyroBias):
		return errors.New("the IMU's offset and the gyro's bias must be finite")
	case !nonNegative(gyro.X, gyro.Y, gyro.Z, accel.X, accel.Y, accel.Z, f.Link.GyroCutoff, f.Position.Drift):
		return errors.New("vibration, the gyro's cut-off and the position's drift must be finite and not negative")
	}
	return nil
}
