package identify

import (
	"cmp"
	"math"
	"slices"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// More flight than this narrows no interval, since the model's own error is then
// the larger. Keeping no more bounds the memory and the time of a fit.
const (
	chunkLength = 15 // s
	mostChunks  = 6
)

// fastestRate, Hz: faster samples are averaged, since no motor answers above half of it.
const fastestRate = 300.0

// excerpt is some of a log's free flight, by signal. A signal that is not kept has no parts.
type excerpt [flight.SignalCount]series

// chunk is a stretch of flight that is kept or dropped whole.
type chunk struct {
	excerpt
	start      float64 // s
	excitation float64 // rad²/s: the integral of the squared tilt rate, without vibration
}

// collector keeps the most excited chunks of a stream of samples.
type collector struct {
	rate     flight.Signal
	widths   [flight.SignalCount]int
	averages [flight.SignalCount]average
	chunks   []*chunk // the last is being filled
	tilting  [2]float64
	last     float64 // s: the time of the last body rate
}

// average turns each few samples into one.
type average struct {
	of, count   int
	first, time float64
	sum         reader.Value
}

// collect reads the log once.
func collect(t *trace.Trace, from source) (*excerpt, error) {
	c := collector{rate: from.rate}
	for _, signal := range []flight.Signal{
		from.command, from.rate, flight.SignalGyro, flight.SignalAccel, flight.SignalAttitude, flight.SignalVelocity,
		flight.SignalThrottle, flight.SignalThrust, flight.SignalTorque, flight.SignalRateSetpoint,
	} {
		if !t.Has(signal) {
			continue
		}
		c.widths[signal] = len(signal.Spec().Columns)
		if signal.Spec().Frame == flight.EachRotor {
			c.widths[signal] = t.Info.Rotors
		}
		c.averages[signal].of = int(math.Ceil(t.Rate(signal) / fastestRate))
	}
	err := t.Walk(func(s *reader.Sample) {
		if c.widths[s.Signal] > 0 && t.FliesFreely(s.Time) {
			c.add(s)
		}
	})
	return c.joined(), err
}

func (c *collector) add(s *reader.Sample) {
	a, value, time := &c.averages[s.Signal], s.Value[:c.widths[s.Signal]], s.Time.Seconds()
	measured := s.Signal <= flight.SignalVelocity || s.Signal == flight.SignalRotorSpeeds
	if measured {
		time -= s.Age.Seconds()
	}
	if s.Signal != flight.SignalVelocity && slices.ContainsFunc(value, math.IsNaN) {
		return
	}
	if a.count == 0 {
		a.first = time
	}
	a.count, a.time = a.count+1, a.time+time
	// A quaternion may change its sign from one sample to the next.
	if s.Signal == flight.SignalAttitude {
		a.sum, a.time = reader.Value{}, time*float64(a.count)
	}
	for i, v := range value {
		a.sum[i] += v
	}
	if a.count < a.of {
		return
	}
	for i := range value {
		a.sum[i] /= float64(a.count)
	}
	// A measurement stands for the middle of its interval, and a command holds from the start.
	time = a.first
	if measured {
		time = a.time / float64(a.count)
	}
	c.keep(s.Signal, time, a.sum[:len(value)])
	*a = average{of: a.of}
}

func (c *collector) keep(signal flight.Signal, time float64, value []float64) {
	const vibration = 0.05 // s: a low-pass filter this slow leaves the body's motion
	if len(c.chunks) == 0 || signal == c.rate && time >= c.chunks[len(c.chunks)-1].start+chunkLength {
		c.prune()
		next := &chunk{start: time}
		for signal, width := range c.widths {
			next.excerpt[signal] = newSeries(width)
		}
		c.chunks = append(c.chunks, next)
	}
	open := c.chunks[len(c.chunks)-1]
	kept := &open.excerpt[signal]
	// A burst beyond twice the log's own rate would fill the memory.
	if n := kept.len(); n > 0 && time <= kept.times[n-1] || n > int(2*chunkLength*fastestRate) {
		return
	}
	kept.add(time, value)
	if signal == c.rate {
		dt := flight.Clamp(time-c.last, 0, vibration)
		for axis := range c.tilting {
			c.tilting[axis] += filter.Approach(dt, vibration) * (value[axis] - c.tilting[axis])
			open.excitation += c.tilting[axis] * c.tilting[axis] * dt
		}
		c.last = time
	}
}

// prune drops the least excited chunk if there are too many.
func (c *collector) prune() {
	if len(c.chunks) > mostChunks {
		leastExcited := slices.MinFunc(c.chunks, func(a, b *chunk) int { return cmp.Compare(a.excitation, b.excitation) })
		c.chunks = slices.DeleteFunc(c.chunks, func(other *chunk) bool { return other == leastExcited })
	}
}

func (c *collector) joined() *excerpt {
	c.prune()
	var all excerpt
	for signal, width := range c.widths {
		all[signal] = newSeries(width)
		for _, part := range c.chunks {
			all[signal].extend(&part.excerpt[signal])
		}
	}
	return &all
}
