// Package mavlink is the link to an autopilot, over UDP, TCP or a serial port:
// frames, signing, commands and parameters. Package px4 gives them their meaning.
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
// any speed. They fall back on the wall clock while that clock stands still,
// unless it is a simulator's that has been paused.
package mavlink
