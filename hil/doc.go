// Package hil flies a PX4 autopilot in the simulator: the simulator is its
// world, and a law commands its rate loop, from arming to landing.
//
// [SITL] runs PX4's software-in-the-loop build in lockstep, with our command
// inside each step, and [Launch] starts that build too. [HITL] runs a flight
// controller in real time, all on one link. No autopilot is armed, or has a
// parameter changed, until it has been seen to follow the simulator's own gyro.
package hil
