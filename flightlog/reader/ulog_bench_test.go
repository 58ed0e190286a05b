package reader

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
)

type loggedTopic struct {
	name, fields string
	hz, floats   int
}

// usedTopics is how many of loggedTopics give samples.
const usedTopics = 9

// loggedTopics imitates what PX4 logs by default: the topics that we read, at
// their usual rates, and as much again in topics that we step over.
var loggedTopics = []loggedTopic{
	{"sensor_combined", "float[3] gyro_rad;float[3] accelerometer_m_s2;float[4] rest;", 200, 10},
	{"vehicle_attitude", "float[4] q;float[7] rest;", 20, 11},
	{"vehicle_angular_velocity", "float[3] xyz;float[5] rest;", 50, 8},
	{"vehicle_rates_setpoint", "float roll;float pitch;float yaw;float[4] rest;", 50, 7},
	{"vehicle_torque_setpoint", "float[3] xyz;float[2] rest;", 50, 5},
	{"vehicle_thrust_setpoint", "float[3] xyz;float[2] rest;", 50, 5},
	{"vehicle_attitude_setpoint", "float[4] q_d;float[5] rest;", 20, 9},
	{"vehicle_local_position", "float x;float y;float z;float vx;float vy;float vz;float[40] rest;", 10, 46},
	{"actuator_motors", "float[12] control;float[3] rest;", 10, 15},
	{"estimator_states", "float[50] rest;", 50, 50},
	{"estimator_innovations", "float[16] rest;", 100, 16},
	{"ekf2_timestamps", "float[3] rest;", 200, 3},
}

func writeLargeULog(b *testing.B, size int, topics []loggedTopic) string {
	log := newULog(0)
	for _, topic := range topics {
		log.message('F', topic.name+":uint64_t timestamp;"+topic.fields)
	}
	path := filepath.Join(b.TempDir(), "large.ulg")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	out, halves := bufio.NewWriter(file), packed(slices.Repeat([]float32{0.5}, 50))
	for tick, written := 1, 0; written < size; tick++ {
		for i, topic := range topics {
			if tick%(200/topic.hz) == 0 {
				log.data(topic.name, uint64(tick*5000-i*7%5*300), halves[:4*topic.floats])
			}
		}
		n, _ := out.Write(log.bytes)
		written, log.bytes, log.ends = written+max(n, 1), log.bytes[:0], nil
	}
	if err := errors.Join(out.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return path
}

// timeReading takes every sample of a log, and returns how many were attitudes.
func timeReading(b *testing.B, path string) (time.Duration, int) {
	start := time.Now()
	r, err := Open(path, Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer r.Close()
	for err == nil {
		_, err = r.Next()
	}
	if !errors.Is(err, io.EOF) || len(r.Info().Warnings) > 0 {
		b.Fatal(err, r.Info().Warnings)
	}
	return time.Since(start), r.Info().Signals[flight.SignalAttitude].Count
}

// BenchmarkULogAgainstPyulog reads one 50 MB file with both, in turn, and
// compares the best times. Python's start-up is not counted. PYTHON names the interpreter.
func BenchmarkULogAgainstPyulog(b *testing.B) {
	b.Run("usual", func(b *testing.B) { racePyulog(b, loggedTopics) })
	b.Run("nothing-to-skip", func(b *testing.B) { racePyulog(b, loggedTopics[:usedTopics]) })
}

func racePyulog(b *testing.B, topics []loggedTopic) {
	const size, script = 50e6, `import sys, time, pyulog
start = time.perf_counter()
log = pyulog.ULog(sys.argv[1])
print(time.perf_counter() - start, len(log.get_dataset("vehicle_attitude").data["timestamp"]))`
	python := cmp.Or(os.Getenv("PYTHON"), "python3")
	if exec.Command(python, "-c", "import pyulog").Run() != nil {
		b.Skipf("%s has no pyulog", python)
	}
	path := writeLargeULog(b, size, topics)
	var ours, theirs []float64
	for b.Loop() {
		took, attitudes := timeReading(b, path)
		printed, err := exec.Command(python, "-c", script, path).Output()
		seconds, found := strings.CutSuffix(strings.TrimSpace(string(printed)), fmt.Sprint(" ", attitudes))
		pyulog, _ := strconv.ParseFloat(seconds, 64)
		if err != nil || !found {
			b.Fatalf("we read %d attitudes, and pyulog printed %q: %v", attitudes, printed, err)
		}
		ours, theirs = append(ours, took.Seconds()), append(theirs, pyulog)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(size/1e6/slices.Min(ours), "MB/s")
	b.ReportMetric(size/1e6/slices.Min(theirs), "pyulog-MB/s")
	b.ReportMetric(slices.Min(theirs)/slices.Min(ours), "times-faster")
}

// BenchmarkULogSize shows that time grows in proportion to the file, and memory not at all.
func BenchmarkULogSize(b *testing.B) {
	for _, megabytes := range []int{50, 500} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			path := writeLargeULog(b, megabytes*1e6, loggedTopics)
			runtime.GC()
			b.SetBytes(int64(megabytes) * 1e6)
			b.ReportAllocs()
			for b.Loop() {
				timeReading(b, path)
			}
		})
	}
}
