package report

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/internal/realtime"
	"github.com/flightctl/flightctl/sim/scenario"
)

// maxEvents is how many of a flight's events are listed: the first half and the last.
const maxEvents = 200

// Flight is what a page shows of one flight or log. Its size does not depend on
// the flight's length. Times are seconds from its start, and angles are degrees.
type Flight struct {
	// Result holds the figures. Its Outcome is empty if the flight was only read
	// from a file, which does not say whether all that was asked was done.
	Result scenario.Result

	name      string // of the file, if it came from one
	scoredOn  scenario.Quantity
	log       *logSummary // nil for flightctl's own flights
	simulated bool        // in flightctl's own simulator, with no autopilot
	facts     []fact
	warnings  []string
	duration  float64
	incident  *event // the first sign of a crash, where the figures do not tell of one

	attitude, target  [3]series // roll, pitch, yaw
	rate, rateTarget  [3]series
	yaw               float64 // rad: the last, unwrapped
	attitudeError     series
	errorByAxis       [3]series
	errorSpectrum     *spectrum
	unscored          series
	path, plannedPath track
	height, heightSet series
	positionError     series
	wind              [3]series
	windSpeed         series
	windEstimate      [3]series
	field             field
	laps              laps

	disturbance, prediction [3]series
	lowPass                 [3]series // a forecast's rival
	hiddenNorm, outputNorm  series
	mapWeight               series
	delay, share            series
	gainFactors             [len(gainFactorNames)]series
	lowered                 [len(gainFactorNames)]bool // that factor has acted
	motors, outputs, speeds [flight.MaxRotors]series
	throttle, saturated     series

	latency, lateness, interval series // ms
	latencies                   realtime.Histogram

	events  []event
	omitted int // events between the halves
}

type fact struct{ label, value string }

type event struct {
	at     float64
	text   string
	severe bool
}

func (f *Flight) addEvent(e event) {
	if len(f.events) == maxEvents {
		f.events = append(f.events[:maxEvents/2], f.events[maxEvents/2+1:]...)
		f.omitted++
	}
	f.events = append(f.events, e)
}

// impact is a specific force, m/s², that rotors and vibration do not reach.
const impact = 12 * flight.Gravity

// detectIncident notes an impact, or a vehicle that is far from the attitude it should have. Target is nil if there is none.
func (f *Flight) detectIncident(t float64, attitude flight.Rotation, target *flight.Rotation, force r3.Vec) {
	var text string
	switch {
	case f.incident != nil:
		return
	case attitude.Down().Z < 0 && (target == nil || target.Down().Z > 0 && upset(attitude, *target)):
		text = "was upside down"
	case target != nil && upset(attitude, *target):
		text = fmt.Sprintf("was tilted over %d° from its setpoint", score.CrashAngleDeg)
	case r3.Norm2(force) > impact*impact:
		text = fmt.Sprintf("had an impact of %.0f g", flight.Length(force)/flight.Gravity)
	default:
		return
	}
	f.incident = &event{t, "the vehicle " + text, true}
	f.addEvent(*f.incident)
}

var crashCosine = math.Cos(score.CrashAngleDeg * flight.Degree)

func upset(attitude, target flight.Rotation) bool {
	return r3.Dot(attitude.Down(), target.Down()) < crashCosine
}

// addAttitude takes an attitude and, if one is being followed, its target.
func (f *Flight) addAttitude(t float64, attitude flight.Rotation, target *flight.Rotation, scored bool) {
	roll, pitch, yaw := attitude.Euler()
	if math.IsNaN(yaw) {
		return
	}
	f.yaw = nearest(yaw, f.yaw)
	addVector(&f.attitude, t, degrees(r3.Vec{X: roll, Y: pitch, Z: f.yaw}))
	if target == nil {
		return
	}
	wantRoll, wantPitch, wantYaw := target.Euler()
	addVector(&f.target, t, degrees(r3.Vec{X: nearest(wantRoll, roll), Y: wantPitch, Z: nearest(wantYaw, f.yaw)}))
	off := degrees(attitude.To(*target).Log())
	f.attitudeError.add(t, r3.Norm(off))
	addVector(&f.errorByAxis, t, off)
	if scored {
		f.errorSpectrum.add(t, flight.AxesOf(off))
	}
}

// addPosition takes a position and its setpoint, with NaN on an axis that is not known.
func (f *Flight) addPosition(t float64, position, setpoint r3.Vec) {
	f.path.add(position)
	f.plannedPath.add(setpoint)
	f.height.add(t, -position.Z)
	f.heightSet.add(t, -setpoint.Z)
	f.positionError.add(t, r3.Norm(r3.Sub(position, setpoint)))
}

func unknownVector() r3.Vec { return r3.Vec{X: math.NaN(), Y: math.NaN(), Z: math.NaN()} }

func addVector(axes *[3]series, t float64, v r3.Vec) {
	for i, value := range flight.AxesOf(v) {
		axes[i].add(t, value)
	}
}

func addMotors(motors *[flight.MaxRotors]series, t float64, values []float64) {
	for i, value := range values {
		motors[i].add(t, value)
	}
}

func degrees(radians r3.Vec) r3.Vec { return r3.Scale(1/flight.Degree, radians) }

// nearest adds to angle the whole turns that bring it closest to other.
func nearest(angle, other float64) float64 { return other + math.Remainder(angle-other, 2*math.Pi) }
