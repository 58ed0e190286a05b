package cli

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/internal/testkit/logtest"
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

func TestTrajectoriesOfOtherKindsOnTheCommandLine(t *testing.T) {
	rpg := logtest.Succeed(filepath.Abs("../../../docs/columns/rpg.toml"))(t)
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"planner.csv": "t,p_x,p_y,p_z,q_w,q_x,q_y,q_z,v_x,v_y,v_z,a_lin_x,a_lin_y,a_lin_z\n0,0,0,1,1,0,0,0,0,0,0,0,0,0\n3,1,1,2,1,0,0,0,0,0,0,0,0,0\n",
		"up.plan":     `{"fileType": "Plan", "mission": {"plannedHomePosition": [47, 8, 400], "items": [{"command": 22, "frame": 3, "params": [0, 0, 0, null, 47, 8, 2]}]}}`,
	} {
		logtest.Succeed(0, os.WriteFile(name, []byte(text), 0o600))(t)
	}
	expectExit(t, exitDone, "sim", "--law", "pid", "--trajectory", "planner.csv", "--columns", rpg)
	expectExit(t, exitDone, "sim", "--law", "pid", "--trajectory", "up.plan")
	expectExit(t, exitUsage, "sim", "--columns", rpg)
	if _, stderr := expectExit(t, exitFailed, "fly", "--connect", "udp://127.0.0.1:0", "--trajectory", "up.plan"); !strings.Contains(stderr, "fixed coordinates") {
		t.Error(stderr)
	}
}
