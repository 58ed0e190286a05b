package controller

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/flightctl/flightctl/flight"
)

// WeightsFormat is the version of [Weights] that this release writes.
const WeightsFormat = 3

// Weights is what a law has learned, and on what. Its JSON tags are the stored format.
type Weights struct {
	Format   int           `json:"format"`
	Law      string        `json:"law"`
	Airframe string        `json:"airframe"`
	Mass     float64       `json:"mass_kg"`
	Inertia  flight.Axes   `json:"inertia_kg_m2"`
	Rotors   storedRotors  `json:"rotors"`
	Output   flight.Output `json:"output"`

	Learned json.RawMessage `json:"learned"` // the law's own

	// Notice, if set, says what a migration could not carry over.
	Notice string `json:"-"`
}

// storedRotors keeps the keys of format 1.
type storedRotors struct {
	Positions []flight.Axes `json:"Positions"`
	MinSpeed  float64       `json:"MinSpeed"`
	MaxSpeed  float64       `json:"MaxSpeed"`
	MaxThrust float64       `json:"MaxThrust"`
	Curve     float64       `json:"Curve"`
	YawArm    float64       `json:"YawArm"`
	LagUp     float64       `json:"LagUp"`
	LagDown   float64       `json:"LagDown"`
}

func storeRotors(r flight.Rotors) storedRotors {
	return storedRotors{
		Positions: r.Positions[:r.Count], MinSpeed: r.MinSpeed, MaxSpeed: r.MaxSpeed, MaxThrust: r.MaxThrust,
		Curve: r.Curve, YawArm: r.YawArm, LagUp: r.LagUp, LagDown: r.LagDown,
	}
}

// UnmarshalJSON reads every format. The first held only the default law's two networks.
// The second differs from today's only in the default law's own part, which that law reads.
func (w *Weights) UnmarshalJSON(text []byte) error {
	type plain Weights
	if err := json.Unmarshal(text, (*plain)(w)); err != nil {
		return err
	}
	if w.Format == 2 {
		w.Format = WeightsFormat
	}
	if w.Format != 1 {
		return nil
	}
	var networks struct {
		Attitude json.RawMessage `json:"attitude"`
		Position json.RawMessage `json:"position"`
	}
	err := json.Unmarshal(text, &networks)
	if err == nil {
		w.Format, w.Law = WeightsFormat, DefaultLaw
		w.Notice = "the weights are of version 1, whose networks held no model of the air: the law starts from ordinary drag; save new ones with --save-weights"
		w.Learned, err = json.Marshal(networks)
	}
	return err
}

// Weights returns a copy of what has been learned, or nil if the law has nothing to save.
func (c *Controller) Weights() *Weights {
	if c.law.learner == nil {
		return nil
	}
	learned, err := c.law.learner.Weights()
	if err != nil {
		return nil
	}
	a := &c.cfg.Airframe
	return &Weights{
		Format: WeightsFormat, Law: c.cfg.Law, Airframe: a.Name, Mass: a.Mass, Inertia: a.Inertia,
		Rotors: storeRotors(a.Rotors), Output: c.cfg.Output, Learned: learned,
	}
}

// learned returns the law's own part of the weights, if they were learned on cfg's vehicle.
func (cfg *Config) learned() (json.RawMessage, error) {
	w, frame := cfg.Weights, &cfg.Airframe
	switch {
	case w == nil:
		return nil, nil
	case w.Format != WeightsFormat:
		return nil, fmt.Errorf("the weights are in format %d, and this release reads formats 1 to %d", w.Format, WeightsFormat)
	case w.Law != cfg.Law:
		return nil, fmt.Errorf("law %s takes no weights of law %.40q", cfg.Law, w.Law)
	case cfg.Untold:
		// The learner drops weights that do not fit, and there is nothing to compare them with.
	case w.Airframe != frame.Name:
		return nil, fmt.Errorf("the weights were learned on airframe %q, not %q: fly that airframe, or start untrained", w.Airframe, frame.Name)
	case w.Mass != frame.Mass || w.Inertia != frame.Inertia || !reflect.DeepEqual(w.Rotors, storeRotors(frame.Rotors)):
		return nil, fmt.Errorf("the weights were learned on an airframe %q with another mass, inertia or rotors: start untrained", w.Airframe)
	}
	return w.Learned, nil
}
