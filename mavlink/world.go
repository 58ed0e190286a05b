package mavlink

import (
	"io"
	"math"
	"net/netip"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/latest"
)

// Sensors is one step of a simulated vehicle's sensors.
type Sensors struct {
	Time  time.Duration // simulated
	Accel r3.Vec        // specific force, m/s², body
	Rate  r3.Vec        // rad/s, body

	Slow        bool    // the fields below are new in this step
	Field       r3.Vec  // magnetic, gauss, body
	Pressure    float64 // Pa
	Altitude    float64 // m above sea level, by pressure
	Temperature float64 // °C
}

// Fix is one reading of a simulated satellite receiver.
type Fix struct {
	Time                      time.Duration // simulated
	LatitudeDeg, LongitudeDeg float64
	Altitude                  float64 // m above sea level
	Velocity                  r3.Vec  // m/s, world
}

// Pose is one reading of a simulated motion-capture system.
type Pose struct {
	Time     time.Duration // simulated
	Position r3.Vec        // m, world
	Yaw      float64       // rad
}

// Actuators is what an autopilot asks of a simulated vehicle's motors.
type Actuators struct {
	Time   time.Duration // on the autopilot's clock
	Motors flight.Motors // 0 to 1; 0 for a motor that is stopped or not assigned
	Armed  bool
}

// World is a simulator's end of a link: sensors go out and actuators come in.
// On a vehicle's own link, only the newest of each is kept.
type World struct {
	link      transport
	actuators latest.Slot[Actuators]
	done      chan struct{} // closed when reading ends; nil on a vehicle's link
	delays    delayLine
}

// World returns the simulator's end of the vehicle's own link, as in HITL.
func (l *Link) World() *World { return &l.world }

// NewWorld takes over a connection that carries only simulation, such as the one
// that PX4 SITL makes to its simulator.
func NewWorld(conn io.ReadWriteCloser) *World {
	link := newStream(conn, newCodec(nil))
	link.lockstepPeer = true
	w := &World{link: link, actuators: latest.NewSlot[Actuators](), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		w.link.run(w)
		w.actuators.End(io.EOF)
	}()
	return w
}

// Close closes the connection given to [NewWorld]. It leaves a vehicle's link open.
func (w *World) Close() error {
	if w.done == nil {
		return nil
	}
	err := w.link.close()
	<-w.done
	return err
}

// SendSensors sends HIL_SENSOR. It does not wait for the link.
func (w *World) SendSensors(s Sensors) error {
	const (
		inertial = 0x3f   // accelerometer and gyro
		withSlow = 0x1bff // all but the differential pressure
	)
	msg := &common.MessageHilSensor{
		TimeUsec: uint64(s.Time.Microseconds()), FieldsUpdated: inertial,
		Xacc: float32(s.Accel.X), Yacc: float32(s.Accel.Y), Zacc: float32(s.Accel.Z),
		Xgyro: float32(s.Rate.X), Ygyro: float32(s.Rate.Y), Zgyro: float32(s.Rate.Z),
		Xmag: float32(s.Field.X), Ymag: float32(s.Field.Y), Zmag: float32(s.Field.Z),
		AbsPressure: float32(s.Pressure / 100), PressureAlt: float32(s.Altitude), Temperature: float32(s.Temperature),
	}
	if s.Slow {
		msg.FieldsUpdated = withSlow
	}
	return w.send(sensorLane, msg)
}

// SendClock sends a HIL_SENSOR with no new reading, which only moves the clock
// of an autopilot in lockstep. It does not wait for the link.
func (w *World) SendClock(now time.Duration) error {
	return w.send(sensorLane, &common.MessageHilSensor{TimeUsec: uint64(now.Microseconds())})
}

// SendFix sends HIL_GPS, as a good three-dimensional fix. It does not wait for the link.
func (w *World) SendFix(f Fix) error {
	centi := func(x float64) int16 { return int16(math.Round(max(math.MinInt16, min(math.MaxInt16, 100*x)))) }
	course := math.Mod(math.Atan2(f.Velocity.Y, f.Velocity.X)/flight.Degree+360, 360)
	return w.send(fixLane, &common.MessageHilGps{
		TimeUsec: uint64(f.Time.Microseconds()), FixType: 3, SatellitesVisible: 12, Eph: 30, Epv: 40,
		Lat: int32(math.Round(f.LatitudeDeg * 1e7)), Lon: int32(math.Round(f.LongitudeDeg * 1e7)), Alt: int32(math.Round(f.Altitude * 1e3)),
		Vn: centi(f.Velocity.X), Ve: centi(f.Velocity.Y), Vd: centi(f.Velocity.Z),
		Vel: uint16(centi(math.Hypot(f.Velocity.X, f.Velocity.Y))), Cog: uint16(course * 100),
	})
}

// SendPose sends VISION_POSITION_ESTIMATE, whose variance of zero leaves the
// estimator to its own parameters. It does not wait for the link.
func (w *World) SendPose(p Pose) error {
	return w.send(fixLane, &common.MessageVisionPositionEstimate{
		Usec: uint64(p.Time.Microseconds()), X: float32(p.Position.X), Y: float32(p.Position.Y), Z: float32(p.Position.Z), Yaw: float32(p.Yaw),
	})
}

// send queues what goes to SITL, whose clock waits, so that nothing there is stale.
// PX4 designs its gyro filters from its first few samples, and one lost then mistunes them.
func (w *World) send(l lane, msg message.Message) error {
	if w.done != nil {
		l = queuedLane
	}
	return w.link.send(l, msg)
}

// NextActuators returns the newest HIL_ACTUATOR_CONTROLS that has not been
// returned yet. After timeout on the wall clock, which may be zero, it returns
// os.ErrDeadlineExceeded. It returns io.EOF once the link has closed.
func (w *World) NextActuators(timeout time.Duration) (Actuators, error) {
	return w.actuators.Take(timeout)
}

func (w *World) receive(p packet, _ netip.AddrPort) {
	if msg, ok := p.decode().(*common.MessageHilActuatorControls); ok {
		w.actuate(msg)
	}
}

func (*World) caughtUp(time.Time) {}

func (w *World) actuate(msg *common.MessageHilActuatorControls) {
	a := Actuators{Time: time.Duration(msg.TimeUsec) * time.Microsecond, Armed: msg.Mode&common.MAV_MODE_FLAG_SAFETY_ARMED != 0}
	for i := range a.Motors {
		if control := float64(msg.Controls[i]); control > 0 { // false for NaN, which means stopped
			a.Motors[i] = min(control, 1)
		}
	}
	w.actuators.Put(a)
}
