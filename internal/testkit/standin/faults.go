package standin

import (
	"math"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Faults says what is wrong now. A script may change it at any step. Chances
// are per frame, from 0 to 1, and are drawn from the stand-in's seed.
type Faults struct {
	// Of the link, in both directions.
	Loss   float64       // chance that a frame is lost
	Delay  time.Duration // each way, on the vehicle's clock
	Silent bool          // nothing gets through

	// Of what the autopilot sends.
	Reorder float64       // chance that a frame is overtaken by those of the next step
	Repeat  float64       // chance that a frame comes again two steps later
	Corrupt float64       // chance that one of a frame's bytes is changed
	Batch   time.Duration // frames are gathered for this long and written at once
	Slow    float64       // streams are this many times slower than was asked

	// Routed drops replies whose target is not on the link, as a router does.
	Routed bool

	// Deaf stops reading the link, so that the other end's buffers fill.
	Deaf bool

	// Of the samples that are reported. The autopilot's own loops see the true ones.
	NaN        bool    // attitude, rates and acceleration are not numbers
	Frozen     bool    // they keep their values while their time advances
	GyroClip   float64 // rad/s: rates are clipped to this, if it is not zero
	ClimbError float64 // m/s: the climb rate reads this much too high

	PositionUncertainty float64 // m, that the estimator reports
	VelocityUncertainty float64 // m/s, likewise
	NoPosition          bool    // the horizontal estimate is invalid, yet still streamed
	NoHeight            bool    // the vertical one is too
	FaultBit            bool    // the estimator has noticed something, such as clipping, and carries on
	// RejectsHeading and RejectsPosition say that the estimator rejects those readings.
	RejectsHeading, RejectsPosition bool
	NoPilot                         bool // there are no sticks, so the manual modes are refused
	SaysLanded                      bool // the landed flag is set in flight

	// Overturned stops its own vehicle's motors, and has the estimate say that it lies on its back.
	Overturned bool

	// Preflight, if not empty, is a failing check that prevents arming.
	Preflight string
	// Ignore lists commands that are acknowledged as accepted and not carried out.
	Ignore []common.MAV_CMD

	NoActuators   bool // HITL: HIL_ACTUATOR_CONTROLS is not sent
	ZeroActuators bool // no motor is assigned to an output, so all controls are zero
}

// delayed is something on its way along the link.
type delayed[T any] struct {
	due  time.Duration // on the link's clock, which a reboot does not reset
	item T
}

// takeDue removes from queue what is due, and calls f on each in order.
func takeDue[T any](queue *[]delayed[T], now time.Duration, f func(T)) {
	for i := 0; i < len(*queue); {
		if d := (*queue)[i]; d.due <= now {
			*queue = slices.Delete(*queue, i, i+1)
			f(d.item)
		} else {
			i++
		}
	}
}

func (v *Vehicle) chance(p float64) bool { return p > 0 && v.rng.Float64() < p }

func (v *Vehicle) lost() bool {
	return v.Faults.Silent || v.Time < v.bootsAt || v.chance(v.Faults.Loss)
}

// arrive puts a packet from the controller on the link.
func (v *Vehicle) arrive(p packet) {
	if !v.lost() {
		v.incoming = append(v.incoming, delayed[packet]{v.Time + v.Faults.Delay, p})
	}
}

func (v *Vehicle) deliver() {
	if v.Time >= v.busyUntil {
		takeDue(&v.incoming, v.Time, v.receive)
	}
}

// send puts a message from the autopilot on the link.
func (v *Vehicle) send(m message.Message) {
	b := encode(m, v.cfg.SystemID, 1, v.sequence, v.signer)
	v.sequence++
	if v.lost() {
		return
	}
	due := v.Time + v.Faults.Delay
	if v.chance(v.Faults.Repeat) {
		v.outgoing = append(v.outgoing, delayed[[]byte]{due + 2*Step, slices.Clone(b)})
	}
	if v.chance(v.Faults.Reorder) {
		due += 2 * Step
	}
	if v.chance(v.Faults.Corrupt) {
		b[v.rng.IntN(len(b))] ^= byte(1 + v.rng.IntN(255))
	}
	v.outgoing = append(v.outgoing, delayed[[]byte]{due, b})
}

// Inject puts bytes on the link as they are: another system's [Frame], half of
// one, or noise.
func (v *Vehicle) Inject(b []byte) { v.outgoing = append(v.outgoing, delayed[[]byte]{v.Time, b}) }

// transmit writes what is due, a frame at a time unless frames are batched.
func (v *Vehicle) transmit(link *port) {
	if v.Faults.Batch == 0 {
		takeDue(&v.outgoing, v.Time, link.write)
	} else if v.Time-v.lastBatch >= v.Faults.Batch {
		var batch []byte
		takeDue(&v.outgoing, v.Time, func(b []byte) { batch = append(batch, b...) })
		v.lastBatch = v.Time
		if len(batch) > 0 {
			link.write(batch)
		}
	}
}

// report updates the sample that is streamed, as the faults leave it.
func (v *Vehicle) report() {
	s := v.estimate
	s.Velocity.Z -= v.Faults.ClimbError
	switch nan := math.NaN(); {
	case v.Faults.NaN:
		s.Attitude = flight.Rotation{Real: nan, Imag: nan, Jmag: nan, Kmag: nan}
		s.Rate, s.Accel = r3.Vec{X: nan, Y: nan, Z: nan}, r3.Vec{X: nan, Y: nan, Z: nan}
	case v.Faults.Frozen:
		s.Attitude, s.Rate, s.Accel = v.reported.Attitude, v.reported.Rate, v.reported.Accel
	case v.Faults.GyroClip > 0:
		limit := v.Faults.GyroClip
		s.Rate = r3.Vec{X: clamp(s.Rate.X, limit), Y: clamp(s.Rate.Y, limit), Z: clamp(s.Rate.Z, limit)}
	}
	v.reported = s
}

func clamp(x, limit float64) float64 { return max(-limit, min(limit, x)) }
