package reader

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// tlogBuilder writes a telemetry log from the wire format's description, without gomavlib.
type tlogBuilder struct {
	bytes   []byte
	version int // 1, 2, or 3 for signed MAVLink 2
	stamp   uint64
	ends    []int // offset after each ATTITUDE
}

func (b *tlogBuilder) frame(system, id, crcExtra uint8, values ...any) {
	payload := packed(values...)
	frame := packed(uint8(0xfe), uint8(len(payload)), uint8(0), system, uint8(1), id, payload)
	if b.version > 1 {
		for len(payload) > 1 && payload[len(payload)-1] == 0 {
			payload = payload[:len(payload)-1]
		}
		frame = packed(uint8(0xfd), uint8(len(payload)), uint16(b.version-2), uint8(0), system, uint8(1), id, uint16(0), payload)
	}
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

func TestTlogReadsOneVehicle(t *testing.T) {
	b := newTlog(2).fly(5000, 5)
	b.heartbeat(2, 1, 3)
	b.frame(2, 30, 39, uint32(1), [6]float32{1})
	got, info := mustReadAll(t, b.fly(5500, 5).bytes)
	if len(got[flight.SignalAttitude]) != 10 || info.Vehicle != Quadrotor || len(info.Segments) != 1 || len(info.Warnings) != 1 {
		t.Errorf("%d attitudes, %+v", len(got[flight.SignalAttitude]), info)
	}
}

func TestTlogRebootAndStrayStamp(t *testing.T) {
	b := newTlog(1).fly(90000, 30).fly(4000, 20)
	binary.BigEndian.PutUint64(b.bytes[b.ends[10]:], 1.8e15)
	got, info := mustReadAll(t, b.bytes)
	if len(got[flight.SignalAttitude]) != 49 || got[flight.SignalAttitude][28].Segment != 0 || got[flight.SignalAttitude][29].Segment != 1 ||
		math.Abs(info.Duration.Seconds()-4.9) > 1e-6 || len(info.Warnings) != 1 {
		t.Errorf("%d attitudes, %+v", len(got[flight.SignalAttitude]), info)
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
