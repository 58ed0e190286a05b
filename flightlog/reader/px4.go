package reader

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// px4Source is one place where some release of PX4 logs a signal.
type px4Source struct {
	signal flight.Signal
	topic  string
	fields string // "name[n]" stands for the first n elements, and "name[n:]" for element n
	// convert, if set, makes the signal's value from the fields.
	convert func(*fieldValues)
}

// fieldValues holds a source's fields in order, and then the signal's value at its start.
type fieldValues Value

// px4Sources covers PX4 from 2016 on. A source applies if the topic has all its
// fields. Of those for one signal, the first that a log has data for is used.
var px4Sources = []px4Source{
	{flight.SignalAttitude, "vehicle_attitude", "q[4]", nil},
	{flight.SignalRate, "vehicle_angular_velocity", "xyz[3]", nil},
	{flight.SignalRate, "vehicle_attitude", "rollspeed pitchspeed yawspeed", nil},
	{flight.SignalGyro, "sensor_combined", "gyro_rad[3]", nil},
	{flight.SignalGyro, "sensor_combined", "gyro_rad_s[3]", nil},
	{flight.SignalAccel, "sensor_combined", "accelerometer_m_s2[3]", nil},
	{flight.SignalAccel, "vehicle_acceleration", "xyz[3]", nil},
	{flight.SignalPosition, "vehicle_local_position", "x y z xy_valid z_valid", maskInvalid},
	{flight.SignalPosition, "vehicle_local_position", "x y z", nil},
	{flight.SignalVelocity, "vehicle_local_position", "vx vy vz v_xy_valid v_z_valid", maskInvalid},
	{flight.SignalVelocity, "vehicle_local_position", "vx vy vz", nil},

	{flight.SignalAttitudeSetpoint, "vehicle_attitude_setpoint", "q_d[4] q_d_valid roll_body pitch_body yaw_body", quaternionOrEuler},
	{flight.SignalAttitudeSetpoint, "vehicle_attitude_setpoint", "q_d[4]", nil},
	{flight.SignalRateSetpoint, "vehicle_rates_setpoint", "roll pitch yaw", nil},
	{flight.SignalPositionSetpoint, "vehicle_local_position_setpoint", "x y z", nil},
	{flight.SignalYawSetpoint, "vehicle_local_position_setpoint", "yaw", nil},
	{flight.SignalVelocitySetpoint, "vehicle_local_position_setpoint", "vx vy vz", nil},

	// Releases that have both log actuator_controls_0 at the higher rate.
	{flight.SignalTorqueCommand, "actuator_controls_0", "control[3]", nil},
	{flight.SignalTorqueCommand, "vehicle_torque_setpoint", "xyz[3]", nil},
	{flight.SignalThrottle, "actuator_controls_0", "control[3:]", nil},
	{flight.SignalThrottle, "vehicle_thrust_setpoint", "xyz[2:]", func(v *fieldValues) { v[0] = 0 - v[0] }},

	{flight.SignalArmed, "actuator_armed", "armed", nil},
	{flight.SignalArmed, "vehicle_status", "arming_state", isEqual(2)},
	{flight.SignalAirborne, "vehicle_land_detected", "landed", isEqual(0)},
}

// resetCounters names the fields that count an estimator's jumps, by topic.
var resetCounters = map[string][]string{
	"vehicle_attitude":       {"quat_reset_counter"},
	"vehicle_local_position": {"xy_reset_counter", "z_reset_counter", "vxy_reset_counter", "vz_reset_counter"},
}

func maskInvalid(v *fieldValues) {
	if v[3] == 0 {
		v[0], v[1] = math.NaN(), math.NaN()
	}
	if v[4] == 0 {
		v[2] = math.NaN()
	}
}

func quaternionOrEuler(v *fieldValues) {
	if v[4] == 0 {
		*v = quaternion(flight.FromEuler(v[5], v[6], v[7]))
	}
}

func isEqual(want float64) func(*fieldValues) {
	return func(v *fieldValues) { v[0] = flag(v[0] == want) }
}

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

// find locates the source's fields in a topic.
func (p *px4Source) find(topic *ulog.Topic) (fields []ulog.Field, ok bool) {
	for name := range strings.FieldsSeq(p.fields) {
		paths := []string{strings.Replace(name, ":", "", 1)}
		if array, length, isArray := strings.Cut(name, "["); isArray && !strings.Contains(length, ":") {
			paths = nil
			for i := range int(length[0] - '0') {
				paths = append(paths, fmt.Sprintf("%s[%d]", array, i))
			}
		}
		for _, path := range paths {
			field, found := topic.Field(path)
			if !found {
				return nil, false
			}
			fields = append(fields, field)
		}
	}
	return fields, true
}

// px4Binding is a source as one topic of one file lays it out.
type px4Binding struct {
	*px4Source
	layout []ulog.Field
	rank   int // lower is better
	values fieldValues
}

func (u *ulogSource) px4Decoder(topic *ulog.Topic) func(*ulog.Record) {
	var bindings []px4Binding
	for i := range px4Sources {
		source := &px4Sources[i]
		// Further instances are spare sensors or a VTOL's wing.
		if source.topic != topic.Name || topic.Instance > 0 {
			continue
		}
		if layout, ok := source.find(topic); ok {
			bindings = append(bindings, px4Binding{px4Source: source, layout: layout, rank: i + 1})
		}
	}
	if len(bindings) == 0 {
		return nil
	}
	watch := u.px4Watcher(topic)
	measured, hasAge := topic.Field("timestamp_sample")
	return func(rec *ulog.Record) {
		var age time.Duration
		if hasAge {
			age = u.now - micros(uint64(measured.Int(rec.Data)))
			if age < 0 || age > time.Second {
				age = 0
			}
		}
		if watch != nil && !rec.Suspect {
			watch(rec.Data)
		}
		for i := range bindings {
			u.read(&bindings[i], rec, age)
		}
	}
}

func (u *ulogSource) read(b *px4Binding, rec *ulog.Record, age time.Duration) {
	best := &u.ranks[b.signal]
	if *best != 0 && *best < b.rank {
		return
	}
	s := Sample{Time: u.now, Age: age, Signal: b.signal}
	values := s.Value[:]
	if b.convert != nil {
		values = b.values[:]
	}
	for i, field := range b.layout {
		values[i] = field.Float(rec.Data)
	}
	if b.convert != nil {
		b.convert(&b.values)
		copy(s.Value[:len(b.signal.Spec().Columns)], values)
	}
	*best = b.rank
	u.emit(rec, &s, b.topic)
}

// px4Watcher returns what follows a topic's reset counters or vehicle type, or nil.
func (u *ulogSource) px4Watcher(topic *ulog.Topic) func(data []byte) {
	if kind, ok := topic.Field("system_type"); ok && topic.Name == "vehicle_status" {
		return func(data []byte) {
			if u.out.info.Vehicle == 0 {
				u.out.info.Vehicle = Vehicle(kind.Int(data))
			}
		}
	}
	var counters []ulog.Field
	for _, name := range resetCounters[topic.Name] {
		if field, ok := topic.Field(name); ok {
			counters = append(counters, field)
		}
	}
	if len(counters) == 0 {
		return nil
	}
	last := int64(-1)
	return func(data []byte) {
		var sum int64
		for _, counter := range counters {
			sum += counter.Int(data)
		}
		if last >= 0 && sum != last {
			u.resets++
			u.out.emit(&Sample{Time: u.now, Signal: flight.SignalResets, Value: Value{u.resets}}, "reset counters")
		}
		last = sum
	}
}
