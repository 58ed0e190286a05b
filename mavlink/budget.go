package mavlink

import (
	"fmt"
	"math"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// MinRate is the fewest samples a second that a vehicle can be controlled on.
const MinRate = 50

// usableShare of a serial line is planned for. The rest is for the streams that
// others need, and keeps the line's queue, and so its delay, short.
const usableShare = 0.85

var (
	attitudeID  = idOf[common.MessageAttitudeQuaternion]()
	imuID       = idOf[common.MessageHighresImu]()
	positionID  = idOf[common.MessageLocalPositionNed]()
	actuatorsID = idOf[common.MessageHilActuatorControls]()
)

// demand is one message at one rate.
type demand struct {
	id      uint32
	payload int     // bytes, at most
	rate    float64 // Hz
	unasked bool    // it comes without a request for its stream
}

// plan is everything that we need the autopilot to send.
type plan []demand

// newPlan plans for samples at rate, Hz. A lean plan slows all but the attitude.
func newPlan(rate float64, lean, hil bool) plan {
	imu, position, slow := rate, max(rate/2, MinRate), 10.0
	if lean {
		imu, position, slow = rate/2, max(rate/5, MinRate/2), 5
	}
	polls := 1 / pollEvery.Seconds()
	p := plan{
		// PX4 sends new streams in the order asked for, and these should precede the attitude that uses them.
		{id: imuID, payload: 63, rate: imu},
		{id: positionID, payload: 28, rate: position},
		{id: idOf[common.MessageOdometry](), payload: 233, rate: slow},
		{id: idOf[common.MessageEstimatorStatus](), payload: 42, rate: slow},
		{id: idOf[common.MessageExtendedSysState](), payload: 2, rate: slow},
		{id: idOf[common.MessageAttitudeTarget](), payload: 37, rate: 2 * slow},
		{id: idOf[common.MessageSysStatus](), payload: 43, rate: 2},
		{id: idOf[common.MessageCurrentMode](), payload: 9, rate: 5 * slow},
		{id: attitudeID, payload: 48, rate: rate},

		{id: heartbeatID, payload: 9, rate: polls + 1, unasked: true},
		{id: idOf[common.MessageCommandAck](), payload: 10, rate: polls, unasked: true},
		{id: idOf[common.MessageTimesync](), payload: 18, rate: 1 / probeEvery.Seconds(), unasked: true},
	}
	if hil {
		p = append(p, demand{id: actuatorsID, payload: 81, rate: 200, unasked: true})
	}
	return p
}

// bytes returns how many the plan needs each second.
func (p plan) bytes(signed bool) int {
	overhead := headerV2 + checksumSize
	if signed {
		overhead += signatureSize
	}
	var sum float64
	for _, d := range p {
		sum += float64(d.payload+overhead) * d.rate
	}
	return int(math.Ceil(sum))
}

// fitRate returns the fastest plan up to rate, Hz, that a line of baud can carry.
// A baud of 0 carries anything.
func fitRate(rate float64, baud int, hil, signed bool) (fitted float64, lean bool, err error) {
	usable := int(usableShare * float64(baud) / bitsPerByte)
	if baud == 0 || newPlan(rate, false, hil).bytes(signed) <= usable {
		return rate, false, nil
	}
	// Rates that divide the usual sensor rates give evenly spaced samples.
	for _, slower := range []float64{rate, 500, 250, 200, 125, 100, MinRate} {
		if slower <= rate && newPlan(slower, true, hil).bytes(signed) <= usable {
			return slower, true, nil
		}
	}
	return 0, false, fmt.Errorf("%w: %d baud carries %d bytes a second, of which %d can be used, and the least that will do, "+
		"%d samples a second, needs %d: set the port (SER_*_BAUD) and the URL to 921600 baud, or use USB",
		ErrTooSlow, baud, baud/bitsPerByte, usable, MinRate, newPlan(MinRate, true, hil).bytes(signed))
}
