package px4

import "fmt"

// Mode is a PX4 flight mode, as HEARTBEAT's custom_mode holds it.
type Mode uint32

// The modes that flightctl asks for, and the one that a pilot usually takes over in.
const (
	Altitude Mode = 2 << 16
	Position Mode = 3 << 16
	Hold     Mode = auto | 3<<24
	Land     Mode = auto | 6<<24
	Offboard Mode = 6 << 16

	auto = 4 << 16
)

var modeNames = map[Mode]string{
	Altitude: "Altitude", Position: "Position", Hold: "Hold", Land: "Land", Offboard: "Offboard",
	1 << 16: "Manual", 5 << 16: "Acro", 7 << 16: "Stabilized", 10 << 16: "Termination", 11 << 16: "Altitude Cruise",
	Position | 1<<24: "Orbit", Position | 2<<24: "Position Slow",
	auto | 2<<24: "Takeoff", auto | 4<<24: "Mission", auto | 5<<24: "Return", auto | 8<<24: "Follow", auto | 9<<24: "Precision Land",
}

func (m Mode) String() string {
	if name, ok := modeNames[m]; ok {
		return name
	}
	return fmt.Sprintf("mode %d.%d", m.main(), m.sub())
}

// Manual reports whether the mode follows the pilot's sticks.
func (m Mode) Manual() bool { return m.main() != Hold.main() && m != Offboard }

func (m Mode) main() uint8 { return uint8(m >> 16) }
func (m Mode) sub() uint8  { return uint8(m >> 24) }
