package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/feature/stream"
)

// watch hands a flight's ticks to everything that the flags ask for. Each of
// those has its own queue, so that none holds up the control thread.
type watch struct {
	status   *statusLine
	recorder *record.Recorder // nil without --record
	weights  *newFile         // nil without --save-weights
	stream   *stream.Stream   // nil without --stream
	report   func(*flight.Tick)
	path     string
	warned   bool
	rival    bool // the status line shows only the chosen law

	ticks atomic.Int64
	ended chan struct{}
}

// watch opens the files of the flight that header describes.
func (f *controlFlags) watch(status *statusLine, header record.Header) (*watch, error) {
	weights, err := f.weights.claim()
	if err != nil {
		return nil, err
	}
	w := &watch{status: status, weights: weights, path: f.record, ended: make(chan struct{})}
	if w.stream, err = f.stream.open(&header); err != nil {
		return nil, err
	}
	if f.record != "" {
		header.Version = buildVersion()
		if w.recorder, err = record.Create(f.record, header); err != nil {
			return nil, errors.Join(fmt.Errorf("--record: %w", err), w.Close(nil))
		}
	}
	w.start(f, &header)
	return w, nil
}

// watchRival is for a further flight of one command, which is streamed and reported but has no files.
func (f *controlFlags) watchRival(status *statusLine, header record.Header) (*watch, error) {
	stream, err := f.stream.open(&header)
	if err != nil {
		return nil, err
	}
	w := &watch{status: status, stream: stream, rival: true, ended: make(chan struct{})}
	w.start(f, &header)
	return w, nil
}

func (w *watch) start(f *controlFlags, header *record.Header) {
	w.report = f.report.follow(*header)
	if !slices.Contains(handsBack, header.Source) {
		go w.nameBlockedLaw(w.ended)
	}
}

// Observe takes every tick, on the control thread.
func (w *watch) Observe(tick *flight.Tick) {
	if !w.rival {
		w.status.Observe(tick)
	}
	w.ticks.Add(1)
	w.report(tick)
	if w.stream != nil {
		w.stream.Send(tick)
	}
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
	close(w.ended)
	if w.stream != nil {
		if err := w.stream.Close(); err != nil {
			w.status.Say("--stream: " + strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	return errors.Join(storeWeights(w.weights, learned), w.closeRecording())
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

// streamFlag is --stream.
type streamFlag struct {
	address string // empty without the flag
	several bool   // flights are sent, so each goes under its law's name
}

func (f *streamFlag) String() string { return f.address }
func (f *streamFlag) Type() string   { return "URL" }

func (f *streamFlag) Set(url string) error {
	address, err := stream.Address(url)
	f.address = address
	return err
}

// open returns nil without the flag.
func (f *streamFlag) open(header *record.Header) (*stream.Stream, error) {
	if f.address == "" {
		return nil, nil
	}
	cfg := stream.Config{Address: f.address, Wait: header.Source == "sim"}
	if f.several {
		cfg.Flight = header.Config.Law
	}
	if header.Config.Output == flight.Torque {
		cfg.Rotors = header.Config.Airframe.Rotors.Count
	}
	s, err := stream.Open(cfg)
	if err != nil {
		return nil, fmt.Errorf("--stream: %w", err)
	}
	return s, nil
}
