package mavlink

import (
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"

	"github.com/flightctl/flightctl/flight"
)

const (
	probeEvery   = 50 * time.Millisecond
	pollEvery    = 2 * probeEvery
	tripsKept    = 19
	maxOthers    = 255
	reorderDepth = 32 // frames
)

// ErrRebooted says that the autopilot's clock has started again.
var ErrRebooted = errors.New("the autopilot rebooted")

var errClosed = errors.New("the link is closed")

// sender tells autopilots apart, even two that share a system id.
type sender struct {
	from   netip.AddrPort
	system uint8
}

func idOf[M any, P interface {
	*M
	message.Message
}]() uint32 {
	return P(nil).GetID()
}

var heartbeatID = idOf[common.MessageHeartbeat]()

// understood holds the messages worth decoding. The rest would only be garbage
// to collect, and the collector delays the control thread.
var understood = func() map[uint32]bool {
	ids := map[uint32]bool{
		idOf[common.MessageParamValue](): true, idOf[common.MessageAutopilotVersion](): true, idOf[common.MessageStatustext](): true,
	}
	for _, d := range newPlan(MinRate, false, true) {
		ids[d.id] = true
	}
	return ids
}()

func (v *Vehicle) receive(p packet, from netip.AddrPort) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.admit(p, from) {
		if v.overheard = true; v.joined {
			v.tally.add(&v.tally.Foreign)
		}
		return
	}
	v.tally.add(&v.tally.Frames)
	v.traffic.count(p)

	// Messages without a time have only their number to show that they are out of date.
	behind := v.sequence - p.sequence
	late := behind > 0 && behind < reorderDepth
	if !late {
		v.sequence = p.sequence
	}
	if !understood[p.id] {
		return
	}
	switch msg := p.decode().(type) {
	case *common.MessageHeartbeat:
		if !late {
			v.status.describe(msg)
			v.answers.heartbeats++
		}
	case *common.MessageCurrentMode:
		if !late {
			v.status.Mode = Mode(msg.CustomMode)
		}
	case *common.MessageSysStatus:
		v.status.Ready = msg.OnboardControlSensorsHealth&common.MAV_SYS_STATUS_PREARM_CHECK != 0
	case *common.MessageAttitudeQuaternion:
		v.noteAttitude(msg)
	case *common.MessageTimesync:
		v.echoed(msg)
	case *common.MessageHilActuatorControls:
		v.world.actuate(msg)
	default:
		v.estimator.note(msg)
		v.answers.note(msg, v.status.System)
	}
}

// admit reports whether p is from our vehicle, joining the first autopilot heard.
func (v *Vehicle) admit(p packet, from netip.AddrPort) bool {
	ours := v.joined && from == v.peer && p.system == v.status.System
	if ours || p.id != heartbeatID {
		return ours && p.component == v.component
	}
	beat, ok := p.decode().(*common.MessageHeartbeat)
	if !ok || beat.Autopilot == common.MAV_AUTOPILOT_INVALID || beat.Type == common.MAV_TYPE_GCS || p.system == 0 {
		return false
	}
	if v.joined || v.address.system != 0 && p.system != v.address.system {
		if len(v.others) < maxOthers {
			v.others[sender{from, p.system}] = true
		}
		return false
	}
	v.joined, v.peer, v.status.System, v.component, v.sequence = true, from, p.system, p.component, p.sequence
	v.encoder.join(p)
	v.link.answer(from)
	return true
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
	s.Failsafe = s.Armed && beat.SystemStatus == common.MAV_STATE_CRITICAL
	s.Mode = Mode(beat.CustomMode)
}

func (v *Vehicle) noteAttitude(msg *common.MessageAttitudeQuaternion) {
	switch v.estimator.advance(msg) {
	case lateSample:
		v.tally.add(&v.tally.Late)
		return
	case clockRestarted:
		// Until its next heartbeat, assume what is true of any autopilot that has just started.
		v.status.Rebooted, v.status.Armed, v.probed, v.attended = true, false, 0, 0
		v.samples.end(ErrRebooted)
	case newSample:
		v.fresh, v.sampled = true, v.sampled+1
	}
	v.status.Time = v.estimator.state.Time
	v.traffic.sampled(v.status.Time)
}

func (v *Vehicle) latest() flight.State {
	state := v.estimator.state
	switch {
	case v.status.Ours():
		state.Authority = flight.Ours
	case v.status.Armed:
		state.Authority = flight.Theirs
	default:
		state.Authority = flight.Disarmed
	}
	return state
}

func (v *Vehicle) caughtUp(read time.Time) {
	v.mu.Lock()
	fresh, now := v.fresh, v.status.Time
	if fresh {
		v.samples.put(sample{v.latest(), read, v.sampled})
	}
	v.fresh = false
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
	// While a loop takes the samples, it probes once its command has gone.
	unattended := v.attended == 0 || now-v.attended > probeEvery
	v.mu.Unlock()
	if fresh && unattended {
		v.probe(now)
	}
}

// probe sends whatever is due at the sample of this time.
func (v *Vehicle) probe(now time.Duration) {
	v.mu.Lock()
	last, system, component := v.probed, v.status.System, v.component
	due := now-last >= probeEvery
	if due {
		v.probed = now
	}
	v.mu.Unlock()
	if !due {
		return
	}
	// The answer carries PX4's clock at the arrival of this, and so the whole delay of a command.
	v.say(&common.MessageTimesync{Ts1: int64(now), TargetSystem: system, TargetComponent: component})
	if now/pollEvery != last/pollEvery {
		// A second between heartbeats is too long to go on believing that the vehicle is ours.
		v.say(v.addressed(request(heartbeatID)))
	}
	if now/time.Second != last/time.Second {
		v.heartbeat(common.MAV_TYPE_ONBOARD_CONTROLLER)
	}
}

func (v *Vehicle) echoed(msg *common.MessageTimesync) {
	switch {
	case !forUs(msg.TargetSystem, msg.TargetComponent, v.status.System):
	case msg.Ts1 < 0:
		v.answers.barrier = max(v.answers.barrier, -msg.Ts1)
	case msg.Ts1 > 0 && msg.Ts1 <= int64(v.probed) && msg.Tc1 >= msg.Ts1:
		v.trips = append(v.trips[max(0, len(v.trips)+1-tripsKept):], time.Duration(msg.Tc1-msg.Ts1))
	}
}

// forUs reports whether a reply is addressed to us or to all.
func forUs(targetSystem, targetComponent, system uint8) bool {
	return (targetSystem == 0 || targetSystem == system) && (targetComponent == 0 || targetComponent == ourComponent)
}
