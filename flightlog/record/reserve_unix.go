//go:build unix

package record

import "golang.org/x/sys/unix"

func systemDiskSpace(folder string) (free, size uint64, err error) {
	var disk unix.Statfs_t
	err = unix.Statfs(folder, &disk)
	return disk.Bavail * uint64(disk.Bsize), disk.Blocks * uint64(disk.Bsize), err
}
