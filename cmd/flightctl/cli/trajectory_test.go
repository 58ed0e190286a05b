package cli

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// trajectoryFile saves 3 s of rows at 10 Hz.
func trajectoryFile(t *testing.T, position func(at float64) (north, east, down float64)) string {
	t.Helper()
	text := []byte("time,sp_pos_x,sp_pos_y,sp_pos_z\n")
	for i := range 31 {
		north, east, down := position(float64(i) / 10)
		text = fmt.Appendf(text, "%g,%.4f,%.4f,%.4f\n", float64(i)/10, north, east, down)
	}
	path := filepath.Join(t.TempDir(), "path.csv")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSimWarnsOfAPathThatAsksTooMuch(t *testing.T) {
	circle := func(rate float64) string {
		return trajectoryFile(t, func(at float64) (north, east, down float64) {
			return 4 * math.Cos(rate*at), 4 * math.Sin(rate*at), 0
		})
	}
	warnings := func(path string) string {
		var stdout, stderr strings.Builder
		run(t.Context(), []string{"sim", "--law", "pd", "--trajectory", path}, nil, &stdout, &stderr)
		return stderr.String()
	}
	if got := warnings(circle(1.9)); !strings.Contains(got, "N of thrust, and x500 has") {
		t.Errorf("a circle at 7.6 m/s: %q", got)
	}
	if got := warnings(circle(1)); got != "" {
		t.Errorf("a circle at 4 m/s: %q", got)
	}
}
