package px4_test

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// timeout is only ever used up by a test that fails.
const timeout = 20 * time.Second

func listening(tb testing.TB, query string) (v *px4.Vehicle, address string) {
	tb.Helper()
	v, err := px4.Open("udp://127.0.0.1:0"+query, mavlink.Options{Timeout: timeout})
	must(tb, err)
	tb.Cleanup(func() { _ = v.Close() })
	return v, strings.TrimPrefix(v.Address(), "udp://")
}

func TestAnswersOnlyItsFirstPeer(t *testing.T) {
	v, address := listening(t, "")
	station := standin.DialUDP(t, address)
	defer station.Close()
	_, err := station.Write(standin.Frame(&common.MessageHeartbeat{Type: common.MAV_TYPE_GCS, Autopilot: common.MAV_AUTOPILOT_INVALID}, 255, 190))
	must(t, err)
	first := standin.Start(t, standin.Config{SystemID: 3}, standin.DialUDP(t, address))
	must(t, v.Await(t.Context()))
	twin := standin.Start(t, standin.Config{SystemID: 3, Height: 10, Uptime: time.Hour}, standin.DialUDP(t, address))

	seen, err := v.Wait(t.Context(), timeout, func(s px4.Status) bool { return s.Others == 1 })
	must(t, err)
	must(t, v.Send(flight.Command{}))
	must(t, v.Barrier(timeout))
	if s := v.Status(); !seen || s.System != 3 || s.Armed || s.Time >= time.Hour {
		t.Errorf("status %+v", s)
	}
	if a, b := first.Status(), twin.Status(); a.Setpoints != 1 || b.Setpoints != 0 || len(b.Commands) != 0 {
		t.Errorf("the first got %d setpoints; its twin got %d, and %d commands", a.Setpoints, b.Setpoints, len(b.Commands))
	}
}

func TestURLChoosesTheSystem(t *testing.T) {
	v, address := listening(t, "?system=2")
	standin.Start(t, standin.Config{SystemID: 1}, standin.DialUDP(t, address))
	_, err := v.Wait(t.Context(), timeout, func(s px4.Status) bool { return s.Others == 1 })
	must(t, err)
	standin.Start(t, standin.Config{SystemID: 2}, standin.DialUDP(t, address))
	must(t, v.Await(t.Context()))
	if s := v.Status(); s.System != 2 {
		t.Errorf("joined system %d", s.System)
	}
}

func TestTCPReconnects(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	v, err := px4.Open("tcp://"+listener.Addr().String(), mavlink.Options{Timeout: timeout})
	must(t, err)
	defer v.Close()
	for _, uptime := range []time.Duration{time.Minute, time.Hour} {
		conn, err := listener.Accept()
		must(t, err)
		autopilot := standin.Start(t, standin.Config{Uptime: uptime}, conn)
		for s := (flight.State{}); s.Time < uptime; {
			s, err = v.Next(timeout)
			must(t, err)
		}
		autopilot.Close()
	}
	if v.Counters().Reconnects == 0 {
		t.Error("no reconnection was counted")
	}
}

func TestLinksThatCannotOpen(t *testing.T) {
	v, _ := listening(t, "")
	_, err := px4.Open(v.Address(), mavlink.Options{})
	wantError(t, err, v.Address()[len("udp://"):], "close the program that has the port")

	_, err = px4.Open("tcp://"+standin.FreeAddress(t, "tcp"), mavlink.Options{})
	wantError(t, err, "start it or its router")

	_, _, err = mavlink.OpenSerial("serial://" + filepath.Join(t.TempDir(), "ttyNone"))
	wantError(t, err, "ttyNone", "ports found")

	if _, _, err = mavlink.OpenSerial("udp://:1"); !errors.Is(err, mavlink.ErrURL) {
		t.Errorf("got %v", err)
	}
}

func TestDirectReadingSharesTheSocket(t *testing.T) {
	v, address := listening(t, "")
	direct := px4.Direct{Vehicle: v}
	if _, err := direct.Next(time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("on a silent link: got %v", err)
	}
	standin.Start(t, standin.Config{Uptime: time.Second}, standin.DialUDP(t, address))
	var last time.Duration
	for range 10 {
		s, err := direct.Next(timeout)
		if must(t, err); s.Time <= last {
			t.Errorf("%v came after %v", s.Time, last)
		}
		last = s.Time
	}
	must(t, v.Barrier(timeout)) // the link reads for itself again
}

func TestCloseEndsNext(t *testing.T) {
	v, _ := listening(t, "")
	go v.Close()
	for _, source := range []loop.Source{px4.Direct{Vehicle: v}, v} {
		if _, err := source.Next(timeout); !errors.Is(err, io.EOF) {
			t.Errorf("%T: got %v", source, err)
		}
	}
}

// BenchmarkSampleToCommand times the whole path, from reading a sample to having
// sent its command, with the adaptive law on a 250 Hz stream over loopback UDP.
func BenchmarkSampleToCommand(b *testing.B) {
	v, address := listening(b, "")
	autopilot := standin.Start(b, standin.Config{Height: 100}, standin.DialUDP(b, address))
	must(b, v.Await(b.Context()))
	_, err := v.SetStreams(b.Context(), period)
	must(b, err)
	must(b, v.Send(flight.Command{Throttle: 0.77}))
	must(b, v.Barrier(timeout))
	autopilot.Do(func(a *standin.Vehicle) { a.SetMode(standin.Offboard) })
	airframe, err := flight.BuiltIn("x500")
	must(b, err)
	control, err := controller.New(controller.Config{Airframe: airframe, Output: flight.BodyRates})
	must(b, err)
	start, _ := v.Latest()

	summary, err := loop.Run(b.Context(), loop.Config{
		Source: px4.Direct{Vehicle: v}, Sink: v, Controller: control, RealTime: true,
		Guide: func(flight.State, flight.Status) loop.Guidance {
			return loop.Guidance{Setpoint: flight.Setpoint{Hold: flight.HoldPosition, Position: start.Position}, Done: !b.Loop()}
		},
	})
	must(b, err)
	if !summary.Last.Learning {
		b.Fatalf("the law was not learning: %+v", summary.Last)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(summary.Latency.P50.Microseconds()), "p50-µs")
	b.ReportMetric(float64(summary.Latency.P99.Microseconds()), "p99-µs")
}
