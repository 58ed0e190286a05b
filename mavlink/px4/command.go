package px4

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/mavlink"
)

// SetMode changes the flight mode, and returns once a heartbeat shows it.
func (v *Vehicle) SetMode(ctx context.Context, mode Mode) error {
	err := v.RetryCommand(ctx, modeCommand(mode), mavlink.Attempts, func() bool { return v.Status().Mode == mode })
	return failedTo("change to "+mode.String(), err)
}

// Arm starts the motors, and returns once a heartbeat shows it. The error for a
// refusal gives PX4's own reasons. It arms only in the given mode, since changing
// the mode is a pilot's way to object. After any error it may be armed all the same.
func (v *Vehicle) Arm(ctx context.Context, mode Mode) error {
	arm := mavlink.Command{Command: common.MAV_CMD_COMPONENT_ARM_DISARM, Param1: 1}
	err := failedTo("arm", v.RetryCommand(ctx, arm, mavlink.Attempts, func() bool { return v.Status().Armed || v.Status().Mode != mode }))
	now := v.Status()
	if err == nil && !now.Armed {
		return fmt.Errorf("not arming, since the mode changed to %v", now.Mode)
	} else if err == nil && now.Mode != mode {
		return fmt.Errorf("the mode changed to %v as the vehicle armed", now.Mode)
	}
	if errors.Is(err, mavlink.ErrRefused) {
		if reasons, _ := v.ArmingFailures(ctx); len(reasons) > 0 {
			return fmt.Errorf("%w: %s", err, strings.Join(reasons, "; "))
		}
	}
	return err
}

// Disarm stops the motors, and returns once a heartbeat shows it. It is never
// forced: PX4 refuses unless it agrees that the vehicle has landed.
func (v *Vehicle) Disarm(ctx context.Context) error {
	disarm := mavlink.Command{Command: common.MAV_CMD_COMPONENT_ARM_DISARM}
	return failedTo("disarm", v.RetryCommand(ctx, disarm, mavlink.Attempts, func() bool { return !v.Status().Armed }))
}

// LeaveOffboard asks for each of modes in turn until the vehicle is seen to be
// in any mode but Offboard, and returns that mode. It thus never overrides a
// pilot or a failsafe that got there first.
func (v *Vehicle) LeaveOffboard(ctx context.Context, modes ...Mode) (Mode, error) {
	const (
		tries   = 4               // for each mode: they must fit in about a second
		absence = 5 * time.Second // that a silent link is given to come back
	)
	left := func() bool { return v.Status().Mode != Offboard }
	heard := func() int {
		v.mu.Lock()
		defer v.mu.Unlock()
		return v.heartbeats
	}
	var err error
	for _, mode := range modes {
		before := heard()
		err = v.RetryCommand(ctx, modeCommand(mode), tries, left)
		if errors.Is(err, mavlink.ErrUnconfirmed) && heard() == before {
			if v.Stopped() != nil {
				break
			}
			// Asking on with no answer could override a pilot, so wait to hear where things stand.
			if back, _ := v.Watch(ctx, absence, func() bool { return heard() > before }); !back {
				break
			}
			err = v.RetryCommand(ctx, modeCommand(mode), tries, left)
		}
		if err == nil {
			return v.Status().Mode, nil
		}
	}
	return Offboard, failedTo("leave Offboard", err)
}

func modeCommand(mode Mode) mavlink.Command {
	return mavlink.Command{
		Command: common.MAV_CMD_DO_SET_MODE,
		Param1:  float32(common.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED), Param2: float32(mode.main()), Param3: float32(mode.sub()),
	}
}

func failedTo(action string, err error) error {
	switch {
	case errors.Is(err, mavlink.ErrRefused):
		return fmt.Errorf("%w to %s", err, action)
	case errors.Is(err, mavlink.ErrUnconfirmed):
		return fmt.Errorf("%w the command to %s", err, action)
	}
	return err
}

// ArmingFailures returns PX4's own reasons for not arming.
//
// PX4 puts them into words only on a link with a ground station, so we identify as
// one for a moment. That would satisfy PX4's check for a ground station and hide
// the loss of the real one, so it is done only on the ground, and only where no
// failsafe depends on it.
func (v *Vehicle) ArmingFailures(ctx context.Context) ([]string, error) {
	const noticed = 1200 * time.Millisecond // PX4 reviews who is on a link about once a second
	values, err := v.Parameters(ctx, "NAV_DLL_ACT")
	if err != nil {
		return nil, err
	}
	action, known := values["NAV_DLL_ACT"]
	if known && action == 0 && !v.Status().Armed {
		v.HeartbeatAs(common.MAV_TYPE_GCS)
		if err := v.Sleep(ctx, noticed); err != nil {
			return nil, err
		}
		v.HeartbeatAs(common.MAV_TYPE_GCS)
	}
	v.ForgetWarnings()
	v.requestLoopUpdate() // which makes it run its checks, and report them
	if err := v.Sleep(ctx, noticed/2); err != nil {
		return nil, err
	}
	lines := v.Warnings()
	if len(lines) == 0 && action != 0 {
		lines = []string{"NAV_DLL_ACT is set, so it needs a ground station, which will also show any other reason"}
	}
	return lines, nil
}
