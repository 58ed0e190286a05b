package lsq

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// Normal is the upper triangle of a symmetric matrix, row-major. Its methods overwrite it.
type Normal []float64

func (m Normal) factor(n int) (blas64.Triangular, bool) {
	return lapack64.Potrf(blas64.Symmetric{N: n, Stride: n, Uplo: blas.Upper, Data: m})
}

// Solve replaces right by the solution. It fails, and leaves right alone, if that holds a NaN or the matrix is not positive definite.
func (m Normal) Solve(right []float64) (ok bool) {
	factor, ok := m.factor(len(right))
	if !ok || floats.HasNaN(right) {
		return false
	}
	x := blas64.Vector{N: len(right), Inc: 1, Data: right}
	blas64.Trsv(blas.Trans, factor, x)
	blas64.Trsv(blas.NoTrans, factor, x)
	return true
}

// Invert replaces a matrix of n rows by its inverse, if it is positive definite.
func (m Normal) Invert(n int) (ok bool) {
	factor, ok := m.factor(n)
	if ok {
		_, ok = lapack64.Potri(factor)
	}
	return ok && !math.IsNaN(m[0])
}
