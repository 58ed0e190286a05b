//go:build unix

package mavlink

import (
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxBatch = 512 // datagrams, so that a flood cannot hold the samples back
	// A caller of readHere has the socket to itself for a lease, and renews it after a poll at the latest.
	longestPoll = 10 * time.Millisecond
	lease       = 2 * longestPoll
)

// socket goes round package net, which would wait to write when the interface
// has stalled, and waits to read on a thread that is not the caller's.
type socket struct {
	raw    syscall.RawConn
	opened time.Time
	leased atomic.Int64 // until this long after opened

	reading sync.Mutex
	buffer  [maxDatagram]byte
}

func (s *socket) open(conn *net.UDPConn) (err error) {
	s.opened = time.Now()
	s.raw, err = conn.SyscallConn()
	return err
}

func (s *socket) leaseLeft() time.Duration {
	return time.Duration(s.leased.Load()) - time.Since(s.opened)
}

func (d *datagrams) run(r receiver) {
	s := &d.socket
	for {
		err := s.raw.Read(func(fd uintptr) bool { return s.leaseLeft() > 0 || d.drain(int(fd), r) == maxBatch })
		if err != nil {
			return
		}
		time.Sleep(s.leaseLeft())
	}
}

// readHere waits for at most timeout, and reads on the caller's own thread.
func (d *datagrams) readHere(r receiver, timeout time.Duration) bool {
	s := &d.socket
	s.leased.Store(int64(time.Since(s.opened) + lease))
	milliseconds := (min(timeout, longestPoll) + time.Millisecond - 1) / time.Millisecond
	return s.raw.Control(func(fd uintptr) {
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(milliseconds)); n > 0 {
			d.drain(int(fd), r)
		}
	}) == nil
}

// drain reads all that is waiting, and returns how many datagrams that was. After
// a stall the socket holds old samples, which must not be flown on the way to the newest.
func (d *datagrams) drain(fd int, r receiver) (count int) {
	s := &d.socket
	s.reading.Lock()
	defer s.reading.Unlock()
	began := time.Now()
	for ; count < maxBatch; count++ {
		n, sender, err := syscall.Recvfrom(fd, s.buffer[:], 0)
		if err != nil {
			break
		}
		from := addrPort(sender)
		d.decoder.scan(s.buffer[:n], n, func(p packet) { r.receive(p, from) })
	}
	if count > 0 {
		r.caughtUp(began)
	}
	return count
}

func (d *datagrams) writerTo(peer netip.AddrPort) func([]byte) error {
	to := sockaddr(peer)
	return func(b []byte) (err error) {
		if closed := d.socket.raw.Control(func(fd uintptr) { err = syscall.Sendto(int(fd), b, 0, to) }); closed != nil {
			return closed
		}
		return err
	}
}

func addrPort(address syscall.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *syscall.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *syscall.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).WithZone(strconv.Itoa(int(a.ZoneId))), uint16(a.Port))
	}
	return netip.AddrPort{}
}

func sockaddr(address netip.AddrPort) syscall.Sockaddr {
	ip, port := address.Addr(), int(address.Port())
	if ip.Is4() {
		return &syscall.SockaddrInet4{Addr: ip.As4(), Port: port}
	}
	zone, _ := strconv.Atoi(ip.Zone()) // as addrPort wrote it
	return &syscall.SockaddrInet6{Addr: ip.As16(), Port: port, ZoneId: uint32(zone)}
}
