package record

import (
	"errors"
	"fmt"
	"path/filepath"
)

// ErrReserve says that a disk has only the room left that its computer needs.
var ErrReserve = errors.New("the disk is down to its reserve")

// diskSpace returns the bytes that are free on a folder's disk, and its size. Tests replace it.
var diskSpace = systemDiskSpace

// checkReserve leaves a tenth of the disk that a file is on, or half a gigabyte if that
// is less. A disk that does not say is left to fail on a write.
func checkReserve(path string) error {
	const most = 500e6 // bytes
	free, size, err := diskSpace(filepath.Dir(path))
	if reserve := min(most, size/10); err == nil && free < reserve {
		return fmt.Errorf("%w of %d MB", ErrReserve, reserve/1e6)
	}
	return nil //nolint:nilerr // see above
}
