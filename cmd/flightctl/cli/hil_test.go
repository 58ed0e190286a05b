package cli

import (
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/standin"
)

// sitlClient connects to a simulator that is not listening yet, as PX4 does.
type sitlClient struct {
	conn func() (net.Conn, error)
}

func newSITLClient(address string) io.ReadWriteCloser {
	return sitlClient{sync.OnceValues(func() (conn net.Conn, err error) {
		for range 3000 {
			if conn, err = net.Dial("tcp", address); err == nil {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
		return conn, err
	})}
}

func (c sitlClient) do(f func(net.Conn) (int, error)) (int, error) {
	conn, err := c.conn()
	if err != nil {
		return 0, err
	}
	return f(conn)
}

func (c sitlClient) Read(b []byte) (int, error) {
	return c.do(func(conn net.Conn) (int, error) { return conn.Read(b) })
}

func (c sitlClient) Write(b []byte) (int, error) {
	return c.do(func(conn net.Conn) (int, error) { return conn.Write(b) })
}

func (c sitlClient) Close() error {
	_, err := c.do(func(conn net.Conn) (int, error) { return 0, conn.Close() })
	return err
}

// sitlPorts returns free ports, and the arguments that name them.
func sitlPorts(t *testing.T) (simulator, control string, args []string) {
	simulator, control = standin.FreeAddress(t, "tcp"), standin.FreeAddress(t, "udp")
	return simulator, control, []string{"hil", "--sitl", "--simulator", simulator, "--control", "udp://" + control}
}

func TestHILFliesSITL(t *testing.T) {
	simulator, control, args := sitlPorts(t)
	px4 := standin.Start(t, standin.Config{SystemID: 3, Simulator: newSITLClient(simulator)}, standin.DialUDP(t, control))
	record := filepath.Join(t.TempDir(), "hil.ulg")
	stdout, _ := expectExit(t, exitDone, append(args, "--duration", "4s", "--height", "3", "--wind", "5", "--json", "--record", record, "--report", record+".html")...)
	expectReport(t, record+".html", "adaptive completed the flight", "true tilt error", "true wind")

	got := decodeOutput[map[string]any](t, stdout)
	for key, want := range map[string]any{"scenario": "attitude", "law": "adaptive", "outcome": "completed", "landed": true, "wind_m_s": 5.0, "position_source": "satellite"} {
		if got[key] != want {
			t.Errorf("%s is %v, want %v", key, got[key], want)
		}
	}
	for _, key := range []string{"attitude_rms_deg", "tilt_rms_deg", "true_tilt_rms_deg", "motor_activity"} {
		if figure, _ := got[key].(float64); figure <= 0 || figure > 10 {
			t.Errorf("%s is %v", key, got[key])
		}
	}
	if s := px4.Status(); s.Armings != 1 || s.Armed {
		t.Errorf("it was armed %d times, and is armed: %t", s.Armings, s.Armed)
	}
	recording, err := flightlog.OpenRecording(record)
	if err != nil {
		t.Fatal(err)
	}
	defer recording.Close()
	if tick, err := recording.Next(); err != nil || !tick.Truth.Known {
		t.Errorf("the recording has no truth: %v", err)
	}
}

// A router forwards a real vehicle to the port on which SITL is expected.
func TestHILDoesNotArmADecoy(t *testing.T) {
	simulator, control, args := sitlPorts(t)
	standin.Start(t, standin.Config{Simulator: newSITLClient(simulator)}, standin.NewCable())
	decoy := standin.Start(t, standin.Config{Uptime: time.Hour, Speed: 4}, standin.DialUDP(t, control))
	stdout, stderr := expectExit(t, exitFailed, append(args, "--json")...)
	outcome, _ := decodeOutput[map[string]any](t, stdout)["outcome"].(string)
	if s := decoy.Status(); !strings.Contains(stderr, "router") || !strings.Contains(outcome, "refusing to arm") || s.Armings > 0 || s.Setpoints > 0 {
		t.Errorf("%d armings, %d setpoints, outcome %q, and it said: %s", s.Armings, s.Setpoints, outcome, stderr)
	}
}

func TestHILDoesNotArmOutsideHITL(t *testing.T) {
	address := standin.FreeAddress(t, "udp")
	vehicle := standin.Start(t, standin.Config{Speed: 4}, standin.DialUDP(t, address))
	_, stderr := expectExit(t, exitFailed, "hil", "--connect", "udp://"+address)
	if s := vehicle.Status(); !strings.Contains(stderr, "SYS_HITL") || s.Armings > 0 || s.Setpoints > 0 {
		t.Errorf("%d armings, %d setpoints, and it said: %s", s.Armings, s.Setpoints, stderr)
	}
}

func TestHILNamesWhatIsMissing(t *testing.T) {
	simulator, _, args := sitlPorts(t)
	if _, stderr := expectExit(t, exitFailed, append(args, "--wait", "50ms")...); !strings.Contains(stderr, "none_iris") {
		t.Errorf("with no autopilot it said: %s", stderr)
	}
	other, err := net.Listen("tcp", simulator)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	if _, stderr := expectExit(t, exitFailed, args...); !strings.Contains(stderr, "other simulator") {
		t.Errorf("with the port in use it said: %s", stderr)
	}
}

func TestHILUsage(t *testing.T) {
	port := filepath.Join(t.TempDir(), "tty")
	for want, args := range map[string][]string{
		"either --sitl":      {},
		"or --connect":       {"--sitl", "--connect", port},
		"never changed":      {"--connect", port, "--param", "CA_R0_SLEW=1"},
		"its own links":      {"--px4", ".", "--control", "udp://127.0.0.1:1"},
		"a fresh PX4":        {"--sitl", "--plants", "2"},
		"--param is":         {"--sitl", "--param", "CA_R0_SLEW=0,5"},
		"source of position": {"--sitl", "--position", "stars"},
		"go with --sitl":     {"--connect", port, "--speed", "2"},
		"--speed is":         {"--sitl", "--speed", "0"},
		"--height is":        {"--sitl", "--height", "NaN"},
		"--wait is":          {"--sitl", "--wait", "0s"},
		"at most 250":        {"--sitl", "--rate", "500"},
		"loop":               {"--sitl", "loop"},
		"carrier":            {"--connect", "carrier://pigeon"},
	} {
		if _, stderr := expectExit(t, exitUsage, append([]string{"hil"}, args...)...); !strings.Contains(stderr, want) {
			t.Errorf("%v: want %q in: %s", args, want, stderr)
		}
	}
}

func TestHILNamesAFolderWithNoBuild(t *testing.T) {
	if _, stderr := expectExit(t, exitFailed, "hil", "--px4", t.TempDir()); !strings.Contains(stderr, "bin/px4") {
		t.Errorf("it said: %s", stderr)
	}
}

func TestHILComparisonShowsEachFailure(t *testing.T) {
	flown := func(seed uint64, law string, ending flight.Ending) score.Result {
		return score.Result{Seed: seed, Law: law, Outcome: flight.Outcome{Ending: ending}, TruePosition: 0.1, BodyRateDeg: 5}
	}
	fleet := fleetOnPX4{Scenario: "hover", ScoredOn: score.Position, PositionSource: "mocap", Flights: []score.Result{
		flown(7, "px4", flight.Completed), flown(7, "pid", flight.Completed), flown(8, "px4", flight.Completed), flown(8, "pid", flight.HandedBack),
	}}
	fleet.Laws = hil.SummariseLaws(fleet.Flights, fleet.ScoredOn)
	var out strings.Builder
	if err := fleet.print(&out); err != nil {
		t.Fatal(err)
	}
	// A hand-back counts as 10 m, and the geometric mean of that and 0.1 m is 1 m.
	for _, want := range []string{"8 0.100 m failed", "failed 0 1", "geometric mean 0.100 m 1.000 m", "8, pid: handed back", "by mocap"} {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
			t.Errorf("want %q in:\n%s", want, &out)
		}
	}
}
