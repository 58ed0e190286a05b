package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
)

// faultyLaw goes wrong inside a library, at its first step.
type faultyLaw struct{ blocks bool }

func (faultyLaw) CorrectPosition(*law.Situation) r3.Vec { return r3.Vec{} }

func (l faultyLaw) CorrectAttitude(*law.Situation) r3.Vec {
	if l.blocks {
		var never sync.WaitGroup
		never.Add(1)
		never.Wait() // blocks here
	}
	return r3.Vec{X: floats.Max(nil)} // panics here
}

// faultyArguments, in the environment, makes this test binary a program with a faulty law. A
// registered law cannot be taken back, and one that blocks cannot be ended, so it needs a process of its own.
const faultyArguments = "FLIGHTCTL_TEST_FAULTY_LAW"

func runFaultyLaw(args []string) int {
	for name, blocks := range map[string]bool{"blocks": true, "panics": false} {
		if controller.Register(law.Entry{Name: name, New: func(law.Config) (law.Law, error) { return faultyLaw{blocks}, nil }}) != nil {
			return exitUsage
		}
	}
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	var lines strings.Builder
	lines.WriteString("time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust\n")
	for i := range 100 {
		fmt.Fprintf(&lines, "%g,1,0,0,0,0,0,0,1,0,0,0,20\n", float64(i)/250)
	}
	return run(ctx, args, strings.NewReader(lines.String()), os.Stdout, interruptOn{"has not returned", interrupt})
}

// interruptOn is standard error, with a user who presses Ctrl-C on reading a text.
type interruptOn struct {
	text      string
	interrupt func()
}

func (w interruptOn) Write(text []byte) (int, error) {
	if strings.Contains(string(text), w.text) {
		w.interrupt()
	}
	return os.Stderr.Write(text)
}

func TestAFaultyLawIsNamedByItsLine(t *testing.T) {
	if args := os.Getenv(faultyArguments); args != "" {
		os.Exit(runFaultyLaw(strings.Fields(args)))
	}
	source, err := os.ReadFile("watch_blocked_test.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{"sim --law panics", "pipe --law panics", "sim --law blocks", "pipe --law blocks"} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			fault := strings.Fields(args)[2]
			before, _, _ := strings.Cut(string(source), "// "+fault+" here")
			want := fmt.Sprintf(`(?m)^flightctl: .*(panicked|interrupted).* at \S*watch_blocked_test.go:%d$`, 1+strings.Count(before, "\n"))
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAFaultyLawIsNamedByItsLine$", "-test.timeout=1m")
			child.Env = append(os.Environ(), faultyArguments+"="+args)
			said, _ := child.CombinedOutput()
			if child.ProcessState.ExitCode() != exitFailed || !regexp.MustCompile(want).Match(said) {
				t.Errorf("exit code %d, want %s in:\n%s", child.ProcessState.ExitCode(), want, said)
			}
		})
	}
}
