package replay

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// ErrIncomplete marks a recording that lacks ticks, which is no fault of the law.
var ErrIncomplete = errors.New("the recording is incomplete")

// ErrLawChanged marks commands that differ because the recording was made with another [controller.Revision].
var ErrLawChanged = errors.New("the law has changed since the recording")

// Comparison is the result of running a law again on its recorded inputs.
type Comparison struct {
	Law       string      `json:"law"`
	Ticks     int         `json:"ticks"`      // that were compared
	Lost      int         `json:"lost_ticks"` // nothing after the first of these can be compared
	Tolerance float64     `json:"tolerance"`
	Largest   float64     `json:"largest_difference"` // measured as the tolerance is
	Differing int         `json:"differing_ticks"`
	First     *Difference `json:"first_difference"` // nil if the commands agree

	// LawChanged says that the recording was made with another revision of the laws than this one.
	LawChanged       bool `json:"law_changed"`
	RecordedRevision int  `json:"recorded_revision"`
	Revision         int  `json:"revision"`
	// Commands says by how much each kind of command that the recording holds differs.
	Commands []Spread `json:"commands"`

	Warnings []string `json:"warnings"`

	sums [len(kinds)]struct{ recorded, off, largest float64 } // of squares
}

// Spread is how far one kind of command is from the recorded one, as a vector and in its own unit.
type Spread struct {
	Name     string  `json:"name"`
	Unit     string  `json:"unit"`
	Recorded float64 `json:"recorded_rms"`
	RMS      float64 `json:"difference_rms"`
	Largest  float64 `json:"difference_peak"`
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
	case d != nil && c.LawChanged:
		return fmt.Errorf("%w, from revision %d to %d: its commands differ from tick %d on, %s", ErrLawChanged, c.RecordedRevision, c.Revision, d.Tick, c.summary())
	case d != nil:
		return fmt.Errorf("tick %d, at %.3f s, is the first that differs: %s was %.9g and is now %.9g", d.Tick, d.Time, d.Field, d.Recorded, d.Replayed)
	case c.Lost > 0:
		return fmt.Errorf("%w: the first %d ticks agree, but the next is missing, and what the law learned from it is unknown", ErrIncomplete, c.Ticks)
	case c.Ticks == 0:
		return fmt.Errorf("%w: it holds no ticks", ErrIncomplete)
	}
	return nil
}

func (c *Comparison) summary() string {
	var parts []string
	for _, s := range c.Commands {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s by %.3g %s", s.Name, s.RMS, s.Unit)))
	}
	return strings.Join(parts, ", ") + " RMS"
}

// kinds lists what a tick does to the vehicle, in the order of [answer]. A hand-back is part of that.
var kinds = [...]struct {
	name, unit string
	fields     []string
}{
	{"", "", []string{"supervision"}},
	{"motors", "", flight.SignalMotors.Spec().Columns},
	{"body rates", "rad/s", []string{"rate_x", "rate_y", "rate_z"}},
	{"throttle", "", flight.SignalThrottle.Spec().Columns},
	{"thrust", "N", flight.SignalThrust.Spec().Columns},
	{"torque", "N·m", flight.SignalTorque.Spec().Columns},
}

type answers [len(kinds)][flight.MaxRotors]float64

func answer(c *flight.Command, s *flight.Status) *answers {
	return &answers{{float64(s.Supervision)}, c.Motors, {c.Rate.X, c.Rate.Y, c.Rate.Z}, {c.Throttle}, {c.Thrust}, {c.Torque.X, c.Torque.Y, c.Torque.Z}}
}

func (c *Comparison) add(at time.Duration, recorded, replayed *answers) {
	const wild = 1e100 // stands for a difference that is no number, which JSON could not hold
	differs := false
	for k := range kinds {
		sum, square := &c.sums[k], 0.0
		for i, field := range kinds[k].fields {
			was, now := recorded[k][i], replayed[k][i]
			off, size := math.Abs(now-was), math.Abs(was)
			if math.IsNaN(off) || max(off, size) > wild {
				off, size = wild, 0
			}
			sum.recorded, square = sum.recorded+size*size, square+off*off
			off /= max(1, size)
			c.Largest, differs = max(c.Largest, off), differs || off > c.Tolerance
			if differs && c.First == nil {
				c.First = &Difference{c.Ticks, at.Seconds(), field, was, now}
			}
		}
		sum.off, sum.largest = sum.off+square, max(sum.largest, square)
	}
	c.Ticks++
	if differs {
		c.Differing++
	}
}

func (c *Comparison) finish() {
	c.Commands = []Spread{}
	for k, sum := range c.sums {
		if kind, ticks := &kinds[k], float64(c.Ticks); kind.name != "" && sum.recorded+sum.off > 0 {
			c.Commands = append(c.Commands, Spread{kind.name, kind.unit, math.Sqrt(sum.recorded / ticks), math.Sqrt(sum.off / ticks), math.Sqrt(sum.largest)})
		}
	}
}
