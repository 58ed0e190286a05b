package reader

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// run is 20 s of a vehicle under power. Its functions of time are zero if nil.
type run struct {
	throttle, lift, roll func(t float64) float64 // shares of a hover's, and rad
	vibration            float64                 // m/s², and a hundredth of it in rad/s
	without              []string                // signals, by the start of their columns' names
	gimbal               bool                    // the accelerometer reads gravity, whatever the attitude
}

func wave(amplitude, hertz float64) func(float64) float64 {
	return func(t float64) float64 { return amplitude * math.Sin(2*math.Pi*hertz*t) }
}

func (r run) csv() []byte {
	const step = 0.005 // s
	header := "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,accel_x,accel_y,accel_z,throttle,airborne,motor1,motor2,motor3,motor4\n"
	for _, name := range r.without {
		header = strings.ReplaceAll(header, ","+name, ",other_"+name)
	}
	at := func(f func(float64) float64, t float64) float64 {
		if f == nil {
			return 0
		}
		return f(t)
	}
	text, random := []byte(header), rand.New(rand.NewPCG(1, 2))
	for i := range 4001 {
		t, noise := step*float64(i), func() float64 { return r.vibration * random.NormFloat64() }
		q, rate := flight.FromEuler(at(r.roll, t), 0, 0), (at(r.roll, t+step)-at(r.roll, t))/step
		throttle := 0.5*(1+at(r.throttle, t)) + 0.002*random.NormFloat64()
		force := r3.Vec{Z: -flight.Gravity * (1 + at(r.lift, t))}
		if r.gimbal {
			force = q.ToBody(force)
		}
		text = fmt.Appendf(text, "%.3f,%g,%g,0,0,%g,%g,0,%g,%g,%g,%[9]g,1,%[9]g,%[9]g,%[9]g,%[9]g\n", t, q.Real, q.Imag,
			rate+noise()/100, noise()/100, noise(), noise()+force.Y, noise()+force.Z, throttle)
	}
	return text
}

func TestARunOnABenchIsNoFlight(t *testing.T) {
	for name, r := range map[string]run{
		"flagged":             {vibration: 0.01},
		"by its throttle":     {vibration: 0.01, without: []string{"airborne"}},
		"by its motors":       {vibration: 0.01, without: []string{"airborne", "throttle"}},
		"shaking":             {vibration: 1.5},
		"with only a gyro":    {vibration: 1, without: []string{"q", "accel"}},
		"swept":               {vibration: 0.5, throttle: wave(0.5, 0.1)},
		"on a gimbal":         {vibration: 1.5, roll: wave(0.15, 0.5), gimbal: true},
		"on a gimbal, slowly": {vibration: 1.5, roll: wave(0.6, 0.15), gimbal: true},
		"swept while rocked":  {vibration: 0.5, throttle: wave(0.3, 0.2), roll: wave(0.05, 1)},
	} {
		if _, info := mustReadAll(t, r.csv()); info.Airborne != 0 || len(info.Flights)+len(info.Free) > 0 || !strings.Contains(fmt.Sprint(info.Warnings), "bench") {
			t.Errorf("%s: airborne for %v, with the warnings %q", name, info.Airborne, info.Warnings)
		}
	}
}

func TestAGentleFlightIsNoRunOnABench(t *testing.T) {
	for name, r := range map[string]run{
		"swaying by a third of a degree": {vibration: 1, roll: wave(0.006, 0.5)},
		"the same with only a gyro":      {vibration: 1, roll: wave(0.006, 0.5), without: []string{"q", "accel"}},
		"straight up and down":           {vibration: 0.01, throttle: wave(0.1, 0.1), lift: wave(0.1, 0.1)},
		"swinging freely":                {vibration: 1.5, roll: wave(0.15, 0.5)},
		"holding still in gusts":         {vibration: 1, roll: wave(0.06, 0.2), gimbal: true},
		"bobbing quickly":                {vibration: 0.01, throttle: wave(0.1, 0.5), lift: wave(0.1, 0.5), roll: wave(0.05, 1)},
	} {
		if _, info := mustReadAll(t, r.csv()); info.Airborne != 20*time.Second || len(info.Free) != 1 {
			t.Errorf("%s: airborne for %v, and free for %v", name, info.Airborne, info.Free)
		}
	}
}
