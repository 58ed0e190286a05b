package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// pathFlag is the value of a flag that names a file.
type pathFlag struct {
	path  *string
	isNew bool // the file is to be made
}

func pathIn(path *string) pathFlag    { return pathFlag{path, false} }
func newPathIn(path *string) pathFlag { return pathFlag{path, true} }

func (f pathFlag) String() string { return *f.path }
func (f pathFlag) Type() string   { return "file" }

func (f pathFlag) Set(path string) error {
	*f.path = path
	return nil
}

// checkFileFlags refuses an empty name, as an unset shell variable gives: it would
// pass for no flag at all, and the flight would be kept nowhere. It also refuses
// one name for two new files, of which only one could be written.
func checkFileFlags(cmd *cobra.Command) (err error) {
	claimed := map[string]string{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		file, isFile := flag.Value.(pathFlag)
		switch path := flag.Value.String(); {
		case !isFile:
		case path == "":
			err = usagef("--%s is empty: it needs the name of a file", flag.Name)
		case file.isNew:
			whole, _ := filepath.Abs(path) // without a working folder, no file can be made either
			if other, taken := claimed[whole]; taken {
				err = usagef("--%s and --%s both name %s: give each a file of its own", other, flag.Name, path)
			}
			claimed[whole] = flag.Name
		}
	})
	return err
}

// newFile is a file that a flag names, and that will be written when the work is
// done. Nothing is on the disk until then, so a killed command can be run again.
type newFile struct{ flag, path string }

// createNew refuses a path that is taken or cannot be written, before any work is spent on it.
func createNew(flag, path string) (*newFile, error) {
	f := &newFile{flag, path}
	if err := f.claim(); err != nil {
		return nil, err
	}
	return f, os.Remove(path)
}

// claim makes the file, empty, and never overwrites one.
func (f *newFile) claim() error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %s exists, and is never overwritten: choose another name", f.flag, f.path)
	} else if err != nil {
		return fmt.Errorf("%s: %w", f.flag, err)
	}
	return file.Close()
}

// fill writes a file from [createNew]. It gets its name only once it is whole.
func fill(f *newFile, write func(io.Writer) error) error {
	const randomLetters = 8
	draft := filepath.Join(filepath.Dir(f.path), "flightctl-"+rand.Text()[:randomLetters]+".partial")
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	if err := f.claim(); err != nil {
		return fmt.Errorf("%w; what it was to hold is in %s", err, draft)
	}
	return os.Rename(draft, f.path)
}

// requirePlainFile refuses a log that cannot be read twice, such as a pipe. A
// missing one is left for its reader to report.
func requirePlainFile(path string) error {
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file, and this command reads its log more than once: give the path of a saved log", path)
	}
	return nil
}
