package mavlink

import (
	"os"
	"path/filepath"
	"strings"
)

// listPorts asks the kernel. The serial package would open each built-in port to
// see if it is real, and so reset to 9600 baud one that another program is using.
func listPorts() (ports []string, err error) {
	devices, err := filepath.Glob("/sys/class/tty/*/device")
	for _, device := range devices {
		tty := filepath.Dir(device)
		// Type 0 is a placeholder with no UART behind it. USB ports have no type.
		if kind, _ := os.ReadFile(filepath.Join(tty, "type")); strings.TrimSpace(string(kind)) != "0" {
			ports = append(ports, filepath.Join("/dev", filepath.Base(tty)))
		}
	}
	return ports, err
}
