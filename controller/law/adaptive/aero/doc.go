// Package aero learns a multirotor's aerodynamics in flight, estimates the
// wind, and predicts what the air will do along a reference.
//
// It learns the residual: the force and moment, per unit of mass and inertia,
// that the actuator model leaves unexplained. The model is linear: weights
// times fixed functions of airspeed and thrust. They are states of two Kalman filters, one of which also holds
// the wind, since only a joint estimate can tell more wind from more drag.
//
// A law calls [Learner.Learn] and then [Learner.Plan] at each tick. Neither
// allocates, and the work of each is bounded. The package has no clock or I/O.
package aero
