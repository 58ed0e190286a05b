package offboard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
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
	// Fix holds the values of parameters that would mend it, if any would.
	Fix map[string]float64 `json:"fix,omitempty"`

	onlyIfReal bool // it does not matter to this vehicle, which is simulated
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
	Simulated  bool          // it is shown to have no real motors
	Rotors     flight.Rotors // as PX4's allocator has them
	Firmware   string
	Streams    px4.Streams
	Parameters map[string]float64
	Findings   []Finding

	guess  *flight.Airframe // to start from, if none that fits was named
	mixed  *flight.Airframe // the one that was named, if PX4's allocator changes its rate loop
	period time.Duration    // that the link can keep up
}

// Go reports whether no finding is a no-go.
func (r *Report) Go() bool {
	return !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Verdict == NoGo })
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
	fixable := slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Verdict == NoGo && f.Fix != nil })
	if fixable {
		reasons[len(reasons)-1] += "\nflightctl check --fix can change the parameters"
	}
	return errors.New("no-go: " + strings.Join(reasons, "\nno-go: "))
}

func (r *Report) ok(topic, format string, args ...any) { r.add(topic, OK, "", format, args...) }

// add returns the new finding, which is valid until the next.
func (r *Report) add(topic string, verdict Verdict, remedy, format string, args ...any) *Finding {
	r.Findings = append(r.Findings, Finding{Topic: topic, Verdict: verdict, Text: fmt.Sprintf(format, args...), Remedy: remedy})
	return &r.Findings[len(r.Findings)-1]
}

// Fixes returns the values of parameters that would mend the findings.
func (r *Report) Fixes() map[string]float64 {
	all := map[string]float64{}
	for _, f := range r.Findings {
		maps.Copy(all, f.Fix)
	}
	return all
}

// Type names the kind of vehicle by its rotors, since its heartbeat may be wrong.
func (r *Report) Type() string {
	return cmp.Or(map[int]string{4: "quadrotor", 5: "pentarotor", 6: "hexarotor", 7: "heptarotor", 8: "octorotor"}[r.Rotors.Count], r.Status.Type)
}

// Autopilot returns what PX4's parameters say of the loops under ours.
func (r *Report) Autopilot() flight.Autopilot { return flight.AutopilotFrom(r.Parameters) }

// offboardTimeout returns for how long PX4 obeys the last setpoint.
func (r *Report) offboardTimeout() time.Duration {
	const longest = 5 // s
	return time.Duration(min(cmp.Or(r.Parameters["COM_OF_LOSS_T"], 1), longest) * float64(time.Second))
}
