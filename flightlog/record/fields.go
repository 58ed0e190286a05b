package record

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// The topics of a recording. A tick's truth, if any, comes just before it.
const (
	TickTopic  = "flightctl_tick"
	truthTopic = "flightctl_truth"
)

// entry is a tick as it is stored.
type entry struct {
	flight.Tick
	timestamp uint64 // µs; never goes back, whatever time a bad sample claims
	index     uint64 // counts dropped ticks too
}

// slot ties one field of a topic to the values in an entry that it stores.
type slot struct {
	name   string
	values []any // pointers, all of one type
}

// rounded is a value that replay does not need to the last bit.
type rounded float64

// tickSlots lists the fields of the tick topic. Readers find them by name and
// take a missing one as zero, so fields may be added, but never renamed.
func tickSlots(e *entry, output flight.Output, rotors int) []slot {
	s, sp, cmd, st := &e.State, &e.Setpoint, &e.Command, &e.Status
	slots := []slot{
		scalar("timestamp", &e.timestamp), scalar("index", &e.index), scalar("scored", &e.Scored),

		scalar("time_ns", &s.Time), scalar("overdue_ns", &s.Overdue),
		rotation("q", &s.Attitude), vector("gyro", &s.Rate), vector("accel", &s.Accel),
		vector("pos", &s.Position), vector("vel", &s.Velocity), scalar("autopilot_throttle", &s.Throttle),
		vector("autopilot_rate_command", &s.RateCommand),
		scalar("airborne", &s.Airborne), scalar("valid", (*uint8)(&s.Valid)),
		scalar("authority", (*uint8)(&s.Authority)), scalar("resets", &s.Resets),

		scalar("sp_hold", (*uint8)(&sp.Hold)), scalar("sp_aerobatic", &sp.Aerobatic), scalar("sp_delegated", &sp.Delegated),
		rotation("sp_q", &sp.Attitude), vector("sp_rate", &sp.Rate), vector("sp_angacc", &sp.AngularAccel),
		vector("sp_angjerk", &sp.AngularJerk), scalar("sp_thrust", &sp.Thrust),
		vector("sp_pos", &sp.Position), vector("sp_vel", &sp.Velocity), vector("sp_acc", &sp.Accel),
		vector("sp_jerk", &sp.Jerk), vector("sp_snap", &sp.Snap),
		scalar("sp_yaw", &sp.Yaw), scalar("sp_yaw_rate", &sp.YawRate), scalar("sp_max_tilt", &sp.MaxTilt), scalar("sp_leeway", &sp.Leeway),

		scalar("supervision", (*uint8)(&st.Supervision)), scalar("reason", (*uint8)(&st.Reason)),
		scalar("share", &st.Share).single(), scalar("judged_airborne", &st.Airborne), scalar("learning", &st.Learning),
		scalar("yield", (*uint8)(&st.Yield)), scalar("failure", (*uint8)(&st.Failure)),
		scalar("gain_yield", &st.Gains.Yield).single(), scalar("gain_resonance", &st.Gains.Resonance).single(),
		scalar("gain_slew", &st.Gains.Slew).single(), scalar("gain_saturation", &st.Gains.Saturation).single(),
		scalar("gain_oscillation", &st.Gains.Oscillation).single(), scalar("drag_estimate", &st.Drag).single(),
		scalar("saturated", &st.Saturated), scalar("rejected", &st.Rejected),
		rotation("target_q", &st.Target).single(), vector("disturbance", &st.Disturbance).single(),
		vector("prediction", &st.Prediction).single(), vector("correction", &st.Correction).single(),
		vector("force_correction", &st.ForceCorrection).single(),
		vector("learned_force", &st.LearnedForce).single(), scalar("map_weight", &st.MapWeight).single(),
		scalar("hidden_norm", &st.HiddenNorm).single(), scalar("output_norm", &st.OutputNorm).single(),
		scalar("delay_ns", &st.Delay), array("response", st.Response[:]).single(),
		scalar("hover_throttle", &st.HoverThrottle).single(),
		vector("wind_estimate", &st.Wind).single(), scalar("wind_known", &st.WindKnown), array("wind_variance", st.WindVariance[:]).single(), scalar("identified", &st.Identified),

		scalar("latency_ns", &e.Latency), scalar("lateness_ns", &e.Lateness),
		scalar("thrust", &cmd.Thrust),
	}
	if output == flight.Torque {
		return append(slots, vector("torque", &cmd.Torque), array("motor", cmd.Motors[:rotors]))
	}
	slots = append(slots, vector("rate_command", &cmd.Rate), scalar("throttle", &cmd.Throttle))
	if output == flight.BodyRates {
		return slots
	}
	t := &cmd.Target
	return append(slots,
		scalar("cmd_hold", (*uint8)(&t.Hold)), rotation("cmd_q", &t.Attitude), vector("cmd_pos", &t.Position), vector("cmd_vel", &t.Velocity),
		vector("cmd_acc", &t.Accel), scalar("cmd_yaw", &t.Yaw), scalar("cmd_yaw_rate", &t.YawRate))
}

