package hil

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// ErrNotSimulated is wrapped by the error for an autopilot that is not known to
// be flying our simulator. It may have propellers on, and is never armed.
var ErrNotSimulated = errors.New("refusing to arm")

const (
	// clockSlack allows for telemetry at its default rate, and for a pause in the samples.
	clockSlack = 250 * time.Millisecond
	// estimatorTimeout is how long SITL may take to send its first attitude.
	estimatorTimeout = 30 * time.Second
)

// checkHITL refuses a board that does not say that its outputs are simulated.
func checkHITL(status px4.Status) error {
	if !status.HIL {
		return fmt.Errorf("%w system %d: it does not report HITL mode, so its motors may be real: "+
			"take the propellers off, set SYS_HITL to 1, choose a HITL airframe (SYS_AUTOSTART 1001) and reboot it", ErrNotSimulated, status.System)
	}
	return nil
}

// checkClock refuses a vehicle that does not keep the simulator's time, as SITL does.
func (s *simulator) checkClock(ctx context.Context) error {
	if _, err := s.autopilot.Wait(ctx, estimatorTimeout, func(status px4.Status) bool { return status.Time > 0 }); err != nil {
		return err
	}
	// The simulator may be running fast, so its clock is read on both sides of the vehicle's.
	before := s.snapshot().now
	if _, err := s.autopilot.Wait(ctx, clockSlack, func(status px4.Status) bool { return status.Time >= before }); err != nil {
		return err
	}
	status, after := s.autopilot.Status(), s.snapshot().now
	if status.Time < before-clockSlack || status.Time > after+clockSlack {
		return s.notOurSimulation(fmt.Sprintf("its clock reads %.1f s and the simulator's %.1f s", status.Time.Seconds(), after.Seconds()))
	}
	return nil
}

// checkSensors refuses a vehicle whose gyro is not the simulator's.
func (s *simulator) checkSensors(ctx context.Context) error {
	r := &gyroChallenge{verdict: make(chan bool, 1)}
	s.update(func(state *shared) { state.challenge = r })
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case solved := <-r.verdict:
		switch status := s.autopilot.Status(); {
		case solved:
			return nil
		case status.HIL:
			return fmt.Errorf("%w system %d: it does not follow the simulator's gyro: "+
				"set SYS_HITL to 1 (2 is its own simulator) and SENS_BOARD_ROT to 0, and reboot it", ErrNotSimulated, status.System)
		}
		return s.notOurSimulation("it does not follow the simulator's gyro")
	}
}

func (s *simulator) notOurSimulation(why string) error {
	return fmt.Errorf("%w system %d on %s: %s, so it is not the PX4 that connected to the simulator, and may be a real vehicle: "+
		"stop whatever else sends to that port, such as a MAVLink router", ErrNotSimulated, s.autopilot.Status().System, s.autopilot.Address(), why)
}

const (
	challengeRate    = 0.06                  // rad/s: six times the gyro's noise, and a turn of 0.2°
	challengeHalfBit = 48 * time.Millisecond // of a bit
	challengeStreak  = 20                    // bits in a row, which a guess gets once in a million
	challengeLimit   = 80                    // bits in all
)

// gyroChallenge writes random bits into the yaw gyro of the vehicle at rest, and reads
// them back from the autopilot's telemetry. Each is a turn one way and then the
// other, so it leaves the heading as it was. The bits come from no seed: another
// flight with the same one must not pass.
type gyroChallenge struct {
	verdict chan bool
	over    bool

	halves, streak int
	until          time.Duration // the end of this half
	rate           float64       // rad/s, written in it
	first          float64       // rad/s, read at the end of the bit's first half
}

// step takes the yaw rate that the autopilot last reported, and returns what to add to the gyro.
func (r *gyroChallenge) step(now time.Duration, reported float64) float64 {
	if r.over || now < r.until {
		return r.rate
	}
	r.until = now + challengeHalfBit
	r.halves++
	if r.halves%2 == 0 {
		r.first, r.rate = reported, -r.rate
		return r.rate
	}
	// The difference cancels the gyro's bias. In full it is twice the rate.
	r.streak++
	if r.rate == 0 || !flight.Between((reported-r.first)/r.rate, 1, 3) {
		r.streak = 0
	}
	r.over = r.streak == challengeStreak || r.halves > 2*challengeLimit
	if r.over {
		r.rate = 0
		r.verdict <- r.streak == challengeStreak
	} else {
		r.rate = challengeRate * float64(2*rand.IntN(2)-1)
	}
	return r.rate
}
