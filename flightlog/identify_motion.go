package flightlog

import (
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
)

const (
	groundClearance = time.Second // after take-off and before landing, when the legs may touch
	loopPeriod      = 0.004       // s: the longest that an autopilot holds one command
	tiltShare       = math.Sqrt2 / 2
)

// motion is a log's body rates and commands, at the instants that have both.
type motion struct {
	channels
	step        float64 // s, usual between instants
	thrustCurve float64 // THR_MDL_FAC

	times   []float64    // s, of the body rates
	rates   [3][]float64 // rad/s
	thrusts []float64    // commanded
	lifts   []float64    // m/s²: specific force along the rotors' axis; NaN if not logged
	usable  []bool       // the vehicle flew freely from this instant to the next

	saturated [3][]bool
	commands  [3]waveform
	sideways  [2]waveform // specific force, m/s², forward and right
}

func (t *Trace) motion(c channels) *motion {
	m := &motion{channels: c, thrustCurve: max(0, min(1, t.Info.Parameters["THR_MDL_FAC"]))}
	if t.Header != nil {
		m.thrustCurve = t.Header.Config.Autopilot.ThrustCurve
	}
	m.step = t.instants(c, func(command, rate Sample, known *Latest) {
		thrust, hasThrust := known.Get(c.thrust)
		attitude, hasAttitude := known.Get(Attitude)
		lift := math.NaN()
		if accel, ok := known.Get(Accel); ok {
			lift = -accel.Value[2]
		} else if hasAttitude {
			lift = flight.Gravity / attitude.Rotation().Unit().Down().Z // as if it held its height
		}
		m.times, m.thrusts, m.lifts = append(m.times, rate.Time.Seconds()), append(m.thrusts, thrust.Value[0]), append(m.lifts, lift)
		m.usable = append(m.usable, hasThrust && t.aloft(rate.Time, groundClearance))
		for axis := range 3 {
			m.rates[axis] = append(m.rates[axis], rate.Value[axis])
			m.saturated[axis] = append(m.saturated[axis], c.drive == NormalisedTorque && saturates(command, thrust.Value[0], axis))
		}
	})
	for k := range m.usable {
		m.usable[k] = m.usable[k] && k+1 < len(m.times) && m.times[k+1]-m.times[k] < longestStep*m.step
	}
	hold := loopPeriod
	if t.Header != nil {
		hold = max(hold, t.Header.Config.Period.Seconds())
	}
	commands, accels := t.Samples(c.command), t.Samples(Accel)
	for axis := range m.commands {
		m.commands[axis] = waveformOf(commands, axis, hold)
	}
	for axis := range m.sideways {
		m.sideways[axis] = waveformOf(accels, axis, math.Inf(1))
	}
	return m
}

func waveformOf(samples []Sample, axis int, hold float64) waveform {
	w := waveform{hold: hold}
	for _, s := range samples {
		w.times, w.values = append(w.times, s.Time.Seconds()), append(w.values, s.Value[axis])
	}
	return w
}

// saturates reports whether a quad X would have to cut a normalised torque
// about an axis. PX4 gives up yaw first.
func saturates(torque Sample, throttle float64, axis int) bool {
	swing := tiltShare * (math.Abs(torque.Value[0]) + math.Abs(torque.Value[1]))
	if axis == 2 {
		swing += math.Abs(torque.Value[2])
	}
	return swing > throttle || swing > 0.5
}

func (m *motion) seconds() (total float64) {
	for _, usable := range m.usable {
		if usable {
			total += m.step
		}
	}
	return total
}

// spread returns the RMS rate about an axis, rad/s, less what a smoothing over
// a few motor lags takes out as vibration.
func (m *motion) spread(axis int) float64 {
	var rates []float64
	for k, rate := range (&waveform{m.times, m.rates[axis], 0}).means(m.times, 0, 0.03) {
		if m.usable[k] {
			rates = append(rates, rate)
		}
	}
	if len(rates) < 2 {
		return 0
	}
	return stat.StdDev(rates, nil)
}

// accelerations returns the mean angular acceleration, rad/s², from each instant to the next.
func (m *motion) accelerations(axis int) []float64 {
	var found []float64
	for k := 1; k < len(m.times); k++ {
		found = append(found, (m.rates[axis][k]-m.rates[axis][k-1])/(m.times[k]-m.times[k-1]))
	}
	return found
}

// axis poses the problem for one axis. Its aids stand for the torques that
// follow the motion, and would otherwise pass for a change in effectiveness.
func (m *motion) axis(axis int) *axisFit {
	f := &axisFit{edges: m.times, step: m.step, measured: m.accelerations(axis), command: m.commands[axis]}
	rows := len(f.measured)
	trim, gyroscopic := make([]float64, rows), make([]float64, rows)
	for k := range rows {
		trim[k], gyroscopic[k] = 1, m.rates[(axis+1)%3][k]*m.rates[(axis+2)%3][k]
		f.usable = append(f.usable, m.usable[k] && !m.saturated[axis][k])
	}
	rate := waveform{m.times, m.rates[axis], math.Inf(1)}
	f.aids = [][]float64{trim, gyroscopic, rate.means(m.times, 0, shortestLag)} // the last is aerodynamic damping
	if axis != 2 && len(m.sideways[0].times) > 0 {
		// The air's moment goes with its sideways force, which the accelerometer
		// feels. Only its past is used: off the centre of mass, it also feels
		// the very acceleration that is to be explained.
		for _, lag := range []float64{0.02, 0.1} {
			f.aids = append(f.aids, m.sideways[1-axis].means(m.times, m.step, lag))
		}
	}
	if m.drive == RateCommand {
		// The rate loop acts on the error, and on its integral.
		const memory = 5 // s
		f.feedback = &rate
		f.aids[2] = f.drive(loopPeriod, memory)
	}
	return f
}

// hover finds the thrust command that would hold the weight, from each second
// spent near that.
func (m *motion) hover() Estimate {
	var found []float64
	var thrust, lift, count float64
	for k, usable := range m.usable {
		if !usable || math.IsNaN(m.lifts[k]) {
			continue
		}
		thrust, lift, count = thrust+m.thrusts[k], lift+m.lifts[k], count+1
		if count*m.step < blockLength {
			continue
		}
		if load := lift / count / flight.Gravity; math.Abs(load-1) < 0.25 && thrust > 0 {
			found = append(found, m.unloaded(thrust/count, load))
		}
		thrust, lift, count = 0, 0, 0
	}
	if len(found) < 3 {
		return Estimate{}
	}
	// Wind and battery change slowly, so more seconds than this tell no more.
	n := min(len(found), 10)
	mean, deviation := stat.MeanStdDev(found, nil)
	return Estimate{mean, confidence(n) * deviation / math.Sqrt(float64(n))}
}

// unloaded scales a thrust command that lifts load times the weight to one that lifts the weight.
func (m *motion) unloaded(thrust, load float64) float64 {
	if m.drive == PhysicalTorque {
		return thrust / load
	}
	speed := flight.InverseThrustCurve(m.thrustCurve, thrust) / math.Sqrt(load)
	return flight.ThrustCurve(m.thrustCurve, speed)
}
