package mavlink

import (
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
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

// askLowLatency keeps a USB adapter from holding bytes back, as an FTDI does for up to 16 ms.
// It gives no error, since most other ports have no such setting. The device stays
// open until release, so that opening it again does not hang the line up in between.
func askLowLatency(device string) (release func()) {
	fd, err := unix.Open(device, unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	setLowLatency(func(request uintptr, settings *serialSettings) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(settings)))
		return errno == 0
	})
	return func() { _ = unix.Close(fd) }
}

// serialSettings has room for the kernel's serial_struct, and names the one field that we change.
type serialSettings struct {
	_     [4]uint32
	flags uint32
	_     [27]uint32
}

func setLowLatency(ioctl func(request uintptr, settings *serialSettings) bool) {
	const lowLatency = 1 << 13 // ASYNC_LOW_LATENCY
	var settings serialSettings
	if ioctl(unix.TIOCGSERIAL, &settings) {
		settings.flags |= lowLatency
		ioctl(unix.TIOCSSERIAL, &settings)
	}
}
