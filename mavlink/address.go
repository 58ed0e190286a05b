package mavlink

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const defaultBaud = 921600

// address is a parsed link URL.
type address struct {
	scheme string // udp, tcp or serial
	place  string // host:port, or a device
	baud   int    // of a serial port
	system uint8  // the vehicle to choose; 0 for the first heard
}

// ErrURL is wrapped by the error for a URL that names no link.
var ErrURL = errors.New("use udp://HOST:PORT, tcp://HOST:PORT or serial:///dev/ttyACM0?baud=921600")

var windowsPort = regexp.MustCompile(`^/?(?i:COM)\d+$`)

func parseAddress(text string) (address, error) {
	bad := func(format string, args ...any) (address, error) {
		return address{}, fmt.Errorf("the link %q %s: %w", text, fmt.Sprintf(format, args...), ErrURL)
	}
	target, query, _ := strings.Cut(text, "?")
	scheme, place, hasScheme := strings.Cut(target, "://")
	if !hasScheme && (strings.HasPrefix(target, "/") || windowsPort.MatchString(target)) {
		scheme, place = "serial", target
	}
	a := address{scheme: scheme, place: place}
	switch scheme {
	case "udp", "tcp":
		host, port, err := net.SplitHostPort(place)
		if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
			return bad("needs a host and a port up to 65535")
		}
		if host == "" {
			a.place = net.JoinHostPort("127.0.0.1", port)
		}
	case "serial":
		if place == "" {
			return bad("names no device")
		}
		if windowsPort.MatchString(place) {
			a.place = strings.TrimPrefix(place, "/")
		}
		a.baud = defaultBaud
	default:
		return bad("is of no known kind")
	}

	options, err := url.ParseQuery(query)
	if err != nil {
		return bad("has options that do not parse")
	}
	for name, values := range options {
		n, err := strconv.Atoi(values[0])
		valid := err == nil && len(values) == 1 && n > 0
		switch {
		case name == "baud" && scheme == "serial" && valid && n <= 100_000_000:
			a.baud = n
		case name == "system" && valid && n <= 255:
			a.system = uint8(n)
		default:
			return bad("has the option %q, where only system=1 to 255 and a serial port's baud=N are known", name+"="+values[0])
		}
	}
	return a, nil
}

func (a address) String() string { return a.scheme + "://" + a.place }
