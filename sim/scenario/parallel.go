package scenario

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// FlyAll flies n flights on all cores, and returns their results in order.
// Several goroutines call flight at once; flown, if set, is called after each
// flight, by one at a time.
func FlyAll(ctx context.Context, n int, flight func(i int) Config, flown func()) ([]Result, error) {
	results, _, err := measureAll(ctx, n, func(i int) (Config, bool) { return flight(i), false }, flown)
	return results, err
}

// MeasureAll is [FlyAll], but [Measure] flies those flights whose margins are wanted.
func MeasureAll(ctx context.Context, n int, flight func(i int) (cfg Config, wanted bool)) ([]Result, [][]Margins, error) {
	return measureAll(ctx, n, flight, nil)
}

func measureAll(ctx context.Context, n int, flight func(i int) (Config, bool), flown func()) ([]Result, [][]Margins, error) {
	results, margins := make([]Result, n), make([][]Margins, n)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var one sync.Mutex
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() (err error) {
			if cfg, wanted := flight(i); wanted {
				results[i], margins[i], err = Measure(running, cfg)
			} else {
				results[i], err = Fly(running, cfg)
			}
			if err == nil && flown != nil {
				one.Lock()
				defer one.Unlock()
				flown()
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, nil, err
	}
	return results, margins, nil
}
