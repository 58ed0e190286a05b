package gains

import (
	"math"
	"math/cmplx"
)

// A chain is the stages of one axis, from the innermost. Each adds two loops.
type chain []stage

const mostLoops = 4

// closed is a chain at one frequency, as its loops are closed one by one.
//
// With n loops closed, the characteristic function is difference[n]. So the sensitivity
// at the output of loop i, counted from 0, is difference[i] over difference[n], and
// the answer of the outermost to its setpoint is forward[n] over difference[n].
type closed struct {
	difference, forward [mostLoops + 1]complex128
	feedback            [mostLoops / 2]complex128 // each stage's command over its measured speed
	command             [mostLoops / 2]complex128 // and over the error of its outer loop
}

func (c chain) loops() int { return 2 * len(c) }

// judged reports whether a loop's margins count with n loops closed. Those of a rate or a velocity loop
// always do: its output is a torque or a force, which is where a real vehicle differs from its model.
func judged(loop, n int) bool { return loop%2 == 0 || n == loop+1 }

// close fills in a chain at a model's k-th frequency.
func (c chain) close(into *closed, m *model, t *tune, k int) {
	into.difference[0], into.forward[0] = 1, 1
	for i, s := range c {
		p, g, n := &m.points[s][k], &t[s], 2*i
		pi := complex(g[proportional], 0) + scale(g[integral], p.integral)
		feedback, command := p.filter*(pi+scale(g[derivative], p.derivative)), pi+complex(p.feedForward, 0)
		through := into.forward[n] * p.plant
		into.feedback[i], into.command[i] = feedback, scale(g[outer], command)
		into.forward[n+1], into.difference[n+1] = through*command, into.difference[n]+through*feedback
		into.forward[n+2] = scale(g[outer], into.forward[n+1]*p.outer)
		into.difference[n+2] = into.difference[n+1] + into.forward[n+2] + p.air
	}
}

func scale(x float64, z complex128) complex128 { return complex(x*real(z), x*imag(z)) }

func norm2(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

// winding follows the phase of one plus a loop's gain, from high frequencies down, for Nyquist's criterion.
type winding struct {
	last  complex128
	turns int
}

func (w *winding) add(z complex128) {
	if before := w.last; (imag(before) > 0) != (imag(z) > 0) && real(before)*math.Abs(imag(z))+real(z)*math.Abs(imag(before)) < 0 {
		w.turns -= int(math.Copysign(1, imag(z)))
	}
	w.last = z
}

// stable holds if the loops inside this one are. Its one or two integrators
// leave the phase between 0 and −180°, and two unstable poles would add a turn.
func (w *winding) stable() bool {
	return 2*math.Pi*float64(w.turns)+cmplx.Phase(w.last) < math.Pi/2
}

// turnOf returns a number whose phase is that of one plus the gain of loop n, counted from 1.
func (c *closed) turnOf(n int) complex128 { return c.difference[n] * cmplx.Conj(c.difference[n-1]) }
