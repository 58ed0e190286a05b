package place

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/flight"
)

// units places the first layer along the path, so that the network need not be told where
// the flight is or how wide. Once all are placed, those that were left behind move on.
type units struct {
	absent bool // the network has no hidden layer
	placed int
	unseen [firstUnits]float64 // s of travel since the vehicle was near each
	random *rand.Rand
}

func newUnits(seed uint64) units { return units{random: rand.New(rand.NewPCG(seed, 7))} }

// visit takes the vehicle's position, m in the map's frame, and its velocity, dt seconds after the last.
func (u *units) visit(dt float64, net *ann.MLP, trainer *ann.Trainer, position, velocity r3.Vec) {
	if u.absent {
		return
	}
	nearest := math.Inf(1)
	for j := range u.placed {
		_, centre := net.Unit(j)
		distance := flight.Length(r3.Sub(position, flight.Axes(centre).Vec()))
		if u.unseen[j] += dt; distance < unitReach {
			u.unseen[j] = 0
		}
		nearest = min(nearest, distance)
	}
	if nearest < unitSpacing {
		return
	}
	unit := u.placed
	if unit < firstUnits {
		u.placed++
	} else if unit = floats.MaxIdx(u.unseen[:]); u.unseen[unit] < unitLife {
		return
	}
	// The path has shown a change only along itself. A unit that began steep across it would invent one there.
	centre, slopes := flight.AxesOf(position), flight.AxesOf(r3.Scale(unitSlope/max(slowest, flight.Length(velocity)), velocity))
	for i := range slopes {
		slopes[i] += unitScatter * u.random.NormFloat64()
	}
	trainer.Place(unit, centre[:], slopes[:])
	u.unseen[unit] = 0
}
