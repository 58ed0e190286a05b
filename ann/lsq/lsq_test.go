package lsq

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func dense(c *Covariance) *mat.Dense { return mat.NewDense(c.Size(), c.Size(), slices.Clone(c.matrix)) }

// Joseph's form gives the covariance after any gain, so it checks the partial update too.
func TestMeasureAgreesWithJosephsForm(t *testing.T) {
	const noise, firstPartial = 0.3, 2
	for _, share := range []float64{1, 0.4, 0} {
		random, c := rand.New(rand.NewPCG(1, 0)), NewCovariance([]float64{1, 2, 3, 4})
		for range 20 {
			slopes := []float64{random.NormFloat64(), 0, random.NormFloat64(), random.NormFloat64()}
			before, h := dense(&c), mat.NewVecDense(4, slopes)
			innovation := noise + c.Variance(slopes)
			gain := mat.NewVecDense(4, c.Measure(innovation, firstPartial, share))

			var best mat.VecDense
			best.MulVec(before, h)
			best.ScaleVec(1/(noise+mat.Inner(h, before, h)), &best)
			floats.Scale(share, best.RawVector().Data[firstPartial:])
			var kept, want mat.Dense
			kept.RankOne(mat.NewDiagDense(4, []float64{1, 1, 1, 1}), -1, gain, h)
			want.Product(&kept, before, kept.T())
			want.RankOne(&want, noise, gain, gain)
			if got := dense(&c); !mat.EqualApprox(gain, &best, 1e-12) || !mat.EqualApprox(got, &want, 1e-12) || !mat.Equal(got, got.T()) {
				t.Fatalf("share %g: gain %v and covariance\n%v\nwant %v and\n%v", share, gain, mat.Formatted(got), &best, mat.Formatted(&want))
			}
		}
	}
}

func TestMixAndDecayAreLinearMaps(t *testing.T) {
	c := NewCovariance([]float64{1, 2, 3})
	c.Mix(0, []float64{0.5, -1, 2})
	c.Decay(2, 0.5)
	transition := mat.NewDense(3, 3, []float64{1.5, -1, 2, 0, 1, 0, 0, 0, 0.5})
	var want mat.Dense
	want.Product(transition, mat.NewDiagDense(3, []float64{1, 2, 3}), transition.T())
	if !mat.EqualApprox(dense(&c), &want, 1e-12) {
		t.Errorf("got\n%v\nwant\n%v", mat.Formatted(dense(&c)), mat.Formatted(&want))
	}
}

func TestDriftStopsAtThePrior(t *testing.T) {
	c := NewCovariance([]float64{4})
	c.Reset(0, 1, 0.5)
	for _, want := range []float64{3, 4, 4} {
		if c.Drift(0, 2); c.Row(0)[0] != want {
			t.Errorf("the variance is %g, want %g", c.Row(0)[0], want)
		}
	}
}

func TestNormalEquations(t *testing.T) {
	const unread = 99
	x, inverse := []float64{10, 9}, Normal{4, 2, unread, 3}
	if !(Normal{4, 2, unread, 3}).Solve(x) || !floats.EqualApprox(x, []float64{1.5, 2}, 1e-12) {
		t.Errorf("solved as %v", x)
	}
	if !inverse.Invert(2) || !floats.EqualApprox(inverse, []float64{0.375, -0.25, unread, 0.5}, 1e-12) {
		t.Errorf("inverted as %v", inverse)
	}
	x = []float64{1, 1}
	if (Normal{1, 2, 0, 1}).Solve(x) || x[0] != 1 || (Normal{1, 2, 0, 1}).Invert(2) || (Normal{1, 0, 0, 1}).Solve([]float64{math.NaN(), 1}) {
		t.Errorf("an indefinite matrix or a NaN was taken, leaving %v", x)
	}
}
