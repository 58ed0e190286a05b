package controller

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/cascade"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// estimator conditions the sensors and identifies the vehicle, alike for every law.
type estimator struct {
	estimates estimate.Estimates
	// design is what the baseline's gains rest on: the nominal model, or if identified it follows the estimates.
	// model is what the residuals and the feed-forward rest on: the same, unless nominal keeps it as it was told.
	design, model               estimate.Model
	identified, nominal, untold bool

	samples    estimate.SampleWatch
	actuators  estimate.Actuators
	attitude   estimate.Attitude
	lever      estimate.Lever
	navigation estimate.Navigation
	throttle   estimate.Throttle
	flapping   estimate.Flapping
	analyser   estimate.Analyser
	coarseGain estimate.CoarseGain
	identifier *estimate.Identifier
	excitation estimate.Probe

	inputLimit flight.Axes // rad/s² of the nominal vehicle: the most that a correction or an integral may hold
	inertia    flight.Axes
	fullThrust float64 // N
	quiet      bool    // never probe
	probed     bool
	watching   bool    // the autopilot flies, and tells its rate commands
	theirRate  r3.Vec  // rad/s, body: the last of them
	unheard    float64 // s since
	holdOff    float64 // s for which identification waits after a change of mode
	flown      float64 // s of free flight

	demand       cascade.Demand // of the last tick
	activity     flight.Axes    // as in the estimates, since the loop was closed
	tiltActivity float64        // likewise

	residual              r3.Vec  // rad/s², body: unfiltered
	planned, sink         float64 // m/s²: [law.Plan.Sink] as it was last planned, and as it acts now
	momentTrim, forceTrim r3.Vec  // the residuals' steady parts
}

const (
	// assumedSlew, s, is allowed for on motors whose slew limit nobody has told us.
	assumedSlew = 0.5
	// leastSlew, s, stands for none: faster commands would only warm the motors.
	leastSlew = 0.05
	// weakestGuess is the least share of the told gain that is believed of the actuators before they are identified.
	weakestGuess = 0.9
)

func newEstimator(cfg *Config, told *law.Config, identified bool) estimator {
	a, plant := &cfg.Airframe, &told.Plant
	s := estimator{
		estimates: estimate.Estimates{Plant: *plant, Flapping: plant.Flapping, Moment: estimate.NewSpectrum(plant.Period), Slew: max(plant.Slew, leastSlew)},
		design:    plant.Nominal, model: plant.Nominal, identified: identified || cfg.Untold, untold: cfg.Untold, unheard: math.Inf(1),
		lever: estimate.NewLever(plant, a.Rotors.Arm()), navigation: estimate.NewNavigation(plant.Period, cfg.CurrentPosition),
		throttle: estimate.NewThrottle(a, cfg.Output), inertia: a.Inertia, fullThrust: a.Rotors.FullThrust(),
		quiet: cfg.NoProbe || cfg.Output > flight.BodyRates,
	}
	if cfg.Output == flight.Torque {
		s.estimates.Slew = cmp.Or(plant.Slew, assumedSlew)
		// With no rate loop to hide an owner's errors in gain, lag and delay, fixed gains are either hot or too soft for the wind.
		s.nominal, s.identified = !s.identified, s.identified || a.Gains == flight.Gains{}
	}
	s.identifier = estimate.NewIdentifier(&s.estimates, cfg.Untold)
	return s
}

// begin starts from a sample, as if it had always held.
func (n *estimator) begin(state *flight.State) {
	n.attitude.Begin(state)
	n.navigation.Begin(state)
}

// rest sets the actuators' model to a steady flight on a throttle, while we do not drive the vehicle.
func (n *estimator) rest(rate r3.Vec, throttle float64) {
	if !n.watching {
		n.actuators.Rest(&n.estimates.Plant, rate, n.throttle.ShareOf(throttle))
	}
	n.excitation.Stop()
	n.demand, n.activity, n.tiltActivity = cascade.Demand{}, flight.Axes{}, 0
}

// watch follows the autopilot's own rate commands, for as long as it flies and says what they are.
// It returns the command that drives the rate loop: theirs, or else ours.
func (n *estimator) watch(s *Situation, ours flight.Command, theirs bool) flight.Command {
	const longestSilence = 0.2 // s
	const holdOffTime = 0.3    // s: the news of a change of mode comes late, and the fit's filters remember
	n.unheard += s.Step
	n.holdOff = max(0, n.holdOff-s.Step)
	if theirs {
		n.holdOff = holdOffTime
	}
	if theirs && s.State.Valid.Has(flight.HasRateCommand) {
		n.unheard, n.theirRate = 0, s.State.RateCommand
	}
	watching := theirs && n.estimates.Plant.Inner && n.unheard < longestSilence
	if watching != n.watching {
		n.watching = watching
		n.identifier.HandOver(&n.estimates, watching)
		n.design.Delay, n.model.Delay = n.estimates.Plant.Nominal.Delay, n.estimates.Plant.Nominal.Delay
	}
	if watching {
		ours.Rate = n.theirRate
	}
	return ours
}

