package record

import (
	"fmt"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// TickDecoder reads the tick topic without the header, for a reader of any ULog.
type TickDecoder struct {
	Output flight.Output // as far as the fields tell
	Rotors int           // that are commanded, with torque output

	last     entry
	bindings []slotBinding
}

// NewTickDecoder returns a decoder for the [TickTopic] of one file.
func NewTickDecoder(topic *ulog.Topic) *TickDecoder {
	d := &TickDecoder{}
	if _, ok := topic.Field("rate_command[0]"); ok {
		d.Output = flight.BodyRates
	}
	if _, ok := topic.Field("cmd_hold"); ok {
		d.Output = flight.PositionTarget // which has the same fields as AttitudeTarget
	}
	for rotor := range flight.MaxRotors {
		if _, ok := topic.Field(fmt.Sprintf("motor[%d]", rotor)); ok {
			d.Rotors++
		}
	}
	d.bindings = bindSlots(topic, tickSlots(&d.last, d.Output, flight.MaxRotors))
	return d
}

// Decode returns a message's tick, valid until the next call, or false if it fails its checksum.
func (d *TickDecoder) Decode(data []byte) (*flight.Tick, bool) {
	if !intact(data) {
		return nil, false
	}
	decodeSlots(data, d.bindings)
	return &d.last.Tick, true
}
