package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/internal/ulog"
)

const smallLog = "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,airborne\n1,1,0,0,0,0,0,0.5,0\n1.25,1,0,0,0,0,0,0.5,1\n1.75,1,0,0,0,0,0,0.5,1\n"

func runLog(t *testing.T, content string, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, diagnostics strings.Builder
	code = run(t.Context(), append(append([]string{"log"}, args...), path), nil, &out, &diagnostics)
	return code, out.String(), diagnostics.String()
}

func TestLogInfoJSON(t *testing.T) {
	_, out, _ := runLog(t, smallLog, "info", "--json")
	var got map[string]any
	if err := json.Unmarshal([]byte(out), &got); err != nil {
		t.Fatal(err)
	}
	warnings, isList := got["warnings"].([]any)
	if got["format"] != "csv" || got["attitude_samples"] != 3.0 || got["duration_s"] != 0.75 || got["airborne_s"] != 0.5 || !isList || len(warnings) != 0 {
		t.Error(out)
	}
}

func TestLogInfoKeepsTextAsText(t *testing.T) {
	const hostile = "\x1b[2J\u009b\u202e"
	var file bytes.Buffer
	w := ulog.NewWriter(&file, 0)
	w.Info("ver_hw", hostile)
	w.Parameter("LONG_ENOUGH_NAME"+hostile, 1)
	w.Notice(0, hostile)
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	for _, flag := range []string{"--json", "--parameters"} {
		code, out, _ := runLog(t, file.String(), "info", "--messages", flag)
		if code != exitDone || strings.ContainsAny(out, "\x1b\u009b\u202e") || strings.Count(out, "x1b[2J") != 3 {
			t.Errorf("%s: exit %d, %q", flag, code, out)
		}
	}
}

func TestLogExport(t *testing.T) {
	if code, out, _ := runLog(t, strings.ReplaceAll(smallLog, ",", ";"), "export"); code != exitDone || out != smallLog {
		t.Errorf("exit %d, %q", code, out)
	}
	output := filepath.Join(t.TempDir(), "out.csv")
	if code, _, _ := runLog(t, smallLog, "export", "-o", output, "--every", "motors"); code != exitFailed {
		t.Errorf("a signal that the log lacks gave exit %d", code)
	}
	first, _, _ := runLog(t, smallLog, "export", "-o", output)
	second, _, message := runLog(t, strings.ReplaceAll(smallLog, "0.5", "0.7"), "export", "-o", output)
	if kept, _ := os.ReadFile(output); first != exitDone || second != exitFailed || string(kept) != smallLog {
		t.Errorf("exits %d and %d (%s), and the file holds %q", first, second, message, kept)
	}
}

func TestALogThatCannotBeReadTwiceIsRefused(t *testing.T) {
	for _, command := range []string{"replay", "identify", "log export"} {
		_, stderr := expectExit(t, exitFailed, append(strings.Fields(command), os.DevNull)...)
		expectWords(t, stderr, "not a plain file")
	}
}

func TestLogInfoFailsIfItCannotPrint(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	if code := run(t.Context(), []string{"log", "info", autopilotLog}, nil, closed, io.Discard); code != exitFailed {
		t.Errorf("exit %d", code)
	}
}

func TestLogExitCodes(t *testing.T) {
	if code, _, message := runLog(t, "\xa3\x95\x80", "info"); code != exitFailed || !strings.Contains(message, "DataFlash") {
		t.Errorf("exit %d: %s", code, message)
	}
	for _, args := range [][]string{{}, {"export", "--every", "luck"}} {
		if code, _, message := runLog(t, smallLog, args...); code != exitUsage {
			t.Errorf("%q: exit %d: %s", args, code, message)
		}
	}
}
