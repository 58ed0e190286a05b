package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/internal/testkit/standin"
)

// asProgram makes the test binary run as flightctl, and then print its own peak
// memory. The kernel's figure for a child process would include its parent's.
const asProgram = "FLIGHTCTL_TEST_AS_PROGRAM"

func init() {
	if os.Getenv(asProgram) == "" {
		return
	}
	code := run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	status, _ := os.ReadFile("/proc/self/status")
	os.Stderr.Write(status)
	os.Exit(code)
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// runProgram returns the processor time and peak memory, MB, of one command line in a new folder.
func runProgram(b *testing.B, stdin []byte, args ...string) (cpu time.Duration, megabytes float64) {
	b.Helper()
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context(), self, args...)
	cmd.Dir, cmd.Env = b.TempDir(), append(os.Environ(), asProgram+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), io.Discard, &stderr
	err = cmd.Run()
	peak := peakMemory.FindSubmatch(stderr.Bytes())
	// With a small budget, tune may find nothing within its limits. It has worked no less.
	if peak == nil || err != nil && (args[0] != "tune" || cmd.ProcessState.ExitCode() != exitFailed) {
		b.Fatalf("flightctl %s: %v\n%.1000s", strings.Join(args, " "), err, &stderr)
	}
	kilobytes, _ := strconv.ParseFloat(string(peak[1]), 64) // the pattern has only digits
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), kilobytes / 1000
}

// measure times the command line that prepare returns, anew for each run.
func measure(b *testing.B, name string, prepare func(*testing.B) (stdin []byte, args []string)) {
	b.Run(name, func(b *testing.B) {
		var total time.Duration
		var peak float64
		for b.Loop() {
			b.StopTimer()
			stdin, args := prepare(b)
			b.StartTimer()
			cpu, megabytes := runProgram(b, stdin, args...)
			total, peak = total+cpu, max(peak, megabytes)
		}
		b.ReportMetric(total.Seconds()/float64(b.N), "cpu-s/op")
		b.ReportMetric(peak, "peak-MB")
	})
}

// swayingLines returns a stream for pipe, at 250 Hz.
func swayingLines(seconds int) []byte {
	text := []byte(pipeStateHeader + ",sp_pos_x,sp_pos_y,sp_pos_z\n")
	for i := range 250 * seconds {
		at := float64(i) / 250
		sin, cos := math.Sincos(at)
		text = fmt.Appendf(text, "%.3f,1,%.6f,0,0,%.6f,0,0,0,0,-9.81,%.6f,0,-5,%.6f,0,0,0,0,-5\n", at, 0.01*sin, 0.02*cos, 0.01*sin, 0.01*cos)
	}
	return text
}

// BenchmarkCommands times each command as a process of its own, on a small input
// and on one ten times as large. Run it with -benchtime 1x.
func BenchmarkCommands(b *testing.B) {
	line := func(name, format string, args ...any) {
		measure(b, name, func(*testing.B) ([]byte, []string) { return nil, strings.Fields(fmt.Sprintf(format, args...)) })
	}
	line("list", "list")
	line("airframe", "airframe")
	measure(b, "check", func(b *testing.B) ([]byte, []string) { return nil, append([]string{"check"}, standInLink(b)...) })

	dir := b.TempDir()
	for _, size := range []int{1, 10} {
		seconds := 60 * size
		flown := fmt.Sprintf("attitude --law adaptive --seed 7001 --duration %ds", seconds)
		line(fmt.Sprintf("sim/%ds", seconds), "sim %s", flown)
		line(fmt.Sprintf("sim-record/%ds", seconds), "sim %s --record new.ulg", flown)
		line(fmt.Sprintf("bench/%d-vehicles", 2*size), "bench --plants %d --seed 7001", 2*size)
		line(fmt.Sprintf("tune/%d-evaluations", 2*size), "tune --law indi --loop attitude --seeds 5 --budget %d", 2*size)
		measure(b, fmt.Sprintf("pipe/%ds", seconds), func(*testing.B) ([]byte, []string) { return swayingLines(seconds), []string{"pipe"} })

		log := filepath.Join(dir, fmt.Sprint(size, ".ulg"))
		for _, command := range []string{"log info", "log export", "replay", "replay --forecast", "replay --refly --law adaptive", "identify", "gains", "report"} {
			measure(b, fmt.Sprintf("%s/%ds", strings.NewReplacer(" --", "-", " ", "-").Replace(command), seconds), func(b *testing.B) ([]byte, []string) {
				if _, err := os.Stat(log); err != nil {
					runProgram(b, nil, append(strings.Fields("sim "+flown), "--record", log)...)
				}
				args := append(strings.Fields(command), log)
				if command == "report" {
					args = append(args, "-o", "new.html")
				}
				return nil, args
			})
		}

		// Against the stand-in, in lockstep. Its own time counts in ns/op, but not in cpu-s/op.
		airborne := strings.Fields(fmt.Sprintf("hover --airframe x500 --height 3 --duration %ds", seconds/2))
		measure(b, fmt.Sprintf("fly/%ds", seconds/2), func(b *testing.B) ([]byte, []string) {
			return nil, flyArgs(standInLink(b), append(airborne, "--arm")...)
		})
		measure(b, fmt.Sprintf("hil/%ds", seconds/2), func(b *testing.B) ([]byte, []string) {
			simulator, control := standin.FreeAddress(b, "tcp"), standin.FreeAddress(b, "udp")
			standin.Start(b, standin.Config{Simulator: newSITLClient(simulator)}, standin.DialUDP(b, control))
			return nil, append([]string{"hil", "--sitl", "--simulator", simulator, "--control", "udp://" + control}, airborne...)
		})
	}
}

func standInLink(b *testing.B) []string {
	address := standin.FreeAddress(b, "udp")
	standin.Start(b, standin.Config{Lockstep: true}, standin.DialUDP(b, address))
	return []string{"--connect", "udp://" + address, "--wait", "30s"}
}
