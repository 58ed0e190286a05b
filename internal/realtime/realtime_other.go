//go:build !linux

package realtime

import "time"

func (*Thread) elevate() {}

func sleepUntil(due time.Time) { time.Sleep(time.Until(due)) }
