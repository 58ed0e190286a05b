package ann

import (
	"cmp"
	"math"
)

// GatedPoint is what a [Gated] network reads at one instant.
type GatedPoint struct {
	Input []float64
	Terms []float64 // one row for each output
}

// Change is one case for a [Gated] network: by how much its outputs should
// differ between two points. Where the outputs themselves are known, give From
// terms of zero.
//
// The loss is Huber's, quadratic for a miss of up to 1 and linear beyond. Scale
// each output's terms and target so that 1 is a large miss.
type Change struct {
	From, To GatedPoint
	Target   []float64
}

// Remember keeps a copy of c for [Gated.Rehearse].
func (n *Gated) Remember(c Change) error {
	if err := cmp.Or(n.checkPoint(c.From), n.checkPoint(c.To), checkVector("target", c.Target, n.cfg.Outputs)); err != nil {
		return err
	}
	row := n.memory.add()
	for _, part := range [...][]float64{c.From.Input, c.From.Terms, c.To.Input, c.To.Terms, c.Target} {
		row = row[copy(row, part):]
	}
	return nil
}

// Forget drops the remembered changes.
func (n *Gated) Forget() { n.memory.count = 0 }

func (n *Gated) checkPoint(p GatedPoint) error {
	return cmp.Or(checkVector("input", p.Input, n.cfg.Inputs), checkVector("terms", p.Terms, n.cfg.Terms*n.cfg.Outputs))
}

// Rehearsal says how [Gated.Rehearse] learns.
type Rehearsal struct {
	Replays                 int     // older changes beside the newest
	HiddenRate, ReadoutRate float64 // Adam's step in each layer; zero leaves the layer alone
	// Floor is the mean gradient under which steps shrink, so that data which
	// say little about a weight do not set it wandering. It must be positive.
	Floor float64
}

// Rehearse takes one step on the newest change and some drawn at random, and
// returns their mean loss before it. A step that is not finite is skipped.
func (n *Gated) Rehearse(r Rehearsal) (loss float64) {
	if n.memory.count == 0 {
		return 0
	}
	clear(n.gradient)
	share := 1 / float64(1+max(0, r.Replays))
	loss = n.backpropagate(n.memory.newest(), share)
	for range r.Replays {
		loss += n.backpropagate(n.memory.draw(), share)
	}
	if !(dot(n.gradient, n.gradient) < math.MaxFloat64 && r.Floor > 0) {
		return loss
	}
	if r.HiddenRate > 0 {
		n.hiddenSteps.step(n.weights[:n.split], n.gradient, r.HiddenRate, r.Floor)
		confine(n.weights[:n.split], hiddenBound)
	}
	if r.ReadoutRate > 0 {
		n.readoutSteps.step(n.Readout(), n.gradient[n.split:], r.ReadoutRate, r.Floor)
	}
	return loss
}

// backpropagate adds share of a remembered change's gradient to n.gradient, and returns that share of its loss.
func (n *Gated) backpropagate(row []float64, share float64) (loss float64) {
	inputs, terms := n.cfg.Inputs, n.cfg.Terms
	point := inputs + terms*n.cfg.Outputs
	from, to := GatedPoint{row[:inputs], row[inputs:point]}, GatedPoint{row[point:][:inputs], row[point:][inputs:point]}
	n.from.forward(n.weights, from.Input)
	n.to.forward(n.weights, to.Input)
	for o, target := range row[2*point:] {
		miss := dot(n.to.coefficients, to.Terms[o*terms:]) - dot(n.from.coefficients, from.Terms[o*terms:]) - target
		slope := miss
		if math.Abs(miss) > 1 {
			slope = math.Copysign(1, miss)
		}
		loss += share * slope * (miss - slope/2)
		n.misses[o] = slope
	}
	n.backward(&n.from, from, -share)
	n.backward(&n.to, to, share)
	return loss
}

// backward carries scale times n.misses back through the pass that p gave.
func (n *Gated) backward(pass *gatedPass, p GatedPoint, scale float64) {
	blames, width := n.blames, len(pass.units)
	clear(blames)
	for o, miss := range n.misses {
		addScaled(blames, scale*miss, p.Terms[o*len(blames):][:len(blames)])
	}
	readout, readoutGradient := n.Readout(), n.gradient[n.split:]
	for k, blame := range blames {
		addScaled(readoutGradient[k*width:], blame, pass.units)
	}
	for j, slope := range pass.slopes {
		var delta float64
		for k, blame := range blames {
			delta += blame * readout[k*width+j]
		}
		row := n.gradient[j*(len(p.Input)+1):]
		addScaled(row, delta*slope, p.Input)
		row[len(p.Input)] += delta * slope
	}
}
