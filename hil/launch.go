package hil

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/flightctl/flightctl/hil/sitl"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/follow"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// BootTimeout is how long SITL may take to connect once started, and then to send a heartbeat.
const BootTimeout = 30 * time.Second

// Accept waits at a TCP address for PX4 SITL to connect to its simulator.
func Accept(ctx context.Context, address string, timeout time.Duration) (net.Conn, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the simulator's port cannot be opened: %w: stop any other simulator, or choose another port with --simulator", err)
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := listener.(*net.TCPListener).SetDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	conn, err := listener.Accept()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fmt.Errorf("no autopilot connected to TCP %s within %v: start PX4 SITL with `make px4_sitl none_iris`, "+
			"or restart it if it has flown, since it connects only once", listener.Addr(), timeout)
	case err != nil:
		return nil, errors.Join(ctx.Err(), err)
	}
	return conn, nil
}

// firstSystem gives PX4 the id that programs are written for, whichever instance it is.
const firstSystem = "param set MAV_SYS_ID 1\n"

// Launch is [SITL] with a fresh PX4 of its own, from an existing build, which ends
// when the flight is closed. PX4 is minimal, as [sitl.Config] describes, unless the
// flight has a Speed: someone may then be watching from a ground station.
func Launch(ctx context.Context, build string, cfg Config) (*Flight, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	process, err := sitl.Start(sitl.Config{Build: build, Minimal: cfg.Speed == 0, Startup: firstSystem})
	if err != nil {
		return nil, err
	}
	options := mavlink.Options{Timeout: BootTimeout}
	if cfg.Follow != nil {
		options.Component = follow.Component
	}
	autopilot, err := px4.Open(process.ControlURL(), options)
	if err != nil {
		return nil, errors.Join(err, process.Close())
	}
	dispose := func() error { return errors.Join(autopilot.Close(), process.Close()) }
	conn, err := Accept(ctx, process.SimulatorAddress(), BootTimeout)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w\nPX4 last said:\n%s", err, process.ConsoleTail()), dispose())
	}
	return inLockstep(ctx, conn, autopilot, cfg, dispose)
}
