package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/mavlink/follow"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/sim/scenario"
)

const followSticks = "sticks"

// followFlag is --follow.
type followFlag struct{ source string }

func (f *followFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.source, "follow", "",
		"fly live setpoints until Ctrl-C, from this `source`: udpout://HOST:PORT, where a program listens, or "+followSticks)
	completeWith(cmd, "follow", []string{followSticks, "udpout://127.0.0.1:14540"})
}

// resolve returns what to follow, or nil without the flag. The scenario s then
// gives only the world. url is that of the vehicle's link.
func (f *followFlag) resolve(cmd *cobra.Command, s *scenario.Scenario, url string) (*offboard.Follow, error) {
	given := cmd.Flags().Changed
	if !given("follow") {
		return nil, nil
	}
	for _, planned := range []string{"arm", "height", "trajectory", "aerobatics"} {
		if given(planned) {
			return nil, usagef("--%s does not go with --follow: the program or the pilot arms, takes off and chooses the path", planned)
		}
	}
	s.Name, s.ScoredOn = "follow", scenario.Position
	live := &offboard.Follow{}
	if given("duration") {
		live.Duration = s.Duration
	}
	if f.source == followSticks {
		return live, nil
	}
	address, err := follow.Resolve(f.source)
	switch {
	case errors.Is(err, follow.ErrURL):
		return nil, usagef("--follow: %v, or %s", err, followSticks)
	case err != nil:
		return nil, fmt.Errorf("--follow: %w", err)
	case listensOn(url, address):
		return nil, usagef("the program and flightctl cannot both listen on port %d. Leave that to the program, and move PX4: in SITL's shell, run\n"+
			"  mavlink stop -u 14580\n  mavlink start -x -u 14580 -r 4000000 -f -m onboard -o 14541\nand give flightctl udp://127.0.0.1:14541 in place of %s", address.Port, url)
	}
	live.Program = func(ctx context.Context) (io.ReadWriteCloser, error) { return follow.Dial(ctx, address) }
	return live, nil
}

// component returns the id that we must have on the vehicle's link, or zero for the usual one.
func (f *followFlag) component() uint8 {
	if f.source == "" {
		return 0
	}
	return follow.Component
}

// listensOn reports whether what is sent to address would come back on the link at url.
func listensOn(url string, address *net.UDPAddr) bool {
	place, isUDP := strings.CutPrefix(url, "udp://")
	if !isUDP {
		return false
	}
	place, _, _ = strings.Cut(place, "?")
	own, err := net.ResolveUDPAddr("udp", place)
	return err == nil && own.Port == address.Port && (address.IP.IsLoopback() || address.IP.Equal(own.IP))
}
