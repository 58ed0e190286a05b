package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
)

// watch hands a flight's ticks to everything that the flags ask for. Each of
// those has its own queue, so that none holds up the control thread.
type watch struct {
	status   *statusLine
	recorder *flightlog.Recorder // nil without --record
	weights  *os.File            // nil without --save-weights
	report   func(*flight.Tick)
	path     string
	warned   bool
}

// watch opens the files of the flight that header describes.
func (f *controlFlags) watch(status *statusLine, header flightlog.Header) (*watch, error) {
	weights, err := f.weights.reserve()
	if err != nil {
		return nil, err
	}
	w := &watch{status: status, weights: weights, path: f.record}
	if f.record != "" {
		header.Version = buildVersion()
		if w.recorder, err = flightlog.Create(f.record, header); err != nil {
			return nil, errors.Join(fmt.Errorf("--record: %w", err), saveWeights(weights, nil))
		}
	}
	w.report = f.report.follow(header)
	return w, nil
}

// Observe takes every tick, on the control thread.
func (w *watch) Observe(tick *flight.Tick) {
	w.status.Observe(tick)
	w.report(tick)
	if w.recorder == nil {
		return
	}
	w.recorder.Record(tick)
	if !w.warned && w.recorder.Err() != nil {
		w.warned = true
		w.status.Say("the recording has stopped on a write error; the flight goes on")
	}
}

// Close finishes the files, given what the controller has learned. Call it once,
// after the flight and before closing the status line.
func (w *watch) Close(learned *controller.Weights) error {
	return errors.Join(saveWeights(w.weights, learned), w.closeRecording())
}

func (w *watch) closeRecording() error {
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
