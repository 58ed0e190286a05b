package aero

// One setting serves every vehicle: forces are per unit of mass, and moments per unit
// of [Config.Agility]. Each StdDev is a prior's, wide enough for a racer or a heavy lifter.

// Sampling.
const (
	smoothingLag = 0.015 // s, twice over: passes a manoeuvre, and a sixth of vibration at 25 Hz
	framePeriod  = 0.018 // s, at least, between the filters' updates: smoothed samples any closer repeat each other
	noiseMemory  = 2.0   // s over which an output's miss is measured
	shiftMemory  = 0.3   // s for which a miss must keep its sign to count as a change of trim or wind
	impulse      = 5.0   // standard deviations, past which it is a knock that says nothing of the noise
	outlier      = 3.0   // standard deviations, past which a miss counts for less
)

// The shape of the regressors.
const (
	usualSpeed     = 5.0  // m/s of airspeed, at which the weights hold
	rotorDragShare = 0.7  // of the edgewise drag: it grows with the rotors' speed, and the body's does not
	quadraticShare = 0.5  // of the axial drag and the lift at usualSpeed: it grows with the airspeed squared
	flappingKnee   = 15.0 // m/s of edgewise airspeed, at which flapping per m/s has halved
)

// The wind.
const (
	windStdDev      = 6.0  // m/s
	windDrift       = 0.08 // (m/s)² a second
	leastGust       = 0.3  // m/s RMS, in no wind
	turbulence      = 0.2  // RMS gust per unit of wind, as in Dryden's model near the ground
	gustLife        = 3.5  // s: a gust's correlation time
	verticalGust    = 0.45 // of the horizontal
	verticalLife    = 1.0  // s: its correlation time
	velocityDrift   = 3.0  // m/s RMS: stands for the drift of a velocity that is only integrated
	maxWind         = 30.0 // m/s: no multirotor holds its place in more
	knownDrag       = 0.6  // its likely error over its size, from which the wind is worth reporting
	knownTravel     = 4.0  // (m/s)² s of change in speed over the ground, which that also takes
	dragCheckMemory = 60.0 // s of such change
	dragBend        = 0.1  // of the drag: how far real air strays from a straight line
)

// The force.
const (
	ordinaryDrag   = 0.2    // 1/s: from none, the wind would show in nothing and its estimate would run away
	leastDrag      = 0.04   // 1/s: keeps the wind observable
	leastSlope     = 0.02   // 1/s: a force that changes less with the wind says nothing of it
	dragStdDev     = 0.12   // 1/s
	axialStdDev    = 0.2    // 1/s
	liftStdDev     = 0.06   // 1/s
	skewStdDev     = 0.012  // 1/s
	curveStdDev    = 0.12   // of the thrust, per g away from a hover
	maxCurve       = 0.25   // likewise
	biasStdDev     = 0.05   // m/s²
	scaleStdDev    = 0.3    // of the thrust
	scaleDrift     = 5e-5   // a second, squared: a battery takes a tenth of the thrust in minutes
	forceNoise     = 0.03   // m/s², at least
	forceColour    = 22.0   // frames for which a miss in the force lasts, with room to spare
	halfExcitation = 0.7    // m/s RMS of change in airspeed, at which the force's weights take half their step
	motionMemory   = 1.0    // s over which that change is taken
	weightLife     = 2000.0 // s in which a weight may drift by its prior's standard deviation
	shiftGain      = 0.5    // 1/s at which a lasting miss adds to the variance of a trim
)

// Air that depends on place.
const (
	jetMemory      = 2.0  // s: about the time to cross one
	jetHold        = 10.0 // s: about a lap of a room
	faintJet       = 0.2  // of what stops the learning: enough to spoil a report of the wind
	maxJetLevel    = 4.0  // so a knock is forgotten in 14 s
	jetDelay       = 1.0  // s that an edge may take to show
	jetSettling    = 0.4  // s in which the filters start up
	briskChange    = 0.5  // m/s RMS of change in airspeed, under which the force is judged as if there were that much
	gustShare      = 0.2  // of the force: more than gusts change it by within changeMemory
	vibrationShare = 0.8  // of the square of a frame's change: what noise leaves in the same band
	jetShare       = 0.7  // of the drag: unexplained force over airspeed, at which the force's weights stop learning
)

// OrdinaryAgility is that of a vehicle of a kilogram or two, rad/s².
const OrdinaryAgility = 300.0

// The moment.
const (
	flapStdDev     = 0.012 // of the agility, per m/s
	flapSkewStdDev = 0.002 // likewise
	vaneStdDev     = 0.001 // likewise
	offsetStdDev   = 0.01  // of the agility, per g of thrust
	dampingStdDev  = 1.0   // 1/s
	gainStdDev     = 0.12  // of the actuators' modelled gain
	lagStdDev      = 0.012 // s, of their modelled lag and delay
	mismatchLife   = 100.0 // s in which either may drift by as much
	trimStdDev     = 0.1   // of the agility
	trimDrift      = 1e-5  // of the agility squared, a second
	momentNoise    = 3e-4  // of the agility, at least
	momentColour   = 6.0   // frames for which a miss in the moment lasts
)

// Validation.
const (
	changeMemory = 0.5  // s: what is slower, the law's observer cancels unaided
	changeLag    = 0.08 // s: what is faster moves the vehicle little
	loadedStdDev = 0.3  // of a loaded weight, over an untrained one's
)

// The feed-forward.
const (
	planStep   = 0.08  // s either side of the setpoint, for derivatives
	planLag    = 1.5   // s in which the feed-forward takes up a change of wind or weights
	sinkSpeed  = 2.0   // m/s of the reference, from which the sink is fed forward: whole at twice that
	sinkLag    = 0.005 // s
	sinkLeak   = 2.0   // s in which a lasting sink passes to the law's observer
	momentLeak = 40.0  // s in which a lasting moment passes to the law's observer
)
