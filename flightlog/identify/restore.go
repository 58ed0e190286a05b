package identify

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flightlog/identify/pem"
)

// PX4's default profile keeps 50 torque commands a second of the hundreds that
// it gives. Holding or joining those invents torques that never acted, and a fit
// then takes their lack of effect for a weak motor. The gyro is logged faster, and
// the commands are the rate loop's answer to it and to a smooth setpoint.

const (
	answerMemory = 0.05 // s of gyro samples that a rate loop's derivative term answers
	yawFilter    = 0.08 // s: PX4 may low-pass its yaw torque at 2 Hz
	slowTorque   = 0.2  // s: a torque that changes more slowly than this mostly meets the wind
	trimMemory   = 1    // s: what changes more slowly than this is a trim
)

// restore returns a torque command for each sample of the gyro. It learns the rate
// loop's answer from the logged commands, so it needs none of its gains or filters.
//
// Without the rate setpoints, their part has to be joined up from what the gyro leaves
// of each logged command, and that holds vibration too. Noise is its RMS, over the torque's.
func (m *motion) restore(logged, setpoints *series) (restored series, noise float64) {
	restored = m.blank(3)
	// The answer is what leaves the smoothest remainder, be that the setpoint's part or only a trim.
	roughness := bends
	if setpoints.len() > 0 {
		roughness = func(values []float64) []float64 { return logged.highPass(values, slowTorque) }
	}
	for axis, commands := range logged.parts {
		causes := series{m.times, m.causes(axis, setpoints)}
		var sampled, rough [][]float64
		for j := range causes.parts {
			sampled = append(sampled, causes.at(j, logged.times))
			rough = append(rough, roughness(sampled[j]))
		}
		remainder := slices.Clone(commands)
		for j, weight := range pem.Regress(rough, roughness(commands)) {
			floats.AddScaled(remainder, -weight, sampled[j])
			floats.AddScaled(restored.parts[axis], weight, causes.parts[j])
		}
		slow := logged.lowPass(remainder, trimMemory)
		if setpoints.len() == 0 {
			slow = smoothed(remainder)
		}
		if setpoints.len() == 0 && axis != 2 {
			noise = max(noise, floats.Distance(remainder, slow, 2)/(floats.Norm(logged.highPass(slow, slowTorque), 2)+math.SmallestNonzeroFloat32))
		}
		floats.Add(restored.parts[axis], (&series{logged.times, [][]float64{slow}}).at(0, m.times))
	}
	return restored, noise
}

// causes returns what a rate loop may answer at each sample.
func (m *motion) causes(axis int, setpoints *series) (causes [][]float64) {
	rates := m.parts[axis]
	for lag := range int(math.Ceil(answerMemory / m.step)) {
		changes := make([]float64, m.len())
		for k := lag + 1; k < len(changes); k++ {
			changes[k] = rates[k-lag] - rates[k-lag-1]
		}
		causes = append(causes, changes)
	}
	if setpoints.len() == 0 {
		return append(causes, rates)
	}
	wanted := setpoints.at(axis, m.times)
	misses := floats.SubTo(make([]float64, m.len()), wanted, rates)
	return append(causes, wanted, misses, m.lowPass(misses, yawFilter), m.integral(misses, 1.0/trimMemory))
}

// bends returns second differences.
func bends(values []float64) []float64 {
	found := make([]float64, len(values))
	for k := 2; k < len(values); k++ {
		found[k] = values[k] - 2*values[k-1] + values[k-2]
	}
	return found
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
