package follow

import (
	"bytes"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// rig is a program, the relay and a stand-in on the ground.
type rig struct {
	*standin.Program
	relay     *Program
	vehicle   *px4.Vehicle
	autopilot *standin.Autopilot
	said      chan string
}

func withRig(t *testing.T, cfg standin.Config, opts mavlink.Options, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // signatures have no dates before 2015
		cable := standin.NewCable()
		r := &rig{autopilot: standin.Start(t, cfg, cable), said: make(chan string, 16)}
		opts.Dial, opts.Component = cable.Dial, Component
		var err error
		if r.vehicle, err = px4.Connect(t.Context(), "cable", opts); err != nil {
			t.Fatal(err)
		}
		defer r.vehicle.Close()
		streams, err := r.vehicle.SetStreams(t.Context(), flight.DefaultPeriod)
		if err != nil {
			t.Fatal(err)
		}
		var conn io.ReadWriteCloser
		r.Program, conn = standin.NewProgram(t)
		r.relay = Serve(r.vehicle, conn, nil, func(text string) { r.said <- text })
		r.relay.LimitStreams(streams)
		defer r.relay.Close()
		time.Sleep(flight.DefaultPeriod * 2)
		test(t, r)
	})
}

// second returns how many attitudes we get in the next second, after the program has forgotten all before it.
func (r *rig) second() (ours int) {
	time.Sleep(100 * time.Millisecond)
	r.Forget()
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		if _, err := r.vehicle.Next(time.Until(end)); err == nil {
			ours++
		}
	}
	return ours
}

func (r *rig) setInterval(m message.Message, microseconds float32) {
	r.Command(common.MAV_CMD_SET_MESSAGE_INTERVAL, float32(m.GetID()), microseconds)
}

func about(got int, want float64) bool { return math.Abs(float64(got)-want) <= 1+want/20 }

func TestTheProgramHearsItsOwnAnswersAndNotOurs(t *testing.T) {
	for _, release := range []uint8{15, 17} {
		withRig(t, standin.Config{Release: release}, mavlink.Options{}, func(t *testing.T, r *rig) {
			const asked = 1_700_000_000_000_000_000
			gimbal := &common.MessageMountOrientation{Pitch: 12}
			r.autopilot.Do(func(v *standin.Vehicle) { v.Inject(standin.Frame(gimbal, 1, 154)) })
			r.Send(&common.MessageTimesync{Ts1: asked}, &common.MessageParamRequestRead{TargetSystem: 1, ParamId: "COM_OF_LOSS_T", ParamIndex: -1})
			r.Command(common.MAV_CMD_COMPONENT_ARM_DISARM, 1)
			time.Sleep(time.Second)

			acks, echoes := standin.Heard[*common.MessageCommandAck](r.Program), standin.Heard[*common.MessageTimesync](r.Program)
			echoes = slices.DeleteFunc(echoes, func(m *common.MessageTimesync) bool { return m.Tc1 == 0 }) // PX4's own questions
			if len(acks) != 1 || acks[0].Command != common.MAV_CMD_COMPONENT_ARM_DISARM || !r.autopilot.Status().Armed {
				t.Errorf("%d acknowledgements came", len(acks))
			}
			if len(echoes) != 1 || echoes[0].Ts1 != asked {
				t.Errorf("%d answers to TIMESYNC came", len(echoes))
			}
			if len(standin.Heard[*common.MessageParamValue](r.Program)) != 1 || len(standin.Heard[*common.MessageMountOrientation](r.Program)) != 1 {
				t.Error("the parameter or the gimbal's message did not come once")
			}
			if r.Lost() > 0 {
				t.Errorf("the sequence numbers show %d frames lost", r.Lost())
			}
		})
	}
}

func TestTheProgramHasItsOwnStreamRates(t *testing.T) {
	withRig(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, r *rig) {
		attitude := &common.MessageAttitudeQuaternion{}
		usual := 1 / r.vehicle.StreamIntervals()[attitude.GetID()].Before.Seconds()
		for _, c := range []struct {
			interval float32
			want     float64
		}{{1e5, 10}, {-1, 0}, {0, usual}, {4000, 250}, {nan32, usual}} {
			r.Forget()
			r.setInterval(attitude, c.interval)
			synctest.Wait()
			acks := standin.Heard[*common.MessageCommandAck](r.Program)
			if len(acks) != 1 || acks[0].Result != common.MAV_RESULT_ACCEPTED || acks[0].TargetComponent != standin.ProgramComponent {
				t.Errorf("an interval of %g was acknowledged %d times", c.interval, len(acks))
			}
			ours := r.second()
			if its := len(standin.Heard[*common.MessageAttitudeQuaternion](r.Program)); !about(ours, 250) || !about(its, c.want) {
				t.Errorf("an interval of %g gives us %d a second, and the program %d", c.interval, ours, its)
			}
		}
		r.setInterval(attitude, -1)
		r.second()
		r.Command(common.MAV_CMD_REQUEST_MESSAGE, float32(attitude.GetID()))
		time.Sleep(100 * time.Millisecond)
		if its := len(standin.Heard[*common.MessageAttitudeQuaternion](r.Program)); its != 1 || r.Lost() > 0 {
			t.Errorf("a request for one gave %d, and %d frames seem lost", its, r.Lost())
		}
	})
}

