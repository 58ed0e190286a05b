package reader

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"testing"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// ulogBuilder writes a ULog byte by byte, apart from the product's own writer.
type ulogBuilder struct {
	bytes []byte
	ids   map[string]uint16
	ends  []int // offset after each message that holds an attitude
}

// packed lays values out as a ULog does. A string is its bytes.
func packed(values ...any) (b []byte) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			value = []byte(text)
		}
		var err error
		if b, err = binary.Append(b, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
	return b
}

func newULog(start uint64, formats ...string) *ulogBuilder {
	b := &ulogBuilder{bytes: packed(ulog.Magic, uint8(1), start), ids: map[string]uint16{}}
	for _, format := range formats {
		b.message('F', format)
	}
	return b
}

func (b *ulogBuilder) message(kind byte, values ...any) {
	body := packed(values...)
	b.bytes = append(b.bytes, packed(uint16(len(body)), kind, body)...)
}

func (b *ulogBuilder) keyed(kind byte, key string, value any) {
	b.message(kind, uint8(len(key)), key, value)
}

func (b *ulogBuilder) data(topic string, values ...any) { b.instance(topic, 0, values...) }

func (b *ulogBuilder) instance(topic string, instance uint8, values ...any) {
	key := topic + string(rune(instance))
	if _, subscribed := b.ids[key]; !subscribed {
		b.ids[key] = uint16(len(b.ids))
		b.message('A', instance, b.ids[key], topic)
	}
	b.message('D', b.ids[key], packed(values...))
	if topic == "vehicle_attitude" {
		b.ends = append(b.ends, len(b.bytes))
	}
}

const (
	attitudeFormat = "vehicle_attitude:uint64_t timestamp;float[4] q;uint8_t quat_reset_counter;uint8_t[7] _padding0;"
	rateFormat     = "vehicle_angular_velocity:uint64_t timestamp;uint64_t timestamp_sample;float[3] xyz;"
	landedFormat   = "vehicle_land_detected:uint64_t timestamp;bool landed;"
)

func swayAt(stamp uint64) [4]float32 {
	q := flight.FromEuler(0.3*math.Sin(float64(stamp%1e9)/1e6), 0.1, 1)
	return [4]float32{float32(q.Real), float32(q.Imag), float32(q.Jmag), float32(q.Kmag)}
}

func (b *ulogBuilder) attitude(stamp uint64) {
	b.data("vehicle_attitude", stamp, swayAt(stamp), uint8(0))
}

func (b *ulogBuilder) rate(stamp uint64) {
	b.data("vehicle_angular_velocity", stamp, stamp-300, [3]float32{0.1, 0.2, 0.3})
}

// sway logs n attitudes and rates at 50 Hz. Each rate is older than the attitude before it in the file.
func (b *ulogBuilder) sway(start uint64, n int) *ulogBuilder {
	for i := range uint64(n) {
		b.attitude(start + i*20000 + 1000)
		b.rate(start + i*20000)
	}
	return b
}

func swayingULog(start uint64, n int) *ulogBuilder {
	return newULog(start, attitudeFormat, rateFormat, landedFormat).sway(start, n)
}

// readAll reads a log, and checks the order that [Reader.Next] promises.
func readAll(t testing.TB, file []byte, options Options) (map[flight.Signal][]Sample, *Info, error) {
	t.Helper()
	r, err := NewReader(bytes.NewReader(file), options)
	if err != nil {
		return nil, nil, err
	}
	samples := map[flight.Signal][]Sample{}
	for last := (Sample{Segment: -1}); ; {
		s, err := r.Next()
		if errors.Is(err, io.EOF) {
			return samples, r.Info(), nil
		} else if err != nil {
			return nil, nil, err
		}
		if s.Segment < last.Segment || s.Segment == last.Segment && s.Time < last.Time {
			t.Fatalf("%+v came after %+v", s, last)
		}
		samples[s.Signal], last = append(samples[s.Signal], s), s
	}
}

func mustReadAll(t testing.TB, file []byte) (map[flight.Signal][]Sample, *Info) {
	t.Helper()
	samples, info, err := readAll(t, file, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return samples, info
}
