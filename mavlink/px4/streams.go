package px4

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

// ErrTooSlow is wrapped by the error for a link that cannot carry [MinRate].
var ErrTooSlow = errors.New("the link is too slow to control on")

// ErrNoAnswer says that the autopilot is heard, but answers nothing.
var ErrNoAnswer = errors.New("the autopilot is heard but does not answer: check the wire to its receive pin, " +
	"and whether it requires a signing key (MAV_SIGN_CFG)")

func orNoAnswer(err error) error {
	if errors.Is(err, mavlink.ErrUnconfirmed) {
		return ErrNoAnswer
	}
	return err
}

// ErrNoAttitude says that the autopilot answers, but streams no attitude.
var ErrNoAttitude = errors.New("the autopilot sends no attitude: its estimator is not running, so check its sensors")

// enough is the share of a planned rate that counts as getting it.
const enough = 0.85

// Streams is what the autopilot was measured to send, on its own clock.
type Streams struct {
	Attitude float64       // Hz
	IMU      float64       // Hz
	Position float64       // Hz
	Sensors  float64       // Hz: the most that its estimator gives
	Interval time.Duration // between samples: a median, which lost frames do not move
	Bytes    float64       // a second, of all messages
	Slowed   int           // streams of other programs' that had to make room

	delivered float64 // share of the frames that PX4 sent
}

// traffic counts what arrives during a measurement.
type traffic struct {
	frames      map[uint32]int
	bytes       int
	heard, sent int // frames, the second by their sequence numbers
	sequence    uint8
	first, last time.Duration
	intervals   []time.Duration // kept until full
}

func newTraffic(samples int) traffic {
	return traffic{frames: map[uint32]int{}, intervals: make([]time.Duration, 0, samples)}
}

func (t *traffic) count(f mavlink.Frame) {
	t.frames[f.ID()]++
	t.bytes += len(f.Bytes())
	step := int(int8(f.Sequence() - t.sequence))
	if t.heard == 0 {
		step = 1
	}
	if step > 0 { // and not repeated or overtaken
		t.sent, t.sequence = t.sent+step, f.Sequence()
	}
	t.heard++
}

func (t *traffic) sampled(at time.Duration) {
	if t.first == 0 {
		t.first = at
	} else if len(t.intervals) < cap(t.intervals) {
		t.intervals = append(t.intervals, at-t.last)
	}
	t.last = at
}

// SetStreams asks for a sample every period, or as often as the sensors and the
// link allow, and measures what comes. It slows no stream unless too little does.
// From then on it asks again for any that another program slows.
// [Vehicle.Close] undoes all this.
func (v *Vehicle) SetStreams(ctx context.Context, period time.Duration) (Streams, error) {
	return v.setStreams(ctx, period, false)
}

// ShareStreams is [Vehicle.SetStreams] for a link that a program depends on. It
// slows no stream of that program's, and takes fewer samples instead.
func (v *Vehicle) ShareStreams(ctx context.Context, period time.Duration) (Streams, error) {
	return v.setStreams(ctx, period, true)
}

func (v *Vehicle) setStreams(ctx context.Context, period time.Duration, shared bool) (Streams, error) {
	v.monitor(nil, nil)
	hil, signed := v.Status().HIL, v.Peer().Signed
	sensors, err := v.sensorRate(ctx, hil)
	if err != nil {
		return Streams{}, err
	}
	rate, reduced, err := fitRate(1/period.Seconds(), sensors, v.Baud(), hil, signed)
	if err != nil {
		return Streams{}, err
	}
	var got Streams
	if shared {
		got, err = v.share(ctx, candidates(rate, sensors, reduced, hil))
	} else {
		got, err = v.negotiate(ctx, newPlan(rate, reduced, hil), newPlan(rate, true, hil), min(rate, sensors))
	}
	if err != nil {
		return got, err
	}
	got.Sensors = sensors
	if got.Attitude == 0 {
		return got, ErrNoAttitude
	}
	// Lost frames are no reason to refuse, so the spacing is judged and not the count.
	if got.Interval.Seconds() > 1/(enough*MinRate) {
		return got, fmt.Errorf("%w: %.0f samples a second came in %.0f bytes, and %d are needed; %.0f need %d bytes a second: "+
			"set MAV_n_RATE for this port to at least that, or to 0 for a twentieth of the baud rate",
			ErrTooSlow, got.Attitude, got.Bytes, MinRate, rate, newPlan(rate, reduced, hil).bytes(signed))
	}
	return got, nil
}

// sensorRate returns how many samples a second the estimator gives.
func (v *Vehicle) sensorRate(ctx context.Context, hil bool) (float64, error) {
	const name = "IMU_INTEG_RATE"
	values, err := v.Parameters(ctx, name)
	if hil || values[name] < MinRate {
		return 1 / flight.DefaultPeriod.Seconds(), orNoAnswer(err) // as simulators give
	}
	return values[name], nil
}

