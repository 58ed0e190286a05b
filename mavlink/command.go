package mavlink

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// attempts makes a request fail once in 27,000 on a link that loses a fifth of its frames.
const attempts = 10

var (
	// ErrRefused says that the autopilot heard a command and declined it.
	ErrRefused = errors.New("PX4 refused")

	errUnconfirmed = errors.New("PX4 did not confirm")
)

// SetMode changes the flight mode, and returns once a heartbeat shows it.
func (v *Vehicle) SetMode(ctx context.Context, mode Mode) error {
	err := v.insist(ctx, modeCommand(mode), attempts, func() bool { return v.status.Mode == mode })
	return failedTo("change to "+mode.String(), err)
}

// Arm starts the motors, and returns once a heartbeat shows it. The error for a
// refusal gives PX4's own reasons. It arms only in the given mode, since changing
// the mode is a pilot's way to object. After any error it may be armed all the same.
func (v *Vehicle) Arm(ctx context.Context, mode Mode) error {
	arm := common.MessageCommandLong{Command: common.MAV_CMD_COMPONENT_ARM_DISARM, Param1: 1}
	err := failedTo("arm", v.insist(ctx, arm, attempts, func() bool { return v.status.Armed || v.status.Mode != mode }))
	if now := v.Status(); err == nil && !now.Armed {
		return fmt.Errorf("not arming, since the mode changed to %v", now.Mode)
	} else if err == nil && now.Mode != mode {
		return fmt.Errorf("the mode changed to %v as the vehicle armed", now.Mode)
	}
	if errors.Is(err, ErrRefused) {
		if reasons, _ := v.Objections(ctx); len(reasons) > 0 {
			return fmt.Errorf("%w: %s", err, strings.Join(reasons, "; "))
		}
	}
	return err
}

// Disarm stops the motors, and returns once a heartbeat shows it. It is never
// forced: PX4 refuses unless it agrees that the vehicle has landed.
func (v *Vehicle) Disarm(ctx context.Context) error {
	disarm := common.MessageCommandLong{Command: common.MAV_CMD_COMPONENT_ARM_DISARM}
	return failedTo("disarm", v.insist(ctx, disarm, attempts, func() bool { return !v.status.Armed }))
}

// LeaveOffboard asks for each of modes in turn until the vehicle is seen to be
// in any mode but Offboard, and returns that mode. It thus never overrides a
// pilot or a failsafe that got there first.
func (v *Vehicle) LeaveOffboard(ctx context.Context, modes ...Mode) (Mode, error) {
	const (
		tries   = 4               // for each mode: they must fit in about a second
		absence = 5 * time.Second // that a silent link is given to come back
	)
	left := func() bool { return v.status.Mode != Offboard }
	heard := func() int {
		v.mu.Lock()
		defer v.mu.Unlock()
		return v.answers.heartbeats
	}
	var err error
	for _, mode := range modes {
		before := heard()
		err = v.insist(ctx, modeCommand(mode), tries, left)
		if errors.Is(err, errUnconfirmed) && heard() == before {
			// Asking on blind could override a pilot, so wait to hear where things stand.
			if back, _ := v.until(ctx, absence, func() bool { return v.answers.heartbeats > before }); !back {
				break
			}
			err = v.insist(ctx, modeCommand(mode), tries, left)
		}
		if err == nil {
			return v.Status().Mode, nil
		}
	}
	return Offboard, failedTo("leave Offboard", err)
}

func modeCommand(mode Mode) common.MessageCommandLong {
	return common.MessageCommandLong{
		Command: common.MAV_CMD_DO_SET_MODE,
		Param1:  float32(common.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED), Param2: float32(mode.main()), Param3: float32(mode.sub()),
	}
}

func request(id uint32) common.MessageCommandLong {
	return common.MessageCommandLong{Command: common.MAV_CMD_REQUEST_MESSAGE, Param1: float32(id)}
}

// insist repeats a command until done, which runs under v.mu, or a refusal.
// With a nil done, an acknowledgement is enough.
func (v *Vehicle) insist(ctx context.Context, cmd common.MessageCommandLong, tries int, done func() bool) error {
	var refused bool
	settled := func() bool {
		result, answered := v.answers.results[cmd.Command]
		if done != nil && done() {
			return true
		}
		refused = answered && result != common.MAV_RESULT_ACCEPTED
		return refused || answered && done == nil
	}
	v.mu.Lock()
	delete(v.answers.results, cmd.Command)
	needless := settled()
	v.mu.Unlock()
	if needless {
		return nil
	}
	for try := range tries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		cmd.Confirmation = uint8(try)
		v.say(v.addressed(cmd))
		switch ended, err := v.until(ctx, v.retryAfter(), settled); {
		case refused:
			return ErrRefused
		case ended || err != nil:
			return err
		}
	}
	return errUnconfirmed
}

func (v *Vehicle) retryAfter() time.Duration { return 200*time.Millisecond + v.Status().RoundTrip }

func (v *Vehicle) addressed(cmd common.MessageCommandLong) *common.MessageCommandLong {
	v.mu.Lock()
	defer v.mu.Unlock()
	cmd.TargetSystem, cmd.TargetComponent = v.status.System, v.component
	return &cmd
}

func failedTo(action string, err error) error {
	switch {
	case errors.Is(err, ErrRefused):
		return fmt.Errorf("%w to %s", err, action)
	case errors.Is(err, errUnconfirmed):
		return fmt.Errorf("%w the command to %s", err, action)
	}
	return err
}
