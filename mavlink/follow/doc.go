// Package follow takes live setpoints, from a user's program or from the pilot's sticks.
//
// To a [Program] flightctl looks like the vehicle: all MAVLink passes through
// both ways, each frame as it comes. Setpoints pass a [Gate]. While that is open
// they go on to PX4's own loops, and while flightctl holds it, those that it can
// fly are kept back for its law. So are requests that would keep PX4 from reading
// setpoints, until PX4's own loops fly. Package offboard decides who flies.
package follow
