package place

// One setting serves every vehicle: forces are per unit of mass, and moments per unit of [Config.Agility].

// Sampling.
const (
	framePeriod    = 0.04 // s: a jet's edge takes ten of them to cross
	smoothedFrames = 3    // in a sample: fewer leave too much of the velocity's noise
	longestStep    = 0.15 // s, past which a tick does not follow from the last
	slowest        = 0.1  // m/s of the reference, under which it is a hover
	wildest        = 1e4  // m/s²: more is no measurement
	momentShare    = 0.05 // of the agility: the moment that comes with about 1 m/s² of drag
)

// The network.
const (
	firstUnits  = 16
	secondUnits = 8
	unitSpacing = 0.9  // m between centres: about a fan's width
	unitSlope   = 0.7  // 1/m, RMS on each axis, of a new unit
	unitReach   = 3.0  // m, beyond which a unit is about constant
	unitLife    = 30.0 // s of travel out of its reach, after which a unit may be moved
)

// Training.
const (
	tunedPeriod   = 0.004 // s: the tick at which the rates were found
	firstRate     = 0.012 // of Adam, in the first layer
	rate          = 0.004 // and in the others
	linearRate    = 0.002 // and with no hidden layer
	decay         = 0.06  // of a step's size
	averagingLag  = 2.0   // s by which the weights that fly trail those that train
	stretches     = 3     // replayed in a tick
	stretchPoints = 3
	minStride     = 2    // frames between them: what is faster moves the vehicle little
	maxStride     = 10   // and what is slower, feedback cancels
	memoryFrames  = 4096 // nearly three minutes
	recency       = 60.0 // s, over which replay thins out by 1/e
	savedFrames   = 750  // half a minute
	usualMiss     = 0.2  // m/s², until it has been measured
	leastMiss     = 0.01 // m/s²
	spreadMemory  = 10.0 // s over which it is measured
	outlier       = 3.0  // times the usual miss, past which one counts for less
)

// Judging.
const (
	judgedFrames  = 8    // between the ends of a change
	heldOutFrames = 12   // too new to train on, so that both ends are forecasts
	proof         = 0.3  // share foreseen, at which a map has shown that there is something here
	disproof      = -0.3 // and at which it has shown that this is gone
	keptFrames    = 100  // that are then still remembered: four seconds
)

// The feed-forward.
const (
	lookAhead = 0.12 // s: about as long as a vehicle takes to tilt
	meanLag   = 10.0 // s in which a lasting force passes to the law's observer
	maxForce  = 10.0 // m/s²
)
