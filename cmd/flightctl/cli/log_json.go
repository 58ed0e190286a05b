package cli

import (
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/internal/plain"
)

// logSummary is what log info --json prints. Users' scripts rely on its names.
type logSummary struct {
	Format          reader.Format        `json:"format"`
	System          string               `json:"system"`
	Firmware        string               `json:"firmware"`
	Hardware        string               `json:"hardware"`
	Vehicle         string               `json:"vehicle"`
	MAVType         int                  `json:"mav_type"`
	AttitudeSamples int                  `json:"attitude_samples"`
	Duration        float64              `json:"duration_s"`
	Armed           float64              `json:"armed_s"`
	Airborne        float64              `json:"airborne_s"`
	AirborneBy      string               `json:"airborne_by"`
	Warnings        []string             `json:"warnings"`
	Dropouts        int                  `json:"dropouts"`
	Dropped         float64              `json:"dropped_s"`
	Segments        []logSpan            `json:"segments"`
	Flights         []logSpan            `json:"flights"`
	Signals         map[string]logSignal `json:"signals"`
	Messages        []logMessage         `json:"messages"`
	Changes         []logChange          `json:"parameter_changes"`
	Parameters      map[string]float64   `json:"parameters"`
}

type logSpan struct {
	Segment int     `json:"segment"`
	Start   float64 `json:"start_s"`
	End     float64 `json:"end_s"`
}

type logSignal struct {
	Source string  `json:"source"`
	Stored int     `json:"stored"`
	Usable int     `json:"usable"`
	Rate   float64 `json:"rate_hz"`
	MaxGap float64 `json:"max_gap_s"`
}

type logMessage struct {
	Segment  int     `json:"segment"`
	Time     float64 `json:"time_s"`
	Severity string  `json:"severity"`
	Text     string  `json:"text"`
}

type logChange struct {
	Segment int     `json:"segment"`
	Time    float64 `json:"time_s"`
	Name    string  `json:"name"`
	Value   float64 `json:"value"`
}

// newLogSummary makes text safe as it does for a terminal, since JSON lets some control characters through.
func newLogSummary(info *reader.Info) logSummary {
	span := func(s reader.Span) logSpan { return logSpan{s.Segment, s.Start.Seconds(), s.End.Seconds()} }
	summary := logSummary{
		Format: info.Format, System: plain.Line(info.System), Firmware: plain.Line(info.Firmware), Hardware: plain.Line(info.Hardware),
		Vehicle: info.Vehicle.String(), MAVType: int(info.Vehicle), AttitudeSamples: info.Signals[flight.SignalAttitude].Stored,
		Duration: info.Duration.Seconds(), Armed: info.Armed.Seconds(),
		Airborne: info.Airborne.Seconds(), AirborneBy: plain.Line(info.AirborneBy),
		Warnings: eachAs(info.Warnings, plain.Line), Dropouts: info.Dropouts, Dropped: info.Dropped.Seconds(),
		Segments: eachAs(info.Segments, span), Flights: eachAs(info.Flights, span),
		Messages: eachAs(info.Messages, func(m reader.Message) logMessage {
			return logMessage{m.Segment, m.Time.Seconds(), logSeverities[m.Severity], plain.Line(m.Text)}
		}),
		Changes: eachAs(info.Changes, func(c reader.Change) logChange {
			return logChange{c.Segment, c.Time.Seconds(), plain.Line(c.Name), c.Value}
		}),
		Signals: map[string]logSignal{}, Parameters: map[string]float64{},
	}
	for i, s := range info.Signals {
		if s.Stored > 0 {
			summary.Signals[flight.Signal(i).String()] = logSignal{plain.Line(s.Source), s.Stored, s.Count, s.Rate, s.MaxGap.Seconds()}
		}
	}
	for name, value := range info.Parameters {
		summary.Parameters[plain.Line(name)] = value
	}
	return summary
}

// eachAs never returns nil, so that an empty list is [] and not null.
func eachAs[From, To any](items []From, convert func(From) To) []To {
	list := make([]To, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}
