package follow

import (
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

const (
	// targetEvery is the interval of POSITION_TARGET_LOCAL_NED on a stock companion link.
	targetEvery = 100 * time.Millisecond
	// controlFlagEvery is the interval at which the program is told who flies.
	controlFlagEvery = time.Second
	// controlFlagName is that of the NAMED_VALUE_INT which is 1 while our law flies, and else 0.
	controlFlagName = "flightctl"
)

// flown is what our law last flew. PX4's own reports of its targets stand still meanwhile.
type flown struct {
	at       time.Duration
	attitude flight.Rotation
	throttle float64
	shown    time.Duration // when the position last was

	ours   bool // as the program was last told
	toldAt time.Duration

	text     string // the last that it was told
	warning  bool
	texts    uint16
	sequence uint8 // of the frames that we send in our own name
}

// Report takes each tick that our law flies, to show the program the targets that PX4's own loops would.
func (p *Program) Report(tick *flight.Tick, goal *flight.Target) {
	o, now, sp := &p.downlink, p.vehicle.Clock(), &tick.Setpoint
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flown.at, o.flown.attitude, o.flown.throttle = now, tick.Status.Target, tick.Command.Throttle
	if goal.Hold != flight.HoldPosition {
		o.flown.attitude = goal.Attitude
		return
	}
	if within(targetEvery, o.flown.shown, now) {
		return
	}
	o.flown.shown = now
	o.answer(&common.MessagePositionTargetLocalNed{
		TimeBootMs: uint32(now.Milliseconds()), CoordinateFrame: common.MAV_FRAME_LOCAL_NED,
		X: float32(goal.Position.X), Y: float32(goal.Position.Y), Z: float32(goal.Position.Z),
		Vx: float32(sp.Velocity.X), Vy: float32(sp.Velocity.Y), Vz: float32(sp.Velocity.Z),
		Afx: float32(sp.Accel.X), Afy: float32(sp.Accel.Y), Afz: float32(sp.Accel.Z), Yaw: float32(goal.Yaw), YawRate: float32(sp.YawRate),
	})
}

// Tell sends the program a status text. One that connects later gets the last.
func (p *Program) Tell(text string, warning bool) {
	o := &p.downlink
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flown.text, o.flown.warning = text, warning
	o.resendText()
}

func (o *downlink) resendText() {
	if f := &o.flown; f.text != "" {
		f.texts = max(1, f.texts+1)
		for _, chunk := range mavlink.StatusText(f.text, f.warning, f.texts) {
			o.sendAsSelf(chunk)
		}
	}
}

// flies reports whether our law does.
func (f *flown) flies(now time.Duration) bool { return within(targetEvery, f.at, now) }

// sendControlFlag says who flies, now and then, and when that changes.
func (o *downlink) sendControlFlag(now time.Duration) {
	f := &o.flown
	if ours := f.flies(now); ours != f.ours || !within(controlFlagEvery, f.toldAt, now) && now > 0 {
		f.ours, f.toldAt = ours, now
		m := &common.MessageNamedValueInt{TimeBootMs: uint32(now.Milliseconds()), Name: controlFlagName}
		if ours {
			m.Value = 1
		}
		o.sendAsSelf(m)
	}
}

// sendAsSelf sends a message in our own name.
func (o *downlink) sendAsSelf(msg message.Message) {
	o.out = o.encoder.Append(o.out[:0], msg, o.peer.System, Component, o.flown.sequence)
	o.flown.sequence++
	o.write(o.out)
}
