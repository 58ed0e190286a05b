package record

import "golang.org/x/sys/windows"

func systemDiskSpace(folder string) (free, size uint64, err error) {
	name, err := windows.UTF16PtrFromString(folder)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, &size, nil)
	}
	return free, size, err
}
