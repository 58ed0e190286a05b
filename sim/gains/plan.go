package gains

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/sim/scenario"
)

// Why a stage is left alone.
const (
	notShown  = "the log does not show how the vehicle answers"
	noMargins = "no gains keep the sensitivity peak within 2 on every plant that the log allows"
	noGain    = "the log leaves the vehicle so uncertain that safe gains would do worse than the present ones"
	tooSoft   = "gains that keep the sensitivity peak within 2 would overturn against an obstacle sooner than the present ones; a smaller --wall allows them"
	unsound   = "the present roll and pitch loops have too little margin to build on"
)

// Nothing is built on present loops that have less than these margins on the likeliest plant.
const (
	soundGainDB   = 4.5
	soundPhaseDeg = 26 // a degree more than is promised, for the log's error
)

// A fallback is one step back from the best design. For each stage it holds the share of
// every rise that is left, in its logarithm; or kept, for a stage that is left alone.
type fallback [stages]float64

const kept = -1

// The outer loops are taken back first, since it is a fast attitude loop that damps a load.
var fallbacks = []fallback{
	{1, 1, 1, 1, 1},
	{1, 1, 1, 0.5, 0.5},
	{0.5, 0.5, 0, 0, 0},
	{kept, kept, kept, 0.5, 0.5},
	{kept, kept, kept, kept, 0.5},
}

// plan goes back and forth between the design and the trials.
type plan struct {
	*designer
	trials  []*Trial
	hardest *Trial // the last that a proposal failed
	flown   bool   // under the present tune

	fallback     fallback
	failure      string         // that led to it
	free         [stages]*gains // the designs before any was taken back
	wall         float64        // m, as in [Options]
	mostWallGain float64        // whatever roll and pitch would bear

	proposed   tune
	parameters map[string]float64
	leftAlone  [stages]string
}

func newPlan(v *Vehicle, wall float64) *plan {
	p := &plan{designer: newDesigner(v, designPoints), trials: v.trials(wall), fallback: fallbacks[0], wall: wall}
	p.hardest = p.trials[0]
	p.mostWallGain = max(p.present[horizontal].wallGain(), wallGainFor(math.Tan(steepestTilt), wall))
	return p
}

func (p *plan) wallLimited() bool {
	const near = 0.95
	return p.leftAlone[horizontal] == "" && p.fallback[horizontal] == 1 && p.proposed[horizontal].wallGain() > near*p.wallGainLimit()
}

func (p *plan) wallGainLimit() float64 { return min(p.mostWallGain, p.bearableWallGain()) }

// settle ends with parameters that have passed every trial, or with none.
func (p *plan) settle(ctx context.Context) error {
	const (
		softer   = 0.85 // of the wall gain, after a fall at a wall
		softest  = 0.8  // of the present one: loops that are lowered for their margins bear less
		nearness = 1.02
	)
	present, left := p.present[horizontal].wallGain(), fallbacks[1:]
	for p.design(); len(p.parameters) > 0; {
		failed, err := p.try(ctx)
		if err != nil || failed == nil {
			return err
		}
		p.failure = fmt.Sprintf("other gains did worse in the simulator: in %q %s", failed.Name, cmp.Or(failed.worse(), "it crashed"))
		switch gain := min(p.mostWallGain, p.proposed[horizontal].wallGain()); {
		case failed.kind >= atWall && p.leftAlone[horizontal] == "" && gain > nearness*softest*present:
			floor := softest * present
			if p.stiffer() && gain > present {
				floor = present
			}
			p.mostWallGain = max(floor, softer*gain)
			p.designOuter()
		case len(left) > 0:
			p.fallback, left, p.mostWallGain = left[0], left[1:], max(p.mostWallGain, present)
			p.design()
		default:
			p.fallback = fallback{kept, kept, kept, kept, kept}
			p.design()
		}
	}
	return ctx.Err()
}

// stiffer reports whether the proposal pushes harder on a wall than the present tune.
func (p *plan) stiffer() bool {
	const rounding = 1.02
	return p.proposed[horizontal].wallGain() > rounding*p.present[horizontal].wallGain()
}

// try returns the first trial that the proposal fails, or nil.
func (p *plan) try(ctx context.Context) (*Trial, error) {
	if !p.flown {
		p.flown = true
		if err := fly(ctx, p.trials, p.Parameters, func(t *Trial, r score.Result) { t.Present = r }); err != nil {
			return nil, err
		}
	}
	parameters, stiffer := overlaid(p.Parameters, p.parameters), p.stiffer()
	// Most that fail do so at once, or at a wall.
	order := slices.Concat([]*Trial{p.hardest}, slices.DeleteFunc(slices.Clone(p.trials), func(t *Trial) bool { return t == p.hardest }))
	const walls = 3
	for _, batch := range [][]*Trial{order[:1], order[1:walls], order[walls:]} {
		if err := fly(ctx, batch, parameters, func(t *Trial, r score.Result) { t.Proposed = r }); err != nil {
			return nil, err
		}
		for _, t := range batch {
			if t.worse() != "" || t.kind == atDeepestWall && stiffer && t.Proposed.Failed() {
				p.hardest = t
				return t, nil
			}
		}
	}
	return nil, nil
}

