package cli

import (
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/internal/standin"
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
	expectReport(t, record+".html", "adaptive completed the flight", "true tilt error", "wind (m/s)")

	got := decodeOutput[map[string]any](t, stdout)
	for key, want := range map[string]any{"scenario": "attitude", "law": "adaptive", "outcome": "completed", "landed": true, "wind_m_s": 5.0} {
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
		"either --sitl":  {},
		"or --connect":   {"--sitl", "--connect", port},
		"go with --sitl": {"--connect", port, "--speed", "2"},
		"--speed is":     {"--sitl", "--speed", "0"},
		"--height is":    {"--sitl", "--height", "NaN"},
		"--wait is":      {"--sitl", "--wait", "0s"},
		"at most 250":    {"--sitl", "--rate", "500"},
		"loop":           {"--sitl", "loop"},
		"carrier":        {"--connect", "carrier://pigeon"},
	} {
		if _, stderr := expectExit(t, exitUsage, append([]string{"hil"}, args...)...); !strings.Contains(stderr, want) {
			t.Errorf("%v: want %q in: %s", args, want, stderr)
		}
	}
}
