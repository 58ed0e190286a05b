package aero

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// patchiness measures the change in edgewise force that no drag at all could explain by the
// vehicle's own motion. At a jet's edge the wind changes far more than the vehicle's speed does,
// and in step with its path, so a fit would blame the drag and then need a gale to go with it.
type patchiness struct {
	airspeed, force band    // m/s and m/s², body
	age             float64 // s

	speedSquare, product, forceSquare float64 // recent means
	excused                           float64 // (m/s²)²: what gusts and vibration would leave unexplained
	peak                              float64 // of what is left over what may be. From 1 the air is patchy

	// The force's weights a while ago, the older first. An edge has done its harm by the time that it shows.
	kept      [2]forceModel
	sinceKept float64 // s
}

// add takes the changes over dt of the airspeed, in a wind that is held still, and of the force; and the whole force.
func (p *patchiness) add(dt float64, m *model, airspeed, force, whole r3.Vec) {
	if p.age += dt; p.age < patchSettling {
		p.kept = [2]forceModel{m.forceModel(), m.forceModel()}
		return
	}
	v, f := flight.Horizontal(p.airspeed.add(dt, airspeed)), flight.Horizontal(p.force.add(dt, force))
	share := filter.Approach(dt, patchMemory)
	p.speedSquare += share * (r3.Norm2(v) - p.speedSquare)
	p.product += share * (r3.Dot(v, f) - p.product)
	p.forceSquare += share * (r3.Norm2(f) - p.forceSquare)
	p.excused += share * (gustyShare*gustyShare*r3.Norm2(flight.Horizontal(whole)) + vibrationShare*r3.Norm2(flight.Horizontal(force)) - p.excused)
	explained := min(0, p.product) * min(0, p.product) / (p.speedSquare + 1e-9)
	usual := patchyShare * max(m.terms[dragTerm], ordinaryDrag)
	now := (p.forceSquare - explained - p.excused) / (p.speedSquare + briskChange*briskChange) / (usual * usual)
	wasEven := p.peak < 1
	p.peak = max(min(now, patchiest), p.peak*(1-filter.Approach(dt, patchLife)))

	if wasEven && p.peak >= 1 {
		m.setForceModel(&p.kept[0])
		p.kept[1] = p.kept[0]
	}
	if p.sinceKept += dt; p.sinceKept >= patchDelay {
		p.kept, p.sinceKept = [2]forceModel{p.kept[1], m.forceModel()}, 0
	}
}

// evenness returns 1 in air that is about the same everywhere, and 0 among jets.
func (p *patchiness) evenness() float64 { return flight.Clamp(2-2*p.peak, 0, 1) }

// forceModel is what a [model] has learned of the force.
type forceModel struct {
	terms   [flapTerm]float64
	weights [forceWeights]float64
}

func (m *model) forceModel() forceModel { return forceModel{[flapTerm]float64(m.terms[:]), m.force} }

func (m *model) setForceModel(f *forceModel) {
	copy(m.terms[:], f.terms[:])
	m.force = f.weights
}
