package mavlink

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/internal/plain"
)

const (
	textChunk = 50 // bytes in one STATUSTEXT
	textsKept = 16
)

// texts are the autopilot's latest warnings, joined from their chunks.
type texts struct {
	lines []string
	id    uint16
	next  uint8 // the chunk that would continue the last line
}

func (t *texts) add(m *common.MessageStatustext) {
	switch {
	case m.Severity > common.MAV_SEVERITY_WARNING:
	case m.ChunkSeq == 0:
		t.lines = append(t.lines[max(0, len(t.lines)+1-textsKept):], m.Text)
		t.id, t.next = m.Id, 1
	case m.Id == t.id && m.ChunkSeq == t.next && len(t.lines) > 0:
		t.lines[len(t.lines)-1] += m.Text
		t.next++
	}
}

// printable returns each different line once, with nothing that a terminal would obey.
func (t *texts) printable() (lines []string) {
	for _, line := range t.lines {
		line = plain.Line(strings.TrimSpace(line))
		if line != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Announce shows a line of text in ground stations and in PX4's log, as a
// warning or as information.
func (v *Vehicle) Announce(text string, warning bool) {
	msg := common.MessageStatustext{Severity: common.MAV_SEVERITY_INFO}
	if warning {
		msg.Severity = common.MAV_SEVERITY_WARNING
	}
	if len(text) >= textChunk {
		v.mu.Lock()
		v.announced = max(1, v.announced+1)
		msg.Id = v.announced
		v.mu.Unlock()
	}
	// A chunk that is not full ends the text, even if it has to be empty.
	for at := 0; at <= len(text); at += textChunk {
		chunk := msg
		chunk.Text, chunk.ChunkSeq = text[at:min(at+textChunk, len(text))], uint8(at/textChunk)
		v.say(&chunk)
	}
}

// Objections returns PX4's own reasons for not arming.
//
// PX4 puts them into words only on a link with a ground station, so we pose as
// one for a moment. That would satisfy PX4's check for a ground station and hide
// the loss of the real one, so it is done only on the ground, and only where no
// failsafe depends on it.
func (v *Vehicle) Objections(ctx context.Context) ([]string, error) {
	const noticed = 1200 * time.Millisecond // PX4 reviews who is on a link about once a second
	values, err := v.Parameters(ctx, "NAV_DLL_ACT")
	if err != nil {
		return nil, err
	}
	action, known := values["NAV_DLL_ACT"]
	if known && action == 0 && !v.Status().Armed {
		v.heartbeat(common.MAV_TYPE_GCS)
		if err := v.Sleep(ctx, noticed); err != nil {
			return nil, err
		}
		v.heartbeat(common.MAV_TYPE_GCS)
	}
	v.say(v.addressed(common.MessageCommandLong{Command: common.MAV_CMD_RUN_PREARM_CHECKS}))
	if err := v.Sleep(ctx, noticed/2); err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	lines := v.answers.texts.printable()
	if len(lines) == 0 && action != 0 {
		lines = []string{"NAV_DLL_ACT is set, so it needs a ground station, which will also show any other reason"}
	}
	return lines, nil
}
