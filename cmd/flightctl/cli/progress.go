package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress shows how far long work has come: as a bar on a terminal, and as a
// line every half minute in a log.
type progress struct {
	out   io.Writer
	unit  string
	bar   *progressbar.ProgressBar // nil until the first update on a terminal
	shown time.Time
}

func newProgress(stderr io.Writer, unit string) *progress {
	return &progress{out: stderr, unit: unit, shown: time.Now()}
}

func (p *progress) update(done, total int) {
	if terminalWidth(p.out) == 0 {
		if time.Since(p.shown) >= 30*time.Second {
			p.shown = time.Now()
			fmt.Fprintf(p.out, "%d of %d %s\n", done, total, p.unit)
		}
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(p.unit),
			progressbar.OptionSetWidth(25), progressbar.OptionThrottle(statusInterval), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set(done) // progress that cannot be shown is no reason to stop
}

// clear makes room for other output. The next update draws the bar again.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