// explain runs the actuators' model over the step in which cmd was in force, and
// returns the angular acceleration that was measured over it, rad/s².
func (n *estimator) explain(dt float64, cmd *flight.Command, before, after r3.Vec) (measured r3.Vec) {
	// A step in the model must not jolt the vehicle, but at first it is better than the guess.
	const (
		firstLag = 0.01 // s
		lastLag  = 0.15 // s
		growth   = 0.2  // of the time flown
	)
	following := min(lastLag, firstLag+growth*n.flown)
	if n.identified {
		goal := n.estimates.Model
		if n.untold && !n.estimates.Identified {
			goal.Gain = flight.Axes{n.estimates.GainBound(0), n.estimates.GainBound(1), n.estimates.GainBound(2)}
			if !n.estimates.Plant.Inner {
				for axis, initial := range n.coarseGain.Initial(n.flown) {
					goal.Gain[axis] = max(goal.Gain[axis], initial)
				}
			}
		}
		if !n.untold && !n.estimates.Identified {
			// A swing that meets a slew limit looks like weak motors, and more gain is the wrong answer to it.
			for axis := range 2 {
				goal.Gain[axis] = max(goal.Gain[axis], weakestGuess)
			}
		}
		n.design.Follow(&goal, filter.Approach(dt, following))
		if !n.nominal {
			n.model = n.design
		}
	}
	plant := &n.estimates.Plant
	command, share := n.inertia.Divide(cmd.Torque), cmd.Thrust/n.fullThrust
	if plant.Inner {
		command, share = cmd.Rate, n.throttle.ShareOf(cmd.Throttle)
	}
	n.actuators.Advance(dt, plant, &n.model, command, share, before, after)
	measured = flight.AddScaled(estimate.Gyroscopic(n.inertia, flight.Toward(before, after, 0.5)), 1/dt, r3.Sub(after, before))
	n.residual = r3.Sub(measured, n.actuators.Accel)
	if n.identified {
		n.coarseGain.Add(dt, measured, n.model.Gain.Divide(n.actuators.Accel))
	}
	return measured
}

// condition fills in the state at this instant, and the force's residuals.
func (n *estimator) condition(s *Situation, before r3.Vec, j *estimate.Jump, trusted bool) {
	state, dt, slip := &s.State, s.Step, j.Turn
	if j.Attitude {
		slip = r3.Vec{}
	}
	s.Attitude = n.attitude.Correct(dt, state, slip, n.blend(), n.estimates.Plant.GyroLag, trusted)
	s.Rate, s.RawResidual = r3.Sub(state.Rate, n.attitude.Bias), n.residual
	s.MomentLimit = flight.AxesOf(n.model.Gain.Times(n.inputLimit.Vec()))
	s.Thrust = n.actuators.Thrust * n.throttle.PerShare()

	s.BodyResidual = r3.Vec{}
	if state.Valid.Has(flight.HasAccel) {
		s.BodyResidual = n.lever.Remove(state.Accel, s.Rate, r3.Scale(1/dt, r3.Sub(state.Rate, before)))
		s.BodyResidual.Z += s.Thrust
	}
	// The step's mean attitude is half a step back.
	mean := s.Attitude.Mul(flight.Exp(r3.Scale(-min(dt, n.estimates.Plant.Period)/2, s.Rate)))
	s.Lead = max(0, n.model.Delay-n.estimates.Plant.GyroLag) + n.model.Lag + n.estimates.Plant.Period/2
	n.navigation.UnderLoad = s.Coupled
	n.sink += filter.Approach(dt, s.Lead) * (n.planned - n.sink)
	residual := mean.ToWorld(r3.Sub(s.BodyResidual, r3.Vec{Z: n.sink}))
	n.navigation.Advance(dt, state, flight.AddScaled(r3.Vec{Z: flight.Gravity}, n.sink-s.Thrust, mean.Down()), residual, trusted)
	s.Position, s.Velocity, s.ForceEstimate = n.navigation.Position(), n.navigation.Velocity(), n.navigation.Force()
	s.ForceResidual = s.ForceEstimate
	if state.Valid.Has(flight.HasAccel) {
		s.ForceResidual = r3.Sub(residual, n.navigation.Bias())
	}

	// What is not measured is not fed back.
	s.PositionError = state.Valid.Keep(r3.Sub(s.Position, s.Setpoint.Position), flight.HasPosition, flight.HasHeight)
	s.VelocityError = state.Valid.Keep(r3.Sub(s.Velocity, s.Setpoint.Velocity), flight.HasPosition, flight.HasHeight)
}

// blend returns the frequency, rad/s, above which the gyro's integral is less noisy than the attitude.
func (n *estimator) blend() float64 {
	const (
		attitudeNoise = 5e-4 // rad in each sample
		slowest       = 15   // rad/s
		fastest       = 60   // rad/s
		above         = 100  // rad/s, where a body's rate is mostly noise
	)
	period := n.estimates.Plant.Period
	gyro := (n.estimates.Moment.At(0, above) + n.estimates.Moment.At(1, above)) / (2 * above * above)
	return flight.Clamp(math.Sqrt(gyro*math.Pi/period)/attitudeNoise, slowest, fastest)
}

