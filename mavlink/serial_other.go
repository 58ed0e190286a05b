//go:build !linux

package mavlink

import "go.bug.st/serial"

func listPorts() ([]string, error) { return serial.GetPortsList() }

func askLowLatency(string) (release func()) { return func() {} }
