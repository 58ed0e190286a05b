package sim

import (
	"cmp"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkAgainstRotorPy steps the same vehicle in both simulators. Ours also
// draws its wind and reads its sensors. PYTHON names an interpreter that has RotorPy.
func BenchmarkAgainstRotorPy(b *testing.B) {
	python := cmp.Or(os.Getenv("PYTHON"), "python3")
	if err := exec.Command(python, "-c", "import rotorpy").Run(); err != nil {
		b.Skipf("%s has no RotorPy: %v", python, err)
	}
	printed, err := exec.Command(python, "../examples/rotorpy/fly.py", "--speed").Output()
	if err != nil {
		b.Fatal(err)
	}
	theirs, err := strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
	if err != nil {
		b.Fatal(err)
	}
	v := start(b, windy(b))
	for b.Loop() {
		v.Step(all(0.77))
	}
	ours := float64(b.N) / b.Elapsed().Seconds()
	b.ReportMetric(ours, "steps/s")
	b.ReportMetric(theirs, "RotorPy-steps/s")
	b.ReportMetric(ours/theirs, "×RotorPy")
}
