package px4

import (
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestTrueRateIsTheSimulatorsButInGazebo(t *testing.T) {
	estimate := flight.State{Time: time.Second, Attitude: flight.Level(), Rate: r3.Vec{X: 2}}
	for gazebo, want := range map[bool]float64{false: 1, true: 2} {
		told := truth{origin: &common.MessageGpsGlobalOrigin{Latitude: 47e7}, gazebo: gazebo}
		told.note(&common.MessageHilStateQuaternion{AttitudeQuaternion: [4]float32{1}, Lat: 47e7, Rollspeed: 1}, &estimate)
		if got := told.at(&estimate); !got.Known || got.Rate.X != want {
			t.Errorf("with gazebo %t: %+v", gazebo, got)
		}
	}
}
