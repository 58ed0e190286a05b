package sim

import (
	"math"

	"github.com/flightctl/flightctl/flight"
)

// Constants of PX4's control allocator.
const (
	yawMargin = 0.15 // of throttle that yaw may take at full thrust
	weakShare = 0.2  // a motor with less of a direction does not desaturate along it

)

// outputs holds each motor's share of full thrust.
type outputs = flight.Motors

// allocator is PX4's normalised pseudo-inverse with sequential desaturation.
type allocator struct {
	count   int
	airmode int
	torque  [3]outputs // each motor's part of a normalised torque
	effect  [3]outputs // and the normalised torque of each motor's output
	less    outputs    // each motor's part of less throttle
	lift    float64    // and the throttle of any one motor's output
}

func newAllocator(rotors *flight.Rotors, airmode int) (allocator, error) {
	a := allocator{count: rotors.Count, airmode: airmode}
	mixer, err := rotors.Mixer()
	if err != nil {
		return a, err
	}
	var thrust float64
	for i, m := range mixer[:a.count] {
		a.torque[0][i], a.torque[1][i], a.torque[2][i] = m.Roll, m.Pitch, m.Yaw
		thrust += m.Thrust / float64(a.count)
	}
	a.lift = thrust
	scales := flight.TorqueScale(mixer[:a.count])
	for i := range a.count {
		var one outputs
		one[i] = 1
		_, torque := rotors.Wrench(one)
		a.less[i] = -mixer[i].Thrust / thrust
		for axis, scale := range scales {
			a.torque[axis][i] /= scale
			a.effect[axis][i] = flight.AxesOf(torque)[axis] * scale
		}
	}
	return a, nil
}

// drop mixes without a rotor, at the same scale. Taking a column from a matrix changes its
// pseudo-inverse by one outer product, with the rotor's row of the projection onto the mixes.
func (a *allocator) drop(rotor int) {
	const noneSpare = 1e-6 // with four rotors the projection is the identity, and no other can stand in
	var spare outputs
	for i := range a.count {
		spare[i] = -a.less[i] * a.lift
		for axis := range a.torque {
			spare[i] += a.torque[axis][i] * a.effect[axis][rotor]
		}
	}
	own := 1 - spare[rotor]
	for _, column := range []*outputs{&a.torque[0], &a.torque[1], &a.torque[2], &a.less} {
		if own > noneSpare {
			a.add(column, column[rotor]/own, &spare)
		}
		column[rotor] = 0
	}
}

// mix may return outputs beyond 0 to 1. Without airmode it gives up thrust first,
// and never adds any. Then it gives up roll and pitch, and fits yaw into what is left.
func (a *allocator) mix(o *outputs, torque *flight.Axes, throttle float64) {
	roll, pitch, yaw := &a.torque[0], &a.torque[1], &a.torque[2]
	fits := true
	for i := range o[:a.count] {
		o[i] = -throttle*a.less[i] + torque[0]*roll[i] + torque[1]*pitch[i]
		fits = fits && o[i] >= 0 && o[i] <= 1 && flight.Between(o[i]+torque[2]*yaw[i], 0, 1)
	}
	switch {
	case fits:
		a.add(o, torque[2], yaw)
		return
	case a.airmode == 2:
		a.add(o, torque[2], yaw)
		a.desaturate(o, &a.less, 1)
		a.desaturate(o, yaw, 1)
		return
	case a.airmode == 1:
		a.desaturate(o, &a.less, 1)
	default:
		a.shedThrust(o)
		a.desaturate(o, roll, 1)
		a.desaturate(o, pitch, 1)
	}
	a.add(o, torque[2], yaw)
	a.desaturate(o, yaw, 1+yawMargin)
	a.shedThrust(o)
}

// delivered returns the normalised torque of some outputs.
func (a *allocator) delivered(o *outputs) (torque flight.Axes) {
	var roll, pitch, yaw float64
	for i, output := range o[:a.count] {
		roll, pitch, yaw = roll+output*a.effect[0][i], pitch+output*a.effect[1][i], yaw+output*a.effect[2][i]
	}
	return flight.Axes{roll, pitch, yaw}
}

func (a *allocator) add(o *outputs, amount float64, direction *outputs) {
	for i := range o[:a.count] {
		o[i] += amount * direction[i]
	}
}

func (a *allocator) shedThrust(o *outputs) {
	if a.relief(o, &a.less, 1) > 0 {
		a.desaturate(o, &a.less, 1)
	}
}

// desaturate moves along direction to bring the outputs between 0 and top. If
// that saturates the other end, the second, half move splits the difference.
func (a *allocator) desaturate(o, direction *outputs, top float64) {
	relief := a.relief(o, direction, top)
	if relief != 0 {
		a.add(o, relief, direction)
		a.add(o, a.relief(o, direction, top)/2, direction)
	}
}

func (a *allocator) relief(o, direction *outputs, top float64) float64 {
	var least, most float64
	for i, output := range o[:a.count] {
		if (output < 0 || output > top) && math.Abs(direction[i]) >= weakShare {
			move := (flight.Clamp(output, 0, top) - output) / direction[i]
			least, most = min(least, move), max(most, move)
		}
	}
	return least + most
}
