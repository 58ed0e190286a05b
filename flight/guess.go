package flight

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

// GuessName is the name of an airframe that nobody has described.
const GuessName = "auto"

// QuadX returns the layout of a quad X in PX4's order, with arms of no particular length.
func QuadX() Rotors {
	return Rotors{Count: 4, Positions: [MaxRotors]Axes{{1, 1}, {-1, -1}, {1, -1}, {-1, 1}}, Spins: QuadXSpins()}
}

// Guess returns a typical vehicle with a layout of rotors, as a start for one that
// is to be identified in flight. Only the layout's proportions are used, since PX4's
// lengths are often left at their defaults. px4 is the zero value if there is no autopilot.
func Guess(layout Rotors, px4 Autopilot) (Airframe, error) {
	// The middle of the range from a Crazyflie to a 25 kg lifter.
	const (
		mass             = 1.2  // kg
		arm              = 0.2  // m
		gyration         = 0.45 // of the arm
		thrust           = 2.6  // times the weight
		rateOverP        = 5    // an owner sets the rate loop's bandwidth about this many times the attitude's gain
		maxInertiaFactor = 4    // the largest factor by which that may move the inertia
	)
	a := Airframe{Name: GuessName, Mass: mass, Autopilot: px4.OrDefault(), Loop: Loop{Delay: DefaultPeriod.Seconds()}, Aero: Aero{Wind: 5}}
	roll := mass * gyration * arm * gyration * arm
	a.Inertia = Axes{roll, roll, 1.8 * roll}
	r := &a.Rotors
	*r = Rotors{Count: layout.Count, Spins: layout.Spins, MinSpeed: 100, MaxSpeed: 1400, Curve: 0.8, YawArm: 0.07 * arm, LagUp: 0.04, LagDown: 0.04}
	if err := cmp.Or(checkCount(r.Count), checkArm(&layout)); err != nil {
		return a, err
	}
	for i, at := range layout.Positions[:r.Count] {
		r.Positions[i] = AxesOf(r3.Scale(arm/layout.Arm(), Horizontal(at.Vec())))
	}
	r.MaxThrust = thrust * a.Weight() / float64(r.Count)
	if err := a.checkLayout(); err != nil {
		return a, err
	}
	if px4 != (Autopilot{}) {
		gain := a.RateAuthority().Times(px4.RateK.Times(px4.RateP.Vec()))
		heavier := Clamp(math.Sqrt(gain.X*gain.Y)/(rateOverP*max(px4.AttitudeP[0], 2)), 1.0/maxInertiaFactor, maxInertiaFactor)
		a.Inertia = AxesOf(r3.Scale(heavier, a.Inertia.Vec()))
	}
	a.DeriveLoops()
	a.DeriveAero()
	return a, a.Validate()
}

func checkArm(layout *Rotors) error {
	if !(layout.Arm() > 0) {
		return badKey("rotors.positions_m", "puts every rotor at the centre")
	}
	return nil
}