func TestTheProgramCannotCrowdTheLink(t *testing.T) {
	// A serial line's cap is foreseen, and any other is found out.
	for baud, settling := range map[int]time.Duration{1_500_000: 0, 0: time.Second} {
		withRig(t, standin.Config{DataRate: 75000}, mavlink.Options{Baud: baud}, func(t *testing.T, r *rig) {
			r.setInterval(&common.MessageOdometry{}, 1000)
			r.setInterval(&common.MessageGlobalPositionInt{}, 1000)
			time.Sleep(settling)
			if ours := r.second(); !about(ours, 250) || len(standin.Heard[*common.MessageOdometry](r.Program)) < 10 {
				t.Errorf("at %d baud we get %d samples a second", baud, ours)
			}
		})
	}
}

func TestTheGatePassesSetpointsOrCommands(t *testing.T) {
	withRig(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, r *rig) {
		reached := 0
		expect := func(what string, more int) {
			t.Helper()
			time.Sleep(20 * time.Millisecond)
			if got := r.autopilot.Status().Setpoints; got != reached+more {
				t.Errorf("%s: %d setpoints reached PX4, not %d", what, got-reached, more)
			}
			reached = r.autopilot.Status().Setpoints
		}
		valid, elsewhere := standin.LocalSetpoint(r3.Vec{Z: -2}), standin.LocalSetpoint(r3.Vec{Z: -9})
		elsewhere.TargetSystem = 2
		r.Send(valid)
		expect("open", 1)
		r.relay.Hold()
		r.Send(valid, elsewhere, standin.LocalSetpoint(r3.Vec{Z: math.Inf(1)}), standin.LocalSetpoint(r3.Vec{X: math.Inf(1)}))
		expect("held", 0)
		if sp := r.relay.Newest(); sp.Number != 2 || sp.Goal.Position.Z != -2 {
			t.Errorf("the newest is %+v", sp)
		}
		r.relay.Open(true)
		expect("opened", 1)
		r.relay.Hold()
		r.Send(&attitudeTarget{TypeMask: 128})
		expect("foreign", 1)
		if err := r.relay.Send(flight.Command{}); err != nil {
			t.Fatal(err)
		}
		expect("a command after a foreign setpoint", 0)
		r.relay.Shut()
		r.Send(&attitudeTarget{TypeMask: 128})
		expect("shut", 0)

		<-r.said
		if c := r.relay.Counters(); c.Setpoints != 4 || c.Malformed != 2 || len(r.said) != 1 || !strings.Contains(<-r.said, "not finite") {
			t.Errorf("%+v", c)
		}
	})
}

func TestAFloodHoldsUpNeitherUsNorTimesync(t *testing.T) {
	withRig(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, r *rig) {
		r.SendBytes([]byte{0xfd, 9, 0, 0, 0, 1, 1, 0, 0, 0, 1, 2, 3})
		for range 2000 {
			r.Send(&common.MessageSystemTime{})
		}
		r.Send(&common.MessageTimesync{Ts1: 1e18})
		time.Sleep(20 * time.Millisecond)
		echoed := slices.ContainsFunc(standin.Heard[*common.MessageTimesync](r.Program), func(m *common.MessageTimesync) bool { return m.Ts1 == 1e18 })
		if c := r.relay.Counters(); !echoed || !about(r.second(), 250) || c.Flooded < 1500 || c.Damaged != 1 {
			t.Errorf("echoed: %v; %+v", echoed, c)
		}
	})
}

func TestWithAKeyUnsignedFramesGoNoFurther(t *testing.T) {
	key := [32]byte{1, 2, 3}
	withRig(t, standin.Config{Key: &key}, mavlink.Options{Key: new(mavlink.Key(key))}, func(t *testing.T, r *rig) {
		arm := &common.MessageCommandLong{Command: common.MAV_CMD_COMPONENT_ARM_DISARM, Param1: 1}
		r.Send(arm)
		time.Sleep(100 * time.Millisecond)
		if r.autopilot.Status().Armed || !strings.Contains(<-r.said, "not signed") {
			t.Error("an unsigned command was obeyed")
		}
		r.SendBytes(mavlink.NewEncoder(new(mavlink.Key(key))).Append(nil, arm, 245, 190, 0))
		time.Sleep(100 * time.Millisecond)
		if !r.autopilot.Status().Armed {
			t.Error("a signed command was not obeyed")
		}
	})
}

