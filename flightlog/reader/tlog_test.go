package reader

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// tlogBuilder writes a telemetry log from the wire format's description, without gomavlib.
type tlogBuilder struct {
	bytes               []byte
	version             int // 1, 2, or 3 for signed MAVLink 2
	stamp               uint64
	sequence, component uint8
	ends                []int // offset after each ATTITUDE
}

func (b *tlogBuilder) frame(system, id, crcExtra uint8, values ...any) {
	payload := packed(values...)
	frame := packed(uint8(0xfe), uint8(len(payload)), b.sequence, system, cmp.Or(b.component, 1), id, payload)
	if b.version > 1 {
		for len(payload) > 1 && payload[len(payload)-1] == 0 {
			payload = payload[:len(payload)-1]
		}
		frame = packed(uint8(0xfd), uint8(len(payload)), uint16(b.version-2), b.sequence, system, cmp.Or(b.component, 1), id, uint16(0), payload)
	}
	b.sequence++
	sum := uint16(0xffff)
	for _, c := range append(slices.Clone(frame[1:]), crcExtra) {
		sum ^= uint16(c)
		for range 8 {
			sum = sum>>1 ^ 0x8408*(sum&1)
		}
	}
	b.bytes = append(binary.BigEndian.AppendUint64(b.bytes, b.stamp), packed(frame, sum)...)
	if b.version == 3 {
		b.bytes = append(b.bytes, "13 byte proof"...)
	}
}

func (b *tlogBuilder) heartbeat(system, kind, autopilot uint8) {
	b.frame(system, 0, 50, uint32(0), kind, autopilot, uint8(128), uint8(4), uint8(3))
}

func (b *tlogBuilder) fly(uptime uint32, n int) *tlogBuilder {
	for i := range uint32(n) {
		b.frame(1, 30, 39, uptime+100*i, []float32{0.5, 0, 0, 1, 2, float32(i % 50)})
		b.ends, b.stamp = append(b.ends, len(b.bytes)), b.stamp+1e5
	}
	return b
}

func newTlog(version int) *tlogBuilder {
	b := &tlogBuilder{version: version, stamp: 1.7e15}
	b.heartbeat(255, 6, 8) // the ground station
	b.heartbeat(1, 2, 12)
	return b
}

func TestTlogVersions(t *testing.T) {
	for version := 1; version <= 3; version++ {
		b := newTlog(version)
		b.frame(1, 245, 130, uint8(0), uint8(2))                                                      // in the air
		b.frame(1, 22, 220, int32(4001), uint16(1), uint16(0), "SYS_AUTOSTART\x00\x00\x00", uint8(6)) // an integer
		b.frame(1, 152, 208, uint32(7))                                                               // another dialect
		b.frame(1, 142, 0, uint32(7))                                                                 // a number since given to another message
		got, info := mustReadAll(t, b.fly(5000, 11).bytes)
		if info.Format != Tlog || info.System != "PX4" || info.Vehicle != Quadrotor || info.Airborne != time.Second ||
			info.Armed != time.Second || info.Parameters["SYS_AUTOSTART"] != 4001 || len(info.Warnings) != 0 {
			t.Errorf("version %d: %+v", version, info)
		}
		if len(got[flight.SignalAttitude]) != 11 || got[flight.SignalAttitude][0].Rotation() != flight.FromEuler(0.5, 0, 0) || got[flight.SignalRate][0].Value != (Value{1, 2}) {
			t.Errorf("version %d: %v", version, got)
		}
	}
}

