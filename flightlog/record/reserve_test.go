package record

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

func TestARecordingStopsAtTheReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free atomic.Uint64
		free.Store(501e6)
		diskSpace = func(string) (uint64, uint64, error) { return free.Load(), 32e9, nil }
		defer func() { diskSpace = systemDiskSpace }()
		x500, _ := flight.BuiltIn("x500")
		path, header := filepath.Join(t.TempDir(), "flight.ulg"), Header{Config: controller.Config{Airframe: x500}}
		r, err := Create(path, header)
		if err != nil {
			t.Fatal(err)
		}
		sizeAfter := func(d time.Duration) int64 {
			for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(flight.DefaultPeriod) {
				r.Record(&flight.Tick{})
			}
			stat, _ := os.Stat(path)
			return stat.Size()
		}
		sizeAfter(5 * time.Second)
		free.Store(499e6)
		if at, later := sizeAfter(5*time.Second), sizeAfter(5*time.Second); at < 1e5 || later != at {
			t.Errorf("it has %d bytes, and then %d", at, later)
		}
		if _, second := Create(path+"2", header); !errors.Is(r.Close(), ErrReserve) || !errors.Is(second, ErrReserve) {
			t.Errorf("it ended with %v, and another began with %v", r.Err(), second)
		}
	})
}
