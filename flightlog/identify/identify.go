// Package identify estimates how a multirotor answers its commands, from any log
// that package reader opens, and describes it as an airframe.
//
// Whatever a log holds, be it motor commands, rotor speeds, torques or body-rate
// commands, is first turned into a speed command for each rotor. One model of the
// motors is then fitted to the gyro and the accelerometer, by package pem. What the
// log does not show gets the range of other multirotors, and says so.
package identify

import (
	"errors"
	"slices"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify/pem"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// ErrUninformative marks a log that shows nothing of the vehicle, not even a hover.
var ErrUninformative = errors.New("the log does not determine the vehicle")

// Identification is how a vehicle answered its commands in one log, around a hover.
type Identification struct {
	Input   Input   `json:"command"`
	Rate    float64 `json:"rate_hz"` // of the samples that were used
	Seconds float64 `json:"used_s"`
	Rotors  int     `json:"rotors"`
	Layout  Origin  `json:"layout_from"`

	// Hover is the command that holds the vehicle's weight: 0 to 1, or in N with
	// [PhysicalTorque], or in rad/s with [RotorSpeed].
	Hover Estimate `json:"hover_thrust"`
	// Effectiveness is angular acceleration, rad/s², per unit of [Input], in
	// roll, pitch and yaw. Yaw is nil if the log says nothing of it.
	Effectiveness [3]*Estimate `json:"effectiveness"`
	// TorqueEffectiveness is the same per unit of normalised torque, whatever the Input.
	TorqueEffectiveness [3]Estimate `json:"torque_effectiveness"`

	// Delay runs from a logged command to its first effect on the logged body
	// rate, so it takes in the link, and any gyro filter that the log does not name.
	// A log shows the sum of lag and delay far better than it shows either.
	Lag          Estimate `json:"motor_lag_s"`
	Delay        Estimate `json:"delay_s"`
	LagPlusDelay Estimate `json:"lag_plus_delay_s"`
	// Slew is a limit that PX4's parameters name or the fit found, as in [flight.Autopilot]; zero if none.
	Slew float64 `json:"slew_s"`

	ThrustCurve    Estimate `json:"thrust_curve"`     // as in [flight.Rotors]
	ThrustToWeight Estimate `json:"thrust_to_weight"` // at full throttle, by that curve
	Drag           Estimate `json:"drag_per_s"`       // sideways deceleration per airspeed

	// Vibration is RMS above 25 Hz, or nil if the log is too slow to show it.
	GyroVibration  *flight.Axes `json:"gyro_vibration_rad_s"`
	AccelVibration *flight.Axes `json:"accel_vibration_m_s2"`

	Warnings []string `json:"warnings"`

	// MotorDelay and LagPlusMotorDelay leave out the link of a log of body-rate
	// commands, since an autopilot's own rate loop does not wait for that.
	MotorDelay, LagPlusMotorDelay Estimate `json:"-"`
	// Flapping, 1/s³, is the angular acceleration against a tilt, per integral of that tilt.
	Flapping float64 `json:"-"`

	vehicle       *vehicle
	effectiveness [3]Estimate // Effectiveness, yaw's included
	fitted        flight.Axes // the effectiveness of the vehicle's own normalised torque
	spinUp        float64     // rad/s² of yaw per rate of change of its normalised torque, 1/s: the rotors' inertia
}

// Run identifies the vehicle in a log. Base gives the rotors' layout if the log
// does not, and is the airframe that commands in physical units were worked out for.
func Run(t *trace.Trace, base flight.Airframe) (*Identification, error) {
	v, err := newVehicle(t, &base)
	if err != nil {
		return nil, err
	}
	id := &Identification{Input: v.input, Rate: 1 / v.motion.step, Seconds: v.motion.seconds(), vehicle: v}
	if id.Layout, err = v.findLayout(t); err != nil {
		return nil, err
	}
	id.Rotors = v.rotors.Count
	fit, rivals, elasticity := v.fit()
	id.takeRotation(fit, rivals)
	id.takeLift(elasticity)
	if err := id.takeUnits(); err != nil {
		return nil, err
	}
	if !v.hasThrottle() {
		id.assumeThrust()
	}
	id.Drag, id.GyroVibration, id.AccelVibration = v.drag(), v.vibration(flight.SignalGyro, v.rate), v.vibration(flight.SignalAccel)
	id.advise(t)
	id.Warnings = v.warnings
	return id, nil
}

// fit alternates between the turning and the lift, since each needs the other's
// answer: the one the thrust curve, and the other the motors' lag.
func (v *vehicle) fit() (rotation *pem.Fit, rivals []*pem.Fit, elasticity Estimate) {
	v.prepare()
	elasticity = assumed(elasticityPrior)
	if v.input == RotorSpeed {
		elasticity = between(2, 2, 2, Assumed)
	}
	if !v.sparse {
		rotation, rivals = v.coarseRotation()
	}
	if rotation == nil {
		return nil, nil, elasticity
	}
	v.setShape(rotation.Shape)
	v.findHover()
	if found, ok := v.fitElasticity(); ok && v.input != RotorSpeed {
		elasticity = elasticityErrors.gain(found, elasticityPrior)
		v.motors.curve = curveOf(elasticity.Value, v.hoverSpeed)
		v.respond()
		v.findHover()
	}
	return v.refineRotation(rotation), rivals, elasticity
}

// takeRotation leaves the vehicle's motors as the estimates have them. Their intervals take in the rival fits.
func (id *Identification) takeRotation(fit *pem.Fit, rivals []*pem.Fit) {
	v := id.vehicle
	gainErrors, timingErrors := v.errorModels()
	estimate := func(by func(*pem.Fit) Estimate) Estimate {
		e := by(fit)
		for _, rival := range rivals {
			e = e.or(by(rival))
		}
		return e
	}
	// A response that no motor has is the mark of a fit to the noise.
	const quickest = 0.01 // s, of lag and delay together
	usable := fit != nil && (v.input == RotorSpeed || v.motors.lag > shortestLag && v.motors.lag < longestLag && v.motors.lag+v.motors.delay > quickest)
	for axis := range id.TorqueEffectiveness {
		prior := v.effectivenessPrior(axis)
		id.TorqueEffectiveness[axis] = assumed(prior)
		if usable {
			id.TorqueEffectiveness[axis] = estimate(func(f *pem.Fit) Estimate { return gainErrors.gain(f.Weight(axis, torqueColumn), prior) })
		}
	}
	id.Lag, id.Delay = assumed(lagPrior), assumed(delayPrior)
	id.LagPlusDelay = between(id.Lag.Low+id.Delay.Low, id.Lag.Value+id.Delay.Value, id.Lag.High+id.Delay.Value, Assumed)
	id.MotorDelay, id.LagPlusMotorDelay = id.Delay, id.LagPlusDelay
	if !slices.ContainsFunc(id.TorqueEffectiveness[:], func(e Estimate) bool { return e.Basis != Assumed }) {
		v.prepare()
		return
	}
	if spinUp := fit.Weight(2, couplingColumn); spinUp.Mean > deviations*spinUp.Deviation {
		id.spinUp = spinUp.Mean
	}
	id.Flapping = max(0, -(fit.Weight(0, flappingColumn).Mean+fit.Weight(1, flappingColumn).Mean)/2)
	if v.input == RotorSpeed {
		return
	}
	timing := func(of func(shape []float64) float64) Estimate {
		return estimate(func(f *pem.Fit) Estimate { return timingErrors.offset(f.Of(of)) })
	}
	id.Lag = timing(func(shape []float64) float64 { return shape[lagParam] })
	id.Delay = timing(v.delayOf)
	id.LagPlusDelay = timing(func(shape []float64) float64 { return shape[lagParam] + v.delayOf(shape) })
	id.MotorDelay = timing(func(shape []float64) float64 { return shape[delayParam] })
	id.LagPlusMotorDelay = timing(func(shape []float64) float64 { return shape[lagParam] + shape[delayParam] })
}

func (id *Identification) takeLift(elasticity Estimate) {
	v := id.vehicle
	hover := hoverErrors.scale(v.findHover())
	id.Hover = hover.through(func(speed float64) float64 { return flight.ThrustCurve(v.throttleCurve, min(1, speed)) })
	id.ThrustCurve = elasticity.through(func(e float64) float64 { return curveOf(e, hover.Value) })
	strength := func(elasticity, speed float64) float64 {
		speed = min(1, speed)
		return 1 / flight.ThrustCurve(curveOf(elasticity, speed), speed)
	}
	id.ThrustToWeight = between(strength(elasticity.Low, hover.High), strength(elasticity.Value, hover.Value),
		strength(elasticity.High, hover.Low), elasticity.Basis)
	const closely = 0.85 // of the value: the least for the low end
	if elasticity.Basis == Identified && id.ThrustToWeight.Low < closely*id.ThrustToWeight.Value {
		id.ThrustCurve.Basis, id.ThrustToWeight.Basis = Rough, Rough
	}
	id.Slew = v.motors.slew
	if v.underPX4 {
		id.Slew = v.px4.Slew
	}
}

// advise says how to get a log that shows more.
func (id *Identification) advise(t *trace.Trace) {
	const brisk = "this flight leaves the effectiveness uncertain: to narrow it, rock the vehicle briskly in roll, pitch and yaw for 30 s, once or twice a second"
	v := id.vehicle
	switch {
	case v.sparse:
		v.warn("%v", v.tooSlow(t))
	case id.effectiveness[0].Basis == Identified && id.effectiveness[1].Basis == Identified:
	case v.thinned:
		v.warn("%s, and log at full rate: %s", brisk, trace.ProfileAdvice)
	default:
		v.warn(brisk)
	}
}
