package px4

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// EarthRadius is PX4's, m.
const EarthRadius = 6371000

// GlobalUnit is that of a latitude or longitude in MAVLink, rad.
const GlobalUnit = 1e-7 * flight.Degree

// Project returns how far north and east of an origin a place lies in PX4's local
// frame, m, by the azimuthal equidistant projection. The angles are in rad.
func Project(originLatitude, originLongitude, latitude, longitude float64) r3.Vec {
	sin0, cos0 := math.Sincos(originLatitude)
	sin, cos := math.Sincos(latitude)
	sinEast, cosEast := math.Sincos(longitude - originLongitude)
	way := r3.Vec{X: cos0*sin - sin0*cos*cosEast, Y: cos * sinEast}
	if way == (r3.Vec{}) {
		return way
	}
	return r3.Scale(EarthRadius*math.Atan2(r3.Norm(way), sin0*sin+cos0*cos*cosEast), r3.Unit(way))
}
