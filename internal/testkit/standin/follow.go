package standin

import (
	"bufio"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"
)

// Bypass gives the autopilot a message that did not come on its link, as ROS 2 does over DDS.
// It is read after all that has come on the link so far.
func (v *Vehicle) Bypass(m message.Message) {
	v.incoming = append(v.incoming, delayed[packet]{v.Time, packet{message: m}})
}

// OnBodyRates reports whether the autopilot is obeying body rates.
func (v *Vehicle) OnBodyRates() bool { return v.Armed && v.Mode == Offboard && v.level == rateLevel }

// The ids of a [Program], which are those of MAVROS.
const (
	ProgramSystem    = 1
	ProgramComponent = 191
)

// Program is a user's program for tests, at the other end of the link from the autopilot.
type Program struct {
	conn io.ReadWriteCloser

	mu       sync.Mutex
	sequence uint8
	heard    []message.Message
	lost     int // frames of the autopilot's, by their sequence numbers
}

// NewProgram returns a program, and the other end of its in-memory link.
func NewProgram(tb testing.TB) (*Program, io.ReadWriteCloser) {
	vehicle, program := Pipe()
	return startProgram(tb, program), vehicle
}

// ListenProgram returns a program that listens on a UDP port of the loopback and
// answers whoever last called, and that port's address.
func ListenProgram(tb testing.TB) (*Program, string) {
	tb.Helper()
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		tb.Fatal(err)
	}
	return startProgram(tb, &answering{UDPConn: conn}), conn.LocalAddr().String()
}

type answering struct {
	*net.UDPConn
	mu     sync.Mutex
	caller *net.UDPAddr
}

func (a *answering) Read(b []byte) (int, error) {
	n, caller, err := a.ReadFromUDP(b)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.caller = caller
	return n, err
}

func (a *answering) Write(b []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.WriteToUDP(b, a.caller)
}

func startProgram(tb testing.TB, conn io.ReadWriteCloser) *Program {
	p := &Program{conn: conn}
	var reading sync.WaitGroup
	reading.Go(p.read)
	tb.Cleanup(func() {
		_ = conn.Close()
		reading.Wait()
	})
	return p
}

func (p *Program) read() {
	reader := frame.Reader{BufByteReader: bufio.NewReaderSize(p.conn, 1<<16), DialectRW: commonDialect()}
	var next uint8
	for started := false; ; {
		f, err := reader.Read()
		if errors.As(err, new(frame.ReadError)) {
			continue
		} else if err != nil {
			return
		}
		p.mu.Lock()
		p.heard = append(p.heard, f.GetMessage())
		if f.GetComponentID() == 1 {
			if started {
				p.lost += int(f.GetSequenceNumber() - next)
			}
			started, next = true, f.GetSequenceNumber()+1
		}
		p.mu.Unlock()
	}
}

// Send sends each message as a datagram.
func (p *Program) Send(messages ...message.Message) {
	for _, m := range messages {
		p.mu.Lock()
		b := encode(m, ProgramSystem, ProgramComponent, p.sequence, nil)
		p.sequence++
		p.mu.Unlock()
		p.SendBytes(b)
	}
}

// SendBytes sends a datagram as it is.
func (p *Program) SendBytes(b []byte) { _, _ = p.conn.Write(b) }

// Command sends a command to autopilot 1.
func (p *Program) Command(command common.MAV_CMD, params ...float32) {
	params = append(params, 0, 0, 0)
	p.Send(&common.MessageCommandLong{TargetSystem: 1, TargetComponent: 1, Command: command, Param1: params[0], Param2: params[1], Param3: params[2]})
}

// SetMode asks for a mode.
func (p *Program) SetMode(m Mode) {
	p.Command(common.MAV_CMD_DO_SET_MODE, float32(common.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED), float32(uint8(m>>16)), float32(m>>24))
}

// Stream sends a setpoint every period, for a time. It gives setpoint the seconds since it began.
func (p *Program) Stream(period, length time.Duration, setpoint func(t float64) message.Message) {
	for t := time.Duration(0); t < length; t += period {
		p.Send(setpoint(t.Seconds()))
		time.Sleep(period)
	}
}

// Lost returns how many of the autopilot's frames seem to be missing.
func (p *Program) Lost() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lost
}

// Forget empties what [Heard] returns.
func (p *Program) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard = nil
}

// Heard returns the messages of one type that a program has received.
func Heard[M message.Message](p *Program) (all []M) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.heard {
		if typed, ok := m.(M); ok {
			all = append(all, typed)
		}
	}
	return all
}

// Texts returns the status texts that a program has received, with their chunks joined.
func (p *Program) Texts() string {
	var all strings.Builder
	for _, m := range Heard[*common.MessageStatustext](p) {
		if m.ChunkSeq == 0 {
			all.WriteByte('\n')
		}
		all.WriteString(m.Text)
	}
	return all.String()
}

// Free leaves a vector of a [LocalSetpoint] out.
func Free() r3.Vec { return r3.Vec{X: math.NaN(), Y: math.NaN(), Z: math.NaN()} }

// LocalSetpoint returns a setpoint that faces north, from a position and as many
// of its velocity and acceleration as are given.
func LocalSetpoint(vectors ...r3.Vec) *common.MessageSetPositionTargetLocalNed {
	m := &common.MessageSetPositionTargetLocalNed{
		TargetSystem: 1, TargetComponent: 1, CoordinateFrame: common.MAV_FRAME_LOCAL_NED, TypeMask: common.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE,
	}
	var values []float64
	for _, v := range slices.Concat(vectors, []r3.Vec{Free(), Free()}) {
		values = append(values, v.X, v.Y, v.Z)
	}
	for bit, field := range []*float32{&m.X, &m.Y, &m.Z, &m.Vx, &m.Vy, &m.Vz, &m.Afx, &m.Afy, &m.Afz} {
		if math.IsNaN(values[bit]) {
			m.TypeMask |= 1 << bit
		} else {
			*field = float32(values[bit])
		}
	}
	return m
}
