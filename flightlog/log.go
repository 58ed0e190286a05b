package flightlog

import (
	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/forecast"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
)

type (
	// Options say how to read a log. The zero value reads every format that describes itself.
	Options = reader.Options

	// Sample is one value of one signal.
	Sample = reader.Sample
	// Latest holds the newest sample of each signal: what was known at one moment.
	Latest = reader.Latest
)

// Attitude is the signal at whose samples most programs take a state. [flight.Signal] lists them all.
const Attitude = flight.SignalAttitude

// Open opens a PX4 ULog, a MAVLink telemetry log, a CSV file or a recording.
func Open(path string, options Options) (*reader.Reader, error) { return reader.Open(path, options) }

// Trace is a log that has been checked, and can be read again any number of times.
type Trace struct{ *trace.Trace }

// LoadTrace reads any log that [Open] does, but not from a pipe.
func LoadTrace(path string, options Options) (*Trace, error) {
	t, err := trace.Load(path, options)
	if err != nil {
		return nil, err
	}
	return &Trace{t}, nil
}

// Forecast runs the learner beside the logged commands, and scores what it foresaw.
func (t *Trace) Forecast(cfg controller.Config) (*forecast.Forecast, error) {
	return forecast.Run(t.Trace, cfg)
}
