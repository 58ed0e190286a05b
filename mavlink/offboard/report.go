package offboard

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// Verdict is how a finding bears on flying.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	NoGo    Verdict = "no-go"
)

// Finding is the result of one check.
type Finding struct {
	Topic   string  `json:"topic"`
	Verdict Verdict `json:"verdict"`
	Text    string  `json:"text"`
	Remedy  string  `json:"remedy,omitempty"`
}

func (f Finding) String() string {
	if f.Remedy == "" {
		return f.Text
	}
	return f.Text + ": " + f.Remedy
}

// Report is what [Check] found.
type Report struct {
	Status     px4.Status
	Firmware   string
	Streams    px4.Streams
	Parameters map[string]float64
	Findings   []Finding

	period time.Duration // that the link can keep up
}

// Err returns nil for a go, and otherwise each reason with its remedy.
func (r *Report) Err() error {
	var reasons []string
	for _, f := range r.Findings {
		if f.Verdict == NoGo {
			reasons = append(reasons, f.String())
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return errors.New("no-go: " + strings.Join(reasons, "\nno-go: "))
}

func (r *Report) ok(topic, format string, args ...any) { r.add(topic, OK, "", format, args...) }

func (r *Report) add(topic string, verdict Verdict, remedy, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{Topic: topic, Verdict: verdict, Text: fmt.Sprintf(format, args...), Remedy: remedy})
}

// rateGains are PX4's names and defaults for its rate loop, by body axis.
var rateGains = [3]struct {
	p, k     string
	standard float64
}{
	{"MC_ROLLRATE_P", "MC_ROLLRATE_K", 0.15},
	{"MC_PITCHRATE_P", "MC_PITCHRATE_K", 0.15},
	{"MC_YAWRATE_P", "MC_YAWRATE_K", 0.2},
}

func (r *Report) autopilot() flight.Autopilot { return flight.AutopilotFrom(r.Parameters) }

// offboardTimeout returns for how long PX4 obeys the last setpoint.
func (r *Report) offboardTimeout() time.Duration {
	const longest = 5 // s
	return time.Duration(min(cmp.Or(r.Parameters["COM_OF_LOSS_T"], 1), longest) * float64(time.Second))
}
