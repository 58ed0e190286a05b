package hil_test

import (
	"context"
	"io"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/sim/scenario"
)

// creep flies a program that keeps its setpoint half a metre ahead, and returns its top speed, m/s.
func creep(t *testing.T, law string) (fastest float64, followed *offboard.Followed) {
	t.Helper()
	const arming, creeping, end = 2 * time.Second, 20 * time.Second, 32 * time.Second
	program, conn := standin.NewProgram(t)
	cfg := config(t, "hover", law, 0)
	cfg.Follow = &offboard.Follow{Duration: end, Program: func(context.Context) (io.ReadWriteCloser, error) { return conn, nil }}
	cfg.Speed = 10
	var start, due time.Duration
	var once sync.Once
	r := flyRealSITL(t, cfg, func(tick *flight.Tick) {
		s := &tick.State
		once.Do(func() { start = s.Time })
		if s.Time < due {
			return
		}
		due = s.Time + 50*time.Millisecond
		program.Forget()
		goal := r3.Vec{Z: -5}
		if s.Time-start > creeping {
			goal.X, fastest = s.Position.X+0.5, max(fastest, tick.Truth.Velocity.X)
		}
		program.Send(standin.LocalSetpoint(goal))
		if s.Authority == flight.Disarmed && s.Time-start > arming {
			program.SetMode(standin.Offboard)
			program.Command(common.MAV_CMD_COMPONENT_ARM_DISARM, 1)
		}
	})
	if r.err != nil || !r.Outcome.Completed() {
		t.Fatalf("%s: %v, error %v", law, r.Outcome, r.err)
	}
	return fastest, r.Followed
}

func TestRealSITLAnswersAProgramAsPX4Does(t *testing.T) {
	px4test.Build(t)
	theirs, _ := creep(t, scenario.StockLaw)
	if ours, followed := creep(t, controller.DefaultLaw); math.Abs(ours/theirs-1) > 0.25 || followed.Seconds < 15 {
		t.Errorf("%.2f m/s, against PX4's %.2f; %v", ours, theirs, followed)
	}
}
