package mavlink

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// answers holds the autopilot's replies until their requesters read them.
type answers struct {
	results        map[common.MAV_CMD]common.MAV_RESULT
	parameters     map[string]*common.MessageParamValue // only those asked for; nil until answered
	parameterSyncs int                                  // times that the first parameter has come
	intervals      map[uint32]time.Duration
	firmware       *Version
	texts          texts
	lossy          bool // some frame has been lost, so a silence proves little
}

func newAnswers() answers {
	return answers{
		results: map[common.MAV_CMD]common.MAV_RESULT{}, parameters: map[string]*common.MessageParamValue{},
		intervals: map[uint32]time.Duration{},
	}
}

func (a *answers) note(msg message.Message) {
	switch m := msg.(type) {
	case *common.MessageParamValue:
		if _, asked := a.parameters[m.ParamId]; asked {
			a.parameters[m.ParamId] = m
		}
		if m.ParamIndex == 0 {
			a.parameterSyncs++
		}
	case *common.MessageMessageInterval:
		a.intervals[uint32(m.MessageId)] = time.Duration(max(0, m.IntervalUs)) * time.Microsecond
	case *common.MessageAutopilotVersion:
		a.firmware = new(Version(m.FlightSwVersion))
	case *common.MessageStatustext:
		a.texts.add(m)
	}
}

// Version is a firmware's major, minor and patch numbers and its maturity, a byte each.
type Version uint32

// Release returns the version that comes before all others of a release.
func Release(major, minor uint8) Version { return Version(major)<<24 | Version(minor)<<16 }

// Known is false for a firmware that was built without its tags.
func (v Version) Known() bool { return v >= Release(0, 1) }

func (v Version) String() string {
	stage := ""
	if kind := uint8(v); kind != math.MaxUint8 {
		stage = [...]string{"-dev", "-alpha", "-beta", "-rc"}[kind/64]
	}
	return fmt.Sprintf("%d.%d.%d%s", uint8(v>>24), uint8(v>>16), uint8(v>>8), stage)
}

// Firmware asks the autopilot what it runs. It returns [ErrUnconfirmed] if no answer comes.
func (l *Link) Firmware(ctx context.Context) (firmware Version, err error) {
	err = l.ask(ctx, func() { l.Request(IDOf[common.MessageAutopilotVersion]()) }, func() bool {
		if l.answers.firmware != nil {
			firmware = *l.answers.firmware
		}
		return l.answers.firmware != nil
	})
	return firmware, err
}

// Interval asks how often a message is now streamed. It is zero for one that is
// off, or is sent whenever it changes.
func (l *Link) Interval(ctx context.Context, id uint32) (interval time.Duration, err error) {
	l.mu.Lock()
	delete(l.answers.intervals, id)
	l.mu.Unlock()
	question := Command{Command: common.MAV_CMD_GET_MESSAGE_INTERVAL, Param1: float32(id)}
	err = l.ask(ctx, func() { l.SendCommand(question) }, func() (answered bool) {
		interval, answered = l.answers.intervals[id]
		return answered
	})
	return interval, err
}

// ask repeats a question until answered, which runs under l.mu. An autopilot
// that is still starting sends heartbeats before it answers, and is given time.
func (l *Link) ask(ctx context.Context, question func(), answered func() bool) error {
	for try, began := 0, time.Now(); try < Attempts || l.mayBeStarting() && time.Since(began) < l.timeout; try++ {
		question()
		if done, err := l.until(ctx, l.retryAfter(), answered); done || err != nil {
			return err
		}
	}
	return ErrUnconfirmed
}
