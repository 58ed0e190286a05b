package reader

import (
	"cmp"
	"slices"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// Format names a kind of log file.
type Format string

// The formats that can be read.
const (
	ULog Format = "ulog"
	Tlog Format = "tlog"
	CSV  Format = "csv"
)

// Info describes a log.
type Info struct {
	Format   Format
	System   string // what wrote it, such as "PX4"; empty if not known, like the next two
	Firmware string
	Hardware string
	Vehicle  Vehicle
	Rotors   int // that have a command or a speed in the log

	Duration time.Duration
	Armed    time.Duration
	Airborne time.Duration
	Held     time.Duration // for which it only seemed airborne
	Segments []Span        // one for each boot of the vehicle
	Flights  []Span        // when it was airborne
	Free     []Span        // the same, without take-off and landing
	// AirborneBy says what Airborne and Flights rest on. It is empty if the log gives no means to tell.
	AirborneBy string

	Signals    [flight.SignalCount]SignalInfo // by [flight.Signal]
	Parameters map[string]float64             // as first logged
	Changes    []Change                       // later values of parameters
	Messages   []Message
	Dropouts   int           // times that the logger fell behind
	Dropped    time.Duration // and for how long in all
	Warnings   []string
	// Mismatch is set if the signals show that they are not in the units and frames that the
	// file or its column map claims. It names the cause, and the lines of a map that correct it.
	Mismatch error
}

// Span is a stretch of one segment, on the log's clock.
type Span struct {
	Segment    int
	Start, End time.Duration
}

// SignalInfo describes one signal of a log.
type SignalInfo struct {
	Source string        // its topic, message or column in the file
	Stored int           // samples in the file
	Count  int           // those that were usable, without the values that a table only repeats
	Rate   float64       // Hz: the mean, leaving out gaps of a second or more unless they are the rule
	MaxGap time.Duration // the longest interval within a segment
}

// Change is a parameter set while the log ran.
type Change struct {
	Segment int
	Time    time.Duration
	Name    string
	Value   float64
}

// Message is a line of text from the vehicle. Text is as stored, and may hold
// control characters.
type Message struct {
	Segment  int
	Time     time.Duration
	Severity int // 0 is an emergency, 4 a warning and 7 debugging, as in syslog
	Text     string
}

// Vehicle is a kind of vehicle, numbered as MAVLink's MAV_TYPE. Zero means that
// the log does not say.
type Vehicle int

// Quadrotor is the commonest kind.
const Quadrotor Vehicle = 2

// Multicopter reports whether v is known to fly on fixed-pitch rotors alone.
func (v Vehicle) Multicopter() bool {
	switch v {
	case Quadrotor, 13, 14, 15, 29, 35, 43:
		return true
	}
	return false
}

// rotors returns how many rotors a kind of vehicle has, taking four where the kind does not say.
func (v Vehicle) rotors() int {
	return cmp.Or(map[Vehicle]int{13: 6, 14: 8}[v], flight.MinRotors)
}

var vehicleNames = map[Vehicle]string{
	0: "unknown", 1: "fixed wing", Quadrotor: "quadrotor", 3: "coaxial helicopter", 4: "helicopter",
	7: "airship", 8: "balloon", 9: "rocket", 10: "rover", 11: "boat", 12: "submarine",
	13: "hexarotor", 14: "octorotor", 15: "tricopter", 29: "dodecarotor", 35: "decarotor", 43: "multirotor",
	19: "VTOL", 20: "VTOL", 21: "VTOL", 22: "VTOL", 23: "VTOL", 24: "VTOL", 25: "VTOL",
}

func (v Vehicle) String() string {
	if name, ok := vehicleNames[v]; ok {
		return name
	}
	return "other vehicle"
}

// rebootGap is put between segments that share one clock, so that nothing known is carried over.
const rebootGap = 2 * Stale

// Shifts returns what to add to each segment's times, for one clock that starts
// at zero with the log and runs on through reboots.
func (i *Info) Shifts() map[int]time.Duration {
	shifts := map[int]time.Duration{}
	var start time.Duration
	for _, s := range i.Segments {
		shifts[s.Segment] = start - s.Start
		start += s.End - s.Start + rebootGap
	}
	return shifts
}

// AirborneAt reports whether a sample is from one of the Flights. Where the log cannot tell, all of it is.
func (i *Info) AirborneAt(s *Sample) bool {
	_, found := slices.BinarySearchFunc(i.Flights, s, func(span Span, s *Sample) int {
		return cmp.Or(cmp.Compare(span.Segment, s.Segment), cmp.Compare(max(span.Start, min(span.End, s.Time)), s.Time))
	})
	return found || i.AirborneBy == ""
}
