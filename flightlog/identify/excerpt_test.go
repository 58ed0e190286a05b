package identify

import (
	"math"
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
)

func TestAnHourIsCutToItsLiveliestMinutes(t *testing.T) {
	const lively = 1000 // s: from here it rocks for half a minute
	c := collector{rate: flight.SignalGyro}
	c.widths[flight.SignalGyro], c.averages[flight.SignalGyro].of = 3, 2
	for at := time.Duration(0); at < time.Hour; at += 10 * time.Millisecond {
		size := 0.1
		if s := at.Seconds(); s >= lively && s < lively+30 {
			size = 1
		}
		c.add(&reader.Sample{Signal: flight.SignalGyro, Time: at, Value: reader.Value{size * math.Sin(6*at.Seconds())}})
		if len(c.chunks) > mostChunks+1 {
			t.Fatalf("%d chunks at %v", len(c.chunks), at)
		}
	}
	kept := &c.joined()[flight.SignalGyro]
	if rocking := kept.latest(lively+30) - kept.latest(lively); rocking != 30*50 || kept.len() > mostChunks*(chunkLength*50+1) {
		t.Errorf("kept %d samples, %d of them of the rocking", kept.len(), rocking)
	}
}
