package hil

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

// FlyFresh flies cfg on a PX4 of its own, as [Launch] starts it. A flight that
// could not be flown has that as its outcome, beside the error.
func FlyFresh(ctx context.Context, build string, cfg Config, observe func(*flight.Tick)) (Result, error) {
	f, err := Launch(ctx, build, cfg)
	if err != nil {
		r := Result{Result: offboard.Result{Result: score.New(score.Config{On: cfg.Scenario.ScoredOn}).Result()}}
		r.Outcome = flight.NotFlown.Because(err.Error())
		cfg.label(&r.Result.Result)
		return r, err
	}
	r, err := f.Fly(ctx, observe)
	return r, errors.Join(err, f.Close())
}

// TrueError returns a flight's true RMS error of position, m, or else of tilt,
// degrees. One that was not completed counts as the error that defines a crash,
// so that it weighs on every mean.
func TrueError(r *score.Result, on score.Quantity) float64 {
	figure, crash := r.TrueTiltDeg, float64(score.CrashAngleDeg)
	if on == score.Position {
		figure, crash = r.TruePosition, score.CrashDistance
	}
	if !r.Outcome.Completed() || !figure.Known() {
		return crash
	}
	return float64(figure)
}

// LawSummary is how one law did over several vehicles. Errors are by [TrueError].
type LawSummary struct {
	Law         string  `json:"law"`
	Flights     int     `json:"flights"`
	Failures    int     `json:"failures"` // flights that were not completed
	MeanError   float64 `json:"true_error_geometric_mean"`
	MedianError float64 `json:"true_error_median"`
	// BodyRateDeg is the median of the completed flights' RMS body rates.
	BodyRateDeg score.Figure `json:"body_rate_rms_deg_s,omitzero"`
}

// SummariseLaws sums up results by law, in the order in which the laws first appear.
func SummariseLaws(results []score.Result, on score.Quantity) []LawSummary {
	var summaries []LawSummary
	for _, first := range results {
		if slices.ContainsFunc(summaries, func(s LawSummary) bool { return s.Law == first.Law }) {
			continue
		}
		var errs, rates []float64
		for i := range results {
			r := &results[i]
			if r.Law != first.Law {
				continue
			}
			errs = append(errs, TrueError(r, on))
			if r.Outcome.Completed() {
				rates = append(rates, float64(r.BodyRateDeg))
			}
		}
		summaries = append(summaries, LawSummary{
			Law: first.Law, Flights: len(errs), Failures: len(errs) - len(rates),
			MeanError: stat.GeometricMean(errs, nil), MedianError: float64(median(errs)), BodyRateDeg: median(rates),
		})
	}
	return summaries
}

func median(values []float64) score.Figure {
	if len(values) == 0 {
		return score.Unknown()
	}
	slices.Sort(values)
	return score.Figure(values[(len(values)-1)/2]+values[len(values)/2]) / 2
}
