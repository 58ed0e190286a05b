package standin

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialect"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

var commonDialect = sync.OnceValue(func() *dialect.ReadWriter {
	rw := &dialect.ReadWriter{Dialect: common.Dialect}
	if err := rw.Initialize(); err != nil {
		panic(err)
	}
	return rw
})

// packet is a message with its sender.
type packet struct {
	system, component uint8
	message           message.Message
	signedAt          uint64
}

// port is one connection, read and written off the vehicle's goroutine.
type port struct {
	in   chan packet
	out  chan []byte
	deaf atomic.Bool
}

// open serves conn until the autopilot stops.
func (a *Autopilot) open(conn io.ReadWriteCloser, key *[32]byte) *port {
	p := &port{in: make(chan packet, 256), out: make(chan []byte, 256)}
	a.wg.Go(func() { p.read(conn, key, a.stop) })
	a.wg.Go(func() {
		for {
			select {
			case b := <-p.out:
				_, _ = conn.Write(b) // an autopilot talks whether or not anyone listens
			case <-a.stop:
				return
			}
		}
	})
	a.wg.Go(func() {
		<-a.stop
		_ = conn.Close()
	})
	return p
}

func (p *port) read(conn io.Reader, key *[32]byte, stop <-chan struct{}) {
	reader := frame.Reader{BufByteReader: bufio.NewReaderSize(conn, 1<<16), DialectRW: commonDialect(), InKey: (*frame.V2Key)(key)}
	for {
		for p.deaf.Load() {
			select {
			case <-stop:
				return
			case <-time.After(Step):
			}
		}
		f, err := reader.Read()
		if errors.As(err, new(frame.ReadError)) {
			continue
		} else if err != nil {
			return
		}
		heard := packet{system: f.GetSystemID(), component: f.GetComponentID(), message: f.GetMessage()}
		if v2, ok := f.(*frame.V2Frame); ok {
			heard.signedAt = v2.SignatureTimestamp
		}
		select {
		case p.in <- heard:
		case <-stop:
			return
		}
	}
}

// write drops b if the transmit buffer is full, as PX4 does.
func (p *port) write(b []byte) {
	select {
	case p.out <- b:
	default:
	}
}

// Frame returns m as one MAVLink 2 frame from the given sender, for [Vehicle.Inject].
func Frame(m message.Message, system, component uint8) []byte {
	return encode(m, system, component, 0, nil)
}

// signer signs frames. Like PX4 it has no date: its timestamps count on from the newest that it has heard.
type signer struct {
	key   frame.V2Key
	stamp uint64 // in 10 µs since 2015
}

func encode(m message.Message, system, component, sequence uint8, s *signer) []byte {
	codec := commonDialect().GetMessage(m.GetID())
	f := &frame.V2Frame{SequenceNumber: sequence, SystemID: system, ComponentID: component, Message: codec.Write(m, true)}
	if s != nil {
		f.IncompatibilityFlag = frame.V2FlagSigned
	}
	f.Checksum = f.GenerateChecksum(codec.CRCExtra())
	if s != nil {
		s.stamp++
		f.SignatureTimestamp = s.stamp
		f.Signature = f.GenerateSignature(&s.key)
	}
	var b bytes.Buffer
	w := frame.Writer{ByteWriter: &b}
	if err := errors.Join(w.Initialize(), w.Write(f)); err != nil {
		panic(err) // only a message outside the dialect can fail
	}
	return b.Bytes()
}
