package mavlink

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/internal/latest"
)

func TestTextsAreJoinedAndMadeSafe(t *testing.T) {
	var all texts
	for _, m := range []common.MessageStatustext{
		{Text: strings.Repeat("a", 50), Id: 1}, {Text: "b\t", Id: 1, ChunkSeq: 1}, {Text: "b\t", Id: 1, ChunkSeq: 1},
		{Text: "chatter", Severity: common.MAV_SEVERITY_INFO}, {Text: "\x1b[2Jc"}, {Text: "\x1b[2Jc"},
	} {
		all.add(&m)
	}
	if got, want := all.printable(), []string{strings.Repeat("a", 50) + "b", `\x1b[2Jc`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

type deaf struct{}

func (deaf) OnFrame(Frame, bool) {}
func (deaf) OnReadEnd(time.Time) {}
func (deaf) Ended()              {}

type hearing struct {
	deaf
	frame func()
}

func (h hearing) OnFrame(Frame, bool) { h.frame() }

func TestTheListenerHearsAnAnswerBeforeItsRequester(t *testing.T) {
	l := &Link{codec: newCodec(nil), transport: &datagrams{}, answers: newAnswers(), joined: true}
	var heard, early bool
	l.listener = hearing{frame: func() { heard, early = true, l.answers.firmware != nil }}
	l.receive(packet{id: IDOf[common.MessageAutopilotVersion](), v2: true, payload: []byte{1}}, netip.AddrPort{})
	if answered := l.answers.firmware != nil; !heard || !answered || early {
		t.Errorf("heard %v, answered %v, answered first %v", heard, answered, early)
	}
}

// FuzzMessages goes behind the checksum, which the decoder's fuzzer seldom passes.
func FuzzMessages(f *testing.F) {
	for _, id := range answerIDs {
		f.Add(id, bytes.Repeat([]byte{0xff}, 60), []byte{1})
	}
	f.Fuzz(func(t *testing.T, id uint32, first, second []byte) {
		v := &Link{codec: newCodec(nil), transport: &datagrams{}, listener: deaf{}, answers: newAnswers(), joined: true}
		v.world.actuators = latest.NewSlot[Actuators]()
		for _, payload := range [][]byte{first, second, first} {
			v.receive(packet{id: id, v2: true, payload: payload}, netip.AddrPort{})
			v.caughtUp(time.Time{})
		}
		for _, line := range v.answers.texts.printable() {
			if bytes.ContainsAny([]byte(line), "\x1b\r\n") {
				t.Errorf("%q is not safe to print", line)
			}
		}
		if a, err := v.world.NextActuators(0); err == nil && !(slices.Min(a.Motors[:]) >= 0 && slices.Max(a.Motors[:]) <= 1) {
			t.Errorf("motors %v", a.Motors)
		}
	})
}
