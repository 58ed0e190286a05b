// Package lsq holds the least-squares steps that the networks, the estimators and the loop
// designs share: a Kalman filter's covariance, and the normal equations. A step allocates nothing.
package lsq

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Covariance is a Kalman filter's. The states themselves are the caller's.
type Covariance struct {
	prior  []float64 // variances
	matrix []float64 // row-major
	shared []float64 // each state's covariance with the last sum of states
	gain   []float64
}

// NewCovariance starts from independent states with these variances, which it keeps as their prior.
func NewCovariance(prior []float64) Covariance {
	n := len(prior)
	c := Covariance{prior: prior, matrix: make([]float64, n*n), shared: make([]float64, n), gain: make([]float64, n)}
	c.Reset(0, n, 1)
	return c
}

// Size returns the number of states.
func (c *Covariance) Size() int { return len(c.prior) }

// Prior returns a state's first variance.
func (c *Covariance) Prior(i int) float64 { return c.prior[i] }

// Row returns a state's covariances, in the filter's own storage.
func (c *Covariance) Row(i int) []float64 { return c.matrix[i*c.Size():][:c.Size()] }

// Reset forgets what is known of the states from first up to end, and gives them a share of their prior standard deviation.
func (c *Covariance) Reset(first, end int, share float64) {
	for i := first; i < end; i++ {
		c.Decay(i, 0)
		c.Row(i)[i] = share * share * c.prior[i]
	}
}

// Decay follows a state that was multiplied by keep.
func (c *Covariance) Decay(i int, keep float64) {
	floats.Scale(keep, c.Row(i))
	for j := i; j < len(c.matrix); j += c.Size() {
		c.matrix[j] *= keep
	}
}

// Drift adds to a state's variance, but not past its prior, so that it cannot wind up where the data say nothing.
func (c *Covariance) Drift(i int, variance float64) {
	if v := &c.Row(i)[i]; *v < c.prior[i] {
		*v = min(*v+variance, c.prior[i])
	}
}

// Variance returns that of a weighted sum of the states, which [Covariance.Measure] may then take as measured.
func (c *Covariance) Variance(slopes []float64) float64 {
	clear(c.shared)
	for i, slope := range slopes {
		if slope != 0 {
			floats.AddScaled(c.shared, slope, c.Row(i))
		}
	}
	return floats.Dot(slopes, c.shared)
}

// Mix follows a state's error that gains a weighted sum of all the errors.
func (c *Covariance) Mix(i int, shares []float64) {
	added, row := c.Variance(shares), c.Row(i)
	floats.Add(row, c.shared)
	row[i] += c.shared[i] + added
	for j, v := range row {
		c.Row(j)[i] = v
	}
}

// Measure takes the innovation's variance, and returns the states' step for each unit of the innovation.
// Those from firstPartial on take only a share of theirs, and stay as uncertain as that leaves them:
// Brink's partial-update Schmidt filter (2017). The step holds until the next call.
func (c *Covariance) Measure(innovation float64, firstPartial int, share float64) (gain []float64) {
	floats.ScaleTo(c.gain, 1/innovation, c.shared)
	floats.Scale(share, c.gain[firstPartial:])

	// A vector's product with itself keeps the matrix symmetric to the last bit.
	floats.Scale(1/math.Sqrt(innovation), c.shared)
	whole, partial := c.shared[:firstPartial], c.shared[firstPartial:]
	for i, g := range whole {
		row := c.Row(i)
		floats.AddScaled(row, -g, c.shared)
		for j := firstPartial; j < len(row); j++ {
			c.matrix[j*len(row)+i] = row[j]
		}
	}
	floats.Scale(math.Sqrt(share*(2-share)), partial)
	for i, g := range partial {
		floats.AddScaled(c.Row(firstPartial + i)[firstPartial:], -g, partial)
	}
	return c.gain
}
