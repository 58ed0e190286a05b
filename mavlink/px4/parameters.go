package px4

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// saveDelay is how long PX4 may take to write a change to its file of parameters, from which it would start again.
const saveDelay = 2500 * time.Millisecond

// Parameters are PX4's, by name.
type Parameters map[string]float64

// Names returns them in order.
func (p Parameters) Names() []string { return slices.Sorted(maps.Keys(p)) }

func (p Parameters) String() string {
	var pairs []string
	for _, name := range p.Names() {
		pairs = append(pairs, fmt.Sprintf("%s=%.6g", name, p[name]))
	}
	return strings.Join(pairs, ", ")
}

// Restore sets the values that parameters had before a flight, and waits for PX4 to save them. Its error lists them.
func (v *Vehicle) Restore(ctx context.Context, before Parameters) error {
	err := v.SetParameters(ctx, before)
	if err == nil {
		err = v.Sleep(ctx, saveDelay)
	}
	if err != nil {
		return fmt.Errorf("PX4 may still have this flight's parameters (%w): they were %s", err, before)
	}
	return nil
}
