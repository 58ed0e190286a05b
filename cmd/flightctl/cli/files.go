package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// createNew makes the file that a flag names, and never overwrites one.
func createNew(flag, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s: %s exists, and is never overwritten: choose another name", flag, path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return file, nil
}

// fill writes and closes a file from [createNew], and leaves no half-written one behind.
func fill(file *os.File, write func(io.Writer) error) error {
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// discard removes a file from [createNew] that there is nothing to write to.
func discard(file *os.File) error { return errors.Join(file.Close(), os.Remove(file.Name())) }

// requirePlainFile refuses a log that cannot be read twice, such as a pipe. A
// missing one is left for its reader to report.
func requirePlainFile(path string) error {
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file, and this command reads its log more than once: give the path of a saved log", path)
	}
	return nil
}