// design does every stage, from the inside out. Closing the velocity loop raises the
// peaks of roll and pitch, so they give up more and more of theirs while it gains by that.
func (p *plan) design() {
	p.designStage(yaw, designPeak)
	p.designStage(vertical, designPeak)
	best, least := *p, math.Inf(1)
	for i, share := range []float64{0.94, 0.85, 0.76} {
		p.designStage(roll, share*designPeak)
		p.designStage(pitch, share*designPeak)
		cost, peakLimited := p.designStage(horizontal, designPeak)
		if i > 0 && cost >= least && !math.IsInf(least, 1) {
			break
		}
		if i == 0 || cost < least {
			best, least = *p, cost
		}
		if !peakLimited {
			break
		}
	}
	*p = best
	p.keepStiffness()
	for s := range p.free {
		p.free[s] = cmp.Or(p.free[s], new(p.proposed[s]))
	}
	p.collect()
}

// keepStiffness leaves roll and pitch alone, if they are sound, where a design would
// soften them so far that the vehicle had to hold its position less well than it does.
// Yaw stays too, since more of it would take the motors' range that they need against a wall.
func (p *plan) keepStiffness() {
	const least = 0.9 // of the present wall gain: with less, a higher velocity gain no longer makes up for it
	if p.bearableWallGain() >= least*p.present[horizontal].wallGain() || !p.hasMargins(roll, &p.present) || !p.hasMargins(pitch, &p.present) {
		return
	}
	for _, s := range []stage{roll, pitch, yaw} {
		if p.hasMargins(s, &p.present) {
			p.proposed[s], p.leftAlone[s] = p.present[s], cmp.Or(p.leftAlone[s], tooSoft)
		}
	}
	p.designStage(horizontal, designPeak)
}

func (p *plan) designOuter() {
	p.designStage(horizontal, designPeak)
	p.collect()
}

// collect states the design as parameters.
func (p *plan) collect() {
	p.parameters = map[string]float64{}
	sound := p.sound(roll) && p.sound(pitch)
	for s := range stages {
		if !sound {
			p.proposed[s], p.leftAlone[s] = p.present[s], cmp.Or(p.leftAlone[s], unsound)
		}
		if p.leftAlone[s] == "" {
			p.parameters = overlaid(p.parameters, s.parameters(p.proposed[s], p.Parameters))
		}
	}
}

// sound is false for a stage that is left alone, though it is known to be short of margin.
func (p *plan) sound(s stage) bool {
	return p.leftAlone[s] == "" || p.basis(s) == identify.Assumed || p.hasMargins(s, &p.proposed)
}

// hasMargins reports whether a tune's roll, pitch or yaw loop is sound.
func (p *plan) hasMargins(s stage, t *tune) bool {
	rate := p.onLikeliest().margins(&axes[s], t)[0]
	return rate.GainDB.Value >= soundGainDB && rate.PhaseDeg.Value >= soundPhaseDeg
}

// designStage designs one around those inside it, or notes why not. It returns the
// design's cost, and whether the peak of a rate loop inside it was what held it back.
func (p *plan) designStage(s stage, peak float64) (cost float64, peakLimited bool) {
	leave := func(reason string) (float64, bool) {
		p.proposed[s], p.leftAlone[s] = p.present[s], reason
		return math.Inf(1), reason == noMargins && p.leftAlone[roll]+p.leftAlone[pitch] == ""
	}
	basis, share := p.basis(s), p.fallback[s]
	switch {
	case basis == identify.Assumed:
		return leave(notShown)
	case share == kept:
		return leave(p.failure)
	}
	r := allowance{peak: peak, wallGain: p.wallGainLimit()}
	for i, gain := range p.present[s] {
		r.most[i] = math.Inf(1)
		if share < 1 {
			r.most[i] = max(gain, math.Pow(gain, 1-share)*math.Pow(p.free[s][i], share))
		}
	}
	search := p.newSearch(s, p.proposed, r)
	found := tuneOf(overlaid(p.Parameters, s.parameters(search.best(), p.Parameters)))[s]
	b, excess := search.judge(found)
	if b.highestPeak() > scenario.PeakLimit {
		return leave(noMargins)
	}
	if now := p.behaviour(s, &p.present); basis == identify.Rough && b.cost() > now.cost() && new(p.onLikeliest().behaviour(s, &p.present)).highestPeak() <= scenario.PeakLimit {
		return leave(noGain)
	}
	const near = 0.98
	p.proposed[s], p.leftAlone[s] = found, ""
	return b.cost() + penalty*excess, math.Sqrt(b.peak[0]) > near*peak
}
