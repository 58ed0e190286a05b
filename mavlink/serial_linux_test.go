package mavlink

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestLowLatencyIsAddedToAPortsFlags(t *testing.T) {
	port := serialSettings{flags: 0x40}
	setLowLatency(func(request uintptr, settings *serialSettings) bool {
		if request == unix.TIOCGSERIAL {
			*settings = port
		} else {
			port = *settings
		}
		return true
	})
	if port.flags != 0x2040 {
		t.Errorf("the flags are %#x", port.flags)
	}
}
