package stream

import (
	"encoding/json"
	"math"
	"net"
	"strings"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"udp://127.0.0.1:9870": "127.0.0.1:9870", "UDP://[::1]:1/": "[::1]:1",
		"127.0.0.1:9870": "", "udp://127.0.0.1": "", "udp://:9870": "", "tcp://127.0.0.1:9870": "",
		"udp://127.0.0.1:0": "", "udp://127.0.0.1:65536": "", "udp://127.0.0.1:1?rate=5": "", "": "",
	} {
		if got, err := Address(url); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", url, got, err)
		}
	}
}

func TestAMessageIsJSONWhateverTheTickHolds(t *testing.T) {
	tick := flight.Tick{
		State:    flight.State{Rate: r3.Vec{X: math.NaN(), Y: math.Inf(1), Z: 2}, Attitude: flight.Rotation{Real: math.NaN()}, Valid: flight.HasNavigation},
		Setpoint: flight.Setpoint{Hold: flight.HoldPosition}, Truth: flight.Truth{Known: true},
	}
	var m message
	for _, rotors := range []int{0, len(flight.Motors{})} {
		if text := m.encode(&tick, rotors); !json.Valid(text) || !strings.Contains(string(text), `"state":{"rate_rad_s":{"z":2}`) {
			t.Errorf("got %s", text)
		}
	}
	if n := testing.AllocsPerRun(10, func() { m.encode(&tick, 4) }); n > 0 {
		t.Errorf("a message allocates %g times", n)
	}
}

func TestAFullQueueDropsAndCounts(t *testing.T) {
	listener, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s, err := Open(Config{Address: listener.LocalAddr().String()})
	if err != nil {
		t.Fatal(err)
	}
	var tick flight.Tick
	if n := testing.AllocsPerRun(20*queueLength, func() { s.Send(&tick) }); n > 0 {
		t.Errorf("Send allocates %g times", n)
	}
	if err := s.Close(); err == nil || !strings.Contains(err.Error(), "too fast") {
		t.Errorf("got %v", err)
	}
}
