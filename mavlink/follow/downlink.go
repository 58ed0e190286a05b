package follow

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"github.com/bluenviron/gomavlib/v3/pkg/x25"

	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

var (
	sampleID    = mavlink.IDOf[common.MessageAttitudeQuaternion]()
	ackID       = mavlink.IDOf[common.MessageCommandAck]()
	pingID      = mavlink.IDOf[common.MessagePing]()
	heartbeatID = mavlink.IDOf[common.MessageHeartbeat]()
	imuID       = mavlink.IDOf[common.MessageHighresImu]()
	actuatorsID = mavlink.IDOf[common.MessageHilActuatorControls]()
)

// downlink gives a program what it would have got from the vehicle without us: not
// the answers to our own questions, and each stream at the program's own rate.
// It writes one frame to a datagram, which is all that MAVROS has room for.
type downlink struct {
	vehicle *px4.Vehicle
	peer    mavlink.Peer
	encoder mavlink.Encoder

	mu              sync.Mutex
	conn            io.Writer
	rates           rates
	rateCheck       rateCheck
	echoes          [32]int64                        // the times in the program's latest TIMESYNC requests
	asked           int                              // how many of those there have been
	next            uint8                            // the autopilot's next sequence number
	skew            uint8                            // added to those numbers, so that what we leave out shows as no loss
	intervalChanges int64                            // the vehicle's count, when the rates were last brought up to date
	beat            common.MessageHeartbeat          // the last that the program got
	unseen          common.HIGHRES_IMU_UPDATED_FLAGS // marked in the frames that it did not get
	localOrigin     localOrigin
	flown           flown
	written         int
	out             []byte
}

func (o *downlink) open(v *px4.Vehicle, conn io.Writer) {
	o.vehicle, o.peer, o.encoder, o.conn, o.rates = v, v.Peer(), mavlink.NewEncoder(v.Key()), conn, newRates()
}

// greet tells a program that has just connected how things stand.
func (o *downlink) greet() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.resendText()
}

// locate returns the local frame's place on the earth, and keeps that up to date.
func (o *downlink) locate() localOrigin {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.localOrigin.refresh(o.vehicle)
	return o.localOrigin
}

func (o *downlink) frames() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written
}

// relay takes a frame from the vehicle's side, and reports whether it was the autopilot's own.
func (o *downlink) relay(f mavlink.Frame) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !sentBy(f, o.peer) {
		o.write(f.Bytes())
		return false
	}
	now := o.vehicle.Clock()
	o.track(f, now)
	o.out = append(o.out[:0], f.Bytes()...)
	o.next = *sequence(o.out) + 1
	due := !o.onlyOurs(f) && o.rates.due(f.ID(), len(o.out), now)
	if amended := o.amend(f, due, now); amended != nil {
		o.out, due = o.encoder.Append(o.out[:0], amended, o.peer.System, o.peer.Component, *sequence(o.out)), true
	}
	if !due {
		o.skew--
		return true
	}
	// PX4 may sign with no key set. With one, the program checks signatures, and sees the gaps.
	if o.vehicle.Key() == nil {
		o.out = renumber(o.out, o.skew)
	}
	o.write(o.out)
	return true
}

// track updates what depends on a frame of the autopilot's.
func (o *downlink) track(f mavlink.Frame, now time.Duration) {
	if intervalChanges := o.vehicle.IntervalChanges(); intervalChanges != o.intervalChanges {
		o.intervalChanges = intervalChanges
		o.setIntervals(o.rates.share(o.vehicle.StreamIntervals()))
	}
	switch f.ID() {
	case originID, homeID:
		o.localOrigin.heard(f.Message())
	case sampleID:
		o.sendControlFlag(now)
		if o.rateCheck.failed(now) {
			o.setIntervals(o.rates.revoke())
		}
	}
}

// amend returns the message that the program is to get in place of a frame, or nil if the frame is to be treated as usual.
func (o *downlink) amend(f mavlink.Frame, due bool, now time.Duration) message.Message {
	if id := f.ID(); id != heartbeatID && id != imuID && (id != attitudeTargetID || !due || !o.flown.flies(now)) {
		return nil
	}
	switch m := f.Message().(type) {
	case *common.MessageHeartbeat:
		// We poll for them, and MAVSDK clears its setpoint at each. So only a change comes early.
		changed := *m != o.beat
		if o.beat = *m; changed && !due {
			return m
		}
	case *common.MessageHighresImu:
		// A new magnetometer or barometer value is marked in one frame only.
		marked, unseen := m.FieldsUpdated, o.unseen|m.FieldsUpdated
		if o.unseen = unseen; due {
			if o.unseen = 0; unseen != marked {
				m.FieldsUpdated = unseen
				return m
			}
		}
	case *common.MessageAttitudeTarget:
		q := o.flown.attitude
		m.Thrust = float32(o.flown.throttle)
		m.TimeBootMs, m.Q = uint32(o.flown.at.Milliseconds()), [4]float32{float32(q.Real), float32(q.Imag), float32(q.Jmag), float32(q.Kmag)}
		return m
	}
	return nil
}

