package px4

import (
	"fmt"
	"math"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/mavlink"
)

// MinRate is the fewest samples a second that a vehicle can be controlled on.
const MinRate = 50

// usableShare of a serial line is planned for. The rest is for the streams that
// others need, and keeps the line's queue, and so its delay, short.
const usableShare = 0.85

var (
	heartbeatID = mavlink.IDOf[common.MessageHeartbeat]()
	attitudeID  = mavlink.IDOf[common.MessageAttitudeQuaternion]()
	imuID       = mavlink.IDOf[common.MessageHighresImu]()
	positionID  = mavlink.IDOf[common.MessageLocalPositionNed]()
	globalID    = mavlink.IDOf[common.MessageGlobalPositionInt]()
	actuatorsID = mavlink.IDOf[common.MessageHilActuatorControls]()
)

// UsableBytes returns how many a second are planned for on a serial line.
func UsableBytes(baud int) int { return int(usableShare * float64(baud) / mavlink.BitsPerByte) }

// streamRequest is one message at one rate.
type streamRequest struct {
	id          uint32
	payload     int     // bytes, at most
	rate        float64 // Hz
	essential   bool    // control cannot go on without it
	unsolicited bool    // it comes without a request for its stream
}

// plan is everything that we need the autopilot to send.
type plan []streamRequest

// newPlan plans for samples at rate, Hz. A reduced plan slows all but the attitude.
func newPlan(rate float64, reduced, hil bool) plan {
	imu, position, slow, resets := rate, max(rate/2, MinRate), 10.0, 10.0
	if reduced {
		imu, position, slow, resets = rate/2, max(rate/5, MinRate/2), 5, 2
	}
	target := max(position, MinRate) // at which PX4's own loops run
	if reduced && rate < 2*MinRate {
		target = 2 * slow
	}
	polls := 1 / pollEvery.Seconds()
	p := plan{
		// PX4 sends new streams in the order asked for, and these should precede the attitude that uses them.
		{id: imuID, payload: 63, rate: imu, essential: true},
		{id: positionID, payload: 28, rate: position, essential: true},
		{id: mavlink.IDOf[common.MessageOdometry](), payload: 233, rate: resets},
		{id: mavlink.IDOf[common.MessageEstimatorStatus](), payload: 42, rate: slow, essential: true},
		{id: mavlink.IDOf[common.MessageExtendedSysState](), payload: 2, rate: slow, essential: true},
		{id: mavlink.IDOf[common.MessageAltitude](), payload: 32, rate: slow, essential: true},
		{id: mavlink.IDOf[common.MessageManualControl](), payload: 30, rate: slow / 2},
		{id: globalID, payload: 28, rate: 1},
		{id: mavlink.IDOf[common.MessageOpticalFlowRad](), payload: 44, rate: 1},
		{id: mavlink.IDOf[common.MessageAttitudeTarget](), payload: 37, rate: target},
		{id: mavlink.IDOf[common.MessageSysStatus](), payload: 43, rate: 2},
		{id: mavlink.IDOf[common.MessageCurrentMode](), payload: 9, rate: 5 * slow},
		{id: attitudeID, payload: 48, rate: rate, essential: true},

		{id: heartbeatID, payload: 9, rate: polls + 1, unsolicited: true},
		{id: mavlink.IDOf[common.MessageCommandAck](), payload: 10, rate: polls, unsolicited: true},
		{id: mavlink.IDOf[common.MessageTimesync](), payload: 18, rate: 1 / probeEvery.Seconds(), unsolicited: true},
	}
	if hil {
		p = append(p, streamRequest{id: actuatorsID, payload: 81, rate: 200, unsolicited: true})
	}
	return p
}

// bytes returns how many the plan needs each second.
func (p plan) bytes(signed bool) int {
	var sum float64
	for _, d := range p {
		sum += float64(mavlink.FrameSize(d.payload, signed)) * d.rate
	}
	return int(math.Ceil(sum))
}

// fitRate returns the rate to ask for: the slowest that gives wanted, Hz, or else
// the fastest that a line of baud can carry. A baud of 0 carries anything. It
// divides the sensors' rate, since PX4 makes any other of uneven gaps, or halves it.
func fitRate(wanted, sensors float64, baud int, hil, signed bool) (fitted float64, reduced bool, err error) {
	const rounding = 1e-3
	usable := UsableBytes(baud)
	every := max(1, math.Floor(sensors/wanted+rounding))
	if baud == 0 {
		return max(wanted, sensors/every), false, nil
	}
	if newPlan(sensors/every, false, hil).bytes(signed) <= usable {
		return sensors / every, false, nil
	}
	for ; sensors/every >= MinRate; every++ {
		if newPlan(sensors/every, true, hil).bytes(signed) <= usable {
			return sensors / every, true, nil
		}
	}
	return 0, false, fmt.Errorf("%w: %d baud carries %d bytes a second, of which %d can be used, and the least that will do, "+
		"%d samples a second, needs %d: set the port (SER_*_BAUD) and the URL to 921600 baud, or use USB",
		ErrTooSlow, baud, baud/mavlink.BitsPerByte, usable, MinRate, newPlan(MinRate, true, hil).bytes(signed))
}
