// Package px4 speaks to a PX4 autopilot: its modes, streams and
// estimator, and what its parameters mean.
//
// A [Vehicle] is a source and a sink for the control loop: [Vehicle.Next] gives
// the newest sample and [Vehicle.Send] takes the newest command. Neither side
// queues, so nothing stale is ever used. The other methods make slow
// requests, and belong on another goroutine.
package px4
