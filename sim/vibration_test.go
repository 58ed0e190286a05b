package sim

import (
	"math"
	"math/cmplx"
	"testing"
	"time"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// On three public logs of real flights, the accelerometer's RMS from 2 to 25 Hz is 0.04 to
// 0.35 of that above 25 Hz, and half or more of the power above is beyond 70 Hz.
func TestVibrationHasTheSizeAndSpectrumOfRealLogs(t *testing.T) {
	const samples, vehicles = 2048, 60
	var low, middle, high float64
	for n := range uint64(vehicles) {
		a := FleetVehicle(n + 1).World.Airframe
		v := newVibration(&a, n, loggedInterval)
		var speed flight.Motors
		for i := range a.Rotors.Count {
			speed[i] = a.HoverSpeed()
		}
		v.raise(r3.Vec{}, r3.Vec{X: 1, Y: 1, Z: 1}, &speed)
		series := make([]float64, samples)
		for i := range series {
			_, accel := v.advance(&speed)
			series[i] = flight.AxesOf(accel)[n%3]
		}
		for i, c := range fourier.NewFFT(samples).Coefficients(nil, window.Hann(series)) {
			const hannPower = 0.375
			power := 2 * math.Pow(cmplx.Abs(c)/samples, 2) / hannPower / vehicles
			switch hertz := float64(i) / samples / loggedInterval; {
			case hertz < 25:
				low += power
			case hertz < 70:
				middle += power
			default:
				high += power
			}
		}
	}
	t.Logf("RMS below 25 Hz %.2f, to 70 Hz %.2f, above %.2f", math.Sqrt(low), math.Sqrt(middle), math.Sqrt(high))
	near(t, "RMS above 25 Hz", math.Sqrt(middle+high), 1, 0.15)
	near(t, "RMS below it", math.Sqrt(low), 0.15, 0.1)
	near(t, "share beyond 70 Hz", high/(middle+high), 0.7, 0.25)
}

func TestVibrationShakesOnlyTheInertialSensors(t *testing.T) {
	cfg := hovering(t)
	cfg.Period, cfg.Faults = 5*time.Millisecond, []Fault{{Vibration: Vibration{Gyro: 0.1, Accel: 2}}}
	got := spread(t, cfg)
	near(t, "gyro", got.Gyro, 0.1, 0.015)
	near(t, "accelerometer", got.Accel, 2, 0.3)
	near(t, "attitude", got.Attitude, 0, 1e-12)
}
