// Package controller turns states and setpoints into commands.
package controller

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Law is being written.
type Law interface{}

// Weights is what the adaptive law has learned. It is stored as JSON.
type Weights struct {
	Format   int    `json:"format"`
	Airframe string `json:"airframe"`
}

// Controller is being written.
type Controller struct{}

// New validates cfg. It refuses Weights of another format, airframe or output.
func New(_ Config) (*Controller, error) { return &Controller{}, nil }

// Step is one tick.
func (c *Controller) Step(s flight.State, _ flight.Setpoint) (flight.Command, flight.Status) {
	return flight.Command{}, flight.Status{Target: s.Attitude}
}

// Weights returns a copy of what has been learned, or nil if the law has no weights.
func (c *Controller) Weights() *Weights { return nil }

// Forecaster runs the adaptive law's learner beside commands that someone else gave.
type Forecaster struct{}

// Forecast is one step of a [Forecaster], in rad/s² in the body frame.
type Forecast struct {
	Residual   r3.Vec        // over the step that just ended: measured less modelled, unfiltered
	Prediction r3.Vec        // of the residual to come, made before anything later was seen
	Horizon    time.Duration // how far ahead Prediction looks
	Learning   bool
}

// NewForecaster takes the lag and delay from cfg.Airframe, and the sample period from cfg.Period.
func NewForecaster(_ Config) (*Forecaster, error) { return &Forecaster{}, nil }

// Step takes a sample, the setpoint in force (zero if unknown), and the angular
// acceleration, rad/s², and thrust, N, that were commanded after the sample.
// It learns only while the state says that it is airborne.
func (f *Forecaster) Step(_ flight.State, _ flight.Setpoint, _ r3.Vec, _ float64) Forecast {
	return Forecast{}
}
