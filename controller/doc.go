// Package controller turns a state and a setpoint into a command, once a tick.
//
// A tick estimates the state and the vehicle, sets the gains, and runs the position and
// attitude loops of package cascade. Every law flies on that baseline, and on the same
// conditioned sensors. A [Law] adds a correction, and may set the baseline's gains or
// replace it. A supervisor outside the law fades it when it does harm and says when to
// give the vehicle back. The command is the motors' or, for an autopilot, body rates
// and a throttle, an attitude or a position.
//
// The package has no clock, I/O or goroutine. Time comes from the samples, whose
// spacing may vary, and [Controller.Step] never allocates. The equations are in
// docs/control.md.
package controller
