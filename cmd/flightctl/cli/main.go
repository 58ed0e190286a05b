// Package cli holds flightctl's commands: their flags, wiring and printing. It
// can be imported, so that a program with laws of its own has every command.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Main runs the command that the program's arguments name, and exits.
func Main() {
	// Signals stay caught until the end, so that a second Ctrl-C cannot cut a hand-back short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
