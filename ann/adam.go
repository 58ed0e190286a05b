package ann

import "math"

// The memories of Adam's two averages, as in Kingma and Ba (2015).
const (
	momentumShare = 0.1
	squareShare   = 0.001
)

// adam scales each weight's step by the size that its gradient has lately had.
type adam struct {
	momentum, square []float64
	// The weight that each average has gathered. Dividing by it undoes their start from zero.
	momentumWeight, squareWeight float64
}

func newAdam(weights int) adam {
	return adam{momentum: make([]float64, weights), square: make([]float64, weights)}
}

// step moves weights against gradient, each by about rate at most. A gradient
// that stays well under floor moves its weight little.
func (a *adam) step(weights, gradient []float64, rate, floor float64) {
	a.momentumWeight += momentumShare * (1 - a.momentumWeight)
	a.squareWeight += squareShare * (1 - a.squareWeight)
	root := math.Sqrt(a.squareWeight)
	rate, floor = rate*root/a.momentumWeight, floor*root
	momentum, square, gradient := a.momentum[:len(weights)], a.square[:len(weights)], gradient[:len(weights)]
	for i, g := range gradient {
		momentum[i] += momentumShare * (g - momentum[i])
		square[i] += squareShare * (g*g - square[i])
		weights[i] -= rate * momentum[i] / (math.Sqrt(square[i]) + floor)
	}
}
