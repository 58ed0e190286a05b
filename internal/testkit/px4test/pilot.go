package px4test

import (
	"math"
	"sync"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// PilotStartup holds the commands of PX4's shell that a [Pilot] needs.
const PilotStartup = "param set MC_AT_EN 1\nparam set MC_AT_APPLY 2\nparam set NAV_DLL_ACT 0\nparam set COM_RCL_EXCEPT 7\nparam set MIS_TAKEOFF_ALT 10\n"

const (
	takeoffMode = px4.Mode(4<<16 | 2<<24)
	missionMode = px4.Mode(4<<16 | 4<<24)
)

// square is the mission, in m north and east of the estimator's origin.
var square = [][2]float64{{30, 0}, {30, 30}, {0, 30}, {0, 0}}

// Pilot flies a simulated PX4 in its own modes, as a ground station would.
type Pilot struct {
	tb      testing.TB
	vehicle *px4.Vehicle
	origin  mavlink.Fix
	truth   func() (flight.Truth, time.Duration) // in the estimator's frame, and its time on PX4's clock

	mu                sync.Mutex
	squares, samples  float64 // of the true position's distance from PX4's setpoint
	uploaded, arrived bool    // of the mission
	autotune          common.MessageCommandAck
}

// NewPilot takes a vehicle that is ready to arm.
func NewPilot(tb testing.TB, v *px4.Vehicle, truth func() (flight.Truth, time.Duration)) *Pilot {
	p := &Pilot{tb: tb, vehicle: v, truth: truth}
	var err error
	p.origin, err = v.Origin(tb.Context())
	p.must(err)
	v.Tap(p.receive)
	p.must(v.Stream(tb.Context(), mavlink.IDOf[common.MessagePositionTargetLocalNed](), 40*time.Millisecond))
	return p
}

func (p *Pilot) must(err error) {
	if p.tb.Helper(); err != nil {
		p.tb.Fatal(err)
	}
}

func (p *Pilot) receive(frame mavlink.Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch m := frame.Message().(type) {
	case *common.MessagePositionTargetLocalNed:
		truth, at := p.truth()
		position := flight.AddScaled(truth.Position, float64(m.TimeBootMs)/1e3-at.Seconds(), truth.Velocity)
		if miss := r3.Norm2(r3.Sub(position, r3.Vec{X: float64(m.X), Y: float64(m.Y), Z: float64(m.Z)})); !math.IsNaN(miss) {
			p.squares, p.samples = p.squares+miss, p.samples+1
		}
	case *common.MessageMissionRequestInt:
		p.sendWaypoint(m.Seq)
	case *common.MessageMissionRequest:
		p.sendWaypoint(m.Seq)
	case *common.MessageMissionAck:
		p.uploaded = m.Type == common.MAV_MISSION_ACCEPTED
	case *common.MessageMissionItemReached:
		p.arrived = int(m.Seq) == len(square)-1
	case *common.MessageCommandAck:
		if m.Command == common.MAV_CMD_DO_AUTOTUNE_ENABLE {
			p.autotune.Result, p.autotune.Progress = m.Result, max(p.autotune.Progress, m.Progress)
		}
	}
}

func (p *Pilot) sendWaypoint(i uint16) {
	const (
		perDegree = 111_195 // m, along a meridian
		height    = 10      // m
	)
	north, east := square[i][0]/perDegree, square[i][1]/perDegree/math.Cos(p.origin.LatitudeDeg*flight.Degree)
	go p.vehicle.SendMessage(&common.MessageMissionItemInt{
		TargetSystem: p.vehicle.Status().System, TargetComponent: 1, Seq: i, Autocontinue: 1,
		Frame: common.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT, Command: common.MAV_CMD_NAV_WAYPOINT, Param4: float32(math.NaN()),
		X: int32(1e7 * (p.origin.LatitudeDeg + north)), Y: int32(1e7 * (p.origin.LongitudeDeg + east)), Z: height,
	})
}

// await reports whether a flag was set within a time on PX4's clock.
func (p *Pilot) await(limit time.Duration, flag *bool) bool {
	set, err := p.vehicle.Watch(p.tb.Context(), limit, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return *flag
	})
	p.must(err)
	return set
}

