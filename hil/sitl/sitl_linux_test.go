package sitl

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// fakeTree returns a source tree whose build's px4 is a shell script.
func fakeTree(t *testing.T, script string) string {
	t.Helper()
	tree := t.TempDir()
	bin := filepath.Join(tree, "build", "px4_sitl_default", "bin")
	if err := errors.Join(os.MkdirAll(bin, 0o700), os.WriteFile(filepath.Join(bin, "px4"), []byte("#!/bin/sh\n"+script), 0o700)); err != nil {
		t.Fatal(err)
	}
	return tree
}

func cores(t *testing.T) int {
	t.Helper()
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	return allowed.Count()
}

func TestStartTakesAFreeInstanceAndLeavesNothing(t *testing.T) {
	t.Setenv("PX4_SIM_HOSTNAME", "elsewhere")
	tree := fakeTree(t, `[ "$3" -gt 2 ] || exit 1; echo "$PX4_SYS_AUTOSTART,$PX4_SIM_HOSTNAME,$(nproc), startup script"; exec sleep 60`)
	allCores, procs := cores(t), runtime.GOMAXPROCS(0)
	p, err := Start(Config{Build: tree, Minimal: true})
	if err != nil {
		t.Fatal(err)
	}
	if said := p.ConsoleTail(); p.Instance < 3 || !strings.HasPrefix(said, "10016,,1,") || cores(t) != 1 {
		t.Errorf("instance %d said %q, and we have %d cores", p.Instance, said, cores(t))
	}
	if err := p.Close(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(p.Dir); !errors.Is(err, os.ErrNotExist) || cores(t) != allCores || runtime.GOMAXPROCS(0) != procs {
		t.Errorf("afterwards we have %d cores of %d, and its folder gives %v", cores(t), allCores, err)
	}
}

func TestStartQuotesAPX4ThatExits(t *testing.T) {
	if _, err := Start(Config{Build: fakeTree(t, "echo libgz is missing")}); err == nil || !strings.Contains(err.Error(), "libgz is missing") {
		t.Errorf("error: %v", err)
	}
}
