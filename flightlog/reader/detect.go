package reader

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/flightctl/flightctl/internal/ulog"
	"github.com/flightctl/flightctl/mavlink"
)

// sniffSize is how much of a file is looked at to tell its format.
const sniffSize = 64 << 10

// ArduPilotAdvice says how to get an ArduPilot flight into a form that can be read at full rate.
const ArduPilotAdvice = "export the IMU, ATT and RCOU messages of the DataFlash log to one CSV file, and name their columns in a column map (--columns)"

const readable = "flightctl reads PX4 ULog, MAVLink tlog and CSV"

// foreign lists files that people take for a log that flightctl reads.
var foreign = []struct{ magic, name, remedy string }{
	{"\xa3\x95", "an ArduPilot DataFlash log, or a PX4 sdlog2 log from before ULog", ArduPilotAdvice},
	{"FMT,", "an ArduPilot DataFlash log in text form", ArduPilotAdvice},
	{"ULogEnc", "an encrypted ULog", "decrypt it first"},
	{"H Product:Blackbox", "a Betaflight or INAV blackbox log", "convert it with blackbox_decode, and name its columns in a column map (--columns)"},
	{"#ROSBAG", "a ROS bag", "export it to CSV"},
	{"\x89MCAP", "an MCAP file", "export it to CSV"},
	{"SQLite format 3", "an SQLite database, such as a ROS 2 bag", "export it to CSV"},
	{"MATLAB ", "a MATLAB file", "export it to CSV"},
	{"\x89HDF", "an HDF5 file", "export it to CSV"},
	{"PAR1", "a Parquet file", "export it to CSV"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", "save it as CSV"},
	{"PK\x03\x04", "a zip archive or a spreadsheet workbook", "unpack it, or save it as CSV"},
	{"\x1f\x8b", "a gzip archive", "unpack it first"},
	{"\xfd7zXZ", "an xz archive", "unpack it first"},
	{"\x28\xb5\x2f\xfd", "a zstd archive", "unpack it first"},
	{"version https://git-lfs", "a Git LFS pointer", "fetch the log with git lfs pull"},
}

// Detect tells a file's format from its first bytes.
func Detect(head []byte) (Format, error) {
	if len(head) == 0 {
		return "", errors.New("the file is empty")
	}
	if bytes.HasPrefix(head, []byte(ulog.Magic)) {
		return ULog, nil
	}
	for _, f := range foreign {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return "", fmt.Errorf("this is %s, which flightctl does not read: %s", f.name, f.remedy)
		}
	}
	if bytes.HasPrefix([]byte(ulog.Magic), head) {
		return "", errors.New("this is a ULog cut short in its first bytes")
	}
	if mavlink.IsTlog(head) {
		return Tlog, nil
	}
	// Text has no zero bytes, unless it is UTF-16. Further on, they are damage.
	opening, _, _ := bytes.Cut(head, []byte("\n"))
	utf16 := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	if !utf16 && bytes.ContainsFunc(opening, func(r rune) bool { return r < '\t' }) {
		return "", fmt.Errorf("unknown format, starting with bytes % x (%s)", head[:min(len(head), 8)], readable)
	}
	return CSV, nil
}
