// Package mavlink is the link to a PX4 autopilot, over UDP, TCP or a serial port.
//
// A [Vehicle] is a source and a sink for the control loop: [Vehicle.Next] gives
// the newest sample and [Vehicle.Send] takes the newest command. Neither side
// queues, so nothing stale is ever used. The other methods hold the slow
// conversation, and belong on another goroutine.
//
// A link is named by a URL:
//
//	udp://127.0.0.1:14540                listens, and answers the autopilot that calls
//	tcp://127.0.0.1:5760                 dials
//	serial:///dev/ttyACM0?baud=921600    or just /dev/ttyACM0, or COM3
//
// The first autopilot heard becomes the only peer; add ?system=N to choose one.
// TCP and serial links reconnect by themselves.
//
// Waits run on the autopilot's clock, so they hold in a lockstep simulation at
// any speed. They fall back on the wall clock while that clock stands still.
package mavlink
