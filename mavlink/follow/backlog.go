package follow

import (
	"slices"
	"strings"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const (
	// changeOver is the time that PX4 is given to start its own loops after our last body rate.
	changeOver = 200 * time.Millisecond
	// transferGap is longer than any pause within a transfer.
	transferGap = 2 * time.Second
	// longestBacklog is what a program that floods can send during a change-over.
	longestBacklog = 600
)

// transferIDs are the requests and answers for which PX4 goes to its storage or its shell.
var transferIDs = []uint32{
	mavlink.IDOf[common.MessageLogRequestList](), mavlink.IDOf[common.MessageLogRequestData](), mavlink.IDOf[common.MessageLogErase](),
	mavlink.IDOf[common.MessageLogRequestEnd](), mavlink.IDOf[common.MessageLogEntry](), mavlink.IDOf[common.MessageLogData](),
	mavlink.IDOf[common.MessageMissionRequestList](), mavlink.IDOf[common.MessageMissionCount](), mavlink.IDOf[common.MessageMissionClearAll](),
	mavlink.IDOf[common.MessageMissionRequest](), mavlink.IDOf[common.MessageMissionRequestInt](), mavlink.IDOf[common.MessageMissionAck](),
	mavlink.IDOf[common.MessageMissionItem](), mavlink.IDOf[common.MessageMissionItemInt](), mavlink.IDOf[common.MessageMissionSetCurrent](),
	mavlink.IDOf[common.MessageFileTransferProtocol](), mavlink.IDOf[common.MessageSerialControl](), mavlink.IDOf[common.MessageSetupSigning](),
}

var setParameterID = mavlink.IDOf[common.MessageParamSet]()

// slow reports whether a program's frame may keep PX4 from reading setpoints. One
// thread reads them and serves logs, files and missions, for up to a second at a time.
func slow(f mavlink.Frame) bool {
	if id := f.ID(); id != setParameterID && !slices.Contains(commandIDs, id) {
		return slices.Contains(transferIDs, id)
	}
	if m, ok := f.Message().(*common.MessageParamSet); ok {
		return strings.HasPrefix(m.ParamId, "MAV_") // which can stop it reading this link for good
	}
	cmd := command(f)
	return cmd.Command == common.MAV_CMD_REQUEST_STORAGE_INFORMATION ||
		cmd.Command == common.MAV_CMD_REQUEST_MESSAGE && messageID(cmd.Param1) == mavlink.IDOf[common.MessageStorageInformation]()
}

// backlog keeps slow requests from PX4 for as long as a body rate of ours is in force.
type backlog struct {
	waiting    []mavlink.Frame
	bodyRateAt time.Duration // when we last sent one, or may be about to; zero if never
	busyAt     time.Duration // when a transfer was last seen; zero if never
}

// within allows for a clock that has started again.
func within(span, then, now time.Duration) bool { return then > 0 && now >= then && now-then < span }

func (b *backlog) busy(now time.Duration) bool {
	return len(b.waiting) > 0 || within(transferGap, b.busyAt, now)
}

func (b *backlog) add(now time.Duration, f mavlink.Frame, held bool) bool {
	if held && !b.busy(now) {
		b.bodyRateAt = now
	}
	b.busyAt = now
	if len(b.waiting) == longestBacklog {
		return false
	}
	b.waiting = append(b.waiting, f.Clone())
	return true
}

// heard takes a message of PX4's, which may be answering someone else on our link.
func (b *backlog) heard(now time.Duration, id uint32) {
	if slices.Contains(transferIDs, id) {
		b.busyAt = now
	}
}

func (b *backlog) drain(now time.Duration, v *px4.Vehicle) {
	if len(b.waiting) == 0 || within(changeOver, b.bodyRateAt, now) {
		return
	}
	for _, f := range b.waiting {
		v.Forward(f, false)
	}
	b.waiting, b.busyAt = nil, now
}
