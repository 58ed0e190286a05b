package offboard

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/flight"
)

// checkAirframe names what in an airframe contradicts PX4. Without one that fits,
// it guesses one from PX4's parameters, as a start for what is found in flight.
func (r *Report) checkAirframe(named *flight.Airframe, a *flight.Autopilot) {
	const topic = "airframe"
	if named != nil && named.Rotors.Count == r.Rotors.Count {
		r.compareAirframe(named, a)
		r.checkAllocator(named)
		return
	}
	guess, err := flight.Guess(r.Rotors, *a)
	switch {
	case err != nil:
		r.add(topic, NoGo, "correct PX4's parameters", "PX4's rotors (CA_ROTOR*) and loops describe no vehicle that can fly: %v", err)
		return
	case named != nil:
		r.add(topic, Warning, "it is not used, and the vehicle will be identified in flight",
			"airframe %s is wrong: it has %d rotors, and this vehicle has %d", named.Name, named.Rotors.Count, r.Rotors.Count)
	default:
		r.ok(topic, "auto: what PX4's parameters do not say will be identified in flight")
	}
	r.guess = &guess
}

func (r *Report) compareAirframe(named *flight.Airframe, a *flight.Autopilot) {
	hover := cmp.Or(named.Loop.HoverThrottle, flight.ThrustCurve(a.ThrustCurve, named.HoverSpeed()))
	if hoverMismatch(a.HoverThrottle, hover) {
		r.add("thrust", Warning, "correct the one that is wrong, since PX4 takes off, and takes the vehicle back, from its own",
			"airframe %s hovers at %.2f, but MPC_THR_HOVER is %.2f", named.Name, hover, a.HoverThrottle)
	}
	// A value that the airframe leaves at PX4's default is no claim about this vehicle.
	const rounding = 1e-3
	stated, stock, actual := named.Autopilot.OrDefault().Parameters(1), flight.DefaultAutopilot().Parameters(1), a.Parameters(1)
	differs := func(x, y float64) bool { return math.Abs(x-y) > rounding*math.Abs(y) }
	var wrong []string
	for _, name := range slices.Sorted(maps.Keys(stated)) {
		if name != "MPC_THR_HOVER" && differs(stated[name], stock[name]) && differs(stated[name], actual[name]) {
			wrong = append(wrong, fmt.Sprintf("%s is %.4g, not %.4g", name, actual[name], stated[name]))
		}
	}
	if len(wrong) > 0 {
		r.add("airframe", Warning, "PX4's values are used", "airframe %s is wrong about PX4: %s", named.Name, strings.Join(wrong, "; "))
	}
}

// checkAllocator allows for a PX4 that mixes for other arms than the airframe has, as Gazebo's
// x500 does. The airframe is then right, and yet its rate loop is not the one derived from it.
func (r *Report) checkAllocator(named *flight.Airframe) {
	const (
		alike     = 0.05 // of the torque
		unrelated = 4    // times: such rotors are in another order, and only a flight can tell
	)
	if derived, _ := named.DefaultRateLoop(); named.Loop.RateGain != derived {
		return // it was measured, through this allocator
	}
	share, err := named.Rotors.TorqueShare(&r.Rotors)
	if least, most := slices.Min(share[:]), slices.Max(share[:]); err != nil || least < 1.0/unrelated || most > unrelated || max(1-least, most-1) < alike {
		return
	}
	r.ok("airframe", "PX4 mixes for other arms than those of %s (CA_ROTOR*): roll gets %.2f and pitch %.2f times the torque, which is allowed for", named.Name, share[0], share[1])
	mixed := *named
	mixed.Loop.RateGain, mixed.Loop.RateLag = named.ScaledRateLoop(share)
	r.mixed = &mixed
}

// responseMismatch says how a vehicle's measured response, over its airframe's, shows
// that airframe to be wrong. It returns "" if the two are near enough.
func responseMismatch(name string, response flight.Axes) string {
	const factor = 2 // beyond the error of a careful estimate of inertia and thrust
	var axes []string
	for i, axis := range []string{"roll", "pitch"} {
		if response[i] > factor || response[i] < 1.0/factor {
			axes = append(axes, fmt.Sprintf("%.2g times as strongly in %s", response[i], axis))
		}
	}
	if len(axes) == 0 {
		return ""
	}
	return fmt.Sprintf("airframe %s is wrong: the vehicle responds %s", name, strings.Join(axes, " and "))
}

// hoverMismatch reports whether MPC_THR_HOVER is far enough from a hover's throttle to be worth correcting.
func hoverMismatch(set, hover float64) bool {
	const tolerance = 0.25
	return math.Abs(set-hover) > tolerance*hover
}
