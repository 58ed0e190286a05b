package identify

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// series is one signal's samples, in order of time.
type series struct {
	times []float64   // s
	parts [][]float64 // by part, then sample
}

func newSeries(parts int) series { return series{parts: make([][]float64, parts)} }

func (s *series) len() int { return len(s.times) }

func (s *series) add(time float64, value []float64) {
	s.times = append(s.times, time)
	for i := range s.parts {
		s.parts[i] = append(s.parts[i], value[i])
	}
}

func (s *series) extend(later *series) {
	s.times = append(s.times, later.times...)
	for i := range s.parts {
		s.parts[i] = append(s.parts[i], later.parts[i]...)
	}
}

// dropBefore forgets the samples before one, and returns how many those were.
func (s *series) dropBefore(first int) int {
	s.times = slices.Delete(s.times, 0, first)
	for i := range s.parts {
		s.parts[i] = slices.Delete(s.parts[i], 0, first)
	}
	return first
}

// blank returns zeros at the same times.
func (s *series) blank(parts int) series { return series{s.times, table(parts, s.len())} }

// latest returns the last sample at or before a time, or else the first.
func (s *series) latest(time float64) int {
	return max(0, sort.Search(s.len(), func(k int) bool { return s.times[k] > time })-1)
}

// at returns a part at rising times, along straight lines between its samples.
func (s *series) at(part int, times []float64) []float64 {
	found, values, k := make([]float64, len(times)), s.parts[part], 0
	for i, time := range times {
		for k+1 < s.len() && s.times[k+1] <= time {
			k++
		}
		found[i] = values[k]
		if k+1 < s.len() && time > s.times[k] {
			found[i] += (values[k+1] - values[k]) * (time - s.times[k]) / (s.times[k+1] - s.times[k])
		}
	}
	return found
}

// lowPass returns values at the samples' times after a first-order lag, s. It starts from their mean.
func (s *series) lowPass(values []float64, lag float64) []float64 {
	found := slices.Repeat([]float64{stat.Mean(values, nil)}, len(values))
	for k := 1; k < len(found); k++ {
		found[k] = found[k-1] + filter.Approach(s.times[k]-s.times[k-1], lag)*(values[k]-found[k-1])
	}
	return found
}

// highPass returns what lowPass leaves.
func (s *series) highPass(values []float64, lag float64) []float64 {
	slow := s.lowPass(values, lag)
	return floats.SubTo(slow, values, slow)
}

// held returns the means over a short step from each of some rising times, of samples that each hold until the next.
func (s *series) held(times []float64, step float64) series {
	means, k := series{times, table(len(s.parts), len(times))}, 0
	for i, time := range times {
		for k+1 < s.len() && s.times[k+1] <= time {
			k++
		}
		next := min(k+1, s.len()-1)
		share := flight.Clamp((time+step-s.times[next])/step, 0, 1)
		for j, part := range s.parts {
			means.parts[j][i] = part[k] + share*(part[next]-part[k])
		}
	}
	return means
}

// step returns the usual time between samples, s.
func (s *series) step() float64 {
	steps := make([]float64, max(0, s.len()-1))
	for k := range steps {
		steps[k] = s.times[k+1] - s.times[k]
	}
	return median(steps)
}

func table(columns, rows int) [][]float64 {
	t := make([][]float64, columns)
	for i := range t {
		t[i] = make([]float64, rows)
	}
	return t
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)))]
}

// vec returns a sample of three parts.
func (s *series) vec(k int) r3.Vec {
	return r3.Vec{X: s.parts[0][k], Y: s.parts[1][k], Z: s.parts[2][k]}
}

// set overwrites a sample that has a part for each rotor.
func (s *series) set(k int, value flight.Motors) {
	for i, part := range s.parts {
		part[k] = value[i]
	}
}

// rotation returns a sample of an attitude.
func (s *series) rotation(k int) flight.Rotation {
	return flight.Rotation{Real: s.parts[0][k], Imag: s.parts[1][k], Jmag: s.parts[2][k], Kmag: s.parts[3][k]}.Unit()
}
