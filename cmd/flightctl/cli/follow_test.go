package cli

import (
	"bytes"
	"context"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

// followStandIn runs `fly --follow` on a stand-in in wind for as long as program
// runs, and checks that our law flew and that the vehicle ends on the ground.
func followStandIn(t *testing.T, address string, cfg standin.Config, program func(context.Context, *standin.Autopilot)) {
	t.Helper()
	t.Chdir(t.TempDir())
	link := standin.FreeAddress(t, "udp")
	// A loaded machine must not look like a program that has stopped.
	cfg.Wind, cfg.Seed, cfg.Params = 4, 101, map[string]float64{"COM_OF_LOSS_T": 5, "MPC_THR_HOVER": 0.75}
	autopilot := standin.Start(t, cfg, standin.DialUDP(t, link))

	ctx, interrupt := context.WithTimeout(t.Context(), 3*time.Minute)
	defer interrupt()
	var stdout, stderr bytes.Buffer
	exit := make(chan int)
	go func() {
		args := flyArgs([]string{"--connect", "udp://" + link, "--wait", "30s"}, "--airframe", "x500", "--follow", "udpout://"+address)
		code := run(ctx, args, nil, &stdout, &stderr)
		interrupt()
		exit <- code
	}()
	program(ctx, autopilot)
	interrupt()
	if code := <-exit; code != 0 {
		t.Fatalf("exit %d:\n%s%s", code, &stdout, &stderr)
	}
	result := decodeOutput[struct {
		Outcome string
		Landed  bool
		Error   float64 `json:"position_rms_m"`
		Follow  offboard.Followed
	}](t, stdout.String())
	vehicle := autopilot.Status()
	if result.Outcome != "completed" || !result.Landed || result.Follow.Seconds < 10 || result.Follow.Program.Malformed > 0 || !(result.Error > 0 && result.Error < 0.3) {
		t.Errorf("got %s%s", &stdout, &stderr)
	}
	if vehicle.Armings != 1 || vehicle.Failsafes > 0 || vehicle.Impact > 1.5 {
		t.Errorf("the vehicle ends as %+v", vehicle)
	}
}

// The sequence is that of examples/follow/survey.py, and of MAVSDK's and MAVROS's offboard examples.
func TestFollowAProgramFromArmingToLanding(t *testing.T) {
	p, address := standin.ListenProgram(t)
	followStandIn(t, address, standin.Config{Lockstep: true, Speed: 4}, func(ctx context.Context, autopilot *standin.Autopilot) {
		// await streams a setpoint until done.
		await := func(setpoint message.Message, done func(s standin.Status, seconds float64) bool) {
			for start := autopilot.Status().Time; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				p.Forget()
				p.Send(setpoint)
				if s := autopilot.Status(); done(s, (s.Time - start).Seconds()) {
					return
				}
			}
		}
		hover := standin.LocalSetpoint(r3.Vec{Z: -2})
		await(hover, func(s standin.Status, _ float64) bool { return s.Setpoints > 0 })
		p.SetMode(standin.Offboard)
		p.Command(common.MAV_CMD_COMPONENT_ARM_DISARM, 1)
		for _, waypoint := range []r3.Vec{{Z: -2}, {X: 3, Z: -3}, {X: 3, Y: 3, Z: -2}} {
			await(standin.LocalSetpoint(waypoint), func(s standin.Status, seconds float64) bool {
				return seconds > 3 && r3.Norm(r3.Sub(s.Truth.Position, waypoint)) < 0.3
			})
		}
		for _, north := range []float64{-2, 0} {
			await(standin.LocalSetpoint(standin.Free(), r3.Vec{X: north}), func(s standin.Status, seconds float64) bool {
				return seconds > 2 && math.Abs(s.Truth.Velocity.X-north) < 0.1
			})
		}
		p.Command(common.MAV_CMD_NAV_LAND)
		await(hover, func(s standin.Status, _ float64) bool { return !s.Armed })
		await(hover, func(_ standin.Status, seconds float64) bool { return seconds > 0.5 })
	})
}

func TestFollowThePymavlinkExample(t *testing.T) {
	if testing.Short() || exec.CommandContext(t.Context(), "python3", "-c", "import pymavlink").Run() != nil {
		t.Skip("it needs python3 with pymavlink, and is not short")
	}
	script, err := filepath.Abs("../../../examples/follow/survey.py")
	if err != nil {
		t.Fatal(err)
	}
	address := standin.FreeAddress(t, "udp")
	// It sends only when it has heard a position, so the clock cannot wait for its setpoints.
	followStandIn(t, address, standin.Config{Speed: 3}, func(ctx context.Context, _ *standin.Autopilot) {
		if out, err := exec.CommandContext(ctx, "python3", script, "--connect", "udpin:"+address).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	})
}

func TestFollowRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"--follow udpout://127.0.0.1:14540": "mavlink start -x -u 14580",
		"--follow udp://127.0.0.1:14541":    "use udpout://HOST:PORT",
		"--follow=":                         "use udpout://HOST:PORT",
		"--follow sticks --arm":             "--arm does not go with --follow",
		"--follow sticks hover":             "not both",
	} {
		var stderr bytes.Buffer
		if code := run(t.Context(), strings.Fields("fly --airframe x500 "+args), nil, io.Discard, &stderr); code != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d, %s", args, code, &stderr)
		}
	}
}
