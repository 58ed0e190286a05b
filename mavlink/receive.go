package mavlink

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

const (
	maxOthers    = 255
	reorderDepth = 32 // frames
)

var errClosed = errors.New("the link is closed")

// sender tells autopilots apart, even two that share a system id.
type sender struct {
	from   netip.AddrPort
	system uint8
}

// IDOf returns the id of a type of message.
func IDOf[M any, P interface {
	*M
	message.Message
}]() uint32 {
	return P(nil).GetID()
}

var (
	heartbeatID = IDOf[common.MessageHeartbeat]()

	// answerIDs are the messages that the link itself decodes.
	answerIDs = []uint32{
		IDOf[common.MessageTimesync](), IDOf[common.MessagePing](), IDOf[common.MessageMessageInterval](),
		IDOf[common.MessageHilActuatorControls](), IDOf[common.MessageCommandAck](),
		IDOf[common.MessageParamValue](), IDOf[common.MessageAutopilotVersion](), IDOf[common.MessageStatustext](),
	}
)

func (l *Link) receive(p packet, from netip.AddrPort) {
	if p.stale {
		l.challenge(p, from)
		return
	}
	l.mu.Lock()
	ours := !p.unchecked && l.admit(p, from)
	late := ours && l.count(p)
	if !ours && !p.unchecked {
		l.heardOthers = true
		if l.joined {
			l.tally.add(&l.tally.Foreign)
		}
	}
	onLink := l.joined && from == l.from
	l.mu.Unlock()

	if ours {
		// The listener comes first, so that a requester finds the status that goes with its answer.
		l.listener.OnFrame(Frame{p}, late)
		l.noteAnswer(p)
	}
	if tap := l.tap.Load(); tap != nil && onLink {
		(*tap)(Frame{p})
	}
}

// challenge answers a heartbeat whose signature is old. PX4 has no date but the
// newest that it has heard, so a live one then catches up, and a replay cannot.
func (l *Link) challenge(p packet, from netip.AddrPort) {
	if p.id == heartbeatID && l.Peer().System == 0 {
		l.transport.answer(from)
		l.Heartbeat()
	}
}

// count tallies a frame of the peer's, and reports whether it was overtaken.
func (l *Link) count(p packet) (late bool) {
	l.tally.add(&l.tally.Frames)
	l.peer.Signed = p.signed
	// Messages without a time have only their number to show that they are out of date.
	behind := l.sequence - p.sequence
	late = behind > 0 && behind < reorderDepth
	l.answers.lossy = l.answers.lossy || behind != 0 && p.sequence != l.sequence+1
	if !late {
		l.sequence = p.sequence
	}
	return late
}

// noteAnswer keeps what a frame of the peer's answers.
func (l *Link) noteAnswer(p packet) {
	if !slices.Contains(answerIDs, p.id) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch msg := p.decode().(type) {
	case *common.MessageTimesync:
		l.echoes.timesync(msg)
		l.pauses.told = time.Duration(cmp.Or(msg.Tc1, msg.Ts1)) // in an answer, or in a question of its own
	case *common.MessagePing:
		if msg.TargetSystem != 0 && l.forUs(msg.TargetSystem, msg.TargetComponent) {
			l.echoes.answered(time.Duration(msg.TimeUsec)*time.Microsecond, l.Clock())
		}
	case *common.MessageCommandAck:
		if l.forUs(msg.TargetSystem, msg.TargetComponent) && msg.Result != common.MAV_RESULT_IN_PROGRESS {
			l.answers.results[msg.Command] = msg.Result
		}
	case *common.MessageHilActuatorControls:
		l.world.actuate(msg)
	default:
		l.answers.note(msg)
	}
}

func (l *Link) caughtUp(read time.Time) {
	l.listener.OnReadEnd(read)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// admit reports whether p is from our vehicle, joining the first autopilot heard.
func (l *Link) admit(p packet, from netip.AddrPort) bool {
	ours := l.joined && from == l.from && p.system == l.peer.System
	if ours || p.id != heartbeatID {
		return ours && p.component == l.peer.Component
	}
	beat, ok := p.decode().(*common.MessageHeartbeat)
	if !ok || !isVehicle(beat, p.component) || p.system == 0 {
		return false
	}
	if l.joined || l.address.system != 0 && p.system != l.address.system {
		if len(l.others) < maxOthers {
			l.others[sender{from, p.system}] = true
		}
		return false
	}
	l.joined, l.from, l.peer.System, l.peer.Component, l.sequence = true, from, p.system, p.component, p.sequence
	l.encoder.join(p)
	l.transport.answer(from)
	return true
}

// isVehicle tells an autopilot's heartbeat from those of the gimbals, trackers
// and computers around it, which may put anything in the autopilot field.
func isVehicle(beat *common.MessageHeartbeat, component uint8) bool {
	switch beat.Type {
	case common.MAV_TYPE_GCS, common.MAV_TYPE_ANTENNA_TRACKER, common.MAV_TYPE_ONBOARD_CONTROLLER, common.MAV_TYPE_GIMBAL,
		common.MAV_TYPE_ADSB, common.MAV_TYPE_CAMERA, common.MAV_TYPE_CHARGING_STATION, common.MAV_TYPE_FLARM,
		common.MAV_TYPE_SERVO, common.MAV_TYPE_ODID, common.MAV_TYPE_BATTERY, common.MAV_TYPE_PARACHUTE, common.MAV_TYPE_LOG,
		common.MAV_TYPE_OSD, common.MAV_TYPE_IMU, common.MAV_TYPE_GPS, common.MAV_TYPE_WINCH, common.MAV_TYPE_ILLUMINATOR:
		return false
	case common.MAV_TYPE_GENERIC: // an autopilot with no airframe yet, or a program that filled in nothing
		if beat.Autopilot == common.MAV_AUTOPILOT_GENERIC {
			return false
		}
	}
	// The ids from the first camera's up are all assigned to accessories.
	return beat.Autopilot != common.MAV_AUTOPILOT_INVALID && component < uint8(common.MAV_COMP_ID_CAMERA)
}

// forUs reports whether a reply is addressed to us or to all.
func (l *Link) forUs(system, component uint8) bool {
	return (system == 0 || system == l.peer.System) && (component == 0 || component == l.encoder.component)
}
