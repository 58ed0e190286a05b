package px4

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/flight"
)

func attitudeAt(ms uint32) *common.MessageAttitudeQuaternion {
	return &common.MessageAttitudeQuaternion{TimeBootMs: ms, Q1: 1}
}

func TestSampleTakesTheIMUsMicroseconds(t *testing.T) {
	var e estimator
	e.note(&common.MessageHighresImu{TimeUsec: 5_000_730, Zacc: -9})
	e.advance(attitudeAt(5001))
	if s := e.state; s.Time != 5_000_730*time.Microsecond || !s.Valid.Has(flight.HasAccel) || s.Accel.Z != -9 {
		t.Errorf("got %+v", s)
	}
	e.advance(attitudeAt(5005)) // its IMU sample was lost
	if e.state.Time != 5005*time.Millisecond {
		t.Errorf("got %v", e.state.Time)
	}
}

func TestPositionIsValidOnlyWhileFreshAndVouchedFor(t *testing.T) {
	const good = common.ESTIMATOR_POS_HORIZ_REL | common.ESTIMATOR_VELOCITY_HORIZ | common.ESTIMATOR_POS_VERT_ABS | common.ESTIMATOR_VELOCITY_VERT
	var e estimator
	expect := func(ms uint32, want flight.Signals) {
		t.Helper()
		if e.advance(attitudeAt(ms)); e.state.Valid != want {
			t.Errorf("at %d ms: valid is %07b, want %07b", ms, e.state.Valid, want)
		}
	}
	e.note(&common.MessageLocalPositionNed{TimeBootMs: 1000, X: 1, Vx: 10})
	expect(1000, 0)
	e.note(&common.MessageEstimatorStatus{TimeUsec: 1e6, Flags: good})
	expect(1008, flight.HasNavigation)
	if x := e.state.Position.X; math.Abs(x-1.08) > 1e-6 {
		t.Errorf("the position was carried forward to %g", x)
	}
	e.note(&common.MessageEstimatorStatus{TimeUsec: 1.1e6, Flags: common.ESTIMATOR_POS_VERT_ABS | common.ESTIMATOR_VELOCITY_VERT})
	e.note(&common.MessageEstimatorStatus{TimeUsec: 1e6, Flags: good}) // overtaken
	expect(1100, flight.HasHeight|flight.HasClimbRate)
	expect(1600, 0)
}

func TestAFaultBitOfAnOldFirmwareIsNoLossOfPosition(t *testing.T) {
	const (
		vertical = common.ESTIMATOR_POS_VERT_ABS | common.ESTIMATOR_VELOCITY_VERT
		good     = vertical | common.ESTIMATOR_POS_HORIZ_REL | common.ESTIMATOR_VELOCITY_HORIZ
	)
	for name, c := range map[string]struct {
		old, valid bool
		next       common.MessageEstimatorStatus
	}{
		"fault bit":         {true, true, common.MessageEstimatorStatus{PosHorizAccuracy: 0.4}},
		"fault and a drift": {true, false, common.MessageEstimatorStatus{PosHorizAccuracy: 1}},
		"no aiding":         {true, false, common.MessageEstimatorStatus{Flags: vertical, PosHorizAccuracy: 0.3}},
		"new firmware":      {false, false, common.MessageEstimatorStatus{PosHorizAccuracy: 0.3}},
	} {
		e := estimator{clearsAllFlags: c.old}
		e.note(&common.MessageLocalPositionNed{TimeBootMs: 1000})
		e.note(&common.MessageEstimatorStatus{TimeUsec: 1e6, Flags: good, PosHorizAccuracy: 0.3})
		c.next.TimeUsec = 1.1e6
		e.note(&c.next)
		e.advance(attitudeAt(1100))
		if e.state.Valid.Has(flight.HasNavigation) != c.valid {
			t.Errorf("%s: valid is %07b", name, e.state.Valid)
		}
	}
}

func TestRebootIsToldFromOldFrames(t *testing.T) {
	var e estimator
	var got []sampleKind
	for _, ms := range []uint32{9000, 9000, 8996, 100, 9004, 104, 108, 9008, 200, 204, 208, 212} {
		got = append(got, e.advance(attitudeAt(ms)))
	}
	fresh, late := newSample, lateSample
	if want := []sampleKind{fresh, late, late, late, fresh, late, late, fresh, late, late, clockRestarted, fresh}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
