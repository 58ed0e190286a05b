package px4

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"

	"github.com/flightctl/flightctl/mavlink"
)

// FuzzMessages goes behind the checksum, which a fuzzer of bytes seldom passes.
func FuzzMessages(f *testing.F) {
	for id := range decodedIDs {
		f.Add(id, bytes.Repeat([]byte{0xff}, 60), []byte{1})
	}
	known := map[uint32]bool{}
	for _, msg := range common.Dialect.Messages {
		known[msg.GetID()] = true
	}
	f.Fuzz(func(t *testing.T, id uint32, first, second []byte) {
		if !known[id] || max(len(first), len(second)) > math.MaxUint8 {
			return
		}
		reader, writer := io.Pipe()
		v, err := Open("pipe", mavlink.Options{Dial: func() (io.ReadWriteCloser, error) {
			return struct {
				io.ReadCloser
				io.Writer
			}{reader, io.Discard}, nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		defer v.Close()
		encoder := mavlink.NewEncoder(nil)
		wire := encoder.Append(nil, &common.MessageHeartbeat{Type: common.MAV_TYPE_QUADROTOR, Autopilot: common.MAV_AUTOPILOT_PX4}, 1, 1, 0)
		for i, payload := range [][]byte{first, second, first} {
			wire = encoder.Append(wire, &message.MessageRaw{ID: id, Payload: payload}, 1, 1, uint8(i+1))
		}
		_, _ = writer.Write(wire)
		_, _ = writer.Write(nil) // which waits for the next read
		if g := v.Ground(); v.Counters().Frames != 4 || g.Known && math.IsNaN(g.Height) {
			t.Errorf("%v, and a height of %g m", v.Counters(), g.Height)
		}
	})
}