func truthSlots(e *entry) []slot {
	t := &e.Truth
	return []slot{
		scalar("timestamp", &e.timestamp), rotation("q", &t.Attitude).single(), vector("rate", &t.Rate).single(),
		vector("pos", &t.Position).single(), vector("vel", &t.Velocity).single(), vector("wind", &t.Wind).single(),
		vector("air_force", &t.AirForce).single(),
		array("motor", t.Motors[:]).single(), scalar("grounded", &t.Grounded),
		scalar("heat", &t.Heat), scalar("contact", &t.Contact).single(), vector("load", &t.Load).single(), scalar("kicked", &t.Kicked),
	}
}

func scalar(name string, value any) slot { return slot{name, []any{value}} }

func vector(name string, v *r3.Vec) slot { return slot{name, []any{&v.X, &v.Y, &v.Z}} }

func rotation(name string, q *flight.Rotation) slot {
	return slot{name, []any{&q.Real, &q.Imag, &q.Jmag, &q.Kmag}}
}

func array(name string, values []float64) slot {
	s := slot{name: name}
	for i := range values {
		s.values = append(s.values, &values[i])
	}
	return s
}

// single stores s in single precision.
func (s slot) single() slot {
	for i, v := range s.values {
		s.values[i] = (*rounded)(v.(*float64))
	}
	return s
}

func (s slot) kind() ulog.Type {
	switch s.values[0].(type) {
	case *float64:
		return ulog.Float64
	case *rounded:
		return ulog.Float32
	case *time.Duration:
		return ulog.Int64
	case *uint64:
		return ulog.Uint64
	case *bool:
		return ulog.Bool
	}
	return ulog.Uint8
}

// declare returns the fields of a topic's format.
func declare(slots []slot) []string {
	var fields []string
	for _, s := range slots {
		kind := s.kind().String()
		if len(s.values) > 1 {
			kind = fmt.Sprintf("%s[%d]", kind, len(s.values))
		}
		fields = append(fields, kind+" "+s.name)
	}
	return append(fields, "uint32_t crc32")
}

// encodeSlots lays slots out in b, as declare says. The checksum lets replay tell a
// damaged file from a changed law.
func encodeSlots(b []byte, slots []slot) []byte {
	b = b[:0]
	for _, s := range slots {
		for _, value := range s.values {
			switch v := value.(type) {
			case *float64:
				b = binary.LittleEndian.AppendUint64(b, math.Float64bits(*v))
			case *rounded:
				b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(*v)))
			case *time.Duration:
				b = binary.LittleEndian.AppendUint64(b, uint64(*v))
			case *uint64:
				b = binary.LittleEndian.AppendUint64(b, *v)
			case *uint8:
				b = append(b, *v)
			case *bool:
				b = append(b, 0)
				if *v {
					b[len(b)-1] = 1
				}
			}
		}
	}
	return binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// slotBinding ties one number of a topic in a file to the value that it fills.
type slotBinding struct {
	field ulog.Field
	value any
}

// bindSlots finds the slots in a topic by name, and leaves out those that it lacks.
func bindSlots(topic *ulog.Topic, slots []slot) []slotBinding {
	var found []slotBinding
	for _, s := range slots {
		for i, value := range s.values {
			path := s.name
			if len(s.values) > 1 {
				path = fmt.Sprintf("%s[%d]", s.name, i)
			}
			if field, ok := topic.Field(path); ok {
				found = append(found, slotBinding{field, value})
			}
		}
	}
	return found
}

func decodeSlots(data []byte, bindings []slotBinding) {
	for _, b := range bindings {
		switch v := b.value.(type) {
		case *float64:
			*v = b.field.Float(data)
		case *rounded:
			*v = rounded(b.field.Float(data))
		case *time.Duration:
			*v = time.Duration(b.field.Int(data))
		case *uint64:
			*v = uint64(b.field.Int(data))
		case *uint8:
			*v = uint8(b.field.Int(data))
		case *bool:
			*v = b.field.Int(data) != 0
		}
	}
}

// intact reports whether a message ends in the checksum of the rest of it.
func intact(b []byte) bool {
	end := len(b) - crc32.Size
	return end >= 0 && binary.LittleEndian.Uint32(b[end:]) == crc32.ChecksumIEEE(b[:end])
}
