package flight

import (
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// storedAirframe is the airframe file. Its tags are the format, whatever the fields are called.
type storedAirframe struct {
	Format   int     `toml:"format" comment:"Version of this file's format."`
	Revision int     `toml:"tuning_revision" comment:"Of the laws that the tables [laws], [body_rates] and [clean] are for."`
	Name     string  `toml:"name"`
	Mass     float64 `toml:"mass_kg"`
	Inertia  Axes    `toml:"inertia_kg_m2" comment:"About the forward, right and down axes."`

	Rotors    storedRotors `toml:"rotors"`
	Aero      Aero         `toml:"aero" comment:"Optional. Only the simulator reads this; no law does."`
	Vibration Vibration    `toml:"vibration" comment:"Optional. RMS above 25 Hz of the unfiltered IMU in a hover. Only the simulator reads this."`
	Loop      Loop         `toml:"loop" comment:"Optional. What lies between a command and the motors."`
	Autopilot Autopilot    `toml:"autopilot" comment:"Optional. PX4's parameters, for the simulator; fly reads them from the vehicle."`
	Gains     Gains        `toml:"gains,omitempty" comment:"Optional. One baseline for every law, in place of their own; 0 leaves a gain to them."`

	Laws      map[string]Values `toml:"laws,omitempty" comment:"Optional. Each law's values on motors, as flightctl tune fits them."`
	BodyRates map[string]Values `toml:"body_rates,omitempty" comment:"Optional. The same when they command PX4's rate loop."`

	Clean   Tables             `toml:"clean,omitempty" comment:"From flightctl tune --clean. They could upset a real vehicle, so only sim and bench fly them."`
	Retired map[string]Retired `toml:"retired,omitempty" comment:"Tuned for other revisions of the laws. Nothing flies them."`
}

type storedRotors struct {
	Positions []Axes `toml:"positions_m" comment:"From the centre of mass, forward, right, down, in the order of the motors."`
	Spins     []int  `toml:"spins" comment:"1 for counter-clockwise seen from above, -1 for clockwise. Optional for a quad X in PX4's order."`
	Rotors
}

func (a *Airframe) stored() storedAirframe {
	count := min(a.Rotors.Count, MaxRotors)
	rotors := storedRotors{Positions: slices.Clone(a.Rotors.Positions[:count]), Rotors: a.Rotors}
	for _, spin := range a.Rotors.Spins[:count] {
		rotors.Spins = append(rotors.Spins, int(spin))
	}
	return storedAirframe{
		Format: AirframeFormat, Revision: TuningRevision, Name: a.Name, Mass: a.Mass, Inertia: a.Inertia,
		Rotors: rotors, Aero: a.Aero, Vibration: a.Vibration, Loop: a.Loop, Autopilot: a.Autopilot.OrDefault(), Gains: a.Gains,
		Laws: a.Tuning.Motors, BodyRates: a.Tuning.BodyRates, Clean: a.Tuning.Clean, Retired: a.Tuning.Retired,
	}
}

// overlay replaces the values of a that a file of the present format gives.
func (a *Airframe) overlay(text []byte) error {
	s := a.stored()
	s.Rotors.Positions, s.Rotors.Spins = nil, nil
	if err := toml.Unmarshal(text, &s); err != nil {
		return err
	}
	flown := Tables{s.Laws, s.BodyRates}.withoutEmptyTables()
	*a = Airframe{
		Name: s.Name, Mass: s.Mass, Inertia: s.Inertia,
		Rotors: s.Rotors.Rotors, Aero: s.Aero, Vibration: s.Vibration, Loop: s.Loop, Autopilot: s.Autopilot, Gains: s.Gains,
		Tuning: Tuning{Motors: flown.Motors, BodyRates: flown.BodyRates, Clean: s.Clean.withoutEmptyTables(), Retired: s.Retired},
	}
	return a.Rotors.lay(s.Rotors.Positions, s.Rotors.Spins)
}

func (r *Rotors) lay(positions []Axes, spins []int) error {
	if err := checkCount(len(positions)); err != nil {
		return err
	}
	r.Count = copy(r.Positions[:], positions)
	if spins == nil {
		r.Spins = QuadXSpins()
		return checkQuadX(positions)
	}
	if len(spins) != r.Count {
		return badKey("rotors.spins", "lists %d rotors, and positions_m %d", len(spins), r.Count)
	}
	for i, spin := range spins {
		r.Spins[i] = float64(spin)
	}
	return nil
}

// QuadXSpins returns [Rotors.Spins] of a quad X in PX4's order.
func QuadXSpins() [MaxRotors]float64 { return [MaxRotors]float64{1, 1, -1, -1} }

// checkQuadX holds a file without spins to the one layout whose spins are known.
func checkQuadX(positions []Axes) error {
	corners := []struct {
		name           string
		forward, right float64
	}{{"front right", 1, 1}, {"rear left", -1, -1}, {"front left", 1, -1}, {"rear right", -1, 1}}
	if len(positions) != len(corners) {
		return badKey("rotors.positions_m", "lists %d rotors, so add spins: 1 for each that turns counter-clockwise seen from above, and -1 for clockwise", len(positions))
	}
	for i, corner := range corners {
		const leastArm = 0.001 // m
		if at := positions[i]; !(at[0]*corner.forward >= leastArm && at[1]*corner.right >= leastArm) {
			return badKey("rotors.positions_m", "puts rotor %d at %g m forward and %g m right, but it must be the %s one: "+
				"the order is front right, rear left, front left, rear right, unless the file gives spins", i+1, at[0], at[1], corner.name)
		}
	}
	return nil
}
