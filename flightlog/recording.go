package flightlog

import (
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/replay"
)

// Recording reads back the ticks that a [record.Recorder] wrote.
type Recording struct{ *record.Reader }

// OpenRecording opens a recording and reads its header.
func OpenRecording(path string) (*Recording, error) {
	r, err := record.Open(path)
	if err != nil {
		return nil, err
	}
	return &Recording{r}, nil
}

// ReplayOptions adjusts a replay. The zero value repeats the recorded flight.
type ReplayOptions = replay.Options

// Replay runs the recorded law on the recorded inputs, and compares its commands with the recorded ones.
func (r *Recording) Replay(opts ReplayOptions) (*replay.Comparison, error) {
	return replay.Run(r.Reader, opts)
}

// Verify replays the recording at path. It returns nil if the law gives every
// recorded command again, and otherwise names the first tick that differs.
func Verify(path string) error {
	r, err := OpenRecording(path)
	if err != nil {
		return err
	}
	defer r.Close()
	c, err := r.Replay(ReplayOptions{})
	if err != nil {
		return err
	}
	return c.Err()
}
