package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// RecordingFormat is the version of the recordings that this release writes.
// New fields do not change it.
const RecordingFormat = 1

// System is the sys_name of a recording.
const System = "flightctl"

// The information keys of a recording.
const (
	formatKey    = "flightctl_format"
	headerKey    = "flightctl_header"
	headerSumKey = "flightctl_header_crc32"
	tickCountKey = "flightctl_ticks" // written last: its absence marks a recording that was cut short
)

// Header is what a recording holds besides its ticks.
type Header struct {
	Config   controller.Config
	Scenario string
	Source   string // what was flown, such as "sim" or "fly"
	Version  string // of the program that flew

	// Simulated says that the flight runs on simulated time, and so can wait
	// for the disk. Its recording loses no tick.
	Simulated bool
}

// storedHeader holds the airframe as the text of its own versioned file.
type storedHeader struct {
	Header
	Config struct {
		controller.Config
		Airframe string
	}
}

func (h *Header) write(w *ulog.Writer) error {
	airframe, err := h.Config.Airframe.Marshal()
	if err != nil {
		return err
	}
	stored := storedHeader{Header: *h}
	stored.Config.Config, stored.Config.Airframe = h.Config, string(airframe)
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	w.Info("sys_name", System)
	w.Info(formatKey, strconv.Itoa(RecordingFormat))
	w.Info(headerSumKey, checksum(string(text)))
	w.Text(headerKey, string(text))
	w.Parameter("MAV_TYPE", 2)
	return nil
}

func parseHeader(format, text, sum string) (Header, error) {
	if format != strconv.Itoa(RecordingFormat) {
		return Header{}, fmt.Errorf("the recording has format %q and this release reads format %d: use the release that made it", format, RecordingFormat)
	}
	if checksum(text) != sum {
		return Header{}, errors.New("the recording's configuration is damaged or cut short")
	}
	var stored storedHeader
	err := json.Unmarshal([]byte(text), &stored)
	if err == nil {
		stored.Header.Config = stored.Config.Config
		stored.Header.Config.Airframe, err = flight.ParseAirframe([]byte(stored.Config.Airframe))
	}
	if err != nil {
		return Header{}, fmt.Errorf("the recording's configuration: %w", err)
	}
	return stored.Header, nil
}

func checksum(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }
