package mavlink

import (
	"context"
	"errors"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// Attempts makes a request fail once in 27,000 on a link that loses a fifth of its frames.
const Attempts = 10

var (
	// ErrRefused says that the autopilot heard a command and declined it.
	ErrRefused = errors.New("the autopilot refused")
	// ErrUnconfirmed says that a command was not seen to take effect.
	ErrUnconfirmed = errors.New("the autopilot did not confirm")
)

// Command is a COMMAND_LONG. The link fills in its target.
type Command = common.MessageCommandLong

// SendCommand sends a command once.
func (l *Link) SendCommand(cmd Command) {
	peer := l.Peer()
	cmd.TargetSystem, cmd.TargetComponent = peer.System, peer.Component
	l.SendMessage(&cmd)
}

// Request asks once for the message with this id.
func (l *Link) Request(id uint32) {
	l.SendCommand(Command{Command: common.MAV_CMD_REQUEST_MESSAGE, Param1: float32(id)})
}

// RetryCommand repeats a command until done or a refusal. With a nil done, an
// acknowledgement is enough.
func (l *Link) RetryCommand(ctx context.Context, cmd Command, tries int, done func() bool) error {
	var refused bool
	settled := func() bool {
		if done != nil && done() {
			return true
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		result, answered := l.answers.results[cmd.Command]
		refused = answered && result != common.MAV_RESULT_ACCEPTED
		return refused || answered && done == nil
	}
	l.mu.Lock()
	delete(l.answers.results, cmd.Command)
	l.mu.Unlock()
	if settled() {
		return nil
	}
	for try := range tries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		cmd.Confirmation = uint8(try)
		l.SendCommand(cmd)
		switch ended, err := l.Watch(ctx, l.retryAfter(), settled); {
		case refused:
			return ErrRefused
		case ended || err != nil:
			return err
		}
	}
	return ErrUnconfirmed
}

func (l *Link) retryAfter() time.Duration {
	const answerTime = 200 * time.Millisecond // that a busy autopilot may take
	trip, _ := l.RoundTrip()
	return answerTime + trip
}
