package identify

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
)

const (
	fullRate = 150 // Hz: an autopilot's commands logged this fast need no restoring

	// What restored commands add to the margins, as seen on PX4 in our simulator.
	restoredGainError   = 0.05
	restoredTimingError = 0.003 // s

	answerMemory = 0.05 // s of gyro samples that a rate loop's fast part answers
)

// finest returns a log's motion at the highest rate that it allows.
//
// PX4's default profile keeps 50 torque commands a second of the hundreds that
// it gives. Joining those with lines invents torques that never acted, and a
// fit then mistakes their lack of effect for a slow motor. The gyro is logged
// faster, and the commands that were skipped are mostly the answer to it.
func (t *log) finest(c channels) *motion {
	commands := t.Samples(c.command)
	thinned := c.drive == NormalisedTorque && t.Rate(c.command) < fullRate
	if thinned && t.Rate(flight.SignalGyro) >= fullRate {
		if restored := restore(commands, mended(t.Samples(flight.SignalGyro)), int(math.Ceil(answerMemory*min(t.Rate(flight.SignalGyro), 1000)))); restored != nil {
			c.rate, c.restored = flight.SignalGyro, true
			return t.motion(c, restored)
		}
	}
	m := t.motion(c, commands)
	m.thinned = thinned
	return m
}

// mended fills in the odd sample that a logger missed, so that the rest keep their spacing.
func mended(samples []reader.Sample) []reader.Sample {
	const mostMissed = 3
	var steps []float64
	for k := 1; k < len(samples); k++ {
		steps = append(steps, float64(samples[k].Time-samples[k-1].Time))
	}
	whole, usual := samples[:1:1], max(1, median(steps))
	for k, step := range steps {
		from, to := samples[k], samples[k+1]
		for i, n := 1.0, math.Round(step/usual); i < n && n <= mostMissed+1; i++ {
			between := reader.Sample{Time: from.Time + time.Duration(step*i/n)}
			for axis := range between.Value {
				between.Value[axis] = from.Value[axis] + (to.Value[axis]-from.Value[axis])*i/n
			}
			whole = append(whole, between)
		}
		whole = append(whole, to)
	}
	return whole
}

// restore returns a command for each gyro sample, or nil if there are too few
// to learn from. Each is a linear answer to the last few gyro samples, plus the
// slow remainder, which is interpolated between the logged commands.
func restore(commands, gyro []reader.Sample, taps int) []reader.Sample {
	var logged []reader.Sample
	var after []int // the gyro sample that each logged command follows
	i := 0
	for _, command := range commands {
		for i+1 < len(gyro) && gyro[i+1].Time <= command.Time {
			i++
		}
		if i >= taps && (len(after) == 0 || i > after[len(after)-1]) {
			logged, after = append(logged, command), append(after, i)
		}
	}
	if len(logged) == 0 {
		return nil
	}
	restored := slices.Clone(gyro[after[0] : after[len(after)-1]+1])
	for axis := range 3 {
		rates, values := waveformOf(gyro, axis, 0).values, waveformOf(logged, axis, 0).values
		recent := func(i int) []float64 { return rates[i+1-taps : i+1] }
		var answered [][]float64
		for _, i := range after {
			answered = append(answered, recent(i))
		}
		answer := fitAnswer(values, answered)
		if answer == nil {
			return nil
		}
		remainders := make([]float64, len(after))
		for k := range remainders {
			remainders[k] = values[k] - floats.Dot(answer, answered[k])
		}
		slow := smoothed(remainders)
		for k := 1; k < len(after); k++ {
			from, to := after[k-1], after[k]
			for i := from + 1; i < to; i++ {
				remainder := slow[k-1] + (slow[k]-slow[k-1])*float64(i-from)/float64(to-from)
				restored[i-after[0]].Value[axis] = floats.Dot(answer, recent(i)) + remainder
			}
		}
		for k, i := range after {
			restored[i-after[0]].Value[axis] = values[k]
		}
	}
	return restored
}

// fitAnswer returns the weights of recent rates that leave the smoothest
// remainder of the commands: the one with the least second differences. It
// returns nil if the commands do not determine them.
func fitAnswer(commands []float64, recent [][]float64) []float64 {
	if len(commands) == 0 || len(commands) < 10*len(recent[0]) {
		return nil
	}
	bends, bent := mat.NewDense(len(commands)-2, len(recent[0]), nil), mat.NewVecDense(len(commands)-2, nil)
	for k := range bent.Len() {
		for i, weight := range [3]float64{1, -2, 1} {
			floats.AddScaled(bends.RawRowView(k), weight, recent[k+i])
			bent.SetVec(k, bent.AtVec(k)+weight*commands[k+i])
		}
	}
	// A step in the setpoint is a large bend that no rate explains, so such rows are weighted down.
	var answer, explained mat.VecDense
	for range 4 {
		if answer.SolveVec(bends, bent) != nil {
			return nil
		}
		explained.MulVec(bends, &answer)
		sizes := make([]float64, bent.Len())
		for k := range sizes {
			sizes[k] = math.Abs(bent.AtVec(k) - explained.AtVec(k))
		}
		limit := 3 * median(sizes)
		for k, size := range sizes {
			if size > limit && limit > 0 {
				floats.Scale(limit/size, bends.RawRowView(k))
				bent.SetVec(k, bent.AtVec(k)*limit/size)
			}
		}
	}
	return answer.RawVector().Data
}

// smoothed takes out what changes from one logged command to the next, since
// that says nothing of the commands between them.
func smoothed(values []float64) []float64 {
	kernel := []float64{-1.0 / 16, 4.0 / 16, 10.0 / 16, 4.0 / 16, -1.0 / 16}
	for range 3 {
		next := slices.Clone(values)
		for k := 2; k+2 < len(values); k++ {
			next[k] = floats.Dot(kernel, values[k-2:k+3])
		}
		values = next
	}
	return values
}
