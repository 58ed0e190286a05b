package mavlink

import (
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
		IDOf[common.MessageTimesync](), IDOf[common.MessageHilActuatorControls](), IDOf[common.MessageCommandAck](),
		IDOf[common.MessageParamValue](), IDOf[common.MessageAutopilotVersion](), IDOf[common.MessageStatustext](),
	}
)

func (l *Link) receive(p packet, from netip.AddrPort) {
	l.mu.Lock()
	ours := !p.unchecked && l.admit(p, from)
	late := ours && l.note(p)
	if !ours && !p.unchecked {
		l.overheard = true
		if l.joined {
			l.tally.add(&l.tally.Foreign)
		}
	}
	onLink := l.joined && from == l.from
	l.mu.Unlock()

	if ours {
		l.listener.Hear(Frame{p}, late)
	}
	if tap := l.tap.Load(); tap != nil && onLink {
		(*tap)(Frame{p})
	}
}

// note keeps what a frame of the peer's answers, and reports whether it was overtaken.
func (l *Link) note(p packet) (late bool) {
	l.tally.add(&l.tally.Frames)
	l.peer.Signed = p.signed
	// Messages without a time have only their number to show that they are out of date.
	behind := l.sequence - p.sequence
	late = behind > 0 && behind < reorderDepth
	if !late {
		l.sequence = p.sequence
	}
	if !slices.Contains(answerIDs, p.id) {
		return late
	}
	switch msg := p.decode().(type) {
	case *common.MessageTimesync:
		l.echoes.note(msg, l.peer.System)
	case *common.MessageHilActuatorControls:
		l.world.actuate(msg)
	default:
		l.answers.note(msg, l.peer.System)
	}
	return late
}

func (l *Link) caughtUp(read time.Time) {
	l.listener.CaughtUp(read)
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
	if !ok || beat.Autopilot == common.MAV_AUTOPILOT_INVALID || beat.Type == common.MAV_TYPE_GCS || p.system == 0 {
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

// forUs reports whether a reply is addressed to us or to all.
func forUs(targetSystem, targetComponent, system uint8) bool {
	return (targetSystem == 0 || targetSystem == system) && (targetComponent == 0 || targetComponent == ourComponent)
}