func TestRenumberDropsASignature(t *testing.T) {
	beat := &common.MessageHeartbeat{CustomMode: 7}
	got := renumber(mavlink.NewEncoder(&mavlink.Key{1}).Append(nil, beat, 1, 1, 250), 9)
	if want := mavlink.NewEncoder(nil).Append(nil, beat, 1, 1, 3); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestResolve(t *testing.T) {
	for url, want := range map[string]string{
		"udpout://127.0.0.1:14540": "127.0.0.1:14540", "udpout://:9": "127.0.0.1:9", "udpout://0.0.0.0:9": "127.0.0.1:9", "udpout://[::1]:9": "[::1]:9",
		"udp://127.0.0.1:14540": "<nil>", "udpout://127.0.0.1": "<nil>", "udpout://:0": "<nil>", "udpout://:70000": "<nil>",
	} {
		if got, err := Resolve(url); got.String() != want || (got == nil) != (err != nil) {
			t.Errorf("%s gives %v, %v", url, got, err)
		}
	}
}

// sockets are a vehicle's and a program's, with the relay between them.
type sockets struct {
	vehicle, program *net.UDPConn
	link, relay      net.Addr
}

func loopback(tb testing.TB) *net.UDPConn {
	tb.Helper()
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close() })
	return conn
}

func newSockets(tb testing.TB) sockets {
	tb.Helper()
	s := sockets{vehicle: loopback(tb), program: loopback(tb)}
	must := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	v, err := px4.Open("udp://127.0.0.1:0", mavlink.Options{Component: Component})
	must(err)
	tb.Cleanup(func() { _ = v.Close() })
	s.link, err = net.ResolveUDPAddr("udp", strings.TrimPrefix(v.Address(), "udp://"))
	must(err)
	_, err = s.vehicle.WriteTo(standin.Frame(&common.MessageHeartbeat{Type: common.MAV_TYPE_QUADROTOR, Autopilot: common.MAV_AUTOPILOT_PX4}, 1, 1), s.link)
	must(err)
	must(v.Await(tb.Context()))
	conn, err := Dial(tb.Context(), s.program.LocalAddr().(*net.UDPAddr))
	must(err)
	s.relay = conn.(net.Conn).LocalAddr()
	relay := Serve(v, conn, nil, func(string) {})
	tb.Cleanup(func() { _ = relay.Close() })
	return s
}

// carry sends a frame, and returns how long it took to come out.
func carry(tb testing.TB, frame []byte, from *net.UDPConn, via net.Addr, to *net.UDPConn) time.Duration {
	var got [300]byte
	start := time.Now()
	_, err := from.WriteTo(frame, via)
	for n := 0; err == nil && !bytes.Equal(got[:n], frame); {
		n, err = to.Read(got[:])
	}
	if err != nil {
		tb.Fatal(err)
	}
	return time.Since(start)
}

func TestSocketsCarryAnyDialectAndHearOnlyTheProgram(t *testing.T) {
	s := newSockets(t)
	for _, conn := range []*net.UDPConn{s.vehicle, s.program} {
		_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	}
	if !s.relay.(*net.UDPAddr).IP.IsLoopback() {
		t.Errorf("the relay is bound to %v", s.relay)
	}
	unknown := []byte{0xfd, 2, 0, 0, 7, 1, 1, 0x10, 0xa4, 0, 5, 6, 0xaa, 0xbb}
	carry(t, unknown, s.vehicle, s.link, s.program)

	unrelated := standin.Frame(&common.MessageSystemTime{TimeBootMs: 666}, 9, 9)
	_, _ = loopback(t).WriteTo(unrelated, s.relay)
	_, _ = s.program.WriteTo(unknown, s.relay)
	for got := make([]byte, 300); !bytes.HasPrefix(got, unknown); {
		if _, err := s.vehicle.Read(got); err != nil || bytes.HasPrefix(got, unrelated) {
			t.Fatalf("the vehicle got %x, %v", got[:20], err)
		}
	}
}

// BenchmarkPassThrough gives the time that the relay adds to a frame, beyond that of one direct hop.
func BenchmarkPassThrough(b *testing.B) {
	s := newSockets(b)
	odometry, telemetry := standin.Frame(&common.MessageOdometry{X: 1, Quality: 1}, 245, 190), standin.Frame(&common.MessageAttitude{Roll: 1}, 1, 1)
	for _, way := range []struct {
		name     string
		frame    []byte
		from, to *net.UDPConn
		via      net.Addr
	}{{"to_vehicle", odometry, s.program, s.vehicle, s.relay}, {"to_program", telemetry, s.vehicle, s.program, s.link}} {
		b.Run(way.name, func(b *testing.B) {
			var direct, relayed []time.Duration
			for b.Loop() {
				time.Sleep(time.Millisecond) // so that each frame has to wake the relay, as in flight
				relayed = append(relayed, carry(b, way.frame, way.from, way.via, way.to))
				direct = append(direct, carry(b, way.frame, way.from, way.to.LocalAddr(), way.to))
			}
			slices.Sort(direct)
			slices.Sort(relayed)
			added := func(percent int) float64 {
				return (relayed[len(relayed)*percent/100] - direct[len(direct)/2]).Seconds() * 1e6
			}
			b.ReportMetric(added(50), "added-p50-µs")
			b.ReportMetric(added(99), "added-p99-µs")
			b.ReportMetric(0, "ns/op")
		})
	}
}
