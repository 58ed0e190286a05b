//go:build !unix

package cli

import "context"

// endFlightOnSignals has nothing to add here to the signals that main catches.
func endFlightOnSignals(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}
