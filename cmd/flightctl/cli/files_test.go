package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flightctl/flightctl/internal/testkit/logtest"
)

func TestANewFileIsOnDiskOnlyOnceItIsWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	onDisk := func() []string { return logtest.Succeed(filepath.Glob("*"))(t) }
	file := logtest.Succeed(createNew("--output", "out"))(t)
	if left := onDisk(); len(left) > 0 {
		t.Errorf("a kill during the work would leave %q", left)
	}
	if err := fill(file, func(io.Writer) error { return io.ErrShortWrite }); err == nil || len(onDisk()) > 0 {
		t.Errorf("a failed write gave %v, and left %q", err, onDisk())
	}
	write := func(w io.Writer) error {
		if slices.Contains(onDisk(), "out") {
			t.Error("a kill during the writing would block the next run")
		}
		return errors.Join(os.WriteFile("out", []byte("theirs"), 0o600), printJSON(w, "ours"))
	}
	err := fill(file, write)
	if left := onDisk(); err == nil || len(left) != 2 || !strings.Contains(err.Error(), left[0]) || string(logtest.Succeed(os.ReadFile("out"))(t)) != "theirs" {
		t.Errorf("with the name taken meanwhile: %v, and %q are left", err, left)
	}
}
