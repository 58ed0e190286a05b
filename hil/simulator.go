package hil

import (
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim"
)

// Step is the period of the simulated sensors, which is the one that PX4 expects.
const Step = 4 * time.Millisecond

// actuatorGrace is how long the motors may be unheard of, or stay at zero under
// throttle, in simulated time. PX4's own take-off spools up for part of it.
const actuatorGrace = 4 * time.Second

const assignMotors = "set HIL_ACT_FUNC1 and up (in SITL, PWM_MAIN_FUNC1 and up) to the motors, which are 101 and up"

var (
	errNoActuators = errors.New("the autopilot is armed but sends no HIL_ACTUATOR_CONTROLS: " + assignMotors +
		"; let this port send more than 5000 bytes a second (MAV_n_RATE); check that the firmware has pwm_out_sim; then reboot")
	errZeroActuators = errors.New("the autopilot is armed and under throttle, but all its motor outputs are zero: " + assignMotors)
)

// simulator is the vehicle that an autopilot flies. One goroutine steps it, by
// one of the two clocks; the control loop and the guard see it through shared.
type simulator struct {
	follows     bool // the setpoints are live, and may leave an armed vehicle idle
	vehicle     *sim.Vehicle
	world       *mavlink.World
	autopilot   *px4.Vehicle
	instruments instruments
	receiver    receiver
	fail        func(error) // ends the flight; the vehicle flies on while it is handed back

	motors             flight.Motors
	heardAt, turningAt time.Duration // when actuators last came, and were last as they should be

	ticked chan struct{} // a token after each tick of the control loop

	mu sync.Mutex
	shared
}

type shared struct {
	now       time.Duration
	truth     flight.Truth
	begun     bool
	origin    r3.Vec // m, world: of the estimator's frame
	setUp     bool   // the autopilot has its parameters
	fixDelay  time.Duration
	challenge *gyroChallenge

	period    time.Duration // of the control loop
	answered  time.Duration // the time of the last sample that the control loop saw
	ended     bool          // the control loop has
	throttled bool          // it then asked for thrust
}

func newSimulator(cfg sim.Config, source Positioning, world *mavlink.World, autopilot *px4.Vehicle, fail func(error)) (*simulator, error) {
	const (
		instrumentStream = 0x5e45 // these keep apart from whatever else uses the seed
		receiverStream   = 0x9057
	)
	// The link and the autopilot make the delay, and the autopilot limits the slew.
	cfg.Period, cfg.Held, cfg.Delay, cfg.Flaws.Slew = Step, true, 0, 0
	vehicle, err := sim.New(cfg)
	if err != nil {
		return nil, err
	}
	return &simulator{
		vehicle: vehicle, world: world, autopilot: autopilot, fail: fail, ticked: make(chan struct{}, 1),
		instruments: instruments{random: rand.New(rand.NewPCG(cfg.Seed, instrumentStream))},
		receiver:    newReceiver(source, cfg.Flaws.Position, rand.New(rand.NewPCG(cfg.Seed, receiverStream))),
	}, nil
}

// advance flies the given number of steps on the last motor command, and sends
// what the sensors then read.
func (s *simulator) advance(steps int) error {
	state := s.snapshot()
	if state.begun {
		s.vehicle.Begin()
	}
	for range steps {
		s.vehicle.Step(s.motors)
		s.receiver.record(new(s.vehicle.Sense()))
	}
	reading, truth := s.vehicle.Sense(), s.vehicle.Truth()
	s.update(func(state *shared) { state.now, state.truth = reading.Time, truth })

	if state.challenge != nil {
		seen, _ := s.autopilot.Latest()
		reading.Rate.Z += state.challenge.step(reading.Time, seen.Rate.Z)
	}
	// An estimator that meets motion capture before it is told to trust it keeps an offset in height.
	if state.setUp || !s.receiver.mocap {
		if err := s.receiver.send(s.world, reading.Time, state.fixDelay); err != nil {
			return err
		}
	}
	return s.world.SendSensors(s.instruments.sensors(&reading, &truth))
}

// actuate takes the autopilot's newest motor command.
func (s *simulator) actuate(a mavlink.Actuators) {
	s.motors, s.heardAt = flight.Motors{}, s.vehicle.Time()
	if a.Armed {
		s.motors = a.Motors
	}
}

// watchActuators fails a flight that cannot leave the ground for want of motors.
func (s *simulator) watchActuators() {
	now, state := s.vehicle.Time(), s.snapshot()
	if !state.throttled || s.motors != (flight.Motors{}) {
		s.turningAt = now
	}
	switch {
	case now-s.turningAt < actuatorGrace:
	case now-s.heardAt >= actuatorGrace:
		s.fail(errNoActuators)
	default:
		s.fail(errZeroActuators)
	}
}

// estimatorsTruth returns the true state, in the estimator's frame.
func (s *simulator) estimatorsTruth() flight.Truth {
	state := s.snapshot()
	state.truth.Position = r3.Sub(state.truth.Position, state.origin)
	return state.truth
}

func (s *simulator) snapshot() shared {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shared
}

func (s *simulator) update(change func(*shared)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.shared)
}

// observe tells the simulator that the control loop has sent its command.
func (s *simulator) observe(tick *flight.Tick) {
	throttled := tick.State.Authority != flight.Disarmed && tick.Setpoint.Hold != flight.Idle && (!s.follows || !tick.Setpoint.Delegated)
	s.update(func(state *shared) { state.answered, state.throttled = tick.State.Time, throttled })
	s.wake()
}

// loopEnded tells the simulator to wait for no more commands.
func (s *simulator) loopEnded() {
	s.update(func(state *shared) { state.ended, state.throttled = true, false })
	s.wake()
}

func (s *simulator) wake() {
	select {
	case s.ticked <- struct{}{}:
	default:
	}
}
