package adaptive

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/flight"
)

// network joins the learner of the aerodynamics to the law.
type network struct {
	learner *aero.Learner
	off     bool
	resets  uint8
	skipped float64 // s since the last sample that was learned from
}

// learned is the law's part of a weights file.
type learned struct {
	Aerodynamics *aero.Weights `json:"aerodynamics"`

	// Version 1 held two networks of other inputs. They mixed the air with that
	// day's wind, path and feedback, and even their sign of drag was often wrong.
	// So such a file opens, and the learner starts from ordinary drag.
	Attitude json.RawMessage `json:"attitude,omitempty"`
	Position json.RawMessage `json:"position,omitempty"`
}

func newNetwork(cfg *law.Config) (*network, error) {
	var stored learned
	if cfg.Weights != nil {
		if err := json.Unmarshal(cfg.Weights, &stored); err != nil {
			return nil, fmt.Errorf("the weights: %w", err)
		}
		if stored.Aerodynamics == nil && (stored.Attitude == nil || stored.Position == nil) {
			return nil, errors.New("the weights hold no aerodynamics: start untrained")
		}
	}
	frame := &cfg.Airframe
	learner, err := aero.New(aero.Config{
		Agility: frame.Weight() * frame.Rotors.Arm() / frame.Inertia[0], Seed: cfg.Seed, Weights: stored.Aerodynamics,
		NoHiddenLayer: cfg.Ablation == NoHiddenLayer, FrozenHidden: cfg.Ablation == FrozenHidden,
	})
	if err != nil {
		return nil, fmt.Errorf("the network: %w", err)
	}
	return &network{learner: learner, off: cfg.Ablation == NoNetwork}, nil
}

// Plan learns from the tick, and returns what the air is about to do.
func (n *network) Plan(s *law.Situation) law.Plan {
	if n.off {
		return law.Plan{}
	}
	if s.State.Resets != n.resets {
		n.resets = s.State.Resets
		n.learner.Interrupt()
	}
	n.skipped += s.Step
	if valid := s.State.Valid; s.Learn && !s.Coupled {
		n.learner.Learn(n.skipped, aero.Sample{
			Condition:  aero.Condition{Attitude: s.Attitude, Velocity: s.Velocity, Rate: s.Rate, Thrust: s.Thrust, Turn: aero.TurnOf(&s.Setpoint, -s.Step/2)},
			Residual:   aero.Residual{Force: s.BodyResidual, Moment: s.RawResidual},
			NoVelocity: !valid.Has(flight.HasVelocity | flight.HasClimbRate), NoForce: !valid.Has(flight.HasAccel),
		})
		n.skipped = 0
	}
	return law.Plan(n.learner.Plan(s.Step, &s.Setpoint, s.Lead))
}

// restart is for a take-off or a take-over: the plan starts from zero, and what was learned is kept.
func (n *network) restart() {
	n.learner.Interrupt()
	n.learner.ResetPlan()
}

// Weights implements [law.Learner].
func (n *network) Weights() (json.RawMessage, error) {
	return json.Marshal(learned{Aerodynamics: n.learner.Weights()})
}

// Report implements [law.Reporter].
func (n *network) Report(status *flight.Status) {
	wind := n.learner.Wind()
	status.Wind, status.WindVariance, status.WindKnown = wind.Velocity, wind.Variance, wind.Valid
	status.Drag = n.learner.Drag()
	status.HiddenNorm, status.OutputNorm = n.learner.Norms()
}
