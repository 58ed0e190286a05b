package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller/loop"
)

// blockedAfter is how long a step may last before its law is taken to block: a hundred thousand times the usual.
const blockedAfter = 2 * time.Second

// handsBack are the commands that must outlive Ctrl-C, to hand a vehicle back. They watch their own law.
var handsBack = []string{"fly", "hil"}

// escapeBlockedLaw lets Ctrl-C end a command whose law never returns. One that
// is only finishing its files is waited for.
func escapeBlockedLaw(cmd *cobra.Command) {
	work := cmd.RunE
	if work == nil || slices.Contains(handsBack, cmd.Name()) {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		done, ctx := make(chan error, 1), cmd.Context()
		go func() { done <- work(cmd, args) }()
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
		}
		for {
			select {
			case err := <-done:
				return err
			case <-time.After(blockedAfter / 2):
				if place, stepping := loop.Stepping(); stepping {
					return fmt.Errorf("%w, with the law blocked at %s", context.Canceled, place)
				}
			}
		}
	}
}

// nameBlockedLaw says where a law is, if no tick comes while it runs. It returns when stop is closed.
func (w *watch) nameBlockedLaw(stop <-chan struct{}) {
	ticker := time.NewTicker(blockedAfter)
	defer ticker.Stop()
	for seen := int64(0); ; seen = w.ticks.Load() {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		if w.ticks.Load() != seen {
			continue
		}
		if place, stepping := loop.Stepping(); stepping && w.ticks.Load() == seen {
			w.status.Say(fmt.Sprintf("the law has not returned for %v, and is at %s: Ctrl-C ends the flight", blockedAfter, place))
			return
		}
	}
}
