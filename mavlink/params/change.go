package params

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Autopilot is the parameter exchange of package mavlink.
type Autopilot interface {
	Parameters(ctx context.Context, names ...string) (map[string]float64, error)
	SetParameters(ctx context.Context, values map[string]float64) error
}

// armable is PX4's flag that allows arming. PX4 takes parameters one at a time, so it is
// off while they change: a vehicle that is cut off with a mix of old and new cannot fly.
const armable = "COM_ARMABLE"

// Change takes a vehicle from some values to others.
type Change struct {
	From, To map[string]float64

	system   uint8
	identity map[string]float64 // what the file expected, and the change leaves as it is
}

// Names returns those of the parameters that change, in order.
func (c *Change) Names() []string {
	return slices.DeleteFunc(names(c.To), func(name string) bool { return c.To[name] == c.From[name] })
}

// Plan reads a vehicle, and returns what a file would change on it. It refuses one that does not fit:
// one that expects other values, or would change a parameter that ranges lacks, or beyond its range there.
func Plan(ctx context.Context, a Autopilot, system uint8, f *File, ranges map[string][2]float64) (*Change, error) {
	all := maps.Clone(f.Values)
	maps.Copy(all, f.Expected)
	now, err := a.Parameters(ctx, append(names(all), armable)...)
	if err != nil {
		return nil, err
	}
	c := &Change{From: map[string]float64{}, To: map[string]float64{}, system: system, identity: map[string]float64{}}
	var misfits []string
	misfit := func(format string, values ...any) { misfits = append(misfits, fmt.Sprintf(format, values...)) }
	// A file that says what it expects names its vehicle there, if it knows it.
	if len(f.Expected) == 0 && f.System != system {
		misfit("it is for vehicle %d, and this is vehicle %d", f.System, system)
	}
	for _, name := range names(all) {
		present, has := now[name]
		value, sets := f.Values[name]
		expected, expects := f.Expected[name]
		span, settable := ranges[name]
		switch {
		case !has && !sets && expected == 0: // a filter that this release lacks is off
		case !has:
			misfit("the vehicle has no %s", name)
		case sets && Same(value, present):
		case expects && !Same(expected, present):
			misfit("%s is %s, and the file expects %s", name, Format(present), Format(expected))
		case !sets && !settable:
			c.identity[name] = present
		case !sets:
		case f.Undo && name == armable:
			c.From[name], c.To[name] = present, value
		case !settable:
			misfit("it would change %s, which is not a gain, from %s to %s", name, Format(present), Format(value))
		case !f.Undo && (float32(value) < float32(span[0]) || float32(value) > float32(span[1])):
			misfit("it sets %s to %s, and PX4's range is %g to %g", name, Format(value), span[0], span[1])
		default:
			c.From[name], c.To[name] = present, value
		}
	}
	const mostShown = 8
	if more := len(misfits) - mostShown; more > 0 {
		misfits = append(misfits[:mostShown], fmt.Sprintf("and %d more", more))
	}
	if len(misfits) > 0 {
		return nil, fmt.Errorf("%w:\n  %s", ErrMisfit, strings.Join(misfits, "\n  "))
	}
	if _, planned := c.To[armable]; !planned && now[armable] != 0 {
		c.From[armable], c.To[armable] = now[armable], now[armable]
	}
	return c, nil
}

// ErrMisfit is wrapped by the error of [Plan] for a file that does not fit.
var ErrMisfit = errors.New("the file does not fit this vehicle, so nothing was changed")

// Undo returns the file that takes the change back, or any part of it.
func (c *Change) Undo() *File {
	return &File{System: c.system, Values: c.From, Expected: c.identity, Undo: true}
}

// ErrMixed is wrapped by the error of [Change.Apply] if the vehicle may have some of each.
var ErrMixed = errors.New("the vehicle may hold a mix of old and new values, and must not fly")

// Apply sets the new values and reads them back. If that fails, or ctx ends, it puts
// the old ones back in the same way, and goes on trying to for as long as timeout.
func (c *Change) Apply(ctx context.Context, a Autopilot, timeout time.Duration) error {
	if err := holds(ctx, a, c.From); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	failure := write(ctx, a, c.To)
	if failure == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	const pause = 200 * time.Millisecond // for a link that fails at once
	for write(ctx, a, c.From) != nil {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; the old values could not be put back, so %w%s", failure, ErrMixed, c.lockNote())
		case <-time.After(pause):
		}
	}
	return fmt.Errorf("%w; the old values were put back", failure)
}

func (c *Change) lockNote() string {
	if _, locks := c.To[armable]; locks {
		return " (with any such mix " + armable + " is 0, so PX4 refuses to arm)"
	}
	return ""
}

// write turns arming off first, and gives it its value last.
func write(ctx context.Context, a Autopilot, values map[string]float64) error {
	steps := []map[string]float64{values}
	if last, locks := values[armable]; locks {
		locked := maps.Clone(values)
		locked[armable] = 0
		steps = []map[string]float64{{armable: 0}, locked, {armable: last}}
	}
	for _, step := range steps {
		if err := a.SetParameters(ctx, step); err != nil {
			return err
		}
		if err := holds(ctx, a, step); err != nil {
			return err
		}
	}
	return nil
}

// holds reads some parameters, and names those that do not have these values.
func holds(ctx context.Context, a Autopilot, values map[string]float64) error {
	now, err := a.Parameters(ctx, names(values)...)
	wrong := slices.DeleteFunc(names(values), func(name string) bool {
		value, has := now[name]
		return has && Same(value, values[name])
	})
	if err == nil && len(wrong) > 0 {
		return fmt.Errorf("the vehicle reports another value for %s", strings.Join(wrong, ", "))
	}
	return err
}
