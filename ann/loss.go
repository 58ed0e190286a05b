package ann

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Loss names the measure of error that training lowers.
type Loss string

const (
	// SquaredErrorLoss is ½·Σ(output − target)². It suits any output.
	SquaredErrorLoss Loss = "squared-error"
	// CrossEntropyLoss is [CrossEntropy] for softmax outputs, and the sum of
	// each output's [BinaryCrossEntropy] for sigmoid outputs. It is computed
	// from the logits, so it stays exact where probabilities round to 0 or 1.
	CrossEntropyLoss Loss = "cross-entropy"
)

// logFloor is the logarithm of the smallest positive float64, and stands in
// for that of 0.
const logFloor = -1074 * math.Ln2

// OneHot returns the target for a class: classes values, all 0 but for a 1 at
// label, which counts from 0.
func OneHot(label, classes int) ([]float64, error) {
	if classes < 1 || classes > MaxParameters {
		return nil, fmt.Errorf("%w: %d classes, want 1 to %d", ErrShape, classes, MaxParameters)
	}
	if label < 0 || label >= classes {
		return nil, fmt.Errorf("%w: label is %d, want 0 to %d", ErrRange, label, classes-1)
	}
	target := make([]float64, classes)
	target[label] = 1
	return target, nil
}

// BinaryCrossEntropy returns −t·ln p − (1−t)·ln(1−p), in nats, for a predicted
// probability p and a target t. To be certain and wrong costs about 744.4, the
// price of the smallest positive float64, rather than infinity.
func BinaryCrossEntropy(probability, target float64) (float64, error) {
	if err := checkProbabilities("probability", []float64{probability}, 1); err != nil {
		return 0, err
	}
	if err := checkProbabilities("target", []float64{target}, 1); err != nil {
		return 0, err
	}
	logYes := logProbability(probability)
	logNo := max(math.Log1p(-probability), logFloor)
	return math.Abs(target*logYes + (1-target)*logNo), nil // negation would make −0
}

// CrossEntropy returns −Σ tᵢ·ln pᵢ, in nats, for a predicted distribution p and
// a target distribution t, such as [OneHot] makes. A probability of 0 is priced
// as in [BinaryCrossEntropy].
func CrossEntropy(probabilities, target []float64) (float64, error) {
	if err := checkDistribution("probabilities", probabilities, len(probabilities)); err != nil {
		return 0, err
	}
	if err := checkDistribution("target", target, len(probabilities)); err != nil {
		return 0, err
	}
	var loss float64
	for i, p := range probabilities {
		loss -= target[i] * logProbability(p)
	}
	return loss, nil
}

// logProbability goes by way of Log2, because Log is inaccurate for subnormal
// numbers on amd64.
func logProbability(p float64) float64 {
	return max(math.Log2(p)*math.Ln2, logFloor)
}

func squaredError(out, target []float64) float64 {
	var sum float64
	for i, y := range out {
		sum += (y - target[i]) * (y - target[i])
	}
	return sum / 2
}

// sigmoidCrossEntropy uses −ln σ(z) = max(−z, 0) + ln(1 + e^−|z|), in which
// nothing overflows or cancels.
func sigmoidCrossEntropy(logits, target []float64) float64 {
	var loss float64
	for i, z := range logits {
		t := target[i]
		loss += t*max(-z, 0) + (1-t)*max(z, 0) + math.Log1p(math.Exp(-math.Abs(z)))
	}
	return loss
}

// softmaxCrossEntropy measures each class from the likeliest, whose probability
// cannot underflow: −ln pᵢ = (z_top − zᵢ) + ln(1 + Σ_others p / p_top).
func softmaxCrossEntropy(logits, probabilities, target []float64) float64 {
	top := floats.MaxIdx(logits)
	others := floats.Sum(probabilities[:top]) + floats.Sum(probabilities[top+1:])
	surprise := math.Log1p(others / probabilities[top])
	var loss float64
	for i, t := range target {
		if t > 0 {
			loss += t * (logits[top] - logits[i] + surprise)
		}
	}
	return loss
}
