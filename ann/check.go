package ann

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// The kinds of error, for use with [errors.Is].
var (
	// ErrShape reports a vector, matrix or layer of the wrong size.
	ErrShape = errors.New("ann: wrong shape")
	// ErrRange reports a label, probability or setting outside its range.
	ErrRange = errors.New("ann: out of range")
	// ErrNotFinite reports a NaN or an infinity, given or about to be computed.
	ErrNotFinite = errors.New("ann: not finite")
	// ErrFormat reports a weight file that is damaged or of another kind.
	ErrFormat = errors.New("ann: bad weight file")
)

var errOverflow = fmt.Errorf("%w: the arithmetic overflows; scale the data to about 1 or lower the rate", ErrNotFinite)

// sumTolerance admits distributions that were rounded to float32 or to six
// decimals.
const sumTolerance = 1e-4

// finite reports whether values is free of NaNs and infinities.
func finite(values []float64) bool {
	for _, v := range values {
		if !(math.Abs(v) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

func checkLength(name string, values []float64, length int) error {
	if len(values) != length {
		return fmt.Errorf("%w: %s has %d values, want %d", ErrShape, name, len(values), length)
	}
	return nil
}

// checkVector requires exactly length finite values.
func checkVector(name string, values []float64, length int) error {
	for i, v := range values {
		if !(math.Abs(v) <= math.MaxFloat64) {
			return fmt.Errorf("%w: %s[%d] is %v", ErrNotFinite, name, i, v)
		}
	}
	return checkLength(name, values, length)
}

// checkProbabilities requires exactly length values from 0 to 1.
func checkProbabilities(name string, values []float64, length int) error {
	if err := checkVector(name, values, length); err != nil {
		return err
	}
	for i, v := range values {
		if v < 0 || v > 1 {
			return fmt.Errorf("%w: %s[%d] is %v, want 0 to 1", ErrRange, name, i, v)
		}
	}
	return nil
}

// checkDistribution requires exactly length probabilities that sum to 1.
func checkDistribution(name string, values []float64, length int) error {
	if err := checkProbabilities(name, values, length); err != nil {
		return err
	}
	if sum := floats.Sum(values); math.Abs(sum-1) > sumTolerance {
		return fmt.Errorf("%w: %s sums to %v, want 1", ErrRange, name, sum)
	}
	return nil
}

func checkRate(rate float64) error {
	if math.IsNaN(rate) || math.IsInf(rate, 0) {
		return fmt.Errorf("%w: rate is %v", ErrNotFinite, rate)
	}
	if rate <= 0 {
		return fmt.Errorf("%w: rate is %v, want more than 0", ErrRange, rate)
	}
	return nil
}

// checkSamples requires at least one sample, and names the first that fails check.
func checkSamples(samples []Sample, check func(Sample) error) error {
	if len(samples) == 0 {
		return fmt.Errorf("%w: no samples", ErrShape)
	}
	for i, s := range samples {
		if err := check(s); err != nil {
			return fmt.Errorf("sample %d: %w", i, err)
		}
	}
	return nil
}

// safeStep reports whether descending by these arguments is sure to keep every
// finite weight finite, without looking at the weights.
func safeStep(in, delta []float64, rate float64) bool {
	// Less than half the spacing of the largest floats, so it is rounded away
	// before it can overflow one.
	const largestStep = 0x1p960
	return rate*floats.Norm(delta, 1)*(1+floats.Norm(in, 1)) <= largestStep
}

// destination returns dst, or new storage if dst is nil.
func destination(dst []float64, length int) ([]float64, error) {
	if dst == nil {
		return make([]float64, length), nil
	}
	return dst, checkLength("dst", dst, length)
}
