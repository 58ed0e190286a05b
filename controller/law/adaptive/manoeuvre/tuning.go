package manoeuvre

import "github.com/flightctl/flightctl/flight"

// The training signal.
const (
	framePeriod    = 0.02 // s: samples the fastest frequency seven times in a period
	keptFrames     = 256  // a power of two that holds the filter's length at the shortest frame
	futureTime     = 0.5  // s for which an input shows in the error
	pastTime       = 1.2  // s of earlier errors that the integral still holds
	changeTime     = 0.2  // s between the ends of a change
	slowest        = 1.7  // rad/s: below this the integral does as well
	fastest        = 44.0 // rad/s: above this the model is not good enough
	frequencyStep  = 1.5  // rad/s: its period in time is over twice the filter's length
	designInterval = 0.01 // s between frequencies, so that the filter is new about once a second
	inverseFloor   = 0.1  // of the loop's peak power, under which it is not inverted
	outlier        = 2.5  // standard deviations, past which a miss counts for less
)

// Saturation.
const (
	saturatedShare = 0.6  // of an axis's range, which it shares with the others and with the thrust
	saturatedError = 0.03 // rad: a loop that keeps closer has the range that it needs
	upsetError     = 0.07 // rad of tilt, at which the loop is too far from linear for any correction to be safe
	upsetHold      = 2.0  // s in which the loop recovers from that
	drivenLag      = 0.1  // s: takes the gyro's noise off the acceleration
	saturatedHold  = 1.3  // s: the errors that make up a change's two targets span about this
)

// The regression.
const (
	regressionMemory = 15.0 // s: the identified actuators, which it corrects, change too
	ownRidge         = 0.28 // s of brisk flight that a coefficient needs, on its own axis
	crossRidge       = 40.0 // and on another
	ridgePower       = 0.7  // of the noise: a noisy vehicle has more to correct, too
	easingLag        = 0.25 // s: smooths the steps from one solution to the next
)

// usualNoise, rad/s², is the noise at which the ridges hold.
var usualNoise = flight.Axes{1, 1, 0.3}

// The network.
const (
	hiddenUnits   = 16    // four for each motor of a quadrotor
	tunedPeriod   = 0.004 // s: the tick at which the rates were found
	firstRate     = 0.002 // of Adam, in the hidden layer
	rate          = 0.03  // and in the output layer
	decay         = 0.2   // of a step's size: most of the target is noise
	averagingLag  = 0.5   // s by which the weights that fly trail those that train
	stretchPoints = 3     // in the one stretch that a tick replays
	replayFrames  = 3000  // a minute
	steadyLag     = 3.0   // s in which a lasting output passes to the integral
)
