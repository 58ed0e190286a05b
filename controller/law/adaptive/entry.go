// Package adaptive is flightctl's own law.
package adaptive

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/flightctl/flightctl/ann"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// Name is the law's name.
const Name = "adaptive"

// The ablations that the benchmark publishes.
const (
	NoNetwork        law.Ablation = "no-network"
	NoHiddenLayer    law.Ablation = "no-hidden-layer"
	FrozenHidden     law.Ablation = "frozen-hidden-layer"
	NoLookAhead      law.Ablation = "no-look-ahead"
	NoResidualFilter law.Ablation = "no-residual-filter"
)

// Entry registers the law.
var Entry = law.Entry{
	Name: Name, Summary: "a network that learns at every tick, with the actuators identified in flight",
	New:       func(cfg law.Config) (law.Law, error) { return newAdaptive(&cfg) },
	Ablations: []law.Ablation{NoNetwork, NoHiddenLayer, FrozenHidden, NoLookAhead, NoResidualFilter},
	Knobs: slices.Concat([]law.Knob{
		{Name: "attitude_bandwidth_rad_s", Min: 2, Max: 200, Motors: 6, BodyRates: 4.2, Scale: law.TiltScale},
		{Name: "attitude_z_bandwidth_rad_s", Min: 2, Max: 200, Motors: 5, BodyRates: 3.75, Scale: law.YawScale},
		{Name: "attitude_recovery_rad_s", Min: 2, Max: 150, Motors: 4, BodyRates: 2.8, Scale: law.TiltScale},
		{Name: "attitude_z_recovery_rad_s", Min: 2, Max: 225, Motors: 3, BodyRates: 2.25, Scale: law.YawScale},
		{Name: "attitude_drift_per_s", Min: 1e-4, Max: 1, Motors: 0.01, BodyRates: 0.01},
		{Name: "attitude_hidden_rate", Min: 0.1, Max: 100, Motors: 3, BodyRates: 3},
		{Name: "position_bandwidth_rad_s", Min: 2, Max: 200, Position: true, Motors: 4, BodyRates: 3, Scale: law.TravelScale},
		{Name: "position_z_bandwidth_rad_s", Min: 2, Max: 200, Position: true, Motors: 8, BodyRates: 6, Scale: law.TravelScale},
		{Name: "position_recovery_rad_s", Min: 2, Max: 12, Position: true, Motors: 2, BodyRates: 1.5, Scale: law.TravelScale},
		{Name: "position_z_recovery_rad_s", Min: 2, Max: 18, Position: true, Motors: 3, BodyRates: 2.25, Scale: law.TravelScale},
		{Name: "position_drift_per_s", Min: 1e-4, Max: 1, Position: true, Motors: 0.01, BodyRates: 0.01},
		{Name: "position_hidden_rate", Min: 0.1, Max: 100, Position: true, Motors: 3, BodyRates: 3},
		law.PaceKnob,
	}),
}

// learnerTuning holds the parameters of one network and its residual filter.
type learnerTuning struct{ Bandwidth, ZBandwidth, Recovery, ZRecovery, Drift, HiddenRate float64 }

func tuningOf(v flight.Values, loop string) learnerTuning {
	return learnerTuning{
		v[loop+"_bandwidth_rad_s"], v[loop+"_z_bandwidth_rad_s"], v[loop+"_recovery_rad_s"], v[loop+"_z_recovery_rad_s"],
		v[loop+"_drift_per_s"], v[loop+"_hidden_rate"],
	}
}

// Weights is the stored form of what the law has learned.
type Weights struct {
	Attitude ann.OnlineWeights `json:"attitude"`
	Position ann.OnlineWeights `json:"position"`
}

func (a *adaptive) Weights() (json.RawMessage, error) {
	return json.Marshal(Weights{a.moment.net.Weights(), a.force.net.Weights()})
}

func (a *adaptive) load(text json.RawMessage) error {
	if text == nil {
		return nil
	}
	var w Weights
	if err := json.Unmarshal(text, &w); err != nil {
		return fmt.Errorf("the weights are not in this release's format: %w", err)
	}
	if err := a.moment.net.SetWeights(w.Attitude); err != nil {
		return fmt.Errorf("the attitude network's weights: %w", err)
	}
	if err := a.force.net.SetWeights(w.Position); err != nil {
		return fmt.Errorf("the position network's weights: %w", err)
	}
	return nil
}
