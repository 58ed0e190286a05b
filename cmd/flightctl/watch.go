package main

import (
	"fmt"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
)

// watch hands a flight's ticks to everything that the flags ask for. Each of
// those has its own queue, so that none holds up the control thread.
type watch struct {
	status   *statusLine
	recorder *flightlog.Recorder // nil without --record
	path     string
	warned   bool
}

// watch opens the files of the flight that header describes.
func (f *controlFlags) watch(status *statusLine, header flightlog.Header) (*watch, error) {
	w := &watch{status: status, path: f.record}
	if f.record == "" {
		return w, nil
	}
	header.Version = buildVersion()
	var err error
	if w.recorder, err = flightlog.Create(f.record, header); err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	return w, nil
}

// Observe takes every tick, on the control thread.
func (w *watch) Observe(tick *flight.Tick) {
	w.status.Observe(tick)
	if w.recorder == nil {
		return
	}
	w.recorder.Record(tick)
	if !w.warned && w.recorder.Err() != nil {
		w.warned = true
		w.status.Say("the recording has stopped on a write error; the flight goes on")
	}
}

// Close finishes the files. Call it once, after the flight and before closing the status line.
func (w *watch) Close() error {
	if w.recorder == nil {
		return nil
	}
	if err := w.recorder.Close(); err != nil {
		return fmt.Errorf("the recording %s is incomplete: %w", w.path, err)
	}
	if dropped := w.recorder.Dropped(); dropped > 0 {
		w.status.Say(fmt.Sprintf("the recording %s lacks %d ticks, for which the disk was too slow", w.path, dropped))
	}
	return nil
}