func TestTlogReadsTheVehicleThatFlies(t *testing.T) {
	b := &tlogBuilder{version: 2, stamp: 1.7e15}
	for _, other := range []struct{ system, component, kind, autopilot uint8 }{
		{1, 154, 26, 12}, {1, 191, 18, 0}, {2, 1, 5, 3}, {3, 1, 0, 0}, // a gimbal, a companion, a tracker and a script
	} {
		b.component = other.component
		b.heartbeat(other.system, other.kind, other.autopilot)
		b.frame(other.system, 30, 39, uint32(1), [6]float32{1})
	}
	b.component = 1
	b.heartbeat(1, 2, 12)
	if got, info := mustReadAll(t, b.fly(5000, 5).bytes); len(got[flight.SignalAttitude]) != 5 || info.Vehicle != Quadrotor || len(info.Warnings) != 0 {
		t.Errorf("%d attitudes, %+v", len(got[flight.SignalAttitude]), info)
	}

	parked := &tlogBuilder{version: 2, stamp: 1.7e15}
	parked.frame(7, 0, 50, uint32(0), uint8(13), uint8(12), uint8(0), uint8(3), uint8(3))
	for i := range uint32(9) {
		parked.frame(7, 30, 39, 1+i, [6]float32{1})
	}
	file := slices.Concat(parked.bytes, b.bytes)
	if got, info := mustReadAll(t, file); len(got[flight.SignalAttitude]) != 5 || len(info.Warnings) != 1 || !strings.Contains(info.Warnings[0], "system 7: choose with --system") {
		t.Errorf("%d attitudes, %+v", len(got[flight.SignalAttitude]), info)
	}
	if got, info, err := readAll(t, file, Options{System: 7}); err != nil || len(got[flight.SignalAttitude]) != 9 || len(info.Warnings) != 0 {
		t.Errorf("system 7: %d attitudes, %+v, %v", len(got[flight.SignalAttitude]), info, err)
	}
	if _, _, err := readAll(t, file, Options{System: 2}); err == nil || !strings.Contains(err.Error(), "choose from 1, 7") {
		t.Errorf("a tracker: %v", err)
	}
}

func TestTlogRebootAndStrayStamp(t *testing.T) {
	b := newTlog(1).fly(90000, 30).fly(4000, 20)
	binary.BigEndian.PutUint64(b.bytes[b.ends[10]:], 1.8e15)
	got, info := mustReadAll(t, b.bytes)
	if len(got[flight.SignalAttitude]) != 50 || got[flight.SignalAttitude][29].Segment != 0 || got[flight.SignalAttitude][30].Segment != 1 ||
		math.Abs(info.Duration.Seconds()-4.9) > 1e-6 || len(info.Warnings) != 1 {
		t.Errorf("%d attitudes, %+v", len(got[flight.SignalAttitude]), info)
	}
}

func TestTlogTellsAStepOfTheClockFromAGap(t *testing.T) {
	for _, c := range []struct {
		recorder, vehicle time.Duration
		warnings          int
	}{{time.Hour, 0, 1}, {-time.Hour, 0, 1}, {-time.Second, 0, 1}, {time.Minute, time.Minute, 0}, {time.Hour, 10 * time.Second, 1}} {
		b := newTlog(2).fly(5000, 150)
		b.stamp += uint64(c.recorder.Microseconds())
		b.heartbeat(1, 2, 12)
		got, info := mustReadAll(t, b.fly(20000+uint32(c.vehicle.Milliseconds()), 151).bytes)
		if len(got[flight.SignalAttitude]) != 301 || info.Duration != 30*time.Second+c.vehicle || len(info.Segments) != 1 || len(info.Warnings) != c.warnings {
			t.Errorf("%+v: %d attitudes over %v in %v, warnings %q", c, len(got[flight.SignalAttitude]), info.Duration, info.Segments, info.Warnings)
		}
	}
}

func TestTlogCountsDoubledFramesOnce(t *testing.T) {
	b := newTlog(2)
	for i := range uint32(50) {
		for link := range uint8(2) {
			b.sequence = uint8(i) + 100*link
			b.frame(1, 30, 39, 5000+100*i, []float32{0.5, 0, 0, 0, 0, 0})
			b.sequence = uint8(i)
			b.frame(1, 74, 20, [4]float32{}, int16(0), uint16(50))
			b.stamp += 5e4
		}
	}
	if _, info := mustReadAll(t, b.bytes); info.Signals[flight.SignalAttitude].Stored != 50 || info.Signals[flight.SignalThrottle].Stored != 50 {
		t.Errorf("%+v", info.Signals)
	}
}

func TestTlogPrefersTheFasterAttitude(t *testing.T) {
	for every, want := range map[uint32]string{25: "ATTITUDE_QUATERNION", 1: "ATTITUDE"} {
		b := newTlog(2)
		for i := range uint32(500) {
			if i%every == 0 {
				b.frame(1, 30, 39, 5000+20*i, [6]float32{})
			}
			b.frame(1, 31, 246, 5000+20*i, [7]float32{1})
			b.stamp += 2e4
		}
		_, info := mustReadAll(t, b.bytes)
		if got := info.Signals[flight.SignalAttitude]; got.Source != want || got.Count < 495 || got.Count > 500 {
			t.Errorf("with one ATTITUDE in %d: %+v", every, got)
		}
	}
}

