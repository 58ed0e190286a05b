package mavlink

import (
	"math"
	"slices"
	"strings"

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
		t.lines = keepLast(t.lines, m.Text, textsKept)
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
func (l *Link) Announce(text string, warning bool) {
	l.mu.Lock()
	l.announced = max(1, l.announced+1)
	id := l.announced
	l.mu.Unlock()
	for _, chunk := range StatusText(text, warning, id) {
		l.SendMessage(chunk)
	}
}

// StatusText returns the messages that carry a text. The id, not zero, ties a long one's together.
func StatusText(text string, warning bool, id uint16) (chunks []*common.MessageStatustext) {
	msg := common.MessageStatustext{Severity: common.MAV_SEVERITY_INFO}
	if warning {
		msg.Severity = common.MAV_SEVERITY_WARNING
	}
	if len(text) >= textChunk {
		msg.Id = id
	}
	// A chunk that is not full ends the text, even if it has to be empty.
	for at := 0; at <= len(text); at += textChunk {
		chunk := msg
		chunk.Text, chunk.ChunkSeq = text[at:min(at+textChunk, len(text))], uint8(at/textChunk)
		chunks = append(chunks, &chunk)
	}
	return chunks
}

// Warnings returns the autopilot's latest warnings, each once, and safe to print.
func (l *Link) Warnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.answers.texts.printable()
}

// ForgetWarnings drops the warnings so far.
func (l *Link) ForgetWarnings() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers.texts = texts{}
}

// Publish sends a value for ground stations to plot. Names are cut at 10 bytes.
func (l *Link) Publish(name string, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	l.SendMessage(&common.MessageNamedValueFloat{TimeBootMs: uint32(l.Clock().Milliseconds()), Name: name, Value: float32(value)})
}
