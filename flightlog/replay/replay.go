// Package replay runs a recording's law again on its recorded inputs.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/plain"
)

// DefaultTolerance allows for processors, which round math.Exp and fused
// multiplications differently. On the one that recorded, a replay is exact.
const DefaultTolerance = 1e-6

// Options adjusts a replay. The zero value repeats the recorded flight.
type Options struct {
	// Tolerance is how far each number of a command may be from the recorded
	// one, or by what fraction if that is over 1. It is [DefaultTolerance] if zero.
	Tolerance float64
	// Configure, if set, may change the recorded configuration. A law of the
	// caller's own needs its NewLaw back.
	Configure func(*controller.Config)
	// Observe, if set, sees each compared tick, and what the law answers now.
	Observe func(recorded *flight.Tick, replayed flight.Command)
}

// Run runs the recorded law on the recorded inputs, and compares its
// commands with the recorded ones. It reads r from the first tick to the last.
func Run(r *record.Reader, opts Options) (*Comparison, error) {
	cfg := r.Header.Config
	if opts.Configure != nil {
		opts.Configure(&cfg)
	}
	c := &Comparison{
		Law: cmp.Or(cfg.Law, controller.DefaultLaw), Tolerance: cmp.Or(opts.Tolerance, DefaultTolerance), Warnings: []string{},
		RecordedRevision: r.Header.Revision, Revision: controller.Revision, LawChanged: r.Header.Revision != controller.Revision,
	}
	if c.Law == record.AutopilotLaw {
		return nil, record.ErrAutopilotFlew
	}
	if cfg.NewLaw == nil && !slices.Contains(controller.Laws(), c.Law) {
		return nil, fmt.Errorf("the law that flew, %s, is not one of flightctl's or of this program's, so it cannot be run again", plain.Line(c.Law))
	}
	if cfg.Weights != nil && cfg.Weights.Notice != "" {
		c.Warnings = append(c.Warnings, cfg.Weights.Notice)
	}
	control, err := controller.New(cfg)
	if err != nil && c.LawChanged && (cfg.Weights != nil || cfg.Ablation != "") {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the law ran whole and untrained, since it no longer takes the recorded configuration: %v", err))
		cfg.Weights, cfg.Ablation = nil, ""
		control, err = controller.New(cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("the recorded configuration: %w", err)
	}
	var last flight.Supervision
	for {
		tick, err := r.Next()
		if errors.Is(err, io.EOF) {
			c.Lost, c.Warnings = r.Lost(), append(c.Warnings, r.Warnings()...)
			c.finish()
			return c, nil
		} else if err != nil {
			return nil, err
		}
		if r.Lost() > 0 {
			continue
		}
		if last.Final() && tick.Status.Supervision != last {
			control.Resume() // as a flight that follows live setpoints does
		}
		last = tick.Status.Supervision
		command, status := control.Step(tick.State, tick.Setpoint)
		control.Applied(tick.Command)
		c.add(tick.State.Time, answer(&tick.Command, &tick.Status), answer(&command, &status))
		if opts.Observe != nil {
			opts.Observe(&tick, command)
		}
	}
}
