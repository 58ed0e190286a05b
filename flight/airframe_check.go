package flight

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Validate names a value that no multirotor can have, by its key in the file.
func (a *Airframe) Validate() error {
	for _, check := range []func() error{a.checkName, a.checkRanges, a.checkLayout, a.checkThrust, a.checkInertia, a.checkLoops} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (a *Airframe) checkName() error {
	isControl := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	if a.Name == "" || utf8.RuneCountInString(a.Name) > 64 || strings.ContainsFunc(a.Name, isControl) {
		return badKey("name", "must be 1 to 64 printable characters")
	}
	return nil
}

// span is the range of every number under one key.
type span struct {
	key      string
	values   []float64
	min, max float64
}

func (s span) check() error {
	for _, v := range s.values {
		if math.IsNaN(v) || v < s.min || v > s.max {
			verb := "is"
			if len(s.values) > 1 {
				verb = "holds"
			}
			return badKey(s.key, "%s %g: it must be from %g to %g, in the unit that the key or its comment names", verb, v, s.min, s.max)
		}
	}
	return nil
}

// checkRanges is wide enough for any real vehicle, and narrow enough to catch grams and milliseconds.
func (a *Airframe) checkRanges() error {
	one := func(v float64) []float64 { return []float64{v} }
	r, aero := &a.Rotors, &a.Aero
	var positions []float64
	for _, at := range r.Positions {
		positions = append(positions, at[:]...)
	}
	for _, s := range []span{
		{"mass_kg", one(a.Mass), 0.001, 1000},
		{"inertia_kg_m2", a.Inertia[:], 1e-9, 1e4},
		{"rotors.positions_m", positions, -5, 5},
		{"rotors.max_speed_rad_s", one(r.MaxSpeed), 1, 1e5},
		{"rotors.min_speed_rad_s", one(r.MinSpeed), 0, r.MaxSpeed},
		{"rotors.max_thrust_n", one(r.MaxThrust), 0.001, 1e4},
		{"rotors.thrust_curve", one(r.Curve), 0, 1},
		{"rotors.yaw_torque_per_thrust_m", one(r.YawArm), 1e-4, 1},
		{"rotors.lag_up_s", one(r.LagUp), 0.001, 1},
		{"rotors.lag_down_s", one(r.LagDown), 0.001, 1},
		{"rotors.inertia_kg_m2", one(r.Inertia), 0, 1},
		{"aero.rotor_drag", one(aero.RotorDrag), 0, 1},
		{"aero.axial_drag", one(aero.AxialDrag), 0, 1},
		{"aero.edge_lift", one(aero.EdgeLift), 0, 1},
		{"aero.flapping", one(aero.Flapping), 0, 1},
		{"aero.body_drag", aero.BodyDrag[:], 0, 100},
		{"aero.pressure_centre_m", aero.PressureCentre[:], -5, 5},
		{"aero.linear_drag", one(aero.LinearDrag), 0, 1000},
		{"aero.angular_drag", one(aero.AngularDrag), 0, 1000},
		{"aero.flapping_knee_m_s", one(aero.FlappingKnee), 0, 100},
		{"aero.buffet_moment_rad_s2", one(aero.BuffetMoment), 0, 1e4},
		{"aero.buffet_force_m_s2", one(aero.BuffetForce), 0, 100},
		{"aero.wind_m_s", one(aero.Wind), 0, 40},
		{"vibration.gyro_rad_s", a.Vibration.Gyro[:], 0, 10},
		{"vibration.accel_m_s2", a.Vibration.Accel[:], 0, 100},
		{"loop.delay_s", one(a.Loop.Delay), 0, 0.5},
		{"loop.hover_throttle", one(a.Loop.HoverThrottle), 0, 0.95},
	} {
		if err := s.check(); err != nil {
			return err
		}
	}
	return nil
}

func checkCount(rotors int) error {
	if rotors < MinRotors || rotors > MaxRotors {
		return badKey("rotors.positions_m", "lists %d rotors: it must be from %d to %d", rotors, MinRotors, MaxRotors)
	}
	return nil
}

// checkLayout asks that the rotors can hover the vehicle, and turn it about every axis.
func (a *Airframe) checkLayout() error {
	r := &a.Rotors
	if err := checkCount(r.Count); err != nil {
		return err
	}
	for i, spin := range r.Spins[:r.Count] {
		if math.Abs(spin) != 1 {
			return badKey("rotors.spins", "gives rotor %d the spin %g: it must be 1 for counter-clockwise seen from above, or -1 for clockwise", i+1, spin)
		}
	}
	if _, err := r.Mixer(); err != nil {
		return badKey("rotors.positions_m", "and spins %v: check their order and their signs", err)
	}
	return nil
}

func (a *Airframe) checkThrust() error {
	r := &a.Rotors
	const (
		leastMargin = 1.05 // full thrust over weight
		mostMargin  = 50
	)
	full, idle := r.FullThrust(), float64(r.Count)*r.Thrust(r.MinSpeed/r.MaxSpeed)
	lifts := fmt.Sprintf("is %g, so %d rotors lift %.3g N, and mass_kg weighs %.3g N", r.MaxThrust, r.Count, full, a.Weight())
	switch {
	case full < leastMargin*a.Weight():
		return badKey("rotors.max_thrust_n", "%s: it cannot hover with thrust to spare; check both values and their units", lifts)
	case full > mostMargin*a.Weight():
		return badKey("rotors.max_thrust_n", "%s: no multirotor is that strong; give newtons, not grams", lifts)
	case idle >= a.Weight():
		return badKey("rotors.min_speed_rad_s", "is %g, at which the rotors lift %.3g N, more than the weight: it could never descend; lower it",
			r.MinSpeed, idle)
	}
	return nil
}

// checkInertia compares the inertia with the mass and the size, which exposes a wrong unit.
func (a *Airframe) checkInertia() error {
	arm := a.Rotors.Arm()
	atRotors := a.Mass * arm * arm
	sum := a.Inertia[0] + a.Inertia[1] + a.Inertia[2]
	for _, inertia := range a.Inertia {
		if inertia < atRotors/500 || inertia > atRotors*10 {
			return badKey("inertia_kg_m2", "holds %g, but %g kg with arms of %.3g m has about %.2g kg·m²: check the units of all three",
				inertia, a.Mass, arm, atRotors/5)
		}
		// No body has more than the sum of the other two. Estimates are rough, hence the factor.
		if inertia > 3*(sum-inertia) {
			return badKey("inertia_kg_m2", "holds %g, but no body has more about one axis than about the other two together", inertia)
		}
	}
	return nil
}

func (a *Airframe) checkLoops() error {
	spans := []span{
		{"loop.rate_gain_per_s", a.Loop.RateGain[:], 1e-3, 1e4},
		{"loop.gyro_cutoff_hz", []float64{a.Loop.GyroCutoff}, 0, 4000},
		{"loop.rate_lag_s", a.Loop.RateLag[:], 1e-4, 2},
		{"gains.attitude_per_s2", a.Gains.Attitude[:], 0, 1e4},
		{"gains.rate_per_s", a.Gains.Rate[:], 0, 500},
		{"gains.position_per_s2", a.Gains.Position[:], 0, 1e3},
		{"gains.velocity_per_s", a.Gains.Velocity[:], 0, 100},
	}
	if a.Autopilot != (Autopilot{}) {
		spans = append(spans, a.Autopilot.spans()...)
	}
	for _, s := range spans {
		if err := s.check(); err != nil {
			return err
		}
	}
	return nil
}
