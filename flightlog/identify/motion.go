package identify

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
)

const loopPeriod = 0.004 // s: the longest that an autopilot holds one command

// motion is a log's body rates and commands, at the instants that have both.
type motion struct {
	channels
	thinned    bool    // the log skips commands, and nothing shows what they were
	step, tick float64 // s between instants: the mean and the median
	allocation allocation

	times   []float64    // s, of the body rates
	rates   [3][]float64 // rad/s
	thrusts []float64    // commanded
	lifts   []float64    // m/s²: specific force along the rotors' axis; NaN if not logged
	usable  []bool       // the vehicle flew freely from this instant to the next

	saturated [3][]bool
	commands  [3]waveform
	sideways  [2]waveform // specific force, m/s², forward and right
}

func (t *log) motion(c channels, commands []reader.Sample) *motion {
	m := &motion{channels: c, allocation: t.allocation()}
	m.step, m.tick = t.instants(c, func(rate reader.Sample, known *reader.Latest) {
		command, hasCommand := known.Get(c.command)
		fresh := hasCommand && (rate.Time-command.Time).Seconds() < longestStep/t.Rate(c.command)
		thrust, hasThrust := known.Get(c.thrust)
		attitude, hasAttitude := known.Get(flight.SignalAttitude)
		lift := math.NaN()
		if accel, ok := known.Get(flight.SignalAccel); ok {
			lift = -accel.Value[2]
		} else if hasAttitude {
			lift = flight.Gravity / attitude.Rotation().Unit().Down().Z // as if it held its height
		}
		m.times, m.thrusts, m.lifts = append(m.times, rate.Time.Seconds()), append(m.thrusts, thrust.Value[0]), append(m.lifts, lift)
		m.usable = append(m.usable, fresh && hasThrust && t.FliesFreely(rate.Time))
		for axis := range 3 {
			m.rates[axis] = append(m.rates[axis], rate.Value[axis])
			m.saturated[axis] = append(m.saturated[axis], c.drive == NormalisedTorque && m.allocation.saturates(command, thrust.Value[0], axis))
		}
	})
	for k := range m.usable {
		m.usable[k] = m.usable[k] && k+1 < len(m.times) && m.times[k+1]-m.times[k] < longestStep*m.step
	}
	hold := loopPeriod
	if c.restored {
		hold = math.Inf(1)
	}
	if t.Header != nil {
		hold = max(hold, t.Header.Config.Period.Seconds())
	}
	accels := t.Samples(flight.SignalAccel)
	for axis := range m.commands {
		m.commands[axis] = waveformOf(commands, axis, hold)
	}
	for axis := range m.sideways {
		m.sideways[axis] = waveformOf(accels, axis, 0)
	}
	return m
}

func waveformOf(samples []reader.Sample, axis int, hold float64) waveform {
	w := waveform{hold: hold}
	for _, s := range samples {
		w.times, w.values = append(w.times, s.Time.Seconds()), append(w.values, s.Value[axis])
	}
	return w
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
		if count*m.step < 1 {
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
	speed := flight.InverseThrustCurve(m.allocation.curve, thrust) / math.Sqrt(load)
	return flight.ThrustCurve(m.allocation.curve, speed)
}
