package standin

import (
	"bufio"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// station is the other end of a stand-in's link.
type station struct {
	*Autopilot
	conn   io.ReadWriteCloser
	reader frame.Reader
}

func bubble(t *testing.T, cfg Config, test func(*testing.T, *station)) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := Pipe()
		test(t, &station{Start(t, cfg, ours), theirs, frame.Reader{BufByteReader: bufio.NewReader(theirs), DialectRW: commonDialect()}})
	})
}

func (s *station) say(m message.Message) { _, _ = s.conn.Write(Frame(m, 255, 190)) }

// listen returns the messages of type T that come within d. After each it calls answer, if given.
func listen[T message.Message](s *station, d time.Duration, answer ...func(T)) (heard []T) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		f, err := s.reader.Read()
		if err != nil {
			continue
		}
		if m, ok := f.GetMessage().(T); ok {
			heard = append(heard, m)
			for _, f := range answer {
				f(m)
			}
		}
	}
	return heard
}

func (s *station) command(id common.MAV_CMD, p1, p2, p3 float32) common.MAV_RESULT {
	s.say(&common.MessageCommandLong{TargetSystem: 1, TargetComponent: 1, Command: id, Param1: p1, Param2: p2, Param3: p3})
	return listen[*common.MessageCommandAck](s, 20*time.Millisecond)[0].Result
}

func TestTakesOffHoldsAndLandsInWind(t *testing.T) {
	bubble(t, Config{Wind: 8}, func(t *testing.T, s *station) {
		s.Do(func(v *Vehicle) { _ = v.SetMode(Takeoff) && v.Arm() })
		time.Sleep(20 * time.Second)
		if got := s.Status(); got.Mode != Hold || r3.Norm(r3.Sub(got.Truth.Position, r3.Vec{Z: -2.3})) > 1.5 {
			t.Errorf("after take-off it is in %s at %.2v", got.Mode, got.Truth.Position)
		}
		s.Do(func(v *Vehicle) { v.SetMode(Land) })
		time.Sleep(12 * time.Second)
		if got := s.Status(); got.Armed || !got.Truth.Grounded || got.Impact > 1.2 {
			t.Errorf("after landing: armed %t, grounded %t, impact %.1f m/s", got.Armed, got.Truth.Grounded, got.Impact)
		}
	})
}

func TestOffboardNeedsSetpointsAndTimesOut(t *testing.T) {
	bubble(t, Config{Height: 20}, func(t *testing.T, s *station) {
		if got := s.command(common.MAV_CMD_DO_SET_MODE, 1, 6, 0); got != common.MAV_RESULT_TEMPORARILY_REJECTED {
			t.Errorf("offboard without setpoints: %v", got)
		}
		turn := &common.MessageSetAttitudeTarget{TargetSystem: 1, TypeMask: 128, BodyYawRate: 0.5, Thrust: 0.77}
		s.say(turn)
		if got := s.command(common.MAV_CMD_DO_SET_MODE, 1, 6, 0); got != common.MAV_RESULT_ACCEPTED {
			t.Errorf("offboard with setpoints: %v", got)
		}
		listen(s, 2*time.Second, func(*common.MessageAttitudeQuaternion) { s.say(turn) })
		time.Sleep(900 * time.Millisecond)
		if got := s.Status(); got.Mode != Offboard || math.Abs(got.Truth.Rate.Z-0.5) > 0.1 {
			t.Errorf("it should still obey the last setpoint, but is in %s at %.2f rad/s", got.Mode, got.Truth.Rate.Z)
		}
		time.Sleep(200 * time.Millisecond)
		if got := s.Status(); got.Mode != Position || got.Failsafes != 1 {
			t.Errorf("after the time-out it is in %s, with %d failsafes", got.Mode, got.Failsafes)
		}
	})
}

func TestExplainsRefusalsOnlyToAGroundStation(t *testing.T) {
	bubble(t, Config{Faults: Faults{Preflight: "Strong magnetic interference"}}, func(t *testing.T, s *station) {
		s.say(&common.MessageCommandLong{Command: common.MAV_CMD_COMPONENT_ARM_DISARM, Param1: 1})
		if texts := listen[*common.MessageStatustext](s, time.Second); len(texts) > 0 || s.Status().Armed {
			t.Fatalf("it armed, or said %v to no ground station", texts)
		}
		s.say(&common.MessageHeartbeat{Type: common.MAV_TYPE_GCS})
		var chunks []string
		listen(s, time.Second, func(m *common.MessageStatustext) { chunks = append(chunks, m.Text) })
		if len(chunks) != 3 || !strings.Contains(chunks[0], "magnetic") || chunks[2] != "t\t" {
			t.Errorf("chunks: %q", chunks)
		}
	})
}

func TestStreamsFitTheDataRate(t *testing.T) {
	for dataRate, want := range map[int][2]int{0: {248, 252}, 5760: {30, 50}} {
		bubble(t, Config{DataRate: dataRate}, func(t *testing.T, s *station) {
			s.command(common.MAV_CMD_SET_MESSAGE_INTERVAL, quaternionID, 4000, 0)
			if got := len(listen[*common.MessageAttitudeQuaternion](s, time.Second)); got < want[0] || got > want[1] {
				t.Errorf("at %d bytes a second: %d Hz, want %v", dataRate, got, want)
			}
		})
	}
}

func TestIntegerParametersTravelAsBytes(t *testing.T) {
	bubble(t, Config{}, func(t *testing.T, s *station) {
		s.say(&common.MessageParamRequestRead{TargetSystem: 1, ParamId: "NO_SUCH", ParamIndex: -1})
		s.say(&common.MessageParamRequestRead{TargetSystem: 2, ParamId: "MAV_TYPE", ParamIndex: -1})
		s.say(&common.MessageParamRequestRead{TargetSystem: 1, ParamId: "MAV_0_RATE", ParamIndex: -1})
		if got := listen[*common.MessageParamValue](s, time.Second); len(got) != 1 || math.Float32bits(got[0].ParamValue) != 1200 {
			t.Errorf("answers: %v", got)
		}
	})
}

func TestFallsThroughToLandWithNoPositionOrPilot(t *testing.T) {
	bubble(t, Config{Height: 3, Faults: Faults{NoPosition: true, NoPilot: true}}, func(t *testing.T, s *station) {
		time.Sleep(12 * time.Second)
		if got := s.Status(); !slices.Contains(got.Modes, Land) || got.Armed || got.PeakTilt > 5*flight.Degree {
			t.Errorf("modes %v, armed %t, tilt %.2f", got.Modes, got.Armed, got.PeakTilt)
		}
	})
}

func TestDelayIsEachWay(t *testing.T) {
	bubble(t, Config{Faults: Faults{Delay: 100 * time.Millisecond}}, func(t *testing.T, s *station) {
		start := time.Now()
		s.say(&common.MessageTimesync{Ts1: 7})
		var took time.Duration
		listen(s, time.Second, func(m *common.MessageTimesync) {
			if m.Ts1 == 7 {
				took = time.Since(start)
			}
		})
		if took < 196*time.Millisecond || took > 208*time.Millisecond {
			t.Errorf("the round trip took %v", took)
		}
	})
}
