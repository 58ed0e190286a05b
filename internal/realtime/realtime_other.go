//go:build !linux

package realtime

import "time"

func (*Thread) elevate() {}

func (*Thread) restore() {}

type timer struct{}

func (*timer) open() error { return nil }

func (*timer) sleep(d time.Duration) error {
	time.Sleep(d)
	return nil
}

func (*timer) close() {}
