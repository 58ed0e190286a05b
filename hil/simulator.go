package hil

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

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

const assignMotors = "set HIL_ACT_FUNC1 to HIL_ACT_FUNC4 (in SITL, PWM_MAIN_FUNC1 to 4) to motors 1 to 4, which are 101 to 104"

var (
	errNoActuators = errors.New("the autopilot is armed but sends no HIL_ACTUATOR_CONTROLS: " + assignMotors +
		"; let this port send more than 5000 bytes a second (MAV_n_RATE); check that the firmware has pwm_out_sim; then reboot")
	errZeroActuators = errors.New("the autopilot is armed and under throttle, but all its motor outputs are zero: " + assignMotors)
)

// simulator is the vehicle that an autopilot flies. One goroutine steps it, by
// one of the two clocks; the control loop and the guard see it through shared.
type simulator struct {
	vehicle     *sim.Vehicle
	world       *mavlink.World
	autopilot   *px4.Vehicle
	instruments instruments
	fail        func(error) // ends the flight; the vehicle flies on while it is handed back

	motors             flight.Motors
	heardAt, turningAt time.Duration // when actuators last came, and were last as they should be

	ticked chan struct{} // a token after each tick of the control loop

	mu sync.Mutex
	shared
}

type shared struct {
	now      time.Duration
	truth    flight.Truth
	begun    bool
	fixDelay time.Duration
	riddle   *riddle

	period    time.Duration // of the control loop
	answered  time.Duration // the time of the last sample that the control loop saw
	throttled bool          // it then asked for thrust
}

func newSimulator(cfg sim.Config, world *mavlink.World, autopilot *px4.Vehicle, fail func(error)) (*simulator, error) {
	// The delay from a sample to the motors is no model here: the link and the autopilot make it.
	cfg.Period, cfg.Delay, cfg.Held = Step, 0, true
	vehicle, err := sim.New(cfg)
	if err != nil {
		return nil, err
	}
	return &simulator{
		vehicle: vehicle, world: world, autopilot: autopilot, fail: fail, ticked: make(chan struct{}, 1),
		instruments: instruments{random: rand.New(rand.NewPCG(cfg.Seed, 0x5e45))},
	}, nil
}

// matchFixDelay makes satellite fixes as late as the autopilot takes them to be.
func (s *simulator) matchFixDelay(ctx context.Context) error {
	// PX4 has one name or the other, by its version.
	for _, name := range []string{"SENS_GPS0_DELAY", "EKF2_GPS_DELAY"} {
		values, err := s.autopilot.Parameters(ctx, name)
		if milliseconds, known := values[name]; known || err != nil {
			s.update(func(state *shared) {
				state.fixDelay = max(0, min(maxFixDelay, time.Duration(milliseconds)*time.Millisecond))
			})
			return err
		}
	}
	return nil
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
		s.instruments.record(new(s.vehicle.Sense()))
	}
	reading, truth := s.vehicle.Sense(), s.vehicle.Truth()
	s.update(func(state *shared) { state.now, state.truth = reading.Time, truth })

	if state.riddle != nil {
		seen, _ := s.autopilot.Latest()
		reading.Rate.Z += state.riddle.step(reading.Time, seen.Rate.Z)
	}
	if fix, ok := s.instruments.fix(reading.Time, state.fixDelay); ok {
		if err := s.world.SendFix(fix); err != nil {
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
	const loopEnded = time.Second // since its last tick
	now, state := s.vehicle.Time(), s.snapshot()
	if !state.throttled || now-state.answered > loopEnded || s.motors != (flight.Motors{}) {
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
	s.update(func(state *shared) { state.answered, state.throttled = tick.State.Time, underThrottle(tick) })
	select {
	case s.ticked <- struct{}{}:
	default:
	}
}

// underThrottle reports whether the vehicle is armed and is asked for thrust.
func underThrottle(tick *flight.Tick) bool {
	return tick.State.Authority != flight.Disarmed && tick.Setpoint.Hold != flight.Idle
}
