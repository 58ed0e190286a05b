package mavlink

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// TlogVehicle is one of the vehicles in a telemetry log.
type TlogVehicle struct {
	System uint8

	component        uint8
	px4              bool
	beats, accessory bool // it has sent a heartbeat, and not a vehicle's
	// Counts of messages.
	airborne, armed, motion int
}

// TlogVehicles lists the vehicles in a telemetry log, the one that flies most
// first. Gimbals, companions, trackers and ground stations are left out.
func TlogVehicles(stream io.Reader) ([]TlogVehicle, error) {
	r := NewTlogReader(stream, TlogVehicle{})
	senders := map[[2]uint8]*TlogVehicle{}
	for {
		e, err := r.nextEntry()
		if errors.Is(err, io.EOF) {
			return rankVehicles(senders), nil
		} else if err != nil {
			return nil, err
		}
		id := [2]uint8{e.frame.system, e.frame.component}
		if senders[id] == nil {
			senders[id] = &TlogVehicle{System: id[0], component: id[1]}
		}
		senders[id].count(&e.frame)
	}
}

// motionMessages are those that say where a vehicle is or how it moves.
var motionMessages = []message.Message{
	&common.MessageAttitude{}, &common.MessageAttitudeQuaternion{}, &common.MessageRawImu{}, &common.MessageScaledImu{},
	&common.MessageHighresImu{}, &common.MessageLocalPositionNed{}, &common.MessageGlobalPositionInt{},
}

func (v *TlogVehicle) count(p *packet) {
	is := func(m message.Message) bool { return m.GetID() == p.id }
	if slices.ContainsFunc(motionMessages, is) {
		v.motion++
	}
	if !is(&common.MessageHeartbeat{}) && !is(&common.MessageExtendedSysState{}) {
		return
	}
	switch m := p.decode().(type) {
	case *common.MessageHeartbeat:
		v.beats, v.accessory, v.px4 = true, !isVehicle(m, v.component), m.Autopilot == common.MAV_AUTOPILOT_PX4
		if m.BaseMode&common.MAV_MODE_FLAG_SAFETY_ARMED != 0 {
			v.armed++
		}
	case *common.MessageExtendedSysState:
		if m.LandedState > common.MAV_LANDED_STATE_ON_GROUND {
			v.airborne++
		}
	}
}

func rankVehicles(senders map[[2]uint8]*TlogVehicle) (vehicles []TlogVehicle) {
	for _, v := range senders {
		// A short log may hold no heartbeat of its autopilot.
		if v.beats && !v.accessory || !v.beats && v.motion > 0 && v.component == uint8(common.MAV_COMP_ID_AUTOPILOT1) {
			vehicles = append(vehicles, *v)
		}
	}
	slices.SortFunc(vehicles, func(a, b TlogVehicle) int {
		return cmp.Or(min(b.motion, 1)-min(a.motion, 1), min(b.airborne, 1)-min(a.airborne, 1), b.armed-a.armed, b.motion-a.motion,
			cmp.Compare(a.System, b.System), cmp.Compare(a.component, b.component))
	})
	var listed [math.MaxUint8 + 1]bool
	return slices.DeleteFunc(vehicles, func(v TlogVehicle) (again bool) {
		again, listed[v.System] = listed[v.System], true
		return again
	})
}
