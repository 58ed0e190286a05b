package sim

import (
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
)

func TestTheEstimatorsPositionIsCurrentSmoothAndALittleWrong(t *testing.T) {
	cfg := coasting(t, Flaws{Position: PositionFlaws{Interval: 200 * time.Millisecond, Delay: 150 * time.Millisecond}})
	cfg.Noise, cfg.RateLoop = new(BenchmarkNoise()), &RateLoopConfig{}
	truth := flight.State{Velocity: r3.Vec{X: 10}}
	source := newPositionSource(&cfg, &truth)
	var off, steps []float64
	for i := range 100_000 {
		truth.Time += tick
		truth.Position.X += 10 * tick.Seconds()
		source.observe(&truth)
		off = append(off, source.latest().position.X-truth.Position.X)
		steps = append(steps, off[i]-off[max(0, i-1)])
	}
	near(t, "mean error at 10 m/s", stat.Mean(off, nil), 0, 0.003)
	near(t, "RMS error", stat.StdDev(off, nil), 0.014, 0.002)
	near(t, "its change in a step", stat.StdDev(steps, nil), 0, 0.0002)
}
