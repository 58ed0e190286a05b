package trace

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
)

// traceOf loads 30 s of CSV at 100 Hz, with no attitude. Its motors idle until 12 s and after 27 s, and are logged at 25 Hz.
func traceOf(t *testing.T, gyro float64) (*Trace, error) {
	t.Helper()
	text := []byte("time,gyro_x,gyro_y,gyro_z,output1,output2,output3,output4,output5,output6\n")
	for k := range 3000 {
		output := 100 + float64(k/4%7)
		if k >= 1200 && k < 2700 {
			output += 500
		}
		text = fmt.Appendf(text, "%g,%g,0,0%s\n", 45+float64(k)/100, gyro*math.Sin(float64(k)/50), strings.Repeat(fmt.Sprint(",", output), 6))
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, reader.Options{})
}

func TestFramesSayWhatIsFreshAndWhenTheVehicleFlies(t *testing.T) {
	logged, err := traceOf(t, 1)
	if err != nil {
		t.Fatal(err)
	}
	var frames, fresh, free int
	err = logged.Frames(flight.SignalGyro, func(f *Frame) {
		if outputs, ok := f.Get(flight.SignalOutputs); !ok || f.Time-outputs.Time > 30*time.Millisecond || f.Free && outputs.Value[5] < 600 {
			t.Fatalf("at %v the outputs are %+v", f.Time, outputs)
		}
		frames++
		if f.Fresh[flight.SignalOutputs] {
			fresh++
		}
		if f.Free {
			free++
		}
	})
	// Of the 15 s under power, the take-off and the landing are left out.
	if err != nil || frames != 3000 || math.Abs(float64(fresh)-750) > 5 || math.Abs(float64(free)-1200) > 25 || logged.Info.Rotors != 6 {
		t.Errorf("%d frames, %d fresh and %d free, of %d rotors: %v", frames, fresh, free, logged.Info.Rotors, err)
	}
}

func TestWrongUnitsAreRefused(t *testing.T) {
	if _, err := traceOf(t, 57); err == nil || !strings.Contains(err.Error(), "degrees") {
		t.Errorf("got %v", err)
	}
}
