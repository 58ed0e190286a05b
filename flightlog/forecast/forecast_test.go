package forecast_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/forecast"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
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
	f := logtest.Succeed(everyPoint(t).Run(logtest.Succeed(trace.Load(autopilotFixture, reader.Options{}))(t)))(t)
	if f.Model.Basis[0] != identify.Identified || f.Learner.Foreseen < 0.7 || f.LowPass.Foreseen < 0.7 || f.None.Foreseen != 0 {
		t.Errorf("model %+v, learner %+v, filter %+v, none %+v", f.Model.Basis, f.Learner, f.LowPass, f.None)
	}
	for _, q := range f.Quantities() {
		var learner, filter float64
		for _, p := range q.Series {
			learner += r3.Norm2(r3.Sub(p.Disturbance.Vec(), p.Learner.Vec())) / float64(len(q.Series))
			filter += r3.Norm2(r3.Sub(p.Disturbance.Vec(), p.LowPass.Vec())) / float64(len(q.Series))
		}
		near(t, "the learner's error in the series of the "+q.Name, math.Sqrt(learner), q.Learner.Error, 1e-9)
		near(t, "the filter's error in the series of the "+q.Name, math.Sqrt(filter), q.LowPass.Error, 1e-9)
	}
	if ratio := f.Force.Learner.Error / f.Force.LowPass.Error; ratio > 1 {
		t.Errorf("the learner has %.2f of the filter's error in the force", ratio)
	}
}

func everyPoint(t *testing.T) forecast.Options {
	return forecast.Options{Airframe: logtest.HeaderOf(t).Config.Airframe, Points: math.MaxInt}
}

