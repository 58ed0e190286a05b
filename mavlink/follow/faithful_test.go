package follow

import (
	"math"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

func TestTheProgramGetsAHeartbeatASecondAndNewsAtOnce(t *testing.T) {
	withRig(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, r *rig) {
		r.second()
		r.Forget()
		time.Sleep(5 * time.Second)
		if beats := standin.Heard[*common.MessageHeartbeat](r.Program); len(beats) != 5 {
			t.Errorf("%d heartbeats in 5 s", len(beats))
		}
		for _, mode := range []standin.Mode{standin.Position, standin.Altitude, standin.Hold} {
			r.SetMode(mode)
			time.Sleep(120 * time.Millisecond)
			if beats := standin.Heard[*common.MessageHeartbeat](r.Program); standin.Mode(beats[len(beats)-1].CustomMode) != mode {
				t.Errorf("it has not heard of %v", mode)
			}
		}
		if r.Lost() > 0 {
			t.Errorf("%d frames seem lost", r.Lost())
		}
	})
}

func TestAThinnedStreamKeepsItsMarks(t *testing.T) {
	withRig(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, r *rig) {
		r.setInterval(&common.MessageHighresImu{}, 28000)
		r.second()
		all, marked := standin.Heard[*common.MessageHighresImu](r.Program), 0
		for _, m := range all {
			if m.FieldsUpdated&common.HIGHRES_IMU_UPDATED_XMAG != 0 {
				marked++
			}
		}
		if !about(len(all), 36) || !about(marked, 10) {
			t.Errorf("%d frames, of which %d have a new magnetometer value", len(all), marked)
		}
	})
}

func TestAskingForTheRateThatAStreamHasCostsNothing(t *testing.T) {
	withRig(t, standin.Config{}, mavlink.Options{Baud: 921600}, func(t *testing.T, r *rig) {
		r.second()
		r.relay.downlink.mu.Lock()
		r.relay.downlink.rates.setBudget(0)
		r.relay.downlink.mu.Unlock()
		r.setInterval(&common.MessageAttitude{}, 10000)
		r.second()
		if got := len(standin.Heard[*common.MessageAttitude](r.Program)); !about(got, 100) {
			t.Errorf("it comes at %d Hz", got)
		}
	})
}

func TestTheProgramIsToldItsOwnInterval(t *testing.T) {
	withRig(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, r *rig) {
		r.Command(common.MAV_CMD_GET_MESSAGE_INTERVAL, float32(sampleID))
		time.Sleep(20 * time.Millisecond)
		if got := standin.Heard[*common.MessageMessageInterval](r.Program); len(got) != 1 || got[0].IntervalUs != 20000 {
			t.Errorf("it was told %+v", got)
		}
	})
}

func TestOnlyASetpointThatIsSafeToKeepIsRepeated(t *testing.T) {
	withRig(t, standin.Config{Params: map[string]float64{lossTimeParameter: 0.2}}, mavlink.Options{}, func(t *testing.T, r *rig) {
		if _, err := r.vehicle.Parameters(t.Context(), lossTimeParameter); err != nil {
			t.Fatal(err)
		}
		kept := func(send func()) time.Duration {
			sent := r.autopilot.Status().Time
			send()
			time.Sleep(2 * time.Second)
			return r.autopilot.Status().LastSetpoint - sent
		}
		if got := kept(func() { r.Send(standin.LocalSetpoint(r3.Vec{})) }); got < 700*time.Millisecond || got > time.Second {
			t.Errorf("a position was kept up for %v", got)
		}
		if got := kept(func() { r.Send(&attitudeTarget{TypeMask: 128}) }); got > 2*standin.Step {
			t.Errorf("a body rate was kept up for %v", got)
		}
	})
}

func TestTheProjectionKeepsDistancesAndBearings(t *testing.T) {
	g := localOrigin{latitude: 60 * flight.Degree, longitude: 179.999 * flight.Degree}
	const arc = 0.01 * flight.Degree
	north, east := g.project(g.latitude+arc, g.longitude), g.project(g.latitude, g.longitude+arc-2*math.Pi)
	if r3.Norm(r3.Sub(north, r3.Vec{X: px4.EarthRadius * arc})) > 1e-3 || math.Abs(east.Y-px4.EarthRadius*arc/2) > 1e-3 || math.Abs(east.X-0.042) > 1e-3 {
		t.Errorf("north is %.3f, and east %.3f", north, east)
	}
}
