package sim

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// RateLoopConfig describes a [RateLoop]. The zero value is PX4's defaults at 250 Hz.
type RateLoopConfig struct {
	Period      time.Duration // 4 ms if zero
	GainScale   flight.Axes   // MC_ROLLRATE_K, MC_PITCHRATE_K, MC_YAWRATE_K; 1 where zero
	ThrustCurve float64       // THR_MDL_FAC, 0 to 1
}

// PX4's default parameters.
const (
	gyroCutoff       = 40  // Hz, IMU_GYRO_CUTOFF
	derivativeCutoff = 20  // Hz, IMU_DGYRO_CUTOFF
	yawCutoff        = 2   // Hz, MC_YAW_TQ_CUTOFF
	integralLimit    = 0.3 // MC_*R_INT_LIM

	integralFade = 400 * flight.Degree // rad/s of error, at which the integrator stops
	yawMargin    = 0.15                // of throttle that yaw may take at full thrust
)

// RateLoop behaves like PX4's multicopter rate controller and its allocator for
// a square quad X, without airmode. Its torques are normalised, as PX4's are.
type RateLoop struct {
	period  float64 // s
	curve   float64
	p, i, d flight.Axes

	gyroFilter                butterworth
	derivativeShare, yawShare float64 // of its input that each first-order filter takes in a step

	started     bool
	filterState [3][2]float64
	rate        flight.Axes // rad/s, filtered
	accel       flight.Axes // rad/s², filtered
	integral    flight.Axes
	yawTorque   float64
	unallocated flight.Axes // torque that the motors could not give in the last step
}

// NewRateLoop validates cfg.
func NewRateLoop(cfg RateLoopConfig) (*RateLoop, error) {
	if cfg.Period < 0 || !nonNegative(cfg.GainScale[:]...) || !between(cfg.ThrustCurve, 0, 1) {
		return nil, fmt.Errorf("the rate loop is %+v: nothing may be negative, nor the thrust curve above 1", cfg)
	}
	period := cmp.Or(cfg.Period, defaultPeriod).Seconds()
	share := func(cutoff float64) float64 { return period / (period + 1/(2*math.Pi*cutoff)) }
	l := &RateLoop{
		period: period, curve: cfg.ThrustCurve,
		p: flight.Axes{0.15, 0.15, 0.2}, i: flight.Axes{0.2, 0.2, 0.1}, d: flight.Axes{0.003, 0.003, 0},
		gyroFilter: newButterworth(gyroCutoff * period), derivativeShare: share(derivativeCutoff), yawShare: share(yawCutoff),
	}
	for axis, scale := range cfg.GainScale {
		scale = cmp.Or(scale, 1)
		l.p[axis], l.i[axis], l.d[axis] = scale*l.p[axis], scale*l.i[axis], scale*l.d[axis]
	}
	return l, nil
}

// Reset forgets the integrator and the filters, as after disarming.
func (l *RateLoop) Reset() {
	l.started, l.accel, l.integral, l.yawTorque, l.unallocated = false, flight.Axes{}, flight.Axes{}, 0, flight.Axes{}
}

// Step turns a body-rate setpoint, rad/s, a throttle from 0 to 1 and a gyro
// sample into motor speeds. The integrator holds while the vehicle is landed.
func (l *RateLoop) Step(setpoint r3.Vec, throttle float64, gyro r3.Vec, landed bool) flight.Motors {
	l.filter(flight.AxesOf(gyro))
	var torque flight.Axes
	for axis, wanted := range flight.AxesOf(setpoint) {
		miss := wanted - l.rate[axis]
		torque[axis] = l.p[axis]*miss + l.integral[axis] - l.d[axis]*l.accel[axis]
		if windsUp := miss*l.unallocated[axis] > 0 && math.Abs(l.unallocated[axis]) > 1e-6; !landed && !windsUp {
			fade := max(0, 1-miss*miss/(integralFade*integralFade))
			l.integral[axis] = clamp(l.integral[axis]+fade*l.i[axis]*miss*l.period, -integralLimit, integralLimit)
		}
	}
	l.yawTorque += l.yawShare * (torque[2] - l.yawTorque)
	torque[2] = l.yawTorque

	motors := mix(torque, throttle)
	for axis := range torque {
		l.unallocated[axis] = torque[axis] - motors.share(&torqueMix[axis])
	}
	var speeds flight.Motors
	for i, thrust := range motors {
		speeds[i] = flight.InverseThrustCurve(l.curve, thrust)
	}
	return speeds
}

