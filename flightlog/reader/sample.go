package reader

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Notes take their turn among the samples, and so get a time and a segment.
// They are never delivered. Value[0] is their index in [Info].
const (
	messageNote = flight.SignalCount + iota
	changeNote
	noteEnd
)

// ParseSignal returns the signal that [flight.Signal.String] calls name.
func ParseSignal(name string) (flight.Signal, error) {
	byName := map[string]flight.Signal{}
	for s := range flight.SignalCount {
		byName[s.String()] = s
	}
	return choose("the signal", name, byName)
}

// lasting reports whether s is a note, or holds until the next value however late that comes.
func lasting(s flight.Signal) bool { return s >= flight.SignalCount || s.Spec().Lasting }

// Value holds a number for each of a signal's columns, and then zeros. A rotor that the vehicle lacks has NaN.
type Value = [flight.MaxRotors]float64

// Sample is one value of one signal.
type Sample struct {
	Time    time.Duration // when it became known, on the log's clock
	Age     time.Duration // by then, of the measurement behind it; zero if the log does not say
	Value   Value         // as the signal's Spec describes
	Segment int           // counts the reboots before it
	Signal  flight.Signal
	// Held marks a value that a table only repeats from the row before, and that is no new sample.
	Held bool
}

// Vec returns the value of a signal that has three axes.
func (s Sample) Vec() r3.Vec { return r3.Vec{X: s.Value[0], Y: s.Value[1], Z: s.Value[2]} }

// Rotation returns the value of an attitude or its setpoint, as stored.
func (s Sample) Rotation() flight.Rotation {
	return flight.Rotation{Real: s.Value[0], Imag: s.Value[1], Jmag: s.Value[2], Kmag: s.Value[3]}
}

// On returns the value of a flag, such as armed.
func (s Sample) On() bool { return s.Value[0] != 0 }

func quaternion(q flight.Rotation) Value { return Value{q.Real, q.Imag, q.Jmag, q.Kmag} }

// noRotors is the value of a signal of which no rotor has a value.
var noRotors = Value(slices.Repeat([]float64{math.NaN()}, flight.MaxRotors))
