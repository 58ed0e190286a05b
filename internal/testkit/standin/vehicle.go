package standin

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// Status is what a test can see of a stand-in.
type Status struct {
	Time     time.Duration // since the start; a reboot does not reset it
	Mode     Mode
	Armed    bool
	Landed   bool // as the land detector sees it
	Throttle float64
	Motors   flight.Motors
	Truth    flight.Truth // of its own vehicle

	Modes     []Mode                   // every mode entered
	Commands  []common.MAV_CMD         // every command addressed to it
	Heard     []string                 // every STATUSTEXT chunk sent to it
	Winds     []*common.MessageWindCov // every one sent to it
	Armings   int
	Failsafes int // times that it entered a failsafe
	ParamSets int
	Transfers int           // requests for a log or a file
	StaleRate time.Duration // the longest that it has obeyed one body rate
	// Companion says that it has heard an onboard controller, and will raise an alarm when that stops.
	Companion bool

	OffboardTime time.Duration // spent armed in offboard
	Setpoints    int           // accepted
	BadSetpoints int           // not finite, or out of range
	LastSetpoint time.Duration // when the last one came
	PeakRate     float64       // rad/s, the most that a setpoint asked of one axis
	PeakTilt     float64       // rad, of its own vehicle
	Impact       float64       // m/s, of its own vehicle's hardest touchdown
}

// Origin is where the local frame of a stand-in's own vehicle lies.
var Origin = common.MessageHilGps{Lat: 47e7, Lon: 8e7, Alt: 400e3}

// Sticks are the pilot's, each from −1 to 1 and 0 at the centre.
type Sticks struct{ Roll, Pitch, Yaw, Throttle float64 }

// Vehicle is the inside of a stand-in, for [Config.Script] and [Autopilot.Do].
// Its Status is for reading, and its other fields for writing.
type Vehicle struct {
	Status
	Faults Faults
	// Force, N, and Torque, N·m, push its own vehicle, in the body frame.
	Force, Torque r3.Vec
	Sticks        Sticks
	Kill          bool    // the kill switch
	Terrain       float64 // m above home, as its rangefinder sees it

	cfg     Config
	params  map[string]float64
	rng     *rand.Rand
	body    *sim.Vehicle
	shifted r3.Vec  // m, by which its position has been reset
	turned  float64 // rad, by which the estimator's heading has been reset

	pause, stall time.Duration // on the wall clock, after this step
	toldTruth    common.MessageHilStateQuaternion

	bootedAt, bootsAt time.Duration // when its clock was zero, and when it will talk again

	estimator          estimator
	estimate, reported flight.State
	sampledAt          time.Duration
	magnetometerDue    time.Duration
	busyUntil          time.Duration // with a transfer, and so reading nothing

	offboard           offboardSetpoint
	failsafe, flew     bool
	chosen             Mode // before the failsafe
	latched            bool // the failsafe lasts until a mode is selected
	afterDisarming     Mode
	level              level         // of the loops that run in offboard
	statusAt           time.Duration // when that was last brought up to date
	aliveAt            time.Duration // when the kill switch was last off
	idleSince, movedAt time.Duration
	loops

	streams            []stream
	sequence           uint8
	signer             *signer
	incoming           []delayed[packet]
	outgoing           []delayed[[]byte]
	lastBatch          time.Duration
	pendingTexts       []delayed[common.MessageStatustext]
	lastSentMode       Mode // in the last CURRENT_MODE
	toldAt             time.Duration
	textID             uint16
	groundStationUntil time.Duration // until when a ground station counts as connected
}

func newVehicle(cfg Config) (*Vehicle, error) {
	cfg.SystemID, cfg.Type, cfg.Speed = cmp.Or(cfg.SystemID, 1), cmp.Or(cfg.Type, common.MAV_TYPE_QUADROTOR), cmp.Or(cfg.Speed, 1)
	cfg.Release = cmp.Or(cfg.Release, 17)
	if cfg.Airframe.Mass == 0 {
		var err error
		if cfg.Airframe, err = flight.BuiltIn("x500"); err != nil {
			return nil, err
		}
	}
	v := &Vehicle{
		Status: Status{Mode: Hold, Landed: true}, Faults: cfg.Faults, afterDisarming: Hold,
		cfg: cfg, params: newParams(cfg), rng: rand.New(rand.NewPCG(cfg.Seed, 0x57a4d)), bootedAt: -cfg.Uptime,
	}
	if cfg.Key != nil {
		v.signer = &signer{key: *cfg.Key}
	}
	v.resetStreams()
	if err := v.initLoops(); err != nil {
		return nil, err
	}
	if cfg.HITL || cfg.Simulator != nil {
		return v, nil
	}
	return v, v.initBody()
}

