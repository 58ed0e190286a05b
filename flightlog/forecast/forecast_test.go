package forecast_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flightlog/forecast"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/logtest"
	"github.com/flightctl/flightctl/sim"
)

// autopilotFixture is PX4 SITL's own log of a flight in our simulator's x500.
const autopilotFixture = "../../testdata/px4-sitl-autopilot.ulg"

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits a whole flight")
	}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4g, want %.4g ± %.2g", what, got, want, tolerance)
	}
}

func TestForecastLearnsNothingOnTheGround(t *testing.T) {
	cfg := logtest.FlightOf(t, "attitude", "pid", 5*time.Second)
	if f, err := forecast.Run((logtest.AutopilotLog{Every: 1, Grounded: true}).Of(t, cfg), cfg.Controller); f != nil || !errors.Is(err, trace.ErrNoFlight) {
		t.Errorf("got %v", err)
	}
}

func TestForecastForeseesWind(t *testing.T) {
	skipIfShort(t)
	f := logtest.Succeed(forecast.Run(logtest.Succeed(trace.Load(autopilotFixture, reader.Options{}))(t), logtest.HeaderOf(t).Config))(t)
	if f.Model.Basis[0] != identify.Identified || f.Learner.Foreseen < 0.7 || f.LowPass.Foreseen < 0.7 || f.None.Foreseen != 0 {
		t.Errorf("model %+v, learner %+v, filter %+v, none %+v", f.Model.Basis, f.Learner, f.LowPass, f.None)
	}
	var sum float64
	for _, p := range f.Series {
		sum += r3.Norm2(r3.Sub(p.Disturbance.Vec(), p.Learner.Vec()))
	}
	near(t, "the series' error", math.Sqrt(sum/float64(len(f.Series))), f.Learner.Error, 1e-9)
}

// A knock that nothing announces must be in the target before it is in any prediction.
func TestForecastTakesNothingFromTheFuture(t *testing.T) {
	const knock, torque = 3 * time.Second, 0.2 // N·m
	cfg := logtest.FlightOf(t, "level", "pid", 6*time.Second)
	cfg.Scenario = cfg.Scenario.WithWind(0)
	cfg.Plant = func(world sim.Config) sim.Config {
		world.Outside = func(now time.Duration) (force, moment r3.Vec) {
			if now >= knock {
				moment.X = torque
			}
			return force, moment
		}
		return world
	}
	f := logtest.Succeed(forecast.Run(logtest.AutopilotLog{Every: 1}.Of(t, cfg), controller.Config{Airframe: cfg.Controller.Airframe}))(t)
	size := torque / cfg.Controller.Airframe.Inertia[0]
	var last forecast.ForecastPoint
	for _, p := range f.Series {
		if p.Time <= knock.Seconds()+1e-6 {
			last = p
		}
	}
	near(t, "what came", last.Disturbance[0], size, 0.25*size)
	near(t, "the learner's prediction", last.Learner[0], 0, 0.25*size)
	near(t, "the filter's prediction", last.LowPass[0], 0, 0.25*size)
}

func TestForecastOnPublicLogs(t *testing.T) {
	for file, want := range map[string]string{
		"px4_v1.15.1_quad_brownout.ulg": "", "px4_v1.16.1_quad_local.ulg": "", "px4_v1.15beta_quad_outdoor_tumble.ulg": "",
		"px4_v1.11.2_vtol_ground.ulg": "not a multicopter", "px4_2016_ground_handheld.ulg": "no flight", "apm_quad_dronekit.tlog": "too sparse",
	} {
		logged := logtest.Succeed(trace.Load(logtest.PublicLog(t, file), reader.Options{}))(t)
		f, err := forecast.Run(logged, logtest.HeaderOf(t).Config)
		if want != "" && (err == nil || !strings.Contains(err.Error(), want)) || want == "" && (err != nil || f.Learned == 0 || !(f.Learner.Error > 0)) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
