package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
)

// expectExit runs a command line and requires its exit code.
func expectExit(t *testing.T, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, diagnostics strings.Builder
	if got := run(t.Context(), args, strings.NewReader(""), &out, &diagnostics); got != code {
		t.Fatalf("flightctl %s: exit %d, want %d\n%s%s", strings.Join(args, " "), got, code, &out, &diagnostics)
	}
	return out.String(), diagnostics.String()
}

func TestWrongUsageExitsWithTwoAndARemedy(t *testing.T) {
	for line, want := range map[string]string{
		"sin":                             "sim",
		"sim --wnd 3":                     "unknown flag",
		"sim loop":                        "choose from level, attitude",
		"sim level hover":                 "at most 1",
		"sim --law lqr":                   "choose from px4, px4-raised, pd, pid",
		"sim --wind -1":                   "0 to 40",
		"sim --wind NaN":                  "0 to 40",
		"sim --rate 0":                    "50 to 2000",
		"sim --duration 30":               "missing unit",
		"sim --duration 0s":               "from 100ms",
		"sim backflip --duration 8s":      "from 17s",
		"sim --delay -4ms":                "--delay",
		"sim --record=":                   "--record is empty",
		"sim --save-weights=":             "--save-weights is empty",
		"sim --record x --report ./x":     "both name",
		"sim --report x.docx":             ".pdf",
		"sim --airframe auto":             "--untold",
		"pipe --airframe auto --no-probe": "must measure",
		"sim --seed -1":                   "--seed",
		"bench --seed 0":                  "a seed of 1 or more",
		"sim --law px4":                   "add --body-rates",
		"bench --seeds 0":                 "1 to 100000",
		"bench --plants 5 --seeds 5":      "plants",
		"bench --law pd,lqr":              `"lqr"`,
		"bench --law=":                    "--law is empty",
		"bench figure9":                   "figure8@4.2",
		"tune --law lqr":                  "choose from pd",
		"tune --seeds 21":                 "5 to 20",
		"tune --budget 0":                 "--budget",
		"tune --loop yaw":                 "attitude, position, both",
		"list winds":                      "scenarios, laws, airframes",
		"airframe x500 crazyflie more":    "at most 1",
	} {
		stdout, stderr := expectExit(t, exitUsage, strings.Fields(line)...)
		if stdout != "" || !strings.Contains(stderr, want) || !strings.Contains(stderr, "--help") {
			t.Errorf("%s: want %q on standard error alone, got %q and %q", line, want, stdout, stderr)
		}
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			_, line, found := strings.Cut(line, "flightctl ")
			if !found {
				continue
			}
			line, _, _ = strings.Cut(strings.NewReplacer(">", "  ", "<", "  ", "|", "  ", "#", "  ").Replace(line), "  ")
			target, flags, err := newRoot().Find(strings.Fields(line))
			if err == nil {
				err = target.ParseFlags(flags)
			}
			if err != nil {
				t.Errorf("flightctl %s: %v", line, err)
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRoot())
}

func TestInformationGoesToStandardOutput(t *testing.T) {
	for _, c := range []struct {
		args []string
		want string
	}{
		{nil, "Available Commands"},
		{[]string{"--version"}, "flightctl version "},
		{[]string{"list"}, "rotor-damage"},
		{[]string{"list", "airframes"}, "2.064 kg"},
		{[]string{"completion", "--help"}, "source <("},
		{[]string{"completion", "bash"}, "__start_flightctl"},
		{[]string{"__complete", "sim", ""}, "figure8-gust"},
		{[]string{"__complete", "sim", "--law", ""}, "indi"},
		{[]string{"__complete", "bench", "--airframe", ""}, "crazyflie"},
	} {
		if stdout, _ := expectExit(t, exitDone, c.args...); !strings.Contains(stdout, c.want) {
			t.Errorf("%v: want %q in %q", c.args, c.want, stdout)
		}
	}
	for _, entry := range controller.Entries() {
		law := entry.Name
		if entry.Summary == "" {
			t.Errorf("the list says nothing of %s", law)
		}
	}
}

func TestAnInterruptExitsWithOne(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, command := range []string{"sim", "bench", "tune", "identify " + autopilotLog, "replay " + autopilotLog, "replay ../../../testdata/sim-attitude.ulg"} {
		var stdout, stderr strings.Builder
		if code := run(ctx, strings.Fields(command), nil, &stdout, &stderr); code != exitFailed || !strings.Contains(stderr.String(), "interrupted") {
			t.Errorf("%s: exit %d, %q", command, code, &stderr)
		}
	}
}

func TestOutputThatIsLostExitsWithOne(t *testing.T) {
	for _, args := range [][]string{{"list"}, {"--help"}} {
		var stderr strings.Builder
		reader, closed := io.Pipe()
		reader.Close()
		if code := run(t.Context(), args, nil, closed, &stderr); code != exitFailed || !strings.Contains(stderr.String(), "closed pipe") {
			t.Errorf("%v: exit %d, %q", args, code, &stderr)
		}
	}
}

func TestAnErrorStaysTextAndAnInterruptHidesNone(t *testing.T) {
	if _, stderr := expectExit(t, exitFailed, "log", "info", "\x1b[2J.ulg"); !strings.Contains(stderr, `\x1b[2J.ulg`) {
		t.Errorf("got %q", stderr)
	}
	var text strings.Builder
	printError(&text, errors.Join(context.Canceled, errors.New("the weights were not saved")))
	if want := "flightctl: interrupted\nthe weights were not saved\n"; text.String() != want {
		t.Errorf("got %q, want %q", &text, want)
	}
}