func (v *Vehicle) initBody() (err error) {
	cfg := &v.cfg
	v.body, err = sim.New(sim.Config{
		Airframe: cfg.Airframe, Period: Step, Seed: cfg.Seed,
		Wind:    sim.Wind{Mean: cfg.Wind, Turbulent: cfg.Wind > 0},
		Start:   sim.Start{Height: cfg.Height, Yaw: cfg.Heading, Slope: cfg.Slope},
		Outside: func(time.Duration) (force, torque r3.Vec) { return v.Force, v.Torque },
	})
	if err != nil {
		return err
	}
	v.estimator.aligned, v.estimator.origin = true, Origin
	v.senseOwnBody()
	if cfg.Height > 0 {
		v.Armed, v.Landed, v.flew = true, false, true
		v.hover = flight.ThrustCurve(v.params["THR_MDL_FAC"], cfg.Airframe.HoverSpeed())
	}
	if cfg.Height > 0 && cfg.Indoors {
		v.Mode = Position
	}
	v.holdHere()
	return nil
}

func (v *Vehicle) resetStreams() {
	v.streams = newStreams(seconds(1 / v.params["IMU_INTEG_RATE"]))
	// PX4 does not start HIL on a link of 5,000 bytes a second or less.
	if v.cfg.HITL && (v.cfg.DataRate == 0 || v.cfg.DataRate > 5000) {
		v.stream(actuatorsID).setRate(200)
	}
}

func (v *Vehicle) uptime() time.Duration { return v.Time - v.bootedAt }

func (v *Vehicle) setClock(now time.Duration) { v.Time = max(v.Time, now) }

func (v *Vehicle) senseOwnBody() {
	v.setClock(v.body.Time())
	v.sense(v.body.Sense())
}

func (v *Vehicle) moveOwnBody() {
	v.body.Step(v.Motors)
	truth := v.body.Truth()
	if truth.Grounded && !v.Truth.Grounded {
		v.Impact = max(v.Impact, v.Truth.Velocity.Z)
	}
	v.Truth, v.PeakTilt = truth, max(v.PeakTilt, truth.Attitude.Tilt())
}

// sense makes s the estimate.
func (v *Vehicle) sense(s flight.State) {
	s.Time, s.Resets = v.uptime(), v.estimate.Resets
	s.Attitude, s.Position = flight.FromEuler(0, 0, v.turned).Mul(s.Attitude), r3.Add(s.Position, v.shifted)
	s.Position = r3.Add(s.Position, v.lead(s.Velocity))
	if v.Faults.Overturned {
		s.Attitude, s.Accel = s.Attitude.Mul(flight.FromEuler(math.Pi, 0, 0)), r3.Scale(-1, s.Accel)
	}
	v.estimate, v.sampledAt = s, v.Time
}

// step runs everything that follows a sample, and reports whether the
// controller was sent one.
func (v *Vehicle) step() bool {
	v.runScript()
	v.deliver()
	v.supervise()
	v.control()
	v.report()
	return v.sendStreams()
}

func (v *Vehicle) runScript() {
	if v.cfg.Script != nil {
		v.cfg.Script(v)
	}
}

// ResetHeading makes the estimated heading jump by angle, rad, as when the
// estimator realigns to its magnetometer. Position and velocity do not move.
func (v *Vehicle) ResetHeading(angle float64) {
	v.turned += angle
	v.estimate.Attitude = flight.FromEuler(0, 0, angle).Mul(v.estimate.Attitude)
	v.estimate.Resets++
	v.held.Yaw += angle
}

// ResetPosition makes the estimated position jump by shift, m.
func (v *Vehicle) ResetPosition(shift r3.Vec) {
	v.shifted, v.held.Position = r3.Add(v.shifted, shift), r3.Add(v.held.Position, shift)
	v.estimate.Resets++
}

// Reboot stops the motors, falls silent for a while, and comes back with a new
// clock and the default streams.
func (v *Vehicle) Reboot(silence time.Duration) {
	v.bootedAt, v.bootsAt = v.Time+silence-time.Second, v.Time+silence
	v.Armed, v.Landed, v.failsafe, v.offboard = false, true, false, offboardSetpoint{}
	v.sequence, v.estimate.Resets = 0, 0
	v.enter(Hold)
	v.resetStreams()
}
