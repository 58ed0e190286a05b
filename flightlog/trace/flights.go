package trace

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
)

// PX4 calls a vehicle airborne from when its motors spool up until well after
// touchdown, so the time when the legs may touch is told from the thrust.
const (
	liftInterval = 100 * time.Millisecond // between the thrusts that are kept
	carrying     = 0.9                    // of a flight's usual thrust: the legs bear next to nothing
	takeOff      = time.Second            // from there until clear of the ground
	bounce       = 2 * time.Second        // before the thrust is cut, in which the legs may have touched
)

// liftSignals say how hard the rotors push, the best first.
var liftSignals = []flight.Signal{flight.SignalThrottle, flight.SignalThrust, flight.SignalMotors, flight.SignalRotorSpeeds, flight.SignalOutputs}

// lift is the mean of a lift signal's parts, in its own units and on the log's clock.
type lift struct {
	at      time.Duration
	value   float32
	segment int32
}

// liftHistory takes 0.6 MB an hour for each signal.
type liftHistory [flight.SignalCount][]lift

func (h *liftHistory) add(s *reader.Sample) {
	kept := h[s.Signal]
	if n := len(kept); !slices.Contains(liftSignals, s.Signal) || n > 0 && (s.Time-kept[n-1].at).Abs() < liftInterval {
		return
	}
	var sum, parts float64
	for _, v := range s.Value[:len(s.Signal.Spec().Columns)] {
		if !math.IsNaN(v) {
			sum, parts = sum+v, parts+1
		}
	}
	h[s.Signal] = append(kept, lift{s.Time, float32(sum / max(1, parts)), int32(s.Segment)})
}

func (t *Trace) findFlights(history *liftHistory) {
	var lifts []lift
	if best := slices.IndexFunc(liftSignals, t.Has); t.Has(flight.SignalTorque) && t.Has(flight.SignalThrust) {
		lifts = history[flight.SignalThrust]
	} else if best >= 0 {
		lifts = history[liftSignals[best]]
	}
	for i := range lifts {
		lifts[i].at += t.shifts[int(lifts[i].segment)]
	}
	flights, guessed := t.Info.Flights, t.Info.AirborneBy == "" && len(lifts) > 0
	if guessed {
		flights, lifts = t.Info.Segments, withoutIdle(lifts)
	}
	for _, f := range flights {
		f.Start, f.End = f.Start+t.shifts[f.Segment], f.End+t.shifts[f.Segment]
		from := sort.Search(len(lifts), func(i int) bool { return lifts[i].at >= f.Start })
		to := sort.Search(len(lifts), func(i int) bool { return lifts[i].at > f.End })
		t.Flights = append(t.Flights, f)
		if from >= to {
			continue
		}
		least := carrying * quantile(lifts[from:to], 0.5)
		carried := slices.DeleteFunc(slices.Clone(lifts[from:to]), func(l lift) bool { return l.value < least })
		if len(carried) == 0 {
			continue
		}
		f.Start, f.End = carried[0].at+takeOff, carried[len(carried)-1].at-bounce
		if f.Start < f.End {
			t.Free = append(t.Free, f)
		}
	}
}

// withoutIdle drops what is near the least of a log that does not say when it flew, so that a long wait is not taken for the usual thrust.
func withoutIdle(lifts []lift) []lift {
	const idle = 0.25 // of the way from the least to the most
	least, most := quantile(lifts, 0), quantile(lifts, 0.95)
	return slices.DeleteFunc(lifts, func(l lift) bool { return l.value < least+idle*(most-least) })
}

func quantile(lifts []lift, share float64) float32 {
	sorted := slices.SortedFunc(slices.Values(lifts), func(a, b lift) int { return cmp.Compare(a.value, b.value) })
	return sorted[int(share*float64(len(sorted)))].value
}

// FliesFreely reports whether a moment is in one of [Trace.Free].
func (t *Trace) FliesFreely(at time.Duration) bool {
	i := sort.Search(len(t.Free), func(i int) bool { return t.Free[i].End >= at })
	return i < len(t.Free) && t.Free[i].Start <= at
}
