//go:build unix

package cli

import (
	"context"
	"os/signal"
	"syscall"
)

// endFlightOnSignals makes Ctrl-Z and Ctrl-\, which would suspend or kill us in
// mid-air, end the flight as Ctrl-C does.
func endFlightOnSignals(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGTSTP, syscall.SIGQUIT)
}