// learn takes a step, of which only free flight is trusted.
func (n *estimator) learn(s *Situation, measured r3.Vec, trusted, spinningUp bool) {
	const (
		momentTrimLag = 0.25 // s: slow enough for any vehicle that the baseline can fly
		forceTrimLag  = 0.5  // s
	)
	dt, estimates := s.Step, &n.estimates
	excited := n.excitation.Active() || n.watching && n.identifier.Excited()
	heard := n.watching && s.State.Valid.Has(flight.HasRateCommand)
	n.identifier.Observe(estimates, dt, measured, &n.actuators, excited, !spinningUp && (s.Learn && n.holdOff == 0 || heard && trusted))
	if !s.Learn {
		return
	}
	n.flown += dt
	n.rescaleOnRinging()
	n.analyser.Add(&estimates.Moment, dt, n.residual)
	if !s.Coupled {
		n.flapping.Learn(estimates, dt, n.residual, s.Attitude.ToBody(s.ForceEstimate))
	}
	n.momentTrim = s.MomentLimit.Clamp(flight.Toward(n.momentTrim, n.residual, filter.Approach(dt, momentTrimLag)))
	n.forceTrim = s.ForceLimit.Clamp(flight.Toward(n.forceTrim, s.ForceEstimate, filter.Approach(dt, forceTrimLag)))
	if n.excitation.Active() && s.State.Valid.Has(flight.HasAccel) {
		n.lever.Learn(dt, &n.excitation, r3.Add(s.State.Accel, r3.Vec{Z: s.Thrust}), measured)
	}
	estimates.Probing, estimates.Lever, estimates.LeverStdDev = n.excitation.Active(), n.lever.Arm, n.lever.StdDev
	estimates.PositionAge, estimates.AgeStdDev = n.navigation.Age, n.navigation.AgeStdDev()
	estimates.Wander, estimates.Level, estimates.Height = n.navigation.Wander(), n.navigation.LevelGains(), n.navigation.HeightGains()
}

// probe returns the excitation for the coming step, rad/s².
func (n *estimator) probe(s *Situation) r3.Vec {
	if s.Setpoint.Aerobatic && s.Setpoint.Hold != flight.HoldPosition {
		n.excitation.Stop()
	} else if !n.probed && !n.quiet && s.Learn && n.holdOff == 0 && !n.identifier.Busy() {
		n.probed = true
		n.excitation.Start()
	}
	return n.excitation.Next(&n.estimates, s.Step)
}

// rescaleOnRinging has the model take the gain that a ringing loop shows, and the vehicle identified afresh from there.
func (n *estimator) rescaleOnRinging() {
	if !n.identified || n.identifier.Busy() {
		return
	}
	if excess := n.coarseGain.Excess(&n.estimates); excess > 1 {
		n.identifier.Rescale(&n.estimates, excess)
		n.reidentify()
	}
}

// reidentify has the vehicle identified afresh, since it may have changed.
func (n *estimator) reidentify() {
	if n.identified && !n.quiet && !n.excitation.Active() {
		n.identifier.Reopen(&n.estimates, false)
		n.probed = false
	}
}

// measureActivity keeps the mean square of the rate of change of each part of the demand.
func (n *estimator) measureActivity(dt float64, d *cascade.Demand) {
	const memory = 0.5 // s
	share, perSquare := filter.Approach(dt, memory), 1/(dt*dt)
	for axis, change := range flight.AxesOf(r3.Sub(d.Feedback, n.demand.Feedback)) {
		n.activity[axis] += share * (change*change*perSquare - n.activity[axis])
	}
	n.tiltActivity += share * (r3.Norm2(flight.Horizontal(r3.Sub(d.FeedForward, n.demand.FeedForward)))/2*perSquare - n.tiltActivity)
	// A motor's torque is its rotor's drag, and YawLead times the rate of that for the rotor's inertia.
	spinUp := n.estimates.Plant.Hover.Divide(r3.Scale(n.estimates.YawLeadBound()/n.model.Lag, r3.Sub(n.actuators.Input, n.model.Gain.Divide(n.actuators.Accel))))
	if !n.excitation.Active() {
		n.estimates.Heat += share * (r3.Norm2(flight.Horizontal(spinUp)) - n.estimates.Heat)
	}
	n.demand, n.estimates.Activity, n.estimates.TiltActivity = *d, n.activity, n.tiltActivity
}

// vehicle returns what the loops may know.
func (n *estimator) vehicle() cascade.Vehicle {
	return cascade.Vehicle{Plant: &n.estimates.Plant, Model: &n.model, Inertia: n.inertia, Limit: n.inputLimit, GyroBias: n.attitude.Bias}
}

// foresee takes what the law expects of the air by the next sample.
func (n *estimator) foresee(dt float64, plan *law.Plan) {
	n.navigation.Foresee(r3.Scale(dt, plan.ForceRate))
	n.planned = plan.Sink
}
