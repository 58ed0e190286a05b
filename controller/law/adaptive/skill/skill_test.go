package skill_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/law/adaptive/skill"
)

const dt = 0.02 // s

// show gives j a forecast of which a share comes true, in noise as large as the forecast.
func show(j *skill.Judge, seconds, share float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for t := 0.0; t < seconds; t += dt {
		foreseen := math.Sin(3 * t)
		j.Add(dt, r3.Vec{X: share*foreseen + 0.7*rng.NormFloat64()}, r3.Vec{X: foreseen})
	}
}

func TestOnlyAForecastThatBeatsNoneIsFlown(t *testing.T) {
	for share, want := range map[float64]float64{2: 1, 1: 1, 0.3: 0, 0: 0, -1: 0} {
		var j skill.Judge
		if show(&j, 5, share); math.Abs(j.Weight()-want) > 0.05 {
			t.Errorf("%g of it came true: its weight is %.2f, want %g", share, j.Weight(), want)
		}
	}
}

func TestALongRecordDoesNotExcuseHarm(t *testing.T) {
	var j skill.Judge
	show(&j, 600, 1)
	if show(&j, 4, -1); j.Weight() > 0.05 {
		t.Errorf("its weight is still %.2f", j.Weight())
	}
}

func TestARevokedWeightMustBeEarnedAfresh(t *testing.T) {
	var j skill.Judge
	show(&j, 60, 1)
	for range 11 {
		j.Revoke(dt)
	}
	if j.Add(dt, r3.Vec{}, r3.Vec{}); j.Weight() != 0 {
		t.Errorf("its weight is %g", j.Weight())
	}
}
