package sim

import (
	"cmp"
	"math/rand/v2"
	"os"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// autopilotStep is the longest step of a vehicle behind a link. PX4's rate loop
// runs at 400 Hz or more on a board, however slowly its state is streamed.
const autopilotStep = 2500 * time.Microsecond

// Link is a [Vehicle] as the control loop meets it through an autopilot: a source
// of samples and a sink for commands. As in PX4's ATTITUDE_QUATERNION and
// HIGHRES_IMU, the body rate has been through the gyro filter, and the
// acceleration is the unfiltered mean of the IMU's last interval of 4 or 5 ms. With
// a rate loop, the position is current and has the errors of PX4's estimator.
type Link struct {
	vehicle *Vehicle
	direct  bool // nothing stands between the loop and the vehicle

	LinkFlaws
	delay    time.Duration
	steps    int // of the vehicle, from one sample to the next
	stepped  int // since the last sample was due
	random   *rand.Rand
	commands transit[flight.Command]
	command  flight.Command // in force

	filter        gyroFilter
	rate          r3.Vec // rad/s, body
	earlierAccel  r3.Vec // m/s², body, of the step before
	attitudeNoise float64
	position      positionSource // nil if the vehicle's own sensors tell it
	started       bool
}

// Connect is [New] with a link in front. Config.Period is then the time between
// samples, and the vehicle and its rate loop take shorter steps of their own. A
// vehicle with no flaws, whose rate loop is no faster than the link, is connected directly.
func Connect(cfg Config) (*Link, error) {
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	if cfg.direct() {
		return connectDirectly(cfg)
	}
	steps := (cfg.Period + autopilotStep - 1) / autopilotStep
	bare := cfg
	bare.Period, bare.Delay, bare.Noise = cfg.Period/steps, 0, &Noise{Gyro: cfg.Noise.Gyro, Accel: cfg.Noise.Accel}
	vehicle, err := New(bare)
	if err != nil {
		return nil, err
	}
	l := &Link{
		vehicle: vehicle, LinkFlaws: cfg.Flaws.Link, delay: cfg.Delay, steps: int(steps), random: linkStream.random(cfg.Seed),
		commands: newTransit[flight.Command](cfg.Delay+cfg.Flaws.Link.Jitter, cfg.Period),
		command:  vehicle.steadyCommand(),
		filter:   newGyroFilter(cfg.GyroCutoff() * bare.Period.Seconds()),

		earlierAccel: vehicle.sensors.reading.Accel, attitudeNoise: cfg.Noise.Attitude,
		position: newPositionSource(&cfg, &vehicle.sensors.reading),
	}
	if cfg.GyroCutoff() == 0 && steps > 1 {
		// An unfiltered gyro is still a mean over its interval, like the accelerometer.
		l.filter = gyroFilter{b0: 0.5, b1: 0.5}
	}
	l.rate = l.filter.apply(vehicle.sensors.reading.Rate)
	return l, nil
}

func connectDirectly(cfg Config) (*Link, error) {
	bare := cfg
	if cfg.RateLoop != nil {
		bare.Noise = &Noise{Gyro: cfg.Noise.Gyro, Accel: cfg.Noise.Accel, Attitude: cfg.Noise.Attitude}
	}
	vehicle, err := New(bare)
	if err != nil {
		return nil, err
	}
	l := &Link{vehicle: vehicle, direct: true}
	if cfg.RateLoop != nil {
		l.position = newEstimator(&cfg, &vehicle.sensors.reading)
	}
	return l, nil
}

func (c *Config) direct() bool {
	ideal := c.Flaws == (Flaws{}) && c.Airframe.Vibration == (flight.Vibration{}) && c.Airframe.Loop.GyroCutoff == 0
	return ideal && (c.RateLoop == nil || c.Period <= flight.DefaultPeriod)
}

// GyroCutoff returns that of the filter on the body rate that a [Link] sends, Hz, or zero for none.
func (c *Config) GyroCutoff() float64 {
	cutoff := cmp.Or(c.Flaws.Link.GyroCutoff, c.Airframe.Loop.GyroCutoff)
	if cutoff == 0 && c.RateLoop != nil && !c.direct() {
		return cmp.Or(c.RateLoop.Autopilot, c.Airframe.Autopilot).OrDefault().GyroCutoff
	}
	return cutoff
}

// Time returns how much simulated time has passed.
func (l *Link) Time() time.Duration { return l.vehicle.now }

// Begin is [Vehicle.Begin].
func (l *Link) Begin() { l.vehicle.Begin() }

// Truth is [Vehicle.Truth].
func (l *Link) Truth() flight.Truth { return l.vehicle.Truth() }

// Next flies on to the next sample that is not lost, or for timeout at most.
func (l *Link) Next(timeout time.Duration) (flight.State, error) {
	if l.direct {
		return l.located(l.vehicle.sensors.reading), nil
	}
	for deadline := l.vehicle.now + timeout; l.started; {
		l.step()
		if l.stepped == l.steps {
			l.stepped = 0
			if !l.lost() {
				break
			}
		}
		if l.vehicle.now >= deadline {
			return flight.State{}, os.ErrDeadlineExceeded
		}
	}
	l.started = true
	state := l.vehicle.sensors.reading
	state.Attitude = turn(state.Attitude, noisy(l.random, r3.Vec{}, l.attitudeNoise))
	state.Rate, state.Accel = l.rate, r3.Scale(0.5, r3.Add(state.Accel, l.earlierAccel))
	return l.located(state), nil
}

func (l *Link) located(state flight.State) flight.State {
	if l.position != nil {
		known := l.position.latest()
		state.Position, state.Velocity = known.position, known.velocity
	}
	return state
}

// Send puts a command on its way. Commands do not overtake each other.
func (l *Link) Send(command flight.Command) error {
	if l.direct {
		l.vehicle.obey(&command)
		if l.position != nil {
			l.position.observe(&l.vehicle.sensors.reading)
		}
		return nil
	}
	jitter := time.Duration(float64(l.Jitter) * (2*l.random.Float64() - 1))
	if !l.lost() {
		l.commands.send(&command, l.vehicle.now+l.delay+jitter)
	}
	return nil
}

func (l *Link) lost() bool { return l.random.Float64() < l.Loss }

// step obeys a command from the step that starts nearest to its arrival.
func (l *Link) step() {
	v := l.vehicle
	l.commands.receive(&l.command, v.now+v.period/2)
	l.earlierAccel = v.sensors.reading.Accel
	v.obey(&l.command)
	l.rate = l.filter.apply(v.sensors.reading.Rate)
	l.position.observe(&v.sensors.reading)
	l.stepped++
}

// transit is a queue of values that arrive some time after they were sent.
type transit[T any] struct {
	values       []T
	arrivals     []time.Duration
	first, count int
}

// newTransit has room for a value in each interval, and for one more on a deadline.
func newTransit[T any](delay, interval time.Duration) transit[T] {
	room := 2 * (int(delay/interval) + 2)
	return transit[T]{values: make([]T, room), arrivals: make([]time.Duration, room)}
}

// send drops a value for which there is no room, as a full buffer does.
func (t *transit[T]) send(value *T, arrival time.Duration) {
	if t.count < len(t.values) {
		i := t.wrap(t.first + t.count)
		t.values[i], t.arrivals[i] = *value, arrival
		t.count++
	}
}

// receive overwrites newest with each value that has arrived by now.
func (t *transit[T]) receive(newest *T, now time.Duration) {
	for t.count > 0 && t.arrivals[t.first] <= now {
		*newest = t.values[t.first]
		t.first, t.count = t.wrap(t.first+1), t.count-1
	}
}

func (t *transit[T]) wrap(i int) int {
	if i >= len(t.values) {
		return i - len(t.values)
	}
	return i
}
