package main

import (
	"math"
	"os"
	"testing"
)

func published(t *testing.T) (checkpoint, *network) {
	t.Helper()
	path := os.Getenv("RAPTOR_POLICY")
	if path == "" {
		t.Skip("RAPTOR_POLICY does not name RAPTOR's weights")
	}
	tensors, err := readCheckpoint(path)
	if err != nil {
		t.Fatal(err)
	}
	n, err := newNetwork(tensors)
	if err != nil {
		t.Fatal(err)
	}
	return tensors, n
}

func TestTheNetworkGivesTheCheckpointsOwnExample(t *testing.T) {
	const steps, sequences = 500, 2
	tensors, n := published(t)
	in, want := tensors["example/input"], tensors["example/output"]
	memories := [sequences]memory{n.initial, n.initial}
	for i := range steps * sequences {
		var action [outputs]float64
		action, memories[i%sequences] = n.step((*[inputs]float64)(in[i*inputs:]), memories[i%sequences])
		for j, got := range action {
			if !(math.Abs(got-want[i*outputs+j]) < 1e-5) {
				t.Fatalf("output %d of step %d is %g, want %g", j, i/sequences, got, want[i*outputs+j])
			}
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for _, path := range []string{"", "absent.tar", "main.go", os.DevNull} {
		if register(path) == nil {
			t.Errorf("%q was taken for weights", path)
		}
	}
}
