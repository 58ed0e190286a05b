package ann

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
)

// covariance is the uncertainty of weights that are fitted by recursive least
// squares and are taken to drift: a Kalman filter whose state is the weights.
type covariance struct {
	size    int
	ceiling float64   // of each variance, so that it cannot wind up where the data say nothing
	matrix  []float64 // row-major
	gain    []float64
}

func newCovariance(size int, ceiling float64) covariance {
	c := covariance{size: size, ceiling: ceiling, matrix: make([]float64, size*size), gain: make([]float64, size)}
	for i := range size {
		c.matrix[i*size+i] = ceiling
	}
	return c
}

// update takes one sample's features, and returns the step of the weights per
// unit of error. It changes nothing if the sample is not finite.
func (c *covariance) update(features []float64, variance, drift float64) (gain []float64, ok bool) {
	kernels.Dgemv(blas.NoTrans, c.size, c.size, 1, c.matrix, c.size, features, 1, 0, c.gain, 1)
	total := variance + floats.Dot(features, c.gain)
	if !(total > 0 && total < math.MaxFloat64 && variance > 0 && drift >= 0) {
		return nil, false
	}
	// Subtracting a vector's product with itself keeps the matrix symmetric to the last bit.
	root := 1 / math.Sqrt(total)
	floats.Scale(root, c.gain)
	kernels.Dger(c.size, c.size, -1, c.gain, 1, c.gain, 1, c.matrix, c.size)
	floats.Scale(root, c.gain)
	for i := 0; i < len(c.matrix); i += c.size + 1 {
		if c.matrix[i] += drift; c.matrix[i] > c.ceiling {
			c.matrix[i] = c.ceiling
		}
	}
	return c.gain, true
}

func (c *covariance) diagonal() []float64 {
	variances := make([]float64, c.size)
	for i := range variances {
		variances[i] = c.matrix[i*c.size+i]
	}
	return variances
}

func (c *covariance) setDiagonal(variances []float64) {
	clear(c.matrix)
	for i, v := range variances {
		c.matrix[i*c.size+i] = v
	}
}
