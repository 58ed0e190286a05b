package standin

import (
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// stream is one message that is sent again and again.
type stream struct {
	id       uint32
	size     float64 // bytes on the wire
	standard float64 // Hz, as in PX4's onboard mode
	// source is how often there is something new to send; zero if always.
	source time.Duration
	build  func(*Vehicle) message.Message

	interval time.Duration // zero if it is off
	sent     time.Duration // when it was last due
	sample   time.Duration // the time of the sample that it last sent
}

// Message ids that the stream table treats specially.
const (
	heartbeatID  = 0
	quaternionID = 31
	actuatorsID  = 93
	odometryID   = 331
)

// newStreams lists the streams in the order in which PX4's onboard mode sends them.
func newStreams(sensorPeriod time.Duration) []stream {
	streams := []stream{
		{id: heartbeatID, size: 21, standard: 1, build: heartbeat},
		{id: 111, size: 30, standard: 10, build: timesync},
		{id: 105, size: 75, standard: 50, source: Step, build: highresIMU},
		{id: 32, size: 40, standard: 30, source: 2 * Step, build: localPosition},
		{id: 30, size: 40, standard: 100, source: Step, build: eulerAttitude},
		{id: odometryID, size: 245, standard: 30, source: 2 * Step, build: odometry},
		{id: quaternionID, size: 60, standard: 50, source: Step, build: quaternionAttitude},
		{id: 83, size: 49, standard: 10, source: Step, build: attitudeTarget},
		{id: 230, size: 54, standard: 1, source: 2 * Step, build: estimatorStatus},
		{id: 242, size: 72, standard: 0.5, build: home},
		{id: 106, size: 56, standard: 10, build: opticalFlow},
		{id: 245, size: 14, standard: 5, build: extendedState},
		{id: 33, size: 40, standard: 50, source: 2 * Step, build: globalPosition},
		{id: 141, size: 44, standard: 10, source: Step, build: altitude},
		{id: 69, size: 23, standard: 5, build: manualControl},
		{id: 436, size: 21, standard: 0.5, build: currentMode},
		{id: 4, size: 26, standard: 1, build: ping},
		{id: 1, size: 55, standard: 5, build: systemStatus},
		{id: 49, size: 32, build: origin},
		{id: 115, size: 76, source: Step, build: trueState},
		{id: 148, size: 90, build: version},
		{id: actuatorsID, size: 93, source: Step, build: hitlActuators},
	}
	for i := range streams {
		streams[i].setRate(streams[i].standard)
		if streams[i].source > 0 {
			streams[i].source = max(streams[i].source, sensorPeriod.Round(Step))
		}
	}
	return streams
}

func (s *stream) setRate(hz float64) {
	s.interval = 0
	if hz > 0 {
		s.interval = seconds(1 / hz)
	}
}

func (v *Vehicle) stream(id uint32) *stream {
	for i := range v.streams {
		if v.streams[i].id == id {
			return &v.streams[i]
		}
	}
	return nil
}

// Interval returns the interval that was asked of a message, or zero if it is off.
func (v *Vehicle) Interval(id uint32) time.Duration {
	if s := v.stream(id); s != nil {
		return s.interval
	}
	return 0
}

// SetInterval is what any program on the link can ask. It takes microseconds; 0 is the default rate, and less is off.
func (v *Vehicle) SetInterval(id uint32, interval float64) bool {
	s := v.stream(id)
	switch {
	case s == nil || id == heartbeatID:
		return false
	case interval == 0:
		s.setRate(s.standard)
	default:
		s.setRate(1e6 / interval)
	}
	return true
}

func (v *Vehicle) sendOnce(id uint32) bool {
	if s := v.stream(id); s != nil {
		if m := s.build(v); m != nil {
			v.send(m)
			return true
		}
	}
	return false
}

// slowdown is the factor by which every stream but the heartbeat is slowed, so
// that together they fit the link's data rate.
func (v *Vehicle) slowdown() float64 {
	factor := max(1, v.Faults.Slow)
	if v.cfg.DataRate == 0 {
		return factor
	}
	var demand float64
	for _, s := range v.streams {
		if s.interval > 0 {
			demand += s.size / s.interval.Seconds()
		}
	}
	return factor * max(1, min(20, demand/float64(v.cfg.DataRate)))
}

// sendStreams sends what is due, and reports whether that was the sample on
// which a controller ticks: the faster of the two attitude streams.
func (v *Vehicle) sendStreams() (sampled bool) {
	if v.Time < v.bootsAt {
		return false
	}
	v.sendTexts()
	ticksOn := v.stream(quaternionID)
	if o := v.stream(odometryID); ticksOn.interval == 0 || o.interval > 0 && o.interval < ticksOn.interval {
		ticksOn = o
	}
	slowdown := v.slowdown()
	for i := range v.streams {
		s := &v.streams[i]
		interval, since := s.interval, v.Time-s.sent
		if s.id != heartbeatID {
			interval = time.Duration(float64(interval) * slowdown)
		}
		early := s.sent > 0 && since < interval-450*time.Microsecond
		stale := s.source > 0 && (!v.estimator.aligned || v.sampledAt-s.sample <= s.source-Step)
		if interval == 0 || early || stale {
			continue
		}
		m := s.build(v)
		if m == nil {
			continue
		}
		v.send(m)
		// A stream that is a little late keeps its phase, and so its mean rate.
		s.sent += interval
		if since >= interval*3/2 || s.sent > v.Time+Step {
			s.sent = v.Time
		}
		s.sample, sampled = v.sampledAt, sampled || s == ticksOn
	}
	return sampled
}
