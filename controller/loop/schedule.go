package loop

import "time"

// schedule picks, by their own times, the samples nearest to a grid of one period.
type schedule struct {
	period   time.Duration
	started  bool
	last     time.Duration // the newest sample's time
	interval time.Duration // between samples, smoothed
	due      time.Duration
}

// take reports whether the sample of this time is due.
func (s *schedule) take(sample time.Duration) bool {
	const smoothing = 8
	if !s.started {
		s.started, s.last, s.due = true, sample, sample+s.period
		return true
	}
	if sample <= s.last {
		return false
	}
	gap := min(sample-s.last, s.period)
	s.last = sample
	if s.interval == 0 {
		s.interval = gap
	}
	s.interval += (gap - s.interval) / smoothing

	switch late := sample - s.due; {
	case late < -s.interval/2: // the next sample will be nearer
		return false
	case late > s.period/2: // after a gap, nothing is made up
		s.due = sample + s.period
	default:
		// The grid follows the stream's phase, or drift would bring the samples
		// to the threshold above, where jitter decides.
		s.due += s.period + late/smoothing
	}
	return true
}