// tableOf writes ticks as a CSV log of the signals that keep lets through.
func tableOf(t *testing.T, ticks []flight.Tick, keep func(flight.Signal) bool) *trace.Trace {
	t.Helper()
	header, rows := []string{"time"}, strings.Builder{}
	for i := range ticks {
		s, c := &ticks[i].State, &ticks[i].Command
		fmt.Fprint(&rows, "\n", s.Time.Seconds())
		for _, column := range []struct {
			flight.Signal
			values []float64
		}{
			{flight.SignalAttitude, []float64{s.Attitude.Real, s.Attitude.Imag, s.Attitude.Jmag, s.Attitude.Kmag}},
			{flight.SignalGyro, new(flight.AxesOf(s.Rate))[:]}, {flight.SignalAccel, new(flight.AxesOf(s.Accel))[:]},
			{flight.SignalVelocity, new(flight.AxesOf(s.Velocity))[:]}, {flight.SignalAirborne, []float64{1}},
			{flight.SignalTorque, new(flight.AxesOf(c.Torque))[:]}, {flight.SignalThrust, []float64{c.Thrust}},
			{flight.SignalMotors, c.Motors[:4]},
		} {
			if !keep(column.Signal) {
				continue
			}
			if i == 0 {
				header = append(header, column.Spec().Columns[:len(column.values)]...)
			}
			for _, v := range column.values {
				fmt.Fprintf(&rows, ",%.7g", v)
			}
		}
	}
	path := filepath.Join(t.TempDir(), "flight.csv")
	if err := os.WriteFile(path, []byte(strings.Join(header, ",")+rows.String()+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return logtest.Succeed(trace.Load(path, reader.Options{}))(t)
}

func TestForecastFromWhateverALogHas(t *testing.T) {
	skipIfShort(t)
	flown := logtest.FlightOf(t, "figure8", "pid", 14*time.Second)
	ticks := logtest.TicksOf(t, flown)
	without := func(signals ...flight.Signal) *trace.Trace {
		return tableOf(t, ticks, func(s flight.Signal) bool { return !slices.Contains(signals, s) })
	}
	flown.Controller.Output = flight.BodyRates
	for name, c := range map[string]struct {
		log   *trace.Trace
		force bool
	}{
		"motor commands":   {without(flight.SignalTorque, flight.SignalThrust), true},
		"rate commands":    {logtest.Succeed(trace.Load(logtest.RecordingOf(t, flown), reader.Options{}))(t), true},
		"no attitude":      {without(flight.SignalAttitude, flight.SignalVelocity), true},
		"no accelerometer": {without(flight.SignalAccel), false},
	} {
		f, err := forecast.Options{Airframe: flown.Controller.Airframe}.Run(c.log)
		switch {
		case err != nil:
			t.Errorf("%s: %v", name, err)
		case !(f.Learner.Error < 1.15*f.LowPass.Error && f.Learner.Foreseen > 0.5) || f.Series != nil:
			t.Errorf("%s: in the moment, the learner has %+v and the filter %+v", name, f.Learner, f.LowPass)
		case (f.Force != nil) != c.force || c.force && !(f.Force.Learner.Error < 1.15*f.Force.LowPass.Error):
			t.Errorf("%s: in the force, %+v", name, f.Force)
		}
	}
}

func TestScramblingTheFutureChangesNoEarlierPrediction(t *testing.T) {
	skipIfShort(t)
	ticks, all := logtest.TicksOf(t, logtest.FlightOf(t, "attitude", "pid", 12*time.Second)), func(flight.Signal) bool { return true }
	const cut = 1500 // ticks
	options := everyPoint(t)
	clean := logtest.Succeed(options.Run(tableOf(t, ticks, all)))(t)

	rng := rand.New(rand.NewPCG(1, 1))
	noisy := func(v r3.Vec, size float64) r3.Vec {
		return flight.AddScaled(v, size, r3.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()})
	}
	for i := cut + 1; i < len(ticks); i++ {
		s := &ticks[i].State
		s.Attitude = s.Attitude.Mul(flight.Exp(noisy(r3.Vec{}, 0.002)))
		s.Rate, s.Accel, s.Velocity = noisy(s.Rate, 0.05), noisy(s.Accel, 1), noisy(s.Velocity, 0.1)
		ticks[i].Command = ticks[rng.IntN(len(ticks))].Command
	}
	options.Model = clean.Model // it is fitted to the whole log, and serves every predictor alike
	scrambled := logtest.Succeed(options.Run(tableOf(t, ticks, all)))(t).Quantities()
	for k, q := range clean.Quantities() {
		var earlier, later int
		for i, p := range q.Series[:min(len(q.Series), len(scrambled[k].Series))] {
			other := scrambled[k].Series[i]
			switch same := p.Learner == other.Learner && p.Linear == other.Linear; {
			case p.Time > ticks[cut].State.Time.Seconds()+1e-6:
				later++
				if same {
					t.Fatalf("the %s predicted at %g s takes nothing from its own sample", q.Name, p.Time)
				}
			case same:
				earlier++
			default:
				t.Fatalf("the %s predicted at %g s changed with what came later", q.Name, p.Time)
			}
		}
		if earlier < 500 || later < 500 {
			t.Errorf("%d predictions of the %s came before the cut, and %d after", earlier, q.Name, later)
		}
	}
}

// A knock that nothing announces must be in the target before it is in any prediction.
func TestForecastTakesNothingFromTheFuture(t *testing.T) {
	const knock, torque = 3 * time.Second, 0.2 // N·m
	cfg := logtest.FlightOf(t, "level", "pd", 6*time.Second)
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
	f := logtest.Succeed(everyPoint(t).Run(logtest.AutopilotLog{Every: 1}.Of(t, cfg)))(t)
	size := torque / cfg.Controller.Airframe.Inertia[0]
	var last forecast.Point
	for _, p := range f.Series {
		if p.Time <= knock.Seconds()+1e-6 {
			last = p
		}
	}
	// The knock spoils the fit of the actuators, which then overstates it.
	near(t, "what came", last.Disturbance[0], 1.5*size, 0.75*size)
	near(t, "the learner's prediction", last.Learner[0], 0, 0.25*size)
	near(t, "the filter's prediction", last.LowPass[0], 0, 0.25*size)
}

func TestForecastBeatsTheFilterOnARealFlight(t *testing.T) {
	skipIfShort(t)
	columns := logtest.Succeed(reader.LoadColumnMap("../../docs/columns/nanobench.toml"))(t)
	logged := logtest.Succeed(trace.Load(logtest.PublicLog(t, "crazyflie_nanobench_circle_fast.csv"), reader.Options{Columns: columns}))(t)
	f := logtest.Succeed(forecast.Run(logged, logtest.HeaderOf(t).Config))(t)
	if force, moment := f.Force.Learner.Error/f.Force.LowPass.Error, f.Learner.Error/f.LowPass.Error; force > 0.85 || moment > 1.05 {
		t.Errorf("the learner has %.2f of the filter's error in the force, and %.2f in the moment", force, moment)
	}
}

func TestForecastOnPublicLogs(t *testing.T) {
	skipIfShort(t)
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
