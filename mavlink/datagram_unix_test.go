//go:build unix

package mavlink

import (
	"cmp"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/streamwriter"
)

// untilCaughtUp counts the frames that come before the first sample would be flown.
type untilCaughtUp struct {
	frames, first int
}

func (u *untilCaughtUp) receive(packet, netip.AddrPort) { u.frames++ }
func (u *untilCaughtUp) caughtUp(time.Time)             { u.first = cmp.Or(u.first, u.frames) }

func TestBacklogIsReadToItsEnd(t *testing.T) {
	link, err := listen("127.0.0.1:0", newCodec(nil))
	if err != nil {
		t.Fatal(err)
	}
	defer link.close()
	write := link.writerTo(link.conn.LocalAddr().(*net.UDPAddr).AddrPort())
	for _, frame := range framed(t, streamwriter.V2, nil, attitudes(30)...) {
		if err := write(frame); err != nil {
			t.Fatal(err)
		}
	}
	time.Sleep(100 * time.Millisecond) // not every loopback delivers within the write
	var r untilCaughtUp
	if link.readHere(&r, time.Second); r.first != 30 {
		t.Errorf("caught up after %d of 30 frames", r.first)
	}
}
