package estimate

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"
)

func TestOnlyASwingOverrulesAWrongAge(t *testing.T) {
	const dt, frequency, age = 0.004, 6, 0.18
	for _, c := range []struct {
		swing, believed float64 // m/s, s
		overruled       bool
	}{{1, 0, true}, {1, 0.38, true}, {1, age, false}, {0, 0, false}} {
		var search ageSearch
		random, found := rand.New(rand.NewPCG(1, 1)), math.NaN()
		for tick := range 750 {
			now := float64(tick) * dt
			search.add(dt, r3.Vec{X: c.swing*frequency*math.Cos(frequency*now) + random.NormFloat64()})
			fix := r3.Vec{X: c.swing*math.Sin(frequency*(now-age)) + 0.03*random.NormFloat64(), Y: 0.03 * random.NormFloat64()}
			if steps, ok := search.overrules(fix, c.believed); ok {
				found = float64(steps) * ageStep
			}
		}
		if math.IsNaN(found) == c.overruled || math.Abs(found-age) > ageStep/2 {
			t.Errorf("%+v: the search found %g s", c, found)
		}
	}
}
