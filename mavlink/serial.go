package mavlink

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.bug.st/serial"
)

// OpenSerial opens the serial port that url names, for any protocol, and returns
// it with its baud rate. Reads and writes block; Close ends a pending read.
func OpenSerial(url string) (port io.ReadWriteCloser, baud int, err error) {
	a, err := parseAddress(url)
	if err != nil {
		return nil, 0, err
	}
	if a.scheme != "serial" {
		return nil, 0, notSerialError(url)
	}
	port, err = openSerial(a)
	return port, a.baud, err
}

// notSerialError is an [ErrURL] that does not suggest the other kinds of link.
type notSerialError string

func (url notSerialError) Error() string {
	return fmt.Sprintf("%q is not a serial port: use serial:///dev/ttyACM0?baud=921600", string(url))
}

func (notSerialError) Unwrap() error { return ErrURL }

func openSerial(a address) (io.ReadWriteCloser, error) {
	defer askLowLatency(a.place)()
	port, err := serial.Open(a.place, &serial.Mode{BaudRate: a.baud})
	if err == nil {
		return port, nil
	}
	remedy := "check the cable and the name"
	if cause, ok := errors.AsType[*serial.PortError](err); ok {
		switch cause.Code() {
		case serial.PermissionDenied:
			remedy = "join the group that owns it, usually dialout, and log in again"
		case serial.PortBusy:
			remedy = "close the program that has it, such as a ground station"
		}
	}
	return nil, fmt.Errorf("cannot open the serial port %q: %w: %s (%s)", a.place, err, remedy, portsFound())
}

func portsFound() string {
	ports, err := listPorts()
	if err != nil || len(ports) == 0 {
		return "no serial ports found"
	}
	return "ports found: " + strings.Join(ports, ", ")
}
