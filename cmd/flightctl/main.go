// Command flightctl flies a quadrotor with a geometric law and a network that
// learns at every tick: in its own simulator, through PX4, or over a text stream.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// Signals stay caught until the end, so that a second Ctrl-C cannot cut a hand-back short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
