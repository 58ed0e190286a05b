package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/flightctl/flightctl/internal/realtime"
	"github.com/flightctl/flightctl/internal/testkit/standin"
)

// wiretap times each attitude sample's answer at the autopilot's end of a link.
type wiretap struct {
	io.ReadWriteCloser

	mu      sync.Mutex
	sent    time.Time // of the sample that is not yet answered
	answers realtime.Histogram
}

// isMessage looks at the id of a datagram's first MAVLink 2 frame.
func isMessage(datagram []byte, id byte) bool {
	return len(datagram) > 10 && bytes.Equal(datagram[7:10], []byte{id, 0, 0})
}

func (w *wiretap) Write(b []byte) (int, error) {
	const attitudeQuaternion = 31
	if isMessage(b, attitudeQuaternion) {
		w.mu.Lock()
		w.sent = time.Now()
		w.mu.Unlock()
	}
	return w.ReadWriteCloser.Write(b)
}

func (w *wiretap) Read(b []byte) (int, error) {
	const setAttitudeTarget = 82
	n, err := w.ReadWriteCloser.Read(b)
	w.mu.Lock()
	defer w.mu.Unlock()
	if isMessage(b[:n], setAttitudeTarget) && !w.sent.IsZero() {
		w.answers.Add(time.Since(w.sent))
		w.sent = time.Time{}
	}
	return n, err
}

// BenchmarkFlyOnLoopback is a minute of `flightctl fly`, recording, in real time
// over UDP. It reports the latency from a sample's arrival to its command's
// sending, and the same from wire to wire. The stand-in shares the process, so
// its garbage and its memory count against us.
func BenchmarkFlyOnLoopback(b *testing.B) {
	const megabyte = 1 << 20
	for b.Loop() {
		address := standin.FreeAddress(b, "udp")
		tap := &wiretap{ReadWriteCloser: standin.DialUDP(b, address)}
		var heap []float64 // live bytes, every 10 s of the flight
		px4 := standin.Start(b, standin.Config{Height: 20, Wind: 8, Script: func(v *standin.Vehicle) {
			if v.Setpoints > 50 && len(v.Modes) == 0 {
				v.SetMode(standin.Offboard)
			}
			if v.Mode == standin.Offboard && v.OffboardTime%(10*time.Second) == 5*time.Second {
				live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
				metrics.Read(live)
				heap = append(heap, float64(live[0].Value.Uint64()))
			}
		}}, tap)

		runtime.GC()
		var stdout, stderr bytes.Buffer
		args := []string{"fly", "attitude", "--airframe", "x500", "--duration", "60s", "--connect", "udp://" + address,
			"--json", "--record", filepath.Join(b.TempDir(), "flight.ulg")}
		var result flyResult
		if code := run(b.Context(), args, nil, &stdout, &stderr); code != exitDone {
			b.Fatal(stderr.String())
		} else if err := json.Unmarshal(stdout.Bytes(), &result); err != nil {
			b.Fatal(err)
		}
		px4.Close()

		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(result.Timing.Latency.P50), "p50-µs")
		b.ReportMetric(float64(result.Timing.Latency.P99), "p99-µs")
		b.ReportMetric(float64(tap.answers.Percentiles().P99.Microseconds()), "wire-p99-µs")
		b.ReportMetric(heap[0]/megabyte, "first-heap-MB")
		b.ReportMetric(heap[len(heap)-1]/megabyte, "last-heap-MB")
		b.ReportMetric(float64(usage.Maxrss)*1024/megabyte, "peak-RSS-MB")
	}
}
