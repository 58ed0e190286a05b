package identify

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flightlog/identify/pem"
)

const (
	longestStep = 3.5 // usual steps: more is a gap in the log
	forgetting  = 0.3 // s after a gap, until the modelled motors no longer show their unknown start
	shortestRun = 0.7 // s
)

// motion is the body's turning, in rows. Row k is what happened from sample k−1 to sample k.
type motion struct {
	series         // the body rates, rad/s
	step   float64 // s: the usual length of a row
	runs   []pem.Run
	filled []int // the samples that the log lacks
}

// newMotion finds the runs of rows in which both the rates and the commands are known.
func newMotion(rates, commands *series) *motion {
	m := &motion{step: rates.step()}
	m.fill(rates)
	stale, from := longestStep*max(m.step, commands.step()), 0
	for k := 1; k <= m.len(); k++ {
		if k < m.len() && m.times[k]-m.times[k-1] < longestStep*m.step &&
			math.Abs(m.times[k]-commands.times[commands.latest(m.times[k])]) < stale {
			continue
		}
		first := m.latest(m.times[from]+forgetting) + 1
		if first < k && m.times[k-1]-m.times[first] >= shortestRun {
			m.runs = append(m.runs, pem.Run{From: first, To: k})
		}
		from = k
	}
	return m
}

// fill takes the rates, and interpolates the odd one that was lost. A row of twice
// the length would look like a blow that the controller never felt.
func (m *motion) fill(rates *series) {
	m.times = rates.times[:1:1]
	for k := 1; k < rates.len(); k++ {
		gap := rates.times[k] - rates.times[k-1]
		for i, n := 1.0, math.Round(gap/m.step); i < n && n < longestStep; i++ {
			m.filled = append(m.filled, m.len())
			m.times = append(m.times, rates.times[k-1]+gap*i/n)
		}
		m.times = append(m.times, rates.times[k])
	}
	for axis := range rates.parts {
		m.parts = append(m.parts, rates.at(axis, m.times))
	}
}

func (m *motion) seconds() (total float64) {
	for _, run := range m.runs {
		total += m.times[run.To-1] - m.times[run.From-1]
	}
	return total
}

// within returns a column's rows in the runs.
func (m *motion) within(column []float64) (rows []float64) {
	for _, run := range m.runs {
		rows = append(rows, column[run.From:run.To]...)
	}
	return rows
}

// problem returns a fit of the rows, with no channels yet.
func (m *motion) problem(params []pem.Param) *pem.Problem {
	return &pem.Problem{Step: m.step, Runs: m.runs, Interpolated: m.filled, Params: params}
}

// column returns the rows of an acceleration that holds from each row's start. Each is
// weighted by its length, so that rows sum to the change of rate, and the gyro's noise
// cancels from one row to the next however unevenly it is sampled.
func (m *motion) column(atSample func(k int) float64) []float64 {
	rows := make([]float64, m.len())
	for k := 1; k < len(rows); k++ {
		rows[k] = atSample(k-1) * (m.times[k] - m.times[k-1]) / m.step
	}
	return rows
}

// accelerations returns each row's change of rate over the usual step, rad/s².
func (m *motion) accelerations(axis int) []float64 {
	rows, rates := make([]float64, m.len()), m.parts[axis]
	for k := 1; k < len(rows); k++ {
		rows[k] = (rates[k] - rates[k-1]) / m.step
	}
	return rows
}

// integral integrates samples, less their mean, and forgets at leak per second.
func (m *motion) integral(samples []float64, leak float64) []float64 {
	sums, mean := make([]float64, len(samples)), stat.Mean(samples, nil)
	for k := 1; k < len(sums); k++ {
		dt := m.times[k] - m.times[k-1]
		sums[k] = sums[k-1]*(1-filter.Approach(dt, 1/leak)) + (samples[k]-mean)*min(dt, longestStep*m.step)
	}
	return sums
}

// filter passes rows through PX4's gyro filter, whose cut-off is in Hz, or zero for none.
func (m *motion) filter(rows []float64, cutoff float64) {
	if cutoff == 0 {
		return
	}
	butterworth := filter.NewSecondOrder(m.step, 2*math.Pi*cutoff, math.Sqrt2/2)
	state, last := filter.Smoothed{Value: rows[1]}, rows[1]
	for k, row := range rows {
		state.Follow(butterworth, (row+last)/2)
		rows[k], last = state.Value, row
	}
}

// blocks cuts the runs into pieces of at least so many seconds.
func (m *motion) blocks(length float64) (found []pem.Run) {
	for _, run := range m.runs {
		count := max(1, int((m.times[run.To-1]-m.times[run.From])/length))
		rows := run.To - run.From
		for i := range count {
			found = append(found, pem.Run{From: run.From + i*rows/count, To: run.From + (i+1)*rows/count})
		}
	}
	return found
}
