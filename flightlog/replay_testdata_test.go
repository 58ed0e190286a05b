package flightlog_test

import (
	"testing"

	"github.com/flightctl/flightctl/flightlog"
)

// After a change that is meant to alter the commands, record these again as testdata/README.md says.
func TestStoredRecordingsReplay(t *testing.T) {
	for _, name := range []string{"sim-attitude.ulg", "px4-sitl.ulg"} {
		if err := flightlog.Verify("../testdata/" + name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
