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

	// fastest, m/s, is the reference's speed past which the map is not used. The vehicle then crosses most of
	// unitSpacing before it can tilt. What repeats there is thrust that it lacks, and asking for that saturates it further.
	fastest = 5.0
)

// The network.
const (
	firstUnits  = 16   // cover a room's paths at unitSpacing
	secondUnits = 8    // more fit the turbulence
	unitSpacing = 0.9  // m between centres: about a fan's width
	unitSlope   = 0.8  // 1/m, of a new unit along the path: gentle, since training steepens those at an edge
	unitScatter = 0.3  // 1/m, RMS on each axis, on top of that
	unitReach   = 3.0  // m, beyond which a unit is about constant
	unitLife    = 30.0 // s of travel out of its reach, after which a unit may be moved
)

// Training. One stretch is replayed in a tick: more fit the turbulence.
const (
	tunedPeriod   = 0.004 // s: the tick at which the rates were found
	firstRate     = 0.012 // of Adam, in the first layer
	rate          = 0.004 // and in the others
	linearRate    = 0.002 // and with no hidden layer
	decay         = 0.1   // of a step's size: keeps the map smooth between paths
	averagingLag  = 2.0   // s by which the weights that fly trail those that train
	stretchPoints = 5     // each is compared with their mean
	minStride     = 2     // frames between them: what is faster moves the vehicle little
	maxStride     = 10    // and what is slower, feedback cancels
	memoryFrames  = 4096  // nearly three minutes
	recency       = 60.0  // s, over which replay thins out by 1/e
	savedFrames   = 750   // half a minute
	usualMiss     = 0.2   // m/s², until it has been measured
	leastMiss     = 0.01  // m/s²: keeps Huber's loss from becoming linear throughout
	missFloor     = 0.1   // m/s²: an output that misses by less gains little more importance
	missMemory    = 10.0  // s over which the miss is measured
	outlier       = 3.0   // times the usual miss, past which one counts for less
)

// Validation.
const (
	changeFrames  = 8    // between the ends of a change
	heldOutFrames = 12   // too new to train on, so that both ends are predictions
	proof         = 0.3  // share explained, at which a map has shown that there is something here
	disproof      = -0.3 // and at which it has shown that this is gone
	keptFrames    = 100  // that are then still remembered: four seconds
)

// The feed-forward.
const (
	lookAhead = 0.12 // s: about as long as a vehicle takes to tilt
	meanLag   = 10.0 // s in which a lasting force passes to the law's observer
	maxForce  = 10.0 // m/s²: several times what a tunnel gives
)
