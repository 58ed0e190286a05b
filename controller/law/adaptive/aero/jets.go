package aero

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// jetDetector measures the change in edgewise force that no drag at all could explain by the
// vehicle's own motion. At a jet's edge the wind changes far more than the vehicle's speed does,
// and in step with its path, so a fit would blame the drag and then need a gale to go with it.
type jetDetector struct {
	airspeed, force band // m/s and m/s², body

	fit   dragFit // of recent means
	noise float64 // (m/s²)²: what gusts and vibration would leave unexplained
	level float64 // the held peak of what is left over what may be. From 1 there are jets

	// The force's weights a while ago, the older first. An edge has done its harm by the time that it shows.
	kept      [2][forceWeights]float64
	sinceKept float64 // s
}

// add takes the changes over dt of the airspeed, in a wind that is held still, and of the force; and the whole force.
func (d *jetDetector) add(dt float64, m *model, airspeed, force, whole r3.Vec) {
	airspeed, passed := d.airspeed.add(dt, airspeed), d.force.add(dt, force)
	if d.force.age < jetSettling {
		d.kept[0], d.kept[1] = m.force, m.force
		return
	}
	share := filter.Approach(dt, jetMemory)
	d.fit.add(1-share, share, flight.Horizontal(airspeed), flight.Horizontal(passed))
	d.noise += share * (gustShare*gustShare*r3.Norm2(flight.Horizontal(whole)) + vibrationShare*r3.Norm2(flight.Horizontal(force)) - d.noise)
	allowed := jetShare * max(m.force[drag], ordinaryDrag)
	now := (d.fit.unexplained() - d.noise) / (d.fit.speedSquare + briskChange*briskChange) / (allowed * allowed)
	wasUniform := d.level < 1
	d.level = max(min(now, maxJetLevel), d.level*(1-filter.Approach(dt, jetHold)))

	if wasUniform && d.level >= 1 {
		m.force, d.kept[1] = d.kept[0], d.kept[0]
	}
	if d.sinceKept += dt; d.sinceKept >= jetDelay {
		d.kept[0], d.kept[1], d.sinceKept = d.kept[1], m.force, 0
	}
}

// uniformity returns 1 in air that is about the same everywhere, and 0 among jets.
func (d *jetDetector) uniformity() float64 { return flight.Clamp(2-2*d.level, 0, 1) }

// dragFit holds the sums for a least-squares fit of a force, m/s², on a velocity, m/s.
type dragFit struct{ speedSquare, product, forceSquare float64 }

func (f *dragFit) add(keep, weight float64, velocity, force r3.Vec) {
	f.speedSquare = keep*f.speedSquare + weight*r3.Norm2(velocity)
	f.product = keep*f.product - weight*r3.Dot(velocity, force)
	f.forceSquare = keep*f.forceSquare + weight*r3.Norm2(force)
}

// drag returns the slope, 1/s. Air never pushes a vehicle on.
func (f *dragFit) drag() float64 { return max(0, f.product) / (f.speedSquare + 1e-9) }

// unexplained returns the sum of squares that this drag leaves.
func (f *dragFit) unexplained() float64 { return max(0, f.forceSquare-f.drag()*f.product) }
