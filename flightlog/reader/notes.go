package reader

import (
	"strings"
	"time"
)

func (r *Reader) message(at time.Duration, severity int, text string) {
	if len(r.info.Messages) == maxListed {
		r.unlisted++
		return
	}
	r.info.Messages = append(r.info.Messages, Message{Severity: severity, Text: clipped(text)})
	r.timeline.add(&Sample{Time: at, Signal: messageNote, Value: Value{float64(len(r.info.Messages) - 1)}})
}

// parameter takes a parameter's first value, or a later one that may be a change.
func (r *Reader) parameter(at time.Duration, name string, value float64) {
	name = clipped(name)
	current, known := r.current[name]
	switch {
	case known && current == value:
		return
	case !known && len(r.current) < maxListed:
		r.info.Parameters[name] = value
	case known && len(r.info.Changes) < maxListed:
		r.info.Changes = append(r.info.Changes, Change{Name: name, Value: value})
		r.timeline.add(&Sample{Time: at, Signal: changeNote, Value: Value{float64(len(r.info.Changes) - 1)}})
	default:
		r.unlisted++
		return
	}
	r.current[name] = value
}

func clipped(text string) string {
	return strings.Clone(strings.TrimRight(text[:min(len(text), maxText)], "\x00\t\r\n "))
}
