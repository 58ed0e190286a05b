// Package replay runs a recording's law again on its recorded inputs.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/plain"
)

// DefaultTolerance allows for processors, which round math.Exp and fused
// multiplications differently. On the one that recorded, a replay is exact.
const DefaultTolerance = 1e-6

// ErrIncomplete marks a recording that lacks ticks, which is no fault of the law.
var ErrIncomplete = errors.New("the recording is incomplete")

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

// Comparison is the result of running a law again on its recorded inputs.
type Comparison struct {
	Law       string      `json:"law"`
	Ticks     int         `json:"ticks"`      // that were compared
	Lost      int         `json:"lost_ticks"` // nothing after the first of these can be compared
	Tolerance float64     `json:"tolerance"`
	Largest   float64     `json:"largest_difference"` // measured as the tolerance is
	Differing int         `json:"differing_ticks"`
	First     *Difference `json:"first_difference"` // nil if the commands agree
	Warnings  []string    `json:"warnings"`
}

// Difference is one number that a replay did not reproduce.
type Difference struct {
	Tick     int     `json:"tick"`   // counted from 0
	Time     float64 `json:"time_s"` // on the recording's clock
	Field    string  `json:"field"`
	Recorded float64 `json:"recorded"`
	Replayed float64 `json:"replayed"`
}

// Err returns nil if the law gave every recorded command again.
func (c *Comparison) Err() error {
	switch d := c.First; {
	case d != nil:
		return fmt.Errorf("tick %d, at %.3f s, is the first that differs: %s was %.9g and is now %.9g", d.Tick, d.Time, d.Field, d.Recorded, d.Replayed)
	case c.Lost > 0:
		return fmt.Errorf("%w: the first %d ticks agree, but the next is missing, and what the law learned from it is unknown", ErrIncomplete, c.Ticks)
	case c.Ticks == 0:
		return fmt.Errorf("%w: it holds no ticks", ErrIncomplete)
	}
	return nil
}

// Run runs the recorded law on the recorded inputs, and compares its
// commands with the recorded ones. It reads r from the first tick to the last.
func Run(r *record.Reader, opts Options) (*Comparison, error) {
	cfg := r.Header.Config
	if opts.Configure != nil {
		opts.Configure(&cfg)
	}
	c := &Comparison{Law: cmp.Or(cfg.Law, "adaptive"), Tolerance: cmp.Or(opts.Tolerance, DefaultTolerance)}
	if c.Law == record.AutopilotLaw {
		return nil, record.ErrAutopilotFlew
	}
	if cfg.NewLaw == nil && !slices.Contains(controller.Laws(), c.Law) {
		return nil, fmt.Errorf("the law that flew, %s, is not one of flightctl's, so it cannot be run again", plain.Line(c.Law))
	}
	control, err := controller.New(cfg)
	if err != nil {
		return nil, fmt.Errorf("the recorded configuration: %w", err)
	}
	for {
		tick, err := r.Next()
		if errors.Is(err, io.EOF) {
			c.Lost, c.Warnings = r.Lost(), append([]string{}, r.Warnings()...)
			return c, nil
		} else if err != nil {
			return nil, err
		}
		if r.Lost() > 0 {
			continue
		}
		command, status := control.Step(tick.State, tick.Setpoint)
		control.Applied(tick.Command)
		c.add(tick.State.Time, answer(tick.Command, tick.Status), answer(command, status))
		if opts.Observe != nil {
			opts.Observe(&tick, command)
		}
	}
}

var answerNames = [...]string{
	"supervision", "motor1", "motor2", "motor3", "motor4", "rate_x", "rate_y", "rate_z", "throttle",
	"thrust", "torque_x", "torque_y", "torque_z",
}

// answer lists what a tick did to the vehicle. A hand-back is part of that.
func answer(c flight.Command, s flight.Status) [len(answerNames)]float64 {
	return [...]float64{
		float64(s.Supervision), c.Motors[0], c.Motors[1], c.Motors[2], c.Motors[3], c.Rate.X, c.Rate.Y, c.Rate.Z, c.Throttle,
		c.Thrust, c.Torque.X, c.Torque.Y, c.Torque.Z,
	}
}

func (c *Comparison) add(at time.Duration, recorded, replayed [len(answerNames)]float64) {
	differs := false
	for i, was := range recorded {
		off := math.Abs(replayed[i]-was) / max(1, math.Abs(was))
		if math.IsNaN(off) {
			off = math.MaxFloat64
		}
		c.Largest = max(c.Largest, off)
		if off > c.Tolerance {
			differs = true
			if c.First == nil {
				c.First = &Difference{c.Ticks, at.Seconds(), answerNames[i], was, replayed[i]}
			}
		}
	}
	if c.Ticks++; differs {
		c.Differing++
	}
}
