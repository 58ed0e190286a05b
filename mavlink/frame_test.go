package mavlink

import (
	"bytes"
	"slices"
	"testing"

	"github.com/bluenviron/gomavlib/v3/pkg/streamwriter"
)

func TestOtherDialectsPassButAreNoMessage(t *testing.T) {
	known := framed(t, streamwriter.V2, nil, attitudes(1)...)[0]
	foreign := bytes.Clone(known)
	foreign[9] = 0x7f // the top of the id
	var got []Frame
	NewScanner(nil).Scan(slices.Concat(known, foreign, known), func(f Frame) { got = append(got, f.Clone()) })
	if len(got) != 3 || !bytes.Equal(got[1].Bytes(), foreign) || got[1].Message() != nil || got[2].Message() == nil {
		t.Errorf("got %+v", got)
	}
}

func TestForwardedFramesKeepTheirSenderAndGainOurSignature(t *testing.T) {
	key := &Key{1}
	var wire []byte
	NewScanner(nil).Scan(NewEncoder(nil).Append(nil, attitudes(1)[0], 245, 190, 7), func(f Frame) {
		wire = newEncoder(key, defaultComponent).append(nil, &forwardedFrame{f.p})
	})
	var system, component uint8
	NewScanner(key).Scan(wire, func(f Frame) { system, component = f.Sender() })
	if system != 245 || component != 190 {
		t.Errorf("it came from %d/%d", system, component)
	}
}
