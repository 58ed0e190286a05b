package px4

import (
	"math"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/mavlink"
)

// The releases of PX4 that are supported are v1.OldestRelease to v1.NewestRelease.
// The one before had other failsafes, modes and mixers.
const (
	OldestRelease = 14
	NewestRelease = 17
)

// simulationUID is what every SITL build makes of its board's id, "SIMULATIONID0000".
// It adds its system id less one, and no other parameter changes that.
const simulationUID = 0x4954414c_44494e4f

// Supported reports whether a known version is one of those releases.
func Supported(v mavlink.Version) bool {
	return v >= mavlink.Release(1, OldestRelease) && v < mavlink.Release(1, NewestRelease+1)
}

// before reports whether the firmware is known to be older than v1.minor.
func (s *Status) before(minor uint8) bool {
	return s.Version.Known() && s.Version < mavlink.Release(1, minor)
}

func (s *Status) identify(m *common.MessageAutopilotVersion) {
	s.Version, s.SITL = mavlink.Version(m.FlightSwVersion), m.Uid-simulationUID < math.MaxUint8
}