func (p *Pilot) sleep(d time.Duration) { p.must(p.vehicle.Sleep(p.tb.Context(), d)) }

func (p *Pilot) takeOff() {
	ctx, v := p.tb.Context(), p.vehicle
	p.must(v.SetMode(ctx, takeoffMode))
	p.must(v.Arm(ctx, takeoffMode))
	if held, err := v.Wait(ctx, 40*time.Second, func(s px4.Status) bool { return s.Mode == px4.Hold }); !held {
		p.tb.Fatal("no take-off: ", v.Warnings(), err)
	}
}

// ModeErrors are true errors of position, m RMS, and the motors' heat as in [flight.Truth], per second.
type ModeErrors [4]float64

// Places in [ModeErrors].
const (
	HoldError = iota
	HoldHeat
	MissionError
	MissionHeat
)

// Over returns the ratios to others.
func (e ModeErrors) Over(others ModeErrors) ModeErrors {
	for i := range e {
		e[i] /= others[i]
	}
	return e
}

// HoldAndMission takes off, holds for 25 s, and flies a square of 30 m. It calls settled shortly before it starts to measure.
func (p *Pilot) HoldAndMission(settled func()) (e ModeErrors) {
	for try := 0; try < 5 && !p.await(time.Millisecond, &p.uploaded); try++ {
		p.vehicle.SendMessage(&common.MessageMissionCount{TargetSystem: p.vehicle.Status().System, TargetComponent: 1, Count: uint16(len(square))})
		p.await(3*time.Second, &p.uploaded)
	}
	if !p.await(time.Second, &p.uploaded) {
		p.tb.Fatal("PX4 did not take the mission: ", p.vehicle.Warnings())
	}
	p.takeOff()
	p.sleep(8 * time.Second)
	settled()
	p.sleep(4 * time.Second)
	e[HoldError], e[HoldHeat] = p.measure(func() { p.sleep(25 * time.Second) })
	p.must(p.vehicle.SetMode(p.tb.Context(), missionMode))
	e[MissionError], e[MissionHeat] = p.measure(func() {
		if !p.await(90*time.Second, &p.arrived) {
			p.tb.Fatal("the mission did not end: ", p.vehicle.Status().Mode, p.vehicle.Warnings())
		}
	})
	return e
}

func (p *Pilot) measure(fly func()) (miss, heat float64) {
	p.mu.Lock()
	p.squares, p.samples = 0, 0
	p.mu.Unlock()
	before, from := p.truth()
	fly()
	after, until := p.truth()
	p.mu.Lock()
	defer p.mu.Unlock()
	return math.Sqrt(p.squares / p.samples), (after.Heat - before.Heat) / (until - from).Seconds()
}

// Autotune takes off and runs PX4's. It returns the gains, or nil and how far it came, in per cent.
func (p *Pilot) Autotune() (tune map[string]float64, progress uint8) {
	const finished = 100
	p.takeOff()
	p.sleep(2 * time.Second)
	var ack common.MessageCommandAck
	for try := 0; try < 120 && ack.Progress < finished && ack.Result != common.MAV_RESULT_FAILED; try++ {
		p.vehicle.SendCommand(mavlink.Command{Command: common.MAV_CMD_DO_AUTOTUNE_ENABLE, Param1: 1})
		p.sleep(time.Second)
		p.mu.Lock()
		ack = p.autotune
		p.mu.Unlock()
	}
	if ack.Progress < finished || ack.Result == common.MAV_RESULT_FAILED {
		return nil, ack.Progress
	}
	var names []string
	for _, axis := range []string{"MC_ROLL", "MC_PITCH", "MC_YAW"} {
		names = append(names, axis+"RATE_P", axis+"RATE_I", axis+"RATE_D", axis+"RATE_K", axis+"_P")
	}
	tune, err := p.vehicle.Parameters(p.tb.Context(), names...)
	p.must(err)
	return tune, finished
}
