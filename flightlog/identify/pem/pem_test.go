package pem_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/flightctl/flightctl/flightlog/identify/pem"
)

const gain, pole = 2.0, 0.8

// closedLoop is a lag under feedback, in a coloured disturbance that is far larger than the reference.
func closedLoop(seed uint64) (*pem.Problem, []float64) {
	const rows = 3000
	random := rand.New(rand.NewPCG(seed, 0))
	measured, inputs := make([]float64, rows), make([]float64, rows)
	var lagged, disturbance float64
	for k := 1; k < rows; k++ {
		lagged += (1 - pole) * (inputs[k-1] - lagged)
		disturbance = 0.98*disturbance + random.NormFloat64()
		measured[k] = gain*lagged + disturbance
		inputs[k] = 2*random.NormFloat64() - measured[k]
	}
	column := make([]float64, rows)
	p := &pem.Problem{
		Step: 0.01, Runs: []pem.Run{{From: 1, To: 1400}, {From: 1500, To: rows}},
		Channels: []pem.Channel{{Measured: measured, Priors: []pem.Prior{{Centre: 1, Deviation: 1, Log: true}}}},
		Params:   []pem.Param{{Prior: pem.Prior{Centre: 0.5, Deviation: 1}, High: 0.99, MaxStep: 0.2}},
		Shaped: func(shape []float64) [][][]float64 {
			for k := 1; k < rows; k++ {
				column[k] = column[k-1] + (1-shape[0])*(inputs[k-1]-column[k-1])
			}
			return [][][]float64{{column}}
		},
	}
	return p, measured
}

func TestFeedbackDoesNotBiasTheFit(t *testing.T) {
	for seed := range uint64(3) {
		p, measured := closedLoop(seed)
		if plain := pem.Regress(p.Shaped([]float64{pole})[0], measured)[0]; plain > gain/4 {
			t.Fatalf("least squares finds %.2f, so this loop tests nothing", plain)
		}
		fit := p.Solve(p.Centre(), nil, 20)
		for want, got := range map[float64]pem.Normal{gain: fit.Weight(0, 0), pole: fit.Param(0)} {
			if math.Abs(got.Mean-want) > got.Deviation || got.Deviation > 0.3*want {
				t.Errorf("seed %d: got %+v, want %g", seed, got, want)
			}
		}
	}
}

func TestGuessedRowsAndKnocksDoNotCount(t *testing.T) {
	p, measured := closedLoop(1)
	for k := 2000; k < 2100; k++ {
		measured[k] += 100 * math.Sin(float64(k*k))
	}
	for k := 50; k < 1400; k += 50 {
		measured[k], p.Interpolated = measured[k]+5, append(p.Interpolated, k)
	}
	if got := p.Solve(p.Centre(), nil, 20).Weight(0, 0); math.Abs(got.Mean-gain) > 0.2*gain {
		t.Errorf("got %+v, want %g", got, gain)
	}
}
