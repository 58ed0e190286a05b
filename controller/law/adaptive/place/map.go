package place

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/flight"
)

// Map is what has been learned of a place, in the frame that the estimator had last. Its JSON tags are the stored format.
type Map struct {
	Network    ann.MLPWeights `json:"network"`
	Placed     int            `json:"placed_units"`
	MomentUnit float64        `json:"moment_unit_rad_s2"`
	// Paths are the last that were flown, a frame at a time. The next flight replays
	// the map along them, or its first seconds would overwrite the rest of the room.
	Paths [][]flight.Axes `json:"paths_m"`
}

// Map returns a copy of the map, or nil if the vehicle has gone nowhere.
func (l *Learner) Map() *Map {
	const perMetre = 1000 // positions are kept to the millimetre
	if l.trainer.Len() == 0 {
		return nil
	}
	m := &Map{Network: l.net.Weights(), Placed: l.units.placed, MomentUnit: l.momentUnit}
	shift := flight.AxesOf(l.shift)
	for centre := range slices.Chunk(m.Network.Centres, len(shift)) {
		floats.Add(centre, shift[:])
	}
	var last flight.Axes
	for age := min(savedFrames, l.trainer.Len()) - 1; age >= 0; age-- {
		at, _ := l.trainer.Recall(age)
		var point flight.Axes
		for i := range point {
			point[i] = math.Round(perMetre*(at[i]+shift[i])) / perMetre
		}
		if m.Paths == nil || flight.Length(r3.Sub(point.Vec(), last.Vec())) > unitReach {
			m.Paths = append(m.Paths, nil)
		}
		m.Paths[len(m.Paths)-1], last = append(m.Paths[len(m.Paths)-1], point), point
	}
	return m
}

// load starts from a map. It has no weight until it has predicted this flight.
func (l *Learner) load(m *Map, training ann.TrainerConfig) (err error) {
	const (
		largest  = 1e3 // of a weight: far past what training reaches
		furthest = 1e8 // m
	)
	beyond := func(values []float64, bound float64) bool {
		return slices.ContainsFunc(values, func(v float64) bool { return !(math.Abs(v) <= bound) })
	}
	switch {
	case beyond(m.Network.Weights, largest) || beyond(m.Network.Centres, furthest):
		return fmt.Errorf("a weight is not within ±%g, or a centre within %g m", largest, furthest)
	case m.Placed < 0 || m.Placed > firstUnits:
		return fmt.Errorf("%d units are placed, of %d", m.Placed, firstUnits)
	case !(m.MomentUnit >= 1e-6 && m.MomentUnit <= 1e6):
		return fmt.Errorf("the moment's unit is %g rad/s²: it must be from a millionth to a million", m.MomentUnit)
	}
	if err := l.net.SetWeights(m.Network); err != nil {
		return err
	}
	if l.trainer, err = ann.NewTrainer(l.net, training); err != nil {
		return err
	}
	l.units.placed, l.momentUnit, l.proven = m.Placed, m.MomentUnit, true
	for _, path := range m.Paths {
		for _, point := range path {
			if beyond(point[:], furthest) {
				return fmt.Errorf("a point of its paths is not within %g m", furthest)
			}
			if err := l.trainer.Remember(point[:], l.net.Predict(point[:])); err != nil {
				return err
			}
		}
		l.trainer.Interrupt()
	}
	return nil
}
