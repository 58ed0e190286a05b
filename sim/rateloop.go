package sim

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// RateLoopConfig describes a [RateLoop]. The zero value is PX4's defaults on a
// square quad X at 250 Hz. In a [Config], the vehicle gives the period and the
// rotors, and its airframe the autopilot unless one is set here.
type RateLoopConfig struct {
	Period    time.Duration    // 4 ms if zero
	Rotors    flight.Rotors    // of which the count, positions and spins matter
	Autopilot flight.Autopilot // PX4's defaults if zero

	// Delay runs from the loop's output to the motors. Only a [Vehicle] applies it.
	Delay time.Duration

	// These change Autopilot, to fly a law on parameters other than those it was told.
	GainScale   flight.Axes // multiplies MC_*RATE_K where it is not zero
	ThrustCurve float64     // replaces THR_MDL_FAC if it is not zero
}

const (
	integralFade = 400 * flight.Degree // rad/s of error, at which PX4's integrator stops
	saturated    = 1e-6                // of a normalised torque: more than this left over is not rounding
)

// RateLoop behaves like PX4's multicopter rate controller and control allocator,
// for any rotors. Its torques are normalised, as PX4's are.
type RateLoop struct {
	period             float64 // s
	curve              float64
	p, i, d, ff, limit flight.Axes
	slew               float64 // the most that an output changes in a step
	allocator          allocator

	derivativeShare, yawShare float64 // of its input that each first-order filter takes in a step
	gyroFilter                gyroFilter

	rate        flight.Axes // rad/s, filtered
	accel       flight.Axes // rad/s², filtered
	integral    flight.Axes
	torque      flight.Axes // asked for in the last step
	unallocated flight.Axes // the part of it that the motors could not give
	outputs     outputs
}

// NewRateLoop validates cfg.
func NewRateLoop(cfg RateLoopConfig) (*RateLoop, error) {
	px4 := cfg.Autopilot.OrDefault()
	px4.ThrustCurve = cmp.Or(cfg.ThrustCurve, px4.ThrustCurve)
	if cfg.Period < 0 || !nonNegative(cfg.GainScale[:]...) || !flight.Between(px4.ThrustCurve, 0, 1) {
		return nil, fmt.Errorf("the rate loop's period is %v, its gain scale %v and its thrust curve %g: "+
			"none may be negative, nor the curve above 1", cfg.Period, cfg.GainScale, px4.ThrustCurve)
	}
	if cfg.Rotors.Count == 0 {
		quadX.place(&cfg.Rotors, 1, 1, 0)
		cfg.Rotors.YawArm = 1
	}
	period := cmp.Or(cfg.Period, flight.DefaultPeriod).Seconds()
	l := &RateLoop{
		period: period, curve: px4.ThrustCurve, ff: px4.RateFF, limit: px4.IntegralLimit, slew: period / px4.Slew,
		gyroFilter:      newGyroFilter(px4.GyroCutoff * period),
		derivativeShare: period / (period + timeConstant(px4.DerivativeCutoff)),
		yawShare:        period / (period + timeConstant(px4.YawCutoff)),
	}
	for axis, scale := range cfg.GainScale {
		scale = cmp.Or(scale, 1) * px4.RateK[axis]
		l.p[axis], l.i[axis], l.d[axis] = scale*px4.RateP[axis], scale*px4.RateI[axis], scale*px4.RateD[axis]
	}
	var err error
	if l.allocator, err = newAllocator(&cfg.Rotors, int(px4.Airmode)); err != nil {
		return nil, fmt.Errorf("the rate loop %w", err)
	}
	return l, nil
}

// timeConstant is that of a first-order filter, s. A cut-off of 0 Hz is no filter.
func timeConstant(cutoff float64) float64 {
	if cutoff == 0 {
		return 0
	}
	return 1 / (2 * math.Pi * cutoff)
}

// Reset forgets the integrator, the filters and the outputs, as after disarming.
func (l *RateLoop) Reset() {
	l.gyroFilter.started, l.outputs = false, outputs{}
	l.accel, l.integral, l.torque, l.unallocated = flight.Axes{}, flight.Axes{}, flight.Axes{}, flight.Axes{}
}

// Step turns a body-rate setpoint, rad/s, a throttle from 0 to 1 and a gyro
// sample into motor speeds. The integrator holds while the vehicle is landed.
func (l *RateLoop) Step(setpoint r3.Vec, throttle float64, gyro r3.Vec, landed bool) flight.Motors {
	if !l.gyroFilter.started {
		l.rate = flight.AxesOf(gyro)
	}
	rate, lastYaw := flight.AxesOf(l.gyroFilter.apply(gyro)), l.torque[2]
	for axis, wanted := range flight.AxesOf(setpoint) {
		l.accel[axis] += l.derivativeShare * ((rate[axis]-l.rate[axis])/l.period - l.accel[axis])
		rateError := wanted - rate[axis]
		l.torque[axis] = l.p[axis]*rateError + l.integral[axis] - l.d[axis]*l.accel[axis] + l.ff[axis]*wanted
		windsUp := math.Abs(l.unallocated[axis]) > saturated && rateError*l.unallocated[axis] > 0
		if !landed && !windsUp {
			fade := flight.Clamp(1-rateError*rateError/(integralFade*integralFade), 0, 1)
			l.integral[axis] = flight.Clamp(l.integral[axis]+fade*l.i[axis]*rateError*l.period, -l.limit[axis], l.limit[axis])
		}
	}
	l.rate = rate
	l.torque[2] = lastYaw + l.yawShare*(l.torque[2]-lastYaw)
	return l.Allocate(l.torque, throttle)
}

// Allocate is the second half of [RateLoop.Step]: it mixes a normalised torque and
// a throttle, and applies the slew limit and THR_MDL_FAC.
func (l *RateLoop) Allocate(torque flight.Axes, throttle float64) (speeds flight.Motors) {
	l.allocator.mix(&speeds, &torque, throttle)
	for i, wanted := range speeds[:l.allocator.count] {
		output := flight.Clamp(flight.Clamp(wanted, l.outputs[i]-l.slew, l.outputs[i]+l.slew), 0, 1)
		l.outputs[i], speeds[i] = output, output
		if l.curve > 0 {
			speeds[i] = flight.InverseThrustCurve(l.curve, output)
		}
	}
	for axis, delivered := range l.allocator.delivered(&l.outputs) {
		l.unallocated[axis] = torque[axis] - delivered
	}
	return speeds
}

// Torque returns the normalised torque that the last step asked for.
func (l *RateLoop) Torque() flight.Axes { return l.torque }

// Mix returns each motor's part of a normalised torque about each body axis.
func (l *RateLoop) Mix() [3]flight.Motors { return l.allocator.torque }
