package identify

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify/pem"
)

// Drag is 0.1 a second on a heavy lifter, and 0.4 on a Crazyflie.
var (
	dragPrior  = pem.Prior{Centre: 0.25, Deviation: 0.6, Log: true}
	dragErrors = errorModel{model: 0.2, identified: 0.35, rough: 0.8}
)

// drag relates the sideways accelerometer to the velocity, in a steady wind that it also finds.
func (v *vehicle) drag() Estimate {
	const (
		block      = 0.5 // s, over which vibration averages out
		gust       = 4   // blocks that share one gust
		leastSpeed = 0.3 // m/s, RMS about the mean: in a hover, all the speed there is comes from gusts
		unknowns   = 5   // the drag, the wind's two pushes and the accelerometer's two biases
	)
	m, attitude, velocity, accel := v.motion, &v.log[flight.SignalAttitude], &v.log[flight.SignalVelocity], &v.log[flight.SignalAccel]
	if attitude.len() == 0 || velocity.len() == 0 || accel.len() == 0 {
		return assumed(dragPrior)
	}
	var felt, rows []float64
	for _, b := range m.blocks(block) {
		var sums [4]r3.Vec // of the force, and of the velocity, north and east in the body frame
		for _, time := range m.times[b.From:b.To] {
			turn := attitude.rotation(attitude.latest(time))
			for i, value := range [4]r3.Vec{
				accel.vec(accel.latest(time)), turn.ToBody(velocity.vec(velocity.latest(time))), turn.ToBody(r3.Vec{X: 1}), turn.ToBody(r3.Vec{Y: 1}),
			} {
				sums[i] = flight.AddScaled(sums[i], 1/float64(b.To-b.From), value)
			}
		}
		if flight.Finite(sums[1]) {
			felt = append(felt, sums[0].X, sums[0].Y)
			rows = append(rows, -sums[1].X, sums[2].X, sums[3].X, 1, 0, -sums[1].Y, sums[2].Y, sums[3].Y, 0, 1)
		}
	}
	if len(felt) < 2*gust*unknowns {
		return assumed(dragPrior)
	}
	// What the wind and the biases cannot explain of the speed is what shows the drag.
	design, others := mat.NewDense(len(felt), unknowns, rows), make([][]float64, unknowns-1)
	for j := range others {
		others[j] = mat.Col(nil, j+1, design)
	}
	speeds := unexplained(others, mat.Col(nil, 0, design))
	felt = unexplained(others, felt)
	power := floats.Dot(speeds, speeds)
	drag := floats.Dot(speeds, felt) / power
	if power < leastSpeed*leastSpeed*float64(len(felt))/2 || !(drag > 0) {
		return assumed(dragPrior)
	}
	floats.AddScaled(felt, -drag, speeds)
	return dragErrors.gain(pem.Normal{Mean: drag, Deviation: stat.StdDev(felt, nil) * math.Sqrt(gust/power)}, dragPrior)
}

// unexplained returns what least squares on columns leaves of target.
func unexplained(columns [][]float64, target []float64) []float64 {
	left := slices.Clone(target)
	for j, weight := range pem.Regress(columns, target) {
		floats.AddScaled(left, -weight, columns[j])
	}
	return left
}

// vibration returns the RMS above 25 Hz in the median second of the first of some
// signals that is logged fast enough, or nil.
func (v *vehicle) vibration(signals ...flight.Signal) *flight.Axes {
	const (
		lowest  = 25 // Hz, of the band
		slowest = 90 // Hz, of a log that shows enough of it
	)
	for _, signal := range signals {
		s := &v.log[signal]
		size := int(1 / max(s.step(), 1/fastestRate/2))
		if size < slowest || s.len() < size {
			continue
		}
		var rms flight.Axes
		transform, taper := fourier.NewFFT(size), window.NewValues(window.Hann, size)
		for axis, part := range s.parts {
			var powers []float64
			for second := range slices.Chunk(part[:len(part)/size*size], size) {
				second = slices.Clone(second)
				floats.AddConst(-stat.Mean(second, nil), second)
				var power float64
				for _, x := range transform.Coefficients(nil, taper.Transform(second))[lowest:] {
					power += 2 * real(x*cmplx.Conj(x))
				}
				powers = append(powers, power/float64(size)/floats.Dot(taper, taper))
			}
			rms[axis] = math.Sqrt(median(powers))
		}
		return &rms
	}
	return nil
}