func (l *RateLoop) filter(gyro flight.Axes) {
	for axis, sample := range gyro {
		if !l.started {
			l.filterState[axis], l.rate[axis] = l.gyroFilter.steady(sample), sample
		}
		rate := l.gyroFilter.apply(&l.filterState[axis], sample)
		l.accel[axis] += l.derivativeShare * ((rate-l.rate[axis])/l.period - l.accel[axis])
		l.rate[axis] = rate
	}
	l.started = true
}

// outputs holds each motor's share of full thrust.
type outputs [4]float64

const tiltMix = 1 / math.Sqrt2

var (
	torqueMix = [3]outputs{{-tiltMix, tiltMix, tiltMix, -tiltMix}, {tiltMix, -tiltMix, tiltMix, -tiltMix}, {1, 1, -1, -1}}
	lessMix   = outputs{-1, -1, -1, -1}
)

// mix gives up thrust first, and never adds any. Then it gives up roll and
// pitch, and fits yaw into what is left.
func mix(torque flight.Axes, throttle float64) outputs {
	roll, pitch, yaw := &torqueMix[0], &torqueMix[1], &torqueMix[2]
	o := outputs{throttle, throttle, throttle, throttle}
	o.add(torque[0], roll)
	o.add(torque[1], pitch)
	o.shedThrust()
	o.desaturate(roll, 1)
	o.desaturate(pitch, 1)
	o.add(torque[2], yaw)
	o.desaturate(yaw, 1+yawMargin)
	o.shedThrust()
	for i := range o {
		o[i] = clamp(o[i], 0, 1)
	}
	return o
}

func (o *outputs) add(amount float64, direction *outputs) {
	for i := range o {
		o[i] += amount * direction[i]
	}
}

// share returns how much of direction o holds.
func (o *outputs) share(direction *outputs) float64 {
	var dot, length2 float64
	for i, d := range direction {
		dot, length2 = dot+o[i]*d, length2+d*d
	}
	return dot / length2
}

func (o *outputs) shedThrust() {
	if o.relief(&lessMix, 1) > 0 {
		o.desaturate(&lessMix, 1)
	}
}

// desaturate moves along direction to bring the outputs between 0 and top. If
// that saturates the other end, the second, half move splits the difference.
func (o *outputs) desaturate(direction *outputs, top float64) {
	if relief := o.relief(direction, top); relief != 0 {
		o.add(relief, direction)
		o.add(o.relief(direction, top)/2, direction)
	}
}

func (o *outputs) relief(direction *outputs, top float64) float64 {
	var least, most float64
	for i, output := range o {
		if output < 0 || output > top {
			move := (clamp(output, 0, top) - output) / direction[i]
			least, most = min(least, move), max(most, move)
		}
	}
	return least + most
}

func clamp(x, low, high float64) float64 { return max(low, min(high, x)) }

// butterworth is a second-order low-pass filter.
type butterworth struct{ b0, b1, b2, a1, a2 float64 }

// newButterworth takes the cutoff over the sample rate. From a half up, it filters nothing.
func newButterworth(cutoff float64) butterworth {
	if cutoff >= 0.5 {
		return butterworth{b0: 1}
	}
	k := math.Tan(math.Pi * cutoff)
	scale := 1 / (1 + math.Sqrt2*k + k*k)
	b := k * k * scale
	return butterworth{b, 2 * b, b, 2 * (k*k - 1) * scale, (1 - math.Sqrt2*k + k*k) * scale}
}

func (f *butterworth) steady(x float64) [2]float64 {
	return [2]float64{(1 - f.b0) * x, (f.b2 - f.a2) * x}
}

func (f *butterworth) apply(state *[2]float64, x float64) float64 {
	y := f.b0*x + state[0]
	state[0], state[1] = f.b1*x-f.a1*y+state[1], f.b2*x-f.a2*y
	return y
}