// write has no error to give: a program may start and stop at any time.
func (o *downlink) write(frame []byte) {
	_, _ = o.conn.Write(frame)
	o.written++
}

// onlyOurs reports whether a frame would mislead the program. Scripts take any
// COMMAND_ACK for their own, and MAVSDK and MAVROS any TIMESYNC.
func (o *downlink) onlyOurs(f mavlink.Frame) bool {
	if id := f.ID(); id != ackID && id != pingID && id != timesyncID {
		return id == actuatorsID
	}
	switch m := f.Message().(type) {
	case *common.MessageCommandAck:
		return m.TargetSystem == o.peer.System && m.TargetComponent == Component
	case *common.MessagePing:
		return m.TargetSystem == o.peer.System && m.TargetComponent == Component
	case *common.MessageTimesync:
		// PX4 up to v1.16 leaves the answer's target ids uninitialised.
		return m.Tc1 != 0 && !slices.Contains(o.echoes[:min(o.asked, len(o.echoes))], m.Ts1)
	}
	return false
}

func (o *downlink) expectEcho(f mavlink.Frame) {
	m, ok := f.Message().(*common.MessageTimesync)
	if !ok || m.Tc1 != 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.echoes[o.asked%len(o.echoes)] = m.Ts1
	o.asked++
}

// takeCommand reports whether it has answered a command of the program's in the
// vehicle's place, as it does one that would slow our streams.
func (o *downlink) takeCommand(f mavlink.Frame) bool {
	cmd := command(f)
	if !addressed(o.peer, cmd.TargetSystem, cmd.TargetComponent) {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	switch cmd.Command {
	case common.MAV_CMD_REQUEST_MESSAGE:
		o.rates.request(messageID(cmd.Param1))
		return false
	case common.MAV_CMD_GET_MESSAGE_INTERVAL:
		s := o.rates.shared[messageID(cmd.Param1)]
		if s == nil {
			return false
		}
		interval := int32(min(s.wanted.Microseconds(), math.MaxInt32))
		if s.wanted == never {
			interval = -1
		}
		o.answer(&common.MessageMessageInterval{MessageId: uint16(messageID(cmd.Param1)), IntervalUs: interval})
	case common.MAV_CMD_SET_MESSAGE_INTERVAL:
		granted, changed := o.rates.set(messageID(cmd.Param1), float64(cmd.Param2))
		o.rateCheck.begin(o.vehicle.Clock())
		if !changed {
			return false
		}
		o.setInterval(messageID(cmd.Param1), granted)
	default:
		return false
	}
	system, component := f.Sender()
	o.answer(&common.MessageCommandAck{Command: cmd.Command, Result: common.MAV_RESULT_ACCEPTED, TargetSystem: system, TargetComponent: component})
	return true
}

// command returns either kind of command, with its first two parameters.
func command(f mavlink.Frame) (cmd common.MessageCommandLong) {
	switch m := f.Message().(type) {
	case *common.MessageCommandLong:
		cmd = *m
	case *common.MessageCommandInt:
		cmd = common.MessageCommandLong{TargetSystem: m.TargetSystem, TargetComponent: m.TargetComponent, Command: m.Command, Param1: m.Param1, Param2: m.Param2}
	}
	return cmd
}

func (o *downlink) setIntervals(intervals map[uint32]time.Duration) {
	for id, interval := range intervals {
		o.setInterval(id, interval)
	}
}

func (o *downlink) setInterval(id uint32, interval time.Duration) {
	if interval == never {
		interval = -time.Microsecond
	}
	o.vehicle.SendCommand(px4.IntervalCommand(id, interval))
}

// answer sends a message in the autopilot's name.
func (o *downlink) answer(msg message.Message) {
	o.out = o.encoder.Append(o.out[:0], msg, o.peer.System, o.peer.Component, o.next+o.skew)
	o.skew++
	o.write(o.out)
}

func sentBy(f mavlink.Frame, peer mavlink.Peer) bool {
	system, component := f.Sender()
	return system == peer.System && component == peer.Component
}

func sequence(raw []byte) *uint8 {
	if raw[0] == frame.V1MagicByte {
		return &raw[2]
	}
	return &raw[4]
}

// renumber adds to a frame's sequence number, and drops the signature that this
// would break. The checksum is linear, so it changes by the same for any seed,
// and the seed of a message from another dialect need not be known.
func renumber(raw []byte, by uint8) []byte {
	const (
		flags         = 2  // the byte of the incompatibility flags
		signatureSize = 13 // bytes
	)
	signed := raw[0] == frame.V2MagicByte && raw[flags]&frame.V2FlagSigned != 0
	if signed {
		raw = raw[:len(raw)-signatureSize]
	}
	body, checksum := raw[1:len(raw)-2], raw[len(raw)-2:]
	sum := func() uint16 {
		crc := x25.New()
		crc.Write(body)
		crc.Write([]byte{0})
		return crc.Sum16()
	}
	before := sum()
	*sequence(raw) += by
	if signed {
		raw[flags] &^= frame.V2FlagSigned
	}
	binary.LittleEndian.PutUint16(checksum, binary.LittleEndian.Uint16(checksum)^before^sum())
	return raw
}
