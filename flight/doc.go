// Package flight is the vocabulary that flightctl's packages share: what is
// measured ([State]), what is wanted ([Setpoint]), what is commanded
// ([Command]), how the controller is doing ([Status]) and what is flying
// ([Airframe]).
//
// # Frames and units
//
// Units are SI and angles are radians. Degrees appear only in what people
// read, and then the name says so.
//
// The world frame is north, east, down (NED), so height is −Z. The body frame
// is forward, right, down (FRD). A [Rotation] is a Hamilton quaternion, scalar
// first, that takes body vectors to the world. The accelerometer reads specific
// force: (0, 0, −9.81) at rest.
//
// Motors are in PX4's order for their geometry. In a quad X, 1 front right and
// 2 rear left turn counter-clockwise seen from above; 3 front left and 4 rear
// right, clockwise.
package flight
