package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestTheProgramInAnArchiveWorksAlone(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it links the whole program, and unpacks it with tar")
	}
	t.Chdir("../../..")
	dist, empty := t.TempDir(), t.TempDir()
	// With the ordinary flags, the build cache serves.
	r := release{version: "v9.8.7"}
	if err := r.write(dist, []target{{runtime.GOOS, runtime.GOARCH}}); err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("flightctl_v9.8.7_%s_%s", runtime.GOOS, runtime.GOARCH)
	read := func(path ...string) []byte {
		content, err := os.ReadFile(filepath.Join(path...))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	if sums := string(read(dist, "SHA256SUMS")); sums != fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(read(dist, name+".tar.gz")), name) {
		t.Errorf("the checksums are %q", sums)
	}
	if _, err := output(nil, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"), "-C", dist); err != nil {
		t.Fatal(err)
	}
	read(dist, name, "LICENSE")
	read(dist, name, "licences/gonum.org/v1/plot/LICENSE")

	program := filepath.Join(empty, "flightctl")
	if err := os.Rename(filepath.Join(dist, name, "flightctl"), program); err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{
		{"--version", "v9.8.7"},
		{"sim --duration 2s --record a.ulg", "completed"},
		{"replay a.ulg", "exactly the recorded commands"},
		{"report a.ulg -o a.png", "RMS attitude error"},
	} {
		cmd := exec.Command(program, strings.Fields(step[0])...)
		cmd.Dir = empty
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), step[1]) {
			t.Errorf("flightctl %s: %v: %s", step[0], err, out)
		}
	}
	read(empty, "a.png")
}
