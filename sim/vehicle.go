package sim

import (
	"cmp"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Vehicle is a simulated multirotor in its world. It is not safe for concurrent use.
type Vehicle struct {
	period    time.Duration
	now       time.Duration
	elapsed   time.Duration // of the wind and the faults
	held      bool
	outside   func(time.Duration) (force, torque r3.Vec)
	faults    []Fault    // yet to happen, in order
	autopilot *autopilot // nil without Config.RateLoop
	sag       float64
	sagTime   time.Duration

	plant   plant
	motors  motors
	ground  ground
	wind    windField
	buffet  buffet
	sensors sensors

	localAir  air
	couplings []coupling
	heaviest  *pendulum // of the loads, or nil
	mount     *mount    // nil on a rigid vehicle
	instant   instant   // of the last substep

	heat      float64 // N²·m²·s: the integral of the motors' squared torques
	hoverHeat float64 // N²·m²: their sum in a still hover with no load

	body  body
	accel acceleration // of body, now
	air   r3.Vec       // m/s, world: the free wind now
	flow  r3.Vec       // m/s, world: what the place adds to it

	// A delay that is not a whole number of periods changes the command within
	// a step, which then has two spans. Near the ground they are cut finer.
	inAir, nearGround []span
}

// New validates cfg and returns the vehicle at time zero.
func New(cfg Config) (*Vehicle, error) {
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	rotors, motorDelay, slew := &cfg.Airframe.Rotors, cfg.Delay, cfg.Flaws.Slew
	if cfg.RateLoop != nil {
		motorDelay, slew = max(0, cfg.RateLoop.Delay), 0
	}
	longest := airSubstep
	if cfg.Sprung.Share > 0 {
		longest = groundSubstep
	}
	hoverTorque := rotors.YawArm * cfg.Airframe.Weight()
	v := &Vehicle{
		hoverHeat:  hoverTorque * hoverTorque / float64(rotors.Count),
		period:     cfg.Period,
		held:       cfg.Held,
		outside:    cfg.Outside,
		faults:     slices.SortedStableFunc(slices.Values(cfg.Faults), func(a, b Fault) int { return cmp.Compare(a.At, b.At) }),
		plant:      newPlant(&cfg.Airframe),
		motors:     newMotors(rotors, int(motorDelay/cfg.Period), cfg.Period.Seconds()/slew.Seconds()),
		ground:     newGround(&cfg.Airframe, cfg.Start.Slope),
		wind:       newWindField(cfg.Wind, cfg.Seed),
		sensors:    newSensors(&cfg),
		buffet:     newBuffet(&cfg.Airframe, cfg.Seed, cfg.Period.Seconds()),
		sag:        cfg.Flaws.Sag,
		sagTime:    cmp.Or(cfg.Flaws.SagTime, defaultSagTime),
		inAir:      splitStep(rotors, cfg.Period, motorDelay, longest),
		nearGround: splitStep(rotors, cfg.Period, motorDelay, groundSubstep),
	}
	if err := checkPayloads(v.faults); err != nil {
		return nil, err
	}
	v.place(&cfg)
	if cfg.RateLoop != nil {
		var err error
		if v.autopilot, err = newAutopilot(&cfg, v.motors.speed[0]); err != nil {
			return nil, err
		}
	}
	v.sensors.estimate = v.body.attitude
	v.sensors.vibration.raise(cfg.Flaws.GyroVibration, cfg.Flaws.AccelVibration, &v.motors.speed)
	v.sample()
	return v, nil
}

func (v *Vehicle) place(cfg *Config) {
	start := cfg.Start
	v.air = v.wind.at(0)
	v.localAir = newAir(cfg, v.air)
	v.body.attitude = flight.FromEuler(0, 0, start.Yaw)
	v.body.position.Z = -start.Height
	if start.Height == 0 {
		v.body.attitude = flight.FromEuler(0, start.Slope, 0).Mul(v.body.attitude)
	}
	v.applyDueFaults()
	v.attach(cfg)
	v.ground.near = start.Height == 0
	v.ground.slideAnchors(&v.body, v.plant.centre)
	if start.Height > 0 && !start.Stopped {
		v.motors.fill(min(1, v.plant.rotors.Speed((v.plant.mass+cfg.Carried())*flight.Gravity/float64(v.plant.rotors.Count))))
	}
	v.accel = v.accelerate(&v.body, &v.motors.speed, v.air)
	if start.Height == 0 {
		resting := newSubstep(&v.plant.rotors, groundSubstep.Seconds())
		for range settlingTime / groundSubstep {
			v.integrate(&resting, &flight.Motors{}, v.air)
		}
	}
}

// Time returns how much simulated time has passed.
func (v *Vehicle) Time() time.Duration { return v.now }

// Begin starts the wind and the faults of a vehicle that is [Config.Held].
func (v *Vehicle) Begin() { v.held = false }

// Period returns the length of a step.
func (v *Vehicle) Period() time.Duration { return v.period }

// Sense returns what the sensors report now. It is the same until the next step.
func (v *Vehicle) Sense() flight.State { return v.sensors.reading }

// Truth returns the real state now. Position and velocity are those of the
// sensors, which stay at the airframe's nominal centre of mass.
func (v *Vehicle) Truth() flight.Truth {
	position, velocity := v.body.point(r3.Scale(-1, v.plant.centre))
	truth := flight.Truth{
		Known:    true,
		Attitude: v.body.attitude,
		Rate:     v.body.rate,
		Position: position,
		Velocity: velocity,
		Wind:     r3.Add(v.air, v.flow),
		AirForce: v.body.attitude.ToWorld(r3.Add(v.accel.specific, r3.Vec{Z: v.plant.stillThrust(&v.motors.speed) / v.plant.mass})),
		Motors:   *v.motors.commanded(0),
		Grounded: v.ground.touching,
		Heat:     v.heat / v.hoverHeat,
		Contact:  v.instant.contact,
	}
	if v.heaviest != nil {
		truth.Load, truth.Kicked = v.heaviest.direction, v.heaviest.kicked
	}
	return truth
}

// Step sends a command towards the motors and advances by one period. Speeds
// are held to the rotors' range, and all zero stops the motors.
func (v *Vehicle) Step(command flight.Motors) {
	v.motors.push(&command)
	v.disturb()
	spans := v.inAir
	if v.ground.approach(&v.body, v.period.Seconds()) {
		spans = v.nearGround
	}
	if !v.held {
		v.elapsed += v.period
	}
	start, air := v.air, v.wind.at(v.elapsed)
	change, elapsed := r3.Scale(1/v.period.Seconds(), r3.Sub(air, start)), 0.0
	for i := range spans {
		span := &spans[i]
		var target flight.Motors
		v.motors.target(&target, span.age)
		for range span.count {
			elapsed += span.length
			v.integrate(&span.substep, &target, flight.AddScaled(start, elapsed, change))
		}
	}
	v.now += v.period
	if v.applyDueFaults() {
		v.accel = v.accelerate(&v.body, &v.motors.speed, v.air)
	}
	v.sample()
}

// disturb sets what is held through a step: the air at each rotor, the forces from outside, and the battery's charge.
func (v *Vehicle) disturb() {
	if !v.localAir.uniform() {
		v.sampleLocalAir()
	}
	var force, torque r3.Vec
	if v.buffet.on {
		force, torque = v.buffet.advance(&v.motors.speed, r3.Sub(v.body.velocity, r3.Add(v.air, v.flow)))
	}
	if v.outside != nil {
		pushed, turned := v.outside(v.now)
		force, torque = r3.Add(force, pushed), r3.Add(torque, turned)
	}
	v.plant.outsideForce, v.plant.outsideTorque = force, torque
	v.plant.charge = 1 - v.sag*float64(min(v.elapsed, v.sagTime))/float64(v.sagTime)
}

// Next returns [Vehicle.Sense] at once, which makes v a source for the control loop.
func (v *Vehicle) Next(time.Duration) (flight.State, error) { return v.sensors.reading, nil }

// Send steps with a command, which makes v a sink for the control loop.
func (v *Vehicle) Send(command flight.Command) error {
	v.obey(&command)
	return nil
}

func (v *Vehicle) obey(command *flight.Command) {
	if v.autopilot == nil {
		v.Step(command.Motors)
		return
	}
	v.Step(v.autopilot.step(command, v.sensors.reading.Rate, v.ground.touching))
}

// steadyCommand keeps the motors at their present speed.
func (v *Vehicle) steadyCommand() flight.Command {
	command := flight.Command{Motors: v.motors.speed}
	if v.autopilot != nil {
		command.Throttle = v.autopilot.loop.outputs[0]
	}
	return command
}
