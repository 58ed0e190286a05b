package score

import (
	"math"

	"github.com/flightctl/flightctl/flight"
)

// Squares accumulates squared values, so that a tick takes no root. The zero value is empty.
type Squares struct {
	sum, most float64
	count     int
}

// Add takes one squared value.
func (s *Squares) Add(square float64) {
	s.sum += square
	s.count++
	if square > s.most {
		s.most = square
	}
}

// RMS is unknown with nothing added.
func (s *Squares) RMS() Figure { return Figure(math.Sqrt(s.sum / float64(s.count))) }

// peak is unknown with nothing added, or with a NaN among the values.
func (s *Squares) peak() Figure {
	if !s.RMS().Known() {
		return Unknown()
	}
	return Figure(math.Sqrt(s.most))
}

// rotationSquares holds the squares of a quaternion's parts: the scalar, x and y
// together, and z. Its methods give the squares of [flight.Rotation]'s Angle, Tilt and Twist.
type rotationSquares struct{ w, xy, z float64 }

func splitRotation(q flight.Rotation) rotationSquares {
	return rotationSquares{q.Real * q.Real, q.Imag*q.Imag + q.Jmag*q.Jmag, q.Kmag * q.Kmag}
}

func (q rotationSquares) squaredAngle() float64 { return squaredAngle(q.xy+q.z, q.w) }
func (q rotationSquares) squaredTilt() float64  { return squaredAngle(q.xy, q.w+q.z) }
func (q rotationSquares) squaredTwist() float64 { return squaredAngle(q.z, q.w) }

// seriesReach is tan² of half of 11°. Up to it, the series below is right to ten digits.
const seriesReach = 0.01

// squaredAngle returns θ² from sin² and cos² of θ/2. Nearly every tick's error is
// small, and takes the Maclaurin series of atan² in place of an arctangent.
func squaredAngle(sin2, cos2 float64) float64 {
	if t := sin2 / cos2; t <= seriesReach {
		return 4 * t * (1 - t*(2.0/3-t*(23.0/45-t*(44.0/105-t*(563.0/1575)))))
	}
	angle := 2 * math.Atan2(math.Sqrt(sin2), math.Sqrt(cos2))
	return angle * angle
}
