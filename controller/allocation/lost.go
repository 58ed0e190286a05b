package allocation

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/flightctl/flightctl/flight"
)

// twinOf returns the other rotor of a coaxial pair, or −1.
func twinOf(r *flight.Rotors, rotor int) int {
	at := r.Positions[rotor]
	for i, other := range r.Positions[:r.Count] {
		if i != rotor && math.Hypot(other[0]-at[0], other[1]-at[1]) < r.Arm()/4 {
			return i
		}
	}
	return -1
}

// sharesWithout returns the mixer of all rotors but one, or nil if they cannot hold the vehicle level.
//
// A hexacopter that has lost a rotor can balance yaw only by stopping the opposite one, and
// then cannot roll one way. So thrust, roll and pitch are shared with no regard to yaw,
// and yaw moves the rotors only in the way that changes none of those.
func sharesWithout(r *flight.Rotors, lost int) (shares []share) {
	const leastShare = 0.02 // of the thrust: a rotor with less is no longer part of the hover
	if r.Count == flight.MinRotors {
		return nil
	}
	effect, spins := mat.NewDense(3, r.Count-1, nil), mat.NewVecDense(r.Count-1, nil)
	for rotor := range r.Count {
		if rotor == lost {
			continue
		}
		var one [flight.MaxRotors]float64
		one[rotor] = 1
		thrust, torque := r.Wrench(one)
		effect.SetCol(len(shares), []float64{thrust, torque.X, torque.Y})
		spins.SetVec(len(shares), torque.Z)
		shares = append(shares, share{rotor: rotor})
	}
	var inverse, disturbing mat.Dense
	if err := inverse.Solve(effect, mat.NewDiagDense(3, []float64{1, 1, 1})); err != nil || mat.Min(inverse.ColView(0)) < leastShare {
		return nil
	}
	var yaw mat.VecDense
	disturbing.Product(&inverse, effect, spins)
	yaw.SubVec(spins, disturbing.ColView(0))
	torque := mat.Dot(&yaw, spins)
	if torque < leastShare*mat.Dot(spins, spins) {
		return nil
	}
	for i := range shares {
		shares[i].Mix = flight.Mix{Thrust: inverse.At(i, 0), Roll: inverse.At(i, 1), Pitch: inverse.At(i, 2), Yaw: yaw.AtVec(i) / torque}
	}
	return shares
}
