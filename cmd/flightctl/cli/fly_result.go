package cli

import (
	"errors"
	"fmt"
	"io"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/internal/plain"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/sim/scenario"
)

// flyResult is a flight's score, with how it ended and how the link and the loop did.
type flyResult struct {
	scenario.Result
	Landed    bool               `json:"landed"`
	Mode      string             `json:"px4_mode,omitempty"` // at the end
	Shadow    *shadowResult      `json:"shadow,omitempty"`
	Follow    *offboard.Followed `json:"follow,omitempty"`
	Timing    *timingResult      `json:"timing,omitempty"`
	Link      *mavlink.Counters  `json:"link,omitempty"`
	Recording string             `json:"recording,omitempty"`
}

type timingResult struct {
	Ticks    int          `json:"ticks"`
	Overdue  int          `json:"ticks_without_sample"`
	Overruns int          `json:"overruns"`
	Priority bool         `json:"real_time_priority"`
	Latency  microseconds `json:"sample_to_command_us"`
	Lateness microseconds `json:"lateness_us"`

	text string
}

type microseconds struct {
	P50 int64 `json:"p50"`
	P99 int64 `json:"p99"`
	Max int64 `json:"max"`
}

func inMicroseconds(p loop.Percentiles) microseconds {
	return microseconds{p.P50.Microseconds(), p.P99.Microseconds(), p.Max.Microseconds()}
}

func newFlyResult(scored score.Result, flown *offboard.Result, link mavlink.Counters) *flyResult {
	if !flown.Outcome.Completed() {
		scored.Outcome = flown.Outcome
	}
	l := &flown.Loop
	return &flyResult{
		Result: scored, Landed: flown.Landed, Mode: flown.HandedTo.String(), Link: &link, Follow: flown.Followed,
		Timing: &timingResult{l.Ticks, l.Overdue, l.Overruns, l.Priority, inMicroseconds(l.Latency), inMicroseconds(l.Lateness), l.Timing()},
	}
}

// conclude prints a flight's result, and returns the command's error. The result
// is nil if err came before anything was flown.
func (f *flightFlags) conclude(w io.Writer, s *scenario.Scenario, airframe *flight.Airframe, r *flyResult, err error) error {
	if r == nil {
		r = &flyResult{Result: score.New(score.Config{On: s.ScoredOn}).Result()}
		r.Outcome = flight.NotFlown.Because(err.Error())
	}
	r.Scenario, r.Law, r.Airframe, r.Seed = s.Name, f.law, airframe.Name, f.seed
	if err == nil {
		err = failures(r.Result)
	}
	f.report.results = []scenario.Result{r.Result}
	return errors.Join(r.print(w, f.json), err)
}

func (r *flyResult) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return printJSON(w, r)
	}
	if r.Timing == nil {
		return nil // nothing was flown, and the error says why
	}
	if err := printResults(w, false, r.Result); err != nil {
		return err
	}
	table := newTable(w)
	fmt.Fprintln(table)
	if s := r.Shadow; s != nil {
		fmt.Fprintf(table, "shadow\tthe law's prediction would have left %.2f times the disturbance of %.2f rad/s² RMS (under 1 is a gain)\n", s.Left, s.Disturbance)
	}
	if r.Follow != nil {
		fmt.Fprintf(table, "follow\t%v\n", r.Follow)
	}
	fmt.Fprintf(table, "timing\t%s\n", r.Timing.text)
	fmt.Fprintf(table, "link\t%v\n", r.Link)
	if r.Recording != "" {
		fmt.Fprintf(table, "recording\t%s\n", plain.Line(r.Recording))
	}
	return table.Flush()
}

// shadowScore compares what a law predicted with what acted on the vehicle.
type shadowScore struct {
	disturbance, residual score.Squares // (rad/s²)²
}

type shadowResult struct {
	Disturbance float64 `json:"disturbance_rms_rad_s2"`
	Left        float64 `json:"share_left"` // under 1 if the correction would have helped
}

func (s *shadowScore) add(tick *flight.Tick) {
	if status := &tick.Status; tick.Scored && status.Learning {
		s.disturbance.Add(r3.Norm2(status.Disturbance))
		s.residual.Add(r3.Norm2(r3.Sub(status.Disturbance, status.Prediction)))
	}
}

func (s *shadowScore) result() *shadowResult {
	disturbance := float64(s.disturbance.RMS())
	if !(disturbance > 0) {
		return nil
	}
	return &shadowResult{Disturbance: disturbance, Left: float64(s.residual.RMS()) / disturbance}
}
