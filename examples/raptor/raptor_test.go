package main

import (
	"math"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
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

func TestItHoversAndTheComparisonRuns(t *testing.T) {
	published(t)
	if err := register(os.Getenv("RAPTOR_POLICY")); err != nil {
		t.Fatal(err)
	}
	x500, err := flight.BuiltIn("x500")
	if err != nil {
		t.Fatal(err)
	}
	// A heading and a path that would expose a wrong frame or order of motors.
	path := scenario.Following("path", randomPath(1).Place(r3.Vec{}, 0.7), pathDuration).WithWind(0)
	r, err := scenario.Fly(t.Context(), scenario.Config{Scenario: path, Controller: controller.Config{Airframe: x500, Law: lawName, Unsupervised: true}})
	if err != nil || !r.Outcome.Completed() || r.Position > 0.15 {
		t.Errorf("%v with %.2f m: %v", r.Outcome, r.Position, err)
	}
	var table strings.Builder
	if err := compare(t.Context(), &table, []string{"-vehicles", "2", "-clean"}); err != nil || !strings.Contains(table.String(), "adaptive, untold") {
		t.Errorf("%v\n%s", err, &table)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for _, path := range []string{"", "absent.tar", "main.go", os.DevNull} {
		if register(path) == nil {
			t.Errorf("%q was taken for weights", path)
		}
	}
}
