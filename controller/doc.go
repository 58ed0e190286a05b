// Package controller turns a state and a setpoint into a command, once a tick.
//
// Every law is the same baseline, a geometric attitude law under a position
// loop, plus a correction from a [Law]. A supervisor outside the law fades the
// correction when it does harm and says when to give the vehicle back. The
// command is four motors or, for an autopilot, body rates and a throttle.
//
// The package has no clock, I/O or goroutine. Time comes from the samples, whose
// spacing may vary, and [Controller.Step] never allocates. The equations are in
// docs/control.md.
package controller
