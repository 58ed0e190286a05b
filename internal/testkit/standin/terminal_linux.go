package standin

import (
	"io"
	"os"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Terminal returns one end of a raw pseudo-terminal, and the name of the device
// at its other end. Both last until the test ends.
func Terminal(tb testing.TB) (end io.ReadWriteCloser, device string) {
	tb.Helper()
	must := func(err error) {
		if err != nil {
			tb.Fatalf("opening a pseudo-terminal: %v", err)
		}
	}
	master, slave, err := pty.Open()
	must(err)
	defer master.Close()
	_, err = term.MakeRaw(int(slave.Fd()))
	must(err)

	// Close interrupts a read only on a descriptor that does not block.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	must(err)
	must(unix.SetNonblock(fd, true))
	end = os.NewFile(uintptr(fd), master.Name())
	tb.Cleanup(func() { _, _ = end.Close(), slave.Close() })
	return end, slave.Name()
}
