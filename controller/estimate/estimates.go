package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Estimates is what has been measured of a vehicle so far.
type Estimates struct {
	Plant Plant
	Model Model
	// Covariance is that of the logarithms of Model's gains, lag and yaw lead, and then of its two delays.
	Covariance [parameters][parameters]float64
	// StdDev is the standard deviation of the tilt axes' response, over its size, where a loop would cross over.
	StdDev float64
	// Identified says that Model is known well enough to design a loop on.
	Identified bool
	Probing    bool // the vehicle is being excited

	// Flapping, 1/s³, is how the air answers a tilt: the tilt gives speed, and that a moment.
	// It acts as an integral gain, which a small vehicle's loop must be fast enough to bear.
	Flapping float64

	Moment Spectrum // of the moment residual: gusts, buffeting and the gyro's noise

	Slew        float64 // s: the longest slew limit that the motors may have
	Lever       r3.Vec  // m, body: from the centre of mass to the accelerometer
	LeverStdDev float64 // m: the standard deviation of its Z
	PositionAge float64 // s, of a position when it arrives
	AgeStdDev   float64 // s: its standard deviation
	Wander      float64 // m: how far the reported position strays in a second by itself

	Level, Height FilterGains // of the filter that estimates position, velocity and force

	// Activity is the mean square of the rate of change of the baseline's feedback, (rad/s³)².
	Activity flight.Axes
	// TiltActivity is the same of the input that is fed forward in roll and pitch.
	TiltActivity float64
	// Heat is what speeding the rotors up and down for roll and pitch adds to the motors' heat, over that of a hover.
	Heat float64
}

// SlewRate returns the rate of the motors' commands, 1/s of their range, that a budget for noise should be held against.
func (e *Estimates) SlewRate() float64 {
	// Noise that meets an unknown limit only adds a little lag, which the identification has seen.
	const unknown = 6
	if e.Plant.Slew == 0 && !e.Plant.Inner {
		return unknown
	}
	return 1 / e.Slew
}

// DelayStdDev returns the standard deviation of the model's delay, s.
func (e *Estimates) DelayStdDev() float64 { return math.Sqrt(e.Covariance[delayIndex][delayIndex]) }

// GainBound returns the gain about an axis that the vehicle is unlikely to exceed.
func (e *Estimates) GainBound(axis int) float64 {
	// It is the gain over the lag that a loop meets at its crossover, and that a short run tells best.
	c := &e.Covariance
	const borne = 0.3      // the standard deviation that any law's gains are meant to bear
	const deviations = 1.5 // beyond that, which one vehicle in fifteen exceeds
	deviation := math.Sqrt(max(0, min(c[axis][axis], c[axis][axis]+c[lagIndex][lagIndex]-2*c[axis][lagIndex])))
	return e.Model.Gain[axis] * math.Exp(deviations*max(0, deviation-borne))
}

// YawLeadBound returns a [Model.YawLead], s, on which to judge the motors' heat. The fit tells
// its product with the yaw gain far better than either, and often puts too much of that in the gain.
func (e *Estimates) YawLeadBound() float64 { return e.Model.YawLead * max(1, e.Model.Gain[2]) }

func (e *Estimates) judge() {
	const fairlySure = 0.2
	low, high := e.Plant.ProbeBand()
	middle := math.Sqrt(low * high)
	e.StdDev = math.Sqrt(max(e.Respond(0, middle).Variance, e.Respond(1, middle).Variance))
	e.Identified = e.Identified || e.StdDev < fairlySure
}
