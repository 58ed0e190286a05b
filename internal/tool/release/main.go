// Command release builds flightctl's archives and their checksums in dist/.
// Run it at the root of a checkout:
//
//	go run ./internal/tool/release [VERSION]
//
// The version is what git describes, unless it is given.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type target struct{ os, arch string }

var targets = []target{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}}

func main() {
	log.SetFlags(0)
	r := release{env: []string{"CGO_ENABLED=0"}, buildFlags: []string{"-trimpath"}}
	var err error
	switch len(os.Args) {
	case 1:
		r.version, err = output(nil, "git", "describe", "--tags", "--always", "--dirty")
	case 2:
		r.version = os.Args[1]
	default:
		err = errors.New("usage: go run ./internal/tool/release [VERSION]")
	}
	if err == nil {
		err = r.write("dist", targets)
	}
	if err != nil {
		log.Fatal("release: ", err)
	}
}

type release struct {
	version    string
	env        []string
	buildFlags []string
}

func (r *release) write(dist string, targets []target) error {
	if !regexp.MustCompile(`^\w[\w.+-]*$`).MatchString(r.version) {
		return fmt.Errorf("%q cannot be part of a file's name: give a version such as v0.1.0", r.version)
	}
	if err := os.MkdirAll(dist, 0o777); err != nil {
		return err
	}
	var sums strings.Builder
	for _, t := range targets {
		name, archive, err := r.archive(t)
		if err == nil {
			err = os.WriteFile(filepath.Join(dist, name), archive, 0o666)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(dist, name))
	}
	return os.WriteFile(filepath.Join(dist, "SHA256SUMS"), []byte(sums.String()), 0o666)
}

func (r *release) archive(t target) (name string, content []byte, err error) {
	stage, err := os.MkdirTemp("", "flightctl-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	name = fmt.Sprintf("flightctl_%s_%s_%s", r.version, t.os, t.arch)
	if err := r.fill(filepath.Join(stage, name), t); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	if t.os == "windows" {
		w := zip.NewWriter(&packed)
		err := errors.Join(w.AddFS(os.DirFS(stage)), w.Close())
		return name + ".zip", packed.Bytes(), err
	}
	err = writeTarball(&packed, os.DirFS(stage))
	return name + ".tar.gz", packed.Bytes(), err
}

func writeTarball(out io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(out)
	w := tar.NewWriter(compressed)
	return errors.Join(w.AddFS(files), w.Close(), compressed.Close())
}

// fill puts the program, its documents and the licences in a new folder.
func (r *release) fill(folder string, t target) error {
	env := append([]string{"GOOS=" + t.os, "GOARCH=" + t.arch}, r.env...)
	build := []string{"build", "-ldflags", "-s -w -X github.com/flightctl/flightctl/cmd/flightctl/cli.version=" + r.version, "-o", folder + string(filepath.Separator)}
	if _, err := output(env, "go", slices.Concat(build, r.buildFlags, []string{"./cmd/flightctl"})...); err != nil {
		return err
	}
	pages, _ := filepath.Glob("*.md") // it fails only on a bad pattern
	for _, path := range append(pages, "LICENSE", "docs", "examples") {
		if err := copyTo(filepath.Join(folder, path), path); err != nil {
			return err
		}
	}
	return copyLicences(filepath.Join(folder, "licences"), env)
}

// copyLicences copies the notices of all that is compiled in, which must go wherever the program goes.
func copyLicences(folder string, env []string) error {
	modules, err := output(env, "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/flightctl")
	if err != nil {
		return err
	}
	goRoot, err := output(env, "go", "env", "GOROOT")
	if err != nil {
		return err
	}
	notice := regexp.MustCompile(`(?i)licen[cs]e|^copying|^notice`)
	for _, module := range slices.Compact(slices.Sorted(strings.SplitSeq(modules+"\ngo "+goRoot, "\n"))) {
		path, dir, _ := strings.Cut(module, " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !notice.MatchString(entry.Name()) {
				continue
			}
			if err := copyTo(filepath.Join(folder, path, entry.Name()), filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyTo copies a file or a folder.
func copyTo(to, from string) error {
	if info, err := os.Stat(from); err == nil && info.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.WriteFile(to, content, 0o666))
}

func output(env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(text)), nil
}
