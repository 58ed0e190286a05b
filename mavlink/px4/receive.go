package px4

import (
	"errors"
	"io"
	"strings"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

const (
	probeEvery = 50 * time.Millisecond
	pollEvery  = 2 * probeEvery
)

// ErrRebooted says that the autopilot's clock has started again.
var ErrRebooted = errors.New("the autopilot rebooted")

// decodedIDs holds the messages worth decoding. The rest would only be garbage
// to collect, and the collector delays the control thread.
var decodedIDs = func() map[uint32]bool {
	ids := map[uint32]bool{
		heartbeatID: true, truthID: true, originID: true,
		mavlink.IDOf[common.MessageAutopilotVersion](): true, mavlink.IDOf[common.MessageParamValue](): true,
	}
	for _, d := range newPlan(MinRate, false, true) {
		ids[d.id] = ids[d.id] || !d.unsolicited && d.id != globalID
	}
	return ids
}()

// listener keeps the methods that the link calls out of a Vehicle's own.
type listener struct{ *Vehicle }

func (v listener) Ended() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.samples.End(io.EOF)
}

func (v listener) OnFrame(f mavlink.Frame, late bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.traffic.count(f)
	v.rateMonitor.heard(f.ID())
	if f.ID() == globalID {
		v.globalAt = stamp{v.status.Time, true}
	}
	if !decodedIDs[f.ID()] {
		return
	}
	switch msg := f.Message().(type) {
	case *common.MessageHeartbeat:
		if !late {
			v.status.describe(msg)
			v.heartbeats++
		}
	case *common.MessageCurrentMode:
		if !late {
			// Leaving Offboard unasked is a failsafe. The heartbeat that says so may be a second behind.
			if Mode(msg.IntendedCustomMode) == Offboard && v.status.Mode == Offboard && Mode(msg.CustomMode) != Offboard {
				v.status.setFailsafe(true)
			}
			v.status.Mode = Mode(msg.CustomMode)
		}
	case *common.MessageSysStatus:
		v.status.Ready = msg.OnboardControlSensorsHealth&common.MAV_SYS_STATUS_PREARM_CHECK != 0
		v.status.Pilot = msg.OnboardControlSensorsPresent&common.MAV_SYS_STATUS_SENSOR_RC_RECEIVER != 0
	case *common.MessageManualControl:
		v.sticks = sticks{*msg, stamp{v.status.Time, true}}
	case *common.MessageAutopilotVersion:
		v.status.identify(msg)
		v.estimator.clearsAllFlags = v.status.before(16)
		v.SetSimulated(v.status.Virtual())
	case *common.MessageGpsGlobalOrigin:
		v.truth.origin = msg
	case *common.MessageHilStateQuaternion:
		v.truth.note(msg, &v.estimator.state)
	case *common.MessageAttitudeQuaternion:
		v.noteAttitude(msg)
	default:
		v.estimator.note(msg)
	}
}

func (s *Status) describe(beat *common.MessageHeartbeat) {
	s.PX4 = beat.Autopilot == common.MAV_AUTOPILOT_PX4
	s.Type = strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(beat.Type.String(), "MAV_TYPE_")), "_", " ")
	switch beat.Type {
	case common.MAV_TYPE_QUADROTOR, common.MAV_TYPE_HEXAROTOR, common.MAV_TYPE_OCTOROTOR, common.MAV_TYPE_TRICOPTER,
		common.MAV_TYPE_DECAROTOR, common.MAV_TYPE_DODECAROTOR, common.MAV_TYPE_GENERIC_MULTIROTOR:
		s.Multicopter = true
	default:
		s.Multicopter = false
	}
	s.HIL = beat.BaseMode&common.MAV_MODE_FLAG_HIL_ENABLED != 0
	s.Armed = beat.BaseMode&common.MAV_MODE_FLAG_SAFETY_ARMED != 0
	s.setFailsafe(beat.SystemStatus == common.MAV_STATE_CRITICAL)
	// In HITL, v1.14 always says so, since its real outputs are locked down.
	s.Killed = beat.SystemStatus == common.MAV_STATE_FLIGHT_TERMINATION && (!s.HIL || !s.before(15))
	s.Mode = Mode(beat.CustomMode)
}

func (s *Status) setFailsafe(on bool) {
	on = on && s.Armed
	if on && !s.Failsafe {
		s.Failsafes++
	}
	s.Failsafe = on
}

func (v *Vehicle) noteAttitude(msg *common.MessageAttitudeQuaternion) {
	switch v.estimator.advance(msg) {
	case lateSample:
		v.CountLate()
		return
	case clockRestarted:
		// Until its next heartbeat, assume what is true of any autopilot that has just started.
		v.status.Rebooted, v.status.Armed, v.probed, v.handledAt = true, false, 0, 0
		v.truth = truth{}
		v.samples.End(ErrRebooted)
	case newSample:
		v.fresh, v.sampled = true, v.sampled+1
		v.rateMonitor.sampled(v.estimator.state.Time - v.status.Time)
	}
	v.status.Time = v.estimator.state.Time
	v.SetClock(v.status.Time)
	v.traffic.sampled(v.status.Time)
}

func (v *Vehicle) latest() flight.State {
	state := v.estimator.state
	switch {
	case v.status.Killed:
		state.Authority = flight.Disarmed
	case v.status.Ours():
		state.Authority = flight.Ours
	case v.status.Armed:
		state.Authority = flight.Theirs
	default:
		state.Authority = flight.Disarmed
	}
	return state
}

func (v listener) OnReadEnd(read time.Time) {
	v.mu.Lock()
	fresh, now := v.fresh, v.status.Time
	if fresh {
		v.samples.Put(sample{v.latest(), v.truth.at(&v.estimator.state), read, v.sampled})
	}
	v.fresh = false
	// While a loop takes the samples, it probes once its command has gone.
	unhandled := v.handledAt == 0 || now-v.handledAt > probeEvery
	if slowed := v.rateMonitor.slowed(max(now, v.estimator.accelAt.at)); slowed != nil {
		v.SendCommand(IntervalCommand(slowed.id, slowed.Ours))
	}
	v.mu.Unlock()
	if fresh && unhandled {
		v.probe(now)
	}
}

// probe sends whatever is due at the sample of this time.
func (v *Vehicle) probe(now time.Duration) {
	v.mu.Lock()
	last := v.probed
	due := now-last >= probeEvery
	requestLoopUpdate := due && v.loopUpdates > 0
	if due {
		v.probed, v.loopUpdates = now, max(0, v.loopUpdates-1)
	}
	v.mu.Unlock()
	if !due {
		return
	}
	v.Probe(now)
	if requestLoopUpdate {
		v.requestLoopUpdate()
	}
	if now/pollEvery != last/pollEvery {
		// A second between heartbeats is too long to go on believing that the vehicle is ours.
		v.Request(heartbeatID)
	}
	if now/time.Second != last/time.Second {
		v.Heartbeat()
	}
}
