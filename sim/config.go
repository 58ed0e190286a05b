// Package sim is a seeded multirotor simulator: a rigid body with rotor
// aerodynamics, lagging motors, Dryden wind, noisy sensors, faults and ground
// contact, and a world that pushes back: swinging loads, walls, tethers, a sprung
// part, ground effect and air that depends on place. It runs on simulated time only, and a step allocates nothing.
//
// A flight alternates [Vehicle.Sense] and [Vehicle.Step]. A [Vehicle] is also a
// source and a sink for the control loop. [Connect] puts an autopilot's link
// between them, and [FleetVehicle] draws a vehicle with real flaws. Wind, sensors
// and flaws each draw on a random stream of their own, so that every law meets the same wind.
//
// Frames and units are those of package flight. The ground passes through the
// world's origin.
package sim

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Config describes a [Vehicle]. Only Airframe is required.
type Config struct {
	Airframe flight.Airframe // the true plant, which a law's model need not match
	Period   time.Duration   // of a step; 4 ms if zero
	Delay    time.Duration   // in all, from a sample to the first effect of its command
	Seed     uint64
	Wind     Wind
	Noise    *Noise // [BenchmarkNoise] if nil
	Start    Start
	Flaws    Flaws
	Faults   []Fault

	Loads  []Load
	Sprung Sprung

	// Origin, m, world, is the point from which these are placed: where a scenario starts.
	Origin   r3.Vec
	Walls    []Wall
	Tethers  []Tether
	Flows    []Flow
	Surfaces []Surface

	// Held stops the clock of the wind and the faults at zero until
	// [Vehicle.Begin], for a scenario that starts after a take-off. Until then
	// there is no wall, tether or flow.
	Held bool

	// Outside, if set, is asked before each step for a force, N, and a torque,
	// N·m, both in the body frame, to hold through that step.
	Outside func(now time.Duration) (force, torque r3.Vec)

	Tape *Tape // optional

	// RateLoop, if set, makes [Vehicle.Send] fly a command's body rates and
	// throttle through a [RateLoop], in place of its motor speeds. Delay is
	// then the link's: it holds back those commands, and not the rate loop's own.
	RateLoop *RateLoopConfig
}

// Start is the pose at time zero. The zero value rests on level ground, facing
// north, with the motors off.
type Start struct {
	Height  float64 // m; if positive, the vehicle starts level and still, its motors at hover speed
	Stopped bool    // the motors are off even so, as when it is dropped
	Yaw     float64 // rad, clockwise from north
	Slope   float64 // rad, by which the ground rises towards the north
}

const (
	minPeriod = 10 * time.Microsecond
	maxPeriod = time.Second
	maxDelay  = 10 * time.Second
	maxSlope  = 30 * flight.Degree
)

// complete fills in the defaults and checks the rest.
func (c *Config) complete() error {
	c.Period = cmp.Or(c.Period, flight.DefaultPeriod)
	if c.Noise == nil {
		c.Noise = new(BenchmarkNoise())
	}
	if c.Flaws.GyroVibration == (r3.Vec{}) && c.Flaws.AccelVibration == (r3.Vec{}) {
		c.Flaws.GyroVibration, c.Flaws.AccelVibration = c.Airframe.Vibration.Gyro.Vec(), c.Airframe.Vibration.Accel.Vec()
	}
	switch {
	case c.Period < minPeriod || c.Period > maxPeriod:
		return fmt.Errorf("the simulator's period is %v: it must be from %v to %v", c.Period, minPeriod, maxPeriod)
	case c.Delay < 0 || c.Delay > maxDelay:
		return fmt.Errorf("the delay is %v: it must be from 0 to %v", c.Delay, maxDelay)
	case !nonNegative(c.Start.Height) || !nonNegative(math.Abs(c.Start.Yaw)) || !flight.Finite(c.Origin):
		return errors.New("the origin and the starting height and yaw must be finite, and the height not negative")
	case !flight.Between(c.Start.Slope, -maxSlope, maxSlope):
		return fmt.Errorf("the slope is %.3g°: it must be within ±%.0f°", c.Start.Slope/flight.Degree, maxSlope/flight.Degree)
	}
	for i, fault := range c.Faults {
		if err := fault.validate(c.Airframe.Rotors.Count); err != nil {
			return fmt.Errorf("fault %d: %w", i+1, err)
		}
	}
	return errors.Join(c.Airframe.Validate(), c.Wind.validate(), c.Noise.validate(), c.Flaws.validate(), c.validateSurroundings())
}

func nonNegative(values ...float64) bool {
	for _, x := range values {
		if !flight.Between(x, 0, math.MaxFloat64) {
			return false
		}
	}
	return true
}

// stream names one of a seed's independent random sequences.
type stream byte

const (
	windStream stream = iota + 1
	sensorStream
	vibrationStream
	plantStream
	buffetStream
	linkStream
	positionStream
	flowStream
	loadStream
	contactStream
	layoutStream
	stillAirStream
)

func (s stream) random(seed uint64) *rand.Rand {
	// Seeds are small neighbouring numbers, which a cipher spreads over the fast generator's state.
	key := [32]byte{8: byte(s)}
	binary.LittleEndian.PutUint64(key[:], seed)
	spread := rand.NewChaCha8(key)
	return rand.New(rand.NewPCG(spread.Uint64(), spread.Uint64()))
}
