package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const defaultLink = "udp://127.0.0.1:14540"

// longestPause is how long a simulation is waited for. To PX4, a paused Gazebo and a closed one are the same.
const longestPause = 10 * time.Minute

// linkFlags are the flags of every command that talks to a real vehicle.
type linkFlags struct {
	url     string
	keyFile string
	wait    time.Duration
	system  uint8

	component uint8 // our own id, if not the usual one
}

func (f *linkFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "connect", defaultLink, "`URL` of the link: udp://HOST:PORT (listens), tcp://HOST:PORT or serial:///dev/ttyACM0?baud=921600")
	flags.Var(pathIn(&f.keyFile), "key", "sign MAVLink with the key in this `file`, 64 hexadecimal digits, and refuse what is not signed")
	flags.Uint8Var(&f.system, "system", 0, "talk to the autopilot whose system id is `N` (default: the first heard)")
	flags.DurationVar(&f.wait, "wait", 5*time.Second, "how long to wait for an autopilot, and at least for its estimator")
}

// connect opens the link and waits for an autopilot.
func (f *linkFlags) connect(ctx context.Context) (*px4.Vehicle, error) {
	v, err := f.open()
	if err != nil {
		return nil, err
	}
	if err := v.Await(ctx); err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

func (f *linkFlags) open() (*px4.Vehicle, error) {
	if f.wait <= 0 {
		return nil, usagef("--wait is %v: give a time such as 30s", f.wait)
	}
	opts := mavlink.Options{Timeout: f.wait, Pause: longestPause, System: f.system, Component: f.component}
	if f.keyFile != "" {
		var err error
		if opts.Key, err = mavlink.ReadKey(f.keyFile); err != nil {
			return nil, err
		}
	}
	v, err := px4.Open(f.url, opts)
	if errors.Is(err, mavlink.ErrURL) {
		err = usageError{err}
	}
	return v, err
}
