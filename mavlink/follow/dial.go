package follow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
)

// ErrURL is wrapped by the error for a URL that names no program.
var ErrURL = errors.New("use udpout://HOST:PORT, where the program listens")

// Resolve returns the address that a URL such as udpout://127.0.0.1:14540 names.
// An empty host, or the 0.0.0.0 that a program listens on, is this computer.
func Resolve(url string) (*net.UDPAddr, error) {
	place, ok := strings.CutPrefix(url, "udpout://")
	_, port, err := net.SplitHostPort(place)
	if number, badPort := strconv.ParseUint(port, 10, 16); !ok || err != nil || badPort != nil || number == 0 {
		return nil, fmt.Errorf("%q names no program: %w", url, ErrURL)
	}
	address, err := net.ResolveUDPAddr("udp", place)
	if err == nil && (address.IP == nil || address.IP.IsUnspecified()) {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address, err
}

// Dial opens a socket to a program. It hears nobody else, and is bound only to
// the interface that leads there, so a program on this computer opens nothing to
// the network. Writes never wait.
func Dial(ctx context.Context, address *net.UDPAddr) (io.ReadWriteCloser, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", address.String())
	if err != nil {
		return nil, err
	}
	// With nobody listening yet, the system may pick the program's own port for our end.
	if conn.LocalAddr().String() == address.String() {
		defer conn.Close()
		return Dial(ctx, address)
	}
	return newSocket(conn.(*net.UDPConn))
}
