package controller

import (
	"fmt"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/flight"
)

// WeightsFormat is the version of [Weights]. The networks' inputs are part of it.
const WeightsFormat = 1

// Weights is what the adaptive law has learned, and on what. It is stored as JSON.
type Weights struct {
	Format   int           `json:"format"`
	Airframe string        `json:"airframe"`
	Mass     float64       `json:"mass_kg"`
	Inertia  flight.Axes   `json:"inertia_kg_m2"`
	Rotors   flight.Rotors `json:"rotors"`
	Output   flight.Output `json:"output"`

	Attitude ann.OnlineWeights `json:"attitude"`
	Position ann.OnlineWeights `json:"position"`
}

// Weights returns a copy of what has been learned, or nil if the law is not adaptive.
func (c *Controller) Weights() *Weights {
	law, ok := c.law.(*adaptive)
	if !ok {
		return nil
	}
	a := &c.cfg.Airframe
	return &Weights{
		Format: WeightsFormat, Airframe: a.Name, Mass: a.Mass, Inertia: a.Inertia, Rotors: a.Rotors, Output: c.cfg.Output,
		Attitude: law.moment.net.Weights(), Position: law.force.net.Weights(),
	}
}

func (a *adaptive) load(cfg *Config) error {
	w, frame := cfg.Weights, &cfg.Airframe
	switch {
	case w == nil:
		return nil
	case w.Format != WeightsFormat:
		return fmt.Errorf("the weights are in format %d, and this release reads format %d", w.Format, WeightsFormat)
	case w.Airframe != frame.Name:
		return fmt.Errorf("the weights were learned on airframe %q, not %q: fly that airframe, or start untrained", w.Airframe, frame.Name)
	case w.Mass != frame.Mass || w.Inertia != frame.Inertia || w.Rotors != frame.Rotors:
		return fmt.Errorf("the weights were learned on an airframe %q with another mass, inertia or rotors: start untrained", w.Airframe)
	case w.Output != cfg.Output:
		return fmt.Errorf("the weights were learned with %v output, not %v, where the disturbance is another: start untrained", w.Output, cfg.Output)
	}
	if err := a.moment.net.SetWeights(w.Attitude); err != nil {
		return fmt.Errorf("the attitude network's weights: %w", err)
	}
	if err := a.force.net.SetWeights(w.Position); err != nil {
		return fmt.Errorf("the position network's weights: %w", err)
	}
	return nil
}
