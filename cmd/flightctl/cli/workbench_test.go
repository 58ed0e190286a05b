package cli

import (
	"encoding/json"
	"net"
	"strings"
	"testing"
	"time"
)

func TestRequireDecidesTheExitCode(t *testing.T) {
	short := []string{"sim", "hover", "--duration", "1s"}
	stdout, _ := expectExit(t, exitDone, append(short, "--law", "pid", "--require", "attitude_rms_deg<45", "--require", "outcome=completed")...)
	if !json.Valid([]byte(stdout)) {
		t.Errorf("it printed %s", stdout)
	}
	if _, stderr := expectExit(t, exitFailed, append(short, "--require", "true_position_rms_m<0")...); !strings.Contains(stderr, "[law=pid].true_position_rms_m is 0.") {
		t.Errorf("it said %s", stderr)
	}
	expectExit(t, exitUsage, "log", "info", "absent.ulg", "--require", "duration")
}

func TestStreamSendsEachTickAsJSON(t *testing.T) {
	listener, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	expectExit(t, exitDone, "sim", "hover", "--law", "pid", "--duration", "100ms", "--stream", "udp://"+listener.LocalAddr().String())
	if err := listener.SetReadDeadline(time.Now().Add(10 * time.Second)); err != nil {
		t.Fatal(err)
	}
	const ethernetPayload = 1472
	datagram := make([]byte, ethernetPayload)
	for i := range 25 {
		n, _, err := listener.ReadFrom(datagram)
		var got struct {
			Timestamp float64
			Command   struct{ Motor map[string]float64 }
		}
		if err == nil {
			err = json.Unmarshal(datagram[:n], &got)
		}
		if err != nil || got.Timestamp != (time.Duration(i)*4*time.Millisecond).Seconds() || len(got.Command.Motor) != 4 {
			t.Fatalf("datagram %d is %s: %v", i, datagram[:n], err)
		}
	}
	expectExit(t, exitUsage, "sim", "--stream", "9870")
}

func TestStreamSendsEveryFlightUnderItsLaw(t *testing.T) {
	listener, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	expectExit(t, exitDone, "sim", "hover", "--law", "pd,pid", "--duration", "100ms", "--stream", "udp://"+listener.LocalAddr().String())
	if err := listener.SetReadDeadline(time.Now().Add(10 * time.Second)); err != nil {
		t.Fatal(err)
	}
	datagram := make([]byte, 1472)
	for pd, pid := 0, 0; pd < 25 || pid < 25; {
		n, _, err := listener.ReadFrom(datagram)
		var got struct {
			PD, PID struct{ State map[string]any }
		}
		if err == nil {
			err = json.Unmarshal(datagram[:n], &got)
		}
		if err != nil {
			t.Fatalf("after %d ticks of pd and %d of pid: %v", pd, pid, err)
		}
		pd, pid = pd+min(1, len(got.PD.State)), pid+min(1, len(got.PID.State))
	}
}
