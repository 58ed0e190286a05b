package scenario

import (
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
)

// Result is the account of one flight.
type Result = score.Result

// Figure is a measured value, or NaN.
type Figure = score.Figure

// Quantity is what a flight is judged on.
type Quantity = score.Quantity

// What a scenario can be scored on.
const (
	Attitude = score.Attitude
	Position = score.Position
	Flip     = score.Flip
)

// Completed is the outcome of a flight that did all that was asked.
var Completed = flight.Outcome{Ending: flight.Completed}