func TestTlogLeavesOutAFrozenTarget(t *testing.T) {
	b := newTlog(2)
	for i := range uint32(60) {
		b.fly(5000+100*i, 1)
		b.frame(1, 83, 22, 5000+100*min(i, 19), [4]float32{1}, [4]float32{float32(i)}, uint8(0))
	}
	if _, info := mustReadAll(t, b.bytes); info.Signals[flight.SignalAttitudeSetpoint].Count != 20 || info.Signals[flight.SignalRateSetpoint].Count != 60 {
		t.Errorf("%+v", info.Signals)
	}
}

func TestTlogFindsMotorsOnAUX(t *testing.T) {
	b := newTlog(2)
	for i := range uint16(10) {
		b.frame(1, 36, 222, uint32(i), [8]uint16{1500, 1500 + i}, uint8(0))
		b.frame(1, 36, 222, uint32(i), [8]uint16{0, 0, 1100 + i, 1200 + i, 1300 + i, 1400 + i}, uint8(1))
		b.stamp += 1e5
	}
	got, info := mustReadAll(t, b.bytes)
	if outputs := got[flight.SignalOutputs]; len(outputs) != 9 || [4]float64(outputs[0].Value[:]) != [4]float64{1101, 1201, 1301, 1401} || info.Rotors != 4 {
		t.Errorf("%v", outputs)
	}
}

func TestTlogCutAtAnyByte(t *testing.T) {
	b := newTlog(2).fly(5000, 10)
	for size := b.ends[0]; size < len(b.bytes); size++ {
		got, info := mustReadAll(t, b.bytes[:size])
		if len(got[flight.SignalAttitude]) != sort.SearchInts(b.ends, size+1) || len(info.Warnings) != int(flag(!slices.Contains(b.ends, size))) {
			t.Fatalf("cut at %d: %d attitudes, warnings %q", size, len(got[flight.SignalAttitude]), info.Warnings)
		}
	}
}

func TestTlogDamagedInTheMiddle(t *testing.T) {
	b := newTlog(1).fly(5000, 100)
	checkHarms(t, b.bytes, b.ends, 44)
}

func FuzzTlog(f *testing.F) {
	for version := 1; version <= 3; version++ {
		f.Add(newTlog(version).fly(9000, 5).fly(100, 5).bytes)
	}
	f.Fuzz(checkAnyInput)
}

func TestTlogSamplesThatShareAStampKeepTheirOwnTimes(t *testing.T) {
	for _, together := range []int{2, 7, 30} {
		b := newTlog(2)
		for i := range 210 {
			if i%together == 0 {
				b.stamp += uint64(together) * 1e5
				b.heartbeat(1, 2, 12)
			}
			b.frame(1, 30, 39, uint32(5000+100*i), []float32{0.5, 0, 0, 1, 2, float32(i % 50)})
		}
		got, info := mustReadAll(t, b.bytes)
		rates := got[flight.SignalRate]
		if len(rates) != 210 || len(info.Warnings) > 0 {
			t.Fatalf("%d at a time: %d samples, with the warnings %q", together, len(rates), info.Warnings)
		}
		for i := 1; i < len(rates); i++ {
			if step := rates[i].Time - rates[i-1].Time; step != 100*time.Millisecond || rates[i].Value[2] != float64(i%50) {
				t.Fatalf("%d at a time: sample %d is %+v, %v after the last", together, i, rates[i], step)
			}
		}
	}
}

func TestExportKeepsTlogSamplesThatNoClockParts(t *testing.T) {
	b := newTlog(2)
	for i := range 40 {
		b.stamp += uint64(1-i%2) * 2e5
		b.frame(1, 30, 39, uint32(5000+200*(i/2)), []float32{0.5, 0, 0, 1, 2, float32(i)})
	}
	_, info := mustReadAll(t, b.bytes)
	r, err := NewReader(bytes.NewReader(b.bytes), Options{})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := Export(&text, r, info, ExportOptions{}); err != nil || strings.Count(text.String(), "\n") != 41 {
		t.Errorf("%v:\n%s", err, &text)
	}
}
