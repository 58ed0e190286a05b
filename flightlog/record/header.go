package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// RecordingFormat is the version of the recordings that this release writes.
// New fields do not change it.
const RecordingFormat = 2

// System is the sys_name of a recording.
const System = "flightctl"

// The information keys of a recording.
const (
	formatKey    = "flightctl_format"
	headerKey    = "flightctl_header"
	headerSumKey = "flightctl_header_crc32"
	tickCountKey = "flightctl_ticks" // written last: its absence marks a recording that was cut short
)

// mavTypes gives MAVLink's kind of vehicle by its number of rotors.
var mavTypes = map[int]int32{4: 2, 6: 13, 8: 14}

// Header is what a recording holds besides its ticks.
type Header struct {
	Config   controller.Config
	Scenario string
	Source   string // what was flown, such as "sim" or "fly"
	Version  string // of the program that flew
	Revision int    // of its laws; this release's [controller.Revision] if zero

	// Simulated says that the flight runs on simulated time, and so can wait
	// for the disk. Its recording loses no tick.
	Simulated bool
}

// storedHeader is the header's JSON. Its tags are the format, whatever the fields of a [controller.Config] are called.
type storedHeader struct {
	Scenario  string       `json:"Scenario"`
	Source    string       `json:"Source"`
	Version   string       `json:"Version"`
	Revision  int          `json:"Revision"` // absent in format 1, which is revision 1
	Simulated bool         `json:"Simulated"`
	Config    storedConfig `json:"Config"`
}

type storedConfig struct {
	Airframe        string              `json:"Airframe"` // the text of its own versioned file
	Law             string              `json:"Law"`
	Output          flight.Output       `json:"Output"`
	Period          time.Duration       `json:"Period"`
	Seed            uint64              `json:"Seed"`
	UnderAutopilot  bool                `json:"UnderAutopilot"`
	RoundTrip       time.Duration       `json:"RoundTrip"`
	CurrentPosition bool                `json:"CurrentPosition"`
	Limits          storedLimits        `json:"Limits"`
	Untold          bool                `json:"Untold"`
	NoProbe         bool                `json:"NoProbe"`
	Unsupervised    bool                `json:"Unsupervised"`
	Shadow          bool                `json:"Shadow"`
	Ablation        controller.Ablation `json:"Ablation"`
	Weights         *controller.Weights `json:"Weights"`

	// Format 1 kept PX4's parameters here, and not in the airframe.
	Autopilot *struct {
		HoverThrottle   float64       `json:"HoverThrottle"`
		ThrustCurve     float64       `json:"ThrustCurve"`
		RateGainScale   flight.Axes   `json:"RateGainScale"`
		RoundTrip       time.Duration `json:"RoundTrip"`
		CurrentPosition bool          `json:"CurrentPosition"`
	} `json:"Autopilot,omitempty"`
}

type storedLimits struct {
	HandBack bool          `json:"HandBack"`
	Tilt     float64       `json:"Tilt"`
	Distance float64       `json:"Distance"`
	Stray    float64       `json:"Stray"`
	Silence  time.Duration `json:"Silence"`
}

func (s *storedConfig) config() (controller.Config, error) {
	airframe, err := flight.ParseAirframe([]byte(s.Airframe))
	cfg := controller.Config{
		Airframe: airframe, Law: s.Law, Output: s.Output, Period: s.Period, Seed: s.Seed, UnderAutopilot: s.UnderAutopilot, RoundTrip: s.RoundTrip,
		Limits: controller.Limits(s.Limits), Shadow: s.Shadow, Untold: s.Untold, NoProbe: s.NoProbe, Unsupervised: s.Unsupervised,
		CurrentPosition: s.CurrentPosition, Ablation: s.Ablation, Weights: s.Weights,
	}
	if old, px4 := s.Autopilot, &cfg.Airframe.Autopilot; old != nil {
		px4.HoverThrottle, px4.ThrustCurve, cfg.RoundTrip = old.HoverThrottle, old.ThrustCurve, old.RoundTrip
		for axis, scale := range old.RateGainScale {
			px4.RateK[axis] = cmp.Or(scale, 1)
		}
	}
	return cfg, err
}

func (h *Header) write(w *ulog.Writer) error {
	airframe, err := h.Config.Airframe.Marshal()
	if err != nil {
		return err
	}
	c := &h.Config
	text, err := json.Marshal(storedHeader{
		Scenario: h.Scenario, Source: h.Source, Version: h.Version, Revision: cmp.Or(h.Revision, controller.Revision), Simulated: h.Simulated,
		Config: storedConfig{
			Airframe: string(airframe), Law: c.Law, Output: c.Output, Period: c.Period, Seed: c.Seed, UnderAutopilot: c.UnderAutopilot, RoundTrip: c.RoundTrip,
			Limits: storedLimits(c.Limits), Shadow: c.Shadow, Untold: c.Untold, NoProbe: c.NoProbe, Unsupervised: c.Unsupervised,
			CurrentPosition: c.CurrentPosition, Ablation: c.Ablation, Weights: c.Weights,
		},
	})
	if err != nil {
		return err
	}
	w.Info("sys_name", System)
	w.Info(formatKey, strconv.Itoa(RecordingFormat))
	w.Info(headerSumKey, checksum(string(text)))
	w.Text(headerKey, string(text))
	const multirotor = 43
	w.Parameter("MAV_TYPE", cmp.Or(mavTypes[c.Airframe.Rotors.Count], multirotor))
	return nil
}

func parseHeader(format, text, sum string) (Header, error) {
	if format != "1" && format != strconv.Itoa(RecordingFormat) {
		return Header{}, fmt.Errorf("the recording has format %q and this release reads formats 1 to %d: use the release that made it", format, RecordingFormat)
	}
	if checksum(text) != sum {
		return Header{}, errors.New("the recording's configuration is damaged or cut short")
	}
	var stored storedHeader
	err := json.Unmarshal([]byte(text), &stored)
	h := Header{Scenario: stored.Scenario, Source: stored.Source, Version: stored.Version, Revision: cmp.Or(stored.Revision, 1), Simulated: stored.Simulated}
	if err == nil {
		h.Config, err = stored.Config.config()
	}
	if err != nil {
		return Header{}, fmt.Errorf("the recording's configuration: %w", err)
	}
	return h, nil
}

func checksum(text string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text))) }