// negotiate asks for the full plan, which should give rate, Hz. PX4 slows every
// stream alike to fit its cap, so if too little comes it gives up what it can.
func (v *Vehicle) negotiate(ctx context.Context, full, reduced plan, rate float64) (Streams, error) {
	const (
		worthwhile = 1.1 // times the samples, for which others' streams may be slowed
		slowed     = 5   // Hz, that they are slowed to first
		slowest    = 1   // Hz, and if that is not enough
	)
	first, all, err := v.try(ctx, full, rate, false)
	got, rates, p := first, all, full
	// Simulations drop some attitudes of their own accord, but then none of the IMU's samples.
	if err == nil && got.Attitude > 0 && (v.overloaded(got) || max(got.Attitude, got.IMU) < enough*rate) {
		got, rates, err = v.try(ctx, append(full.spare(all, slowed), full...), rate, true)
		if err == nil && (v.overloaded(got) || got.Interval.Seconds() > 1/(enough*rate) || max(got.Attitude, got.IMU) < enough*rate) {
			p = reduced
			got, rates, err = v.try(ctx, append(reduced.spare(all, slowest), reduced...), rate, true)
		}
		got.Slowed = len(full.spare(all, slowed))
		if err == nil && !v.overloaded(first) && got.Attitude < worthwhile*first.Attitude {
			v.restoreStreams()
			p = full
			got, rates, err = v.try(ctx, full, rate, false)
		}
	}
	if err == nil {
		v.monitor(p, rates)
	}
	return got, err
}

func (v *Vehicle) overloaded(s Streams) bool {
	return v.Baud() > 0 && s.Bytes > float64(UsableBytes(v.Baud()))
}

// candidate is a plan, with the rate of samples that it should give, Hz.
type candidate struct {
	plan
	rate float64
}

// candidates lists the plans from one for rate, Hz, down to the least that will do.
func candidates(rate, sensors float64, reduced, hil bool) []candidate {
	var all []candidate
	if !reduced {
		all = append(all, candidate{newPlan(rate, false, hil), min(rate, sensors)})
	}
	for every := max(1, math.Round(sensors/rate)); len(all) == 0 || rate >= MinRate; rate = sensors / every {
		all = append(all, candidate{newPlan(rate, true, hil), min(rate, sensors)})
		every++
	}
	return all
}

// share takes the first offer that comes in full. PX4 slows every stream alike to
// fit its cap, so ours show whether the others keep their rates.
func (v *Vehicle) share(ctx context.Context, candidates []candidate) (Streams, error) {
	// If the least plan gets no more than this times the first's share, it is not ours that slow the streams, and the first will do.
	const relieved = 1.05
	const inFull = 0.93 // of the rate, on a link that loses nothing
	var first float64
	for i, o := range append(candidates, candidates[0]) {
		got, rates, err := v.try(ctx, o.plan, o.rate, false)
		// Lost frames are no sign of a cap, and they make the count rough.
		share, whole := max(got.Attitude, got.IMU)/(got.delivered*o.rate), inFull-(1-got.delivered)/2
		first = cmp.Or(first, share)
		if err != nil || got.Attitude == 0 || (share >= whole || i == len(candidates)) && !v.overloaded(got) {
			v.monitor(o.plan, rates)
			return got, err
		}
		v.restoreStreams()
		if i == len(candidates)-1 && (share > relieved*first || v.overloaded(got)) {
			break
		}
	}
	return Streams{}, fmt.Errorf("%w without slowing the program's streams: raise the baud rate, or MAV_n_RATE for this port", ErrTooSlow)
}

// spare returns the rate slow, Hz, for each faster stream that p does not need.
func (p plan) spare(rates map[uint32]float64, slow float64) (slowed plan) {
	for _, id := range slices.Sorted(maps.Keys(rates)) {
		if rates[id] > max(1.5*slow, 3) && !slices.ContainsFunc(p, func(d streamRequest) bool { return d.id == id }) {
			slowed = append(slowed, streamRequest{id: id, rate: slow})
		}
	}
	return slowed
}

// try asks for at least p, or exactly that, and measures the result, also as a rate for each message id.
func (v *Vehicle) try(ctx context.Context, p plan, planned float64, exactly bool) (Streams, map[uint32]float64, error) {
	const (
		settling = 200 * time.Millisecond
		window   = time.Second
	)
	var got Streams
	for _, d := range p {
		if d.unsolicited {
			continue
		}
		if err := v.setInterval(ctx, d.id, time.Duration(float64(time.Second)/d.rate), exactly); err != nil {
			return got, nil, err
		}
	}
	if err := v.Sleep(ctx, settling); err != nil {
		return got, nil, err
	}
	v.mu.Lock()
	v.traffic = newTraffic(int(2 * planned))
	v.mu.Unlock()
	if err := v.Sleep(ctx, window); err != nil {
		return got, nil, err
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	t, rates := &v.traffic, map[uint32]float64{}
	if len(t.intervals) == 0 {
		return got, rates, nil
	}
	got.Interval = slices.Sorted(slices.Values(t.intervals))[len(t.intervals)/2]
	seconds := (t.last - t.first + got.Interval).Seconds()
	for id, n := range t.frames {
		rates[id] = float64(n) / seconds
	}
	got.Attitude, got.IMU, got.Position, got.Bytes = rates[attitudeID], rates[imuID], rates[positionID], float64(t.bytes)/seconds
	got.delivered = min(1, float64(t.heard)/float64(t.sent))
	return got, rates, nil
}
