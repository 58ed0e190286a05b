package aero_test

import (
	"encoding/json"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
)

// trained returns the racer's weights, as they come back from a file.
func trained(t *testing.T) (w *aero.Weights) {
	t.Helper()
	l := newLearner(t, aero.Config{})
	trial{path: fast, wind: breeze, vibration: 0.5, seconds: 30}.fly(l, nil)
	text, err := json.Marshal(l.Weights())
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &w); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestWeightsHelpInAnotherDaysWind(t *testing.T) {
	next := trial{path: fast, wind: r3.Scale(-1, breeze), vibration: 0.5, seconds: 6}
	coldForce, coldMoment := next.left(newLearner(t, aero.Config{}))
	force, moment := next.left(newLearner(t, aero.Config{Weights: trained(t)}))
	if force > 0.6*coldForce || moment > 0.85*coldMoment {
		t.Errorf("with weights %.2f of the force and %.2f of the moment are left; from cold %.2f and %.2f", force, moment, coldForce, coldMoment)
	}
}

func TestWrongWeightsLoseTheirWeightAndAreRelearned(t *testing.T) {
	for _, scale := range []float64{-1, 4} {
		w := trained(t)
		floats.Scale(scale, w.Terms)
		l := newLearner(t, aero.Config{Weights: w})
		if force, moment := (trial{path: fast, wind: breeze, vibration: 0.5, seconds: 4}).left(l); force > 1.1 || moment > 1.1 {
			t.Errorf("weights %g times the truth did harm: %.2f of the force and %.2f of the moment are left", scale, force, moment)
		}
		if flapping := l.Weights().Terms[3] / trained(t).Terms[3]; !(flapping > 0.3 && flapping < 2) {
			t.Errorf("weights %g times the truth are kept: the flapping is %.2f times the truth", scale, flapping)
		}
		l.Interrupt()
		if force, moment := (trial{path: fast, wind: breeze, vibration: 0.5, seconds: 30}).left(l); force > 0.4 || moment > 0.4 {
			t.Errorf("weights %g times the truth: %.2f of the force and %.2f of the moment are still left", scale, force, moment)
		}
	}
}

func TestWeightsThatDoNotFitAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*aero.Weights){
		"short":      func(w *aero.Weights) { w.Force = nil },
		"no terms":   func(w *aero.Weights) { w.Terms = nil },
		"no units":   func(w *aero.Weights) { w.Network = &ann.GatedWeights{Readout: make([]float64, 36)} },
		"not finite": func(w *aero.Weights) { w.Moment[0] = math.NaN() },
		"huge":       func(w *aero.Weights) { w.Terms[0] = 1e9 },
		"no agility": func(w *aero.Weights) { w.Agility = 0 },
	} {
		w := newLearner(t, aero.Config{}).Weights()
		spoil(w)
		if _, err := aero.New(aero.Config{Weights: w}); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
