package adaptive

import (
	"encoding/json"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/law/adaptive/aero"
	"github.com/flightctl/flightctl/controller/law/adaptive/manoeuvre"
	"github.com/flightctl/flightctl/controller/law/adaptive/place"
	"github.com/flightctl/flightctl/flight"
)

// network joins what learns to the law: the linear model of the air, and the networks
// of the place and of the manoeuvre. Each is given what the others have not foreseen.
type network struct {
	air       *aero.Learner
	place     *place.Learner
	manoeuvre *manoeuvre.Learner

	noAir, noLearners bool

	last     flight.State
	velocity r3.Vec  // m/s, world: the estimate at the last tick
	skipped  float64 // s since the last sample that the air's model learned from
	flown    float64 // s since a take-off or a take-over

	ofAir     aero.Plan
	ofPlace   place.Plan
	placePeak float64 // (m/s²)²: the square of its force's recent peak
	// The planned moments as they act now, rad/s².
	airMoment   r3.Vec // body
	placeMoment r3.Vec // world
}

// learned is the law's part of a weights file. The manoeuvre's learner has none:
// what it corrects depends on the gains of the day, and takes seconds to learn.
type learned struct {
	Aerodynamics *aero.Weights `json:"aerodynamics"`
	Place        *place.Map    `json:"place,omitempty"`

	// Version 1 held two networks of other inputs. They mixed the air with that
	// day's wind, path and feedback, and even their sign of drag was often wrong.
	// So such a file opens, and the learner starts from ordinary drag.
	Attitude json.RawMessage `json:"attitude,omitempty"`
	Position json.RawMessage `json:"position,omitempty"`
}

func newNetwork(cfg *law.Config) (n *network, err error) {
	var stored learned
	if cfg.Weights != nil {
		if err := json.Unmarshal(cfg.Weights, &stored); err != nil {
			return nil, fmt.Errorf("the weights: %w", err)
		}
		if stored.Aerodynamics == nil && (stored.Attitude == nil || stored.Position == nil) {
			return nil, errors.New("the weights hold no aerodynamics: start untrained")
		}
	}
	frame, period := &cfg.Airframe, cfg.Period.Seconds()
	agility := frame.Weight() * frame.Rotors.Arm() / frame.Inertia[0]
	linear, frozen := cfg.Ablation == NoHiddenLayer, cfg.Ablation == FrozenHidden
	n = &network{noAir: cfg.Ablation == NoNetwork, noLearners: cfg.Ablation == NoNetwork || cfg.Ablation == NoLearners}
	if n.air, err = aero.New(aero.Config{Agility: agility, Weights: stored.Aerodynamics}); err != nil {
		return nil, fmt.Errorf("the model of the air: %w", err)
	}
	if n.place, err = place.New(place.Config{
		Period: period, Agility: agility, Seed: cfg.Seed, Map: stored.Place, NoHiddenLayer: linear, FrozenHidden: frozen,
	}); err != nil {
		return nil, fmt.Errorf("the map of the place: %w", err)
	}
	n.manoeuvre, err = manoeuvre.New(manoeuvre.Config{Period: period, Mass: frame.Mass, Seed: cfg.Seed, NoHiddenLayer: linear, FrozenHidden: frozen})
	return n, err
}

// flies takes the vehicle and the gains of this tick.
func (n *network) flies(dt float64, estimates *estimate.Estimates, gains *law.Gains) {
	if !n.noLearners {
		n.manoeuvre.Design(dt, estimates, &gains.Axes)
	}
}

// Plan learns from the tick, and returns what the air is about to do.
func (n *network) Plan(s *law.Situation) law.Plan {
	if n.noAir {
		return law.Plan{}
	}
	n.followResets(s)
	acting := filter.Approach(s.Step, s.Lead)
	n.airMoment, n.placeMoment = flight.Toward(n.airMoment, n.ofAir.Moment, acting), flight.Toward(n.placeMoment, n.ofPlace.Moment, acting)
	if !n.noLearners {
		n.learnPlace(s)
		n.ofPlace = n.place.Plan(s.Step, &s.Setpoint, s.Lead)
	}
	const lap = 10 // s: about that of a room
	n.placePeak = max(r3.Norm2(n.ofPlace.Force), n.placePeak*(1-filter.Approach(s.Step, lap)))
	n.learnAir(s)
	n.ofAir = n.air.Plan(s.Step, &s.Setpoint, s.Lead)
	n.last, n.velocity, n.flown = s.State, s.Velocity, n.flown+s.Step
	air, here := &n.ofAir, &n.ofPlace
	return law.Plan{
		Force: r3.Add(air.Force, here.Force), ForceRate: r3.Add(air.ForceRate, here.ForceRate), ForceAccel: r3.Add(air.ForceAccel, here.ForceAccel),
		Moment: n.plannedMoment(s), Sink: air.Sink,
	}
}

func (n *network) plannedMoment(s *law.Situation) r3.Vec {
	return r3.Add(n.ofAir.Moment, flight.Horizontal(s.Attitude.ToBody(n.ofPlace.Moment)))
}

// followResets keeps the map on the room when the estimator jumps.
func (n *network) followResets(s *law.Situation) {
	if n.flown == 0 {
		return
	}
	jump, announced := estimate.FindJump(s.Step, &n.last, &s.State), s.State.Resets != n.last.Resets
	if announced {
		n.air.Interrupt()
	}
	if jump.Position || announced && s.State.Valid == n.last.Valid {
		n.place.Shift(jump.Shift)
	}
}

func (n *network) learnAir(s *law.Situation) {
	n.skipped += s.Step
	if !s.Learn || s.Coupled {
		return
	}
	valid := s.State.Valid
	n.air.Learn(n.skipped, aero.Sample{
		Condition: aero.Condition{Attitude: s.Attitude, Velocity: s.Velocity, Rate: s.Rate, Thrust: s.Thrust, Turn: aero.TurnOf(&s.Setpoint, -s.Step/2)},
		Residual: aero.Residual{
			Force:  r3.Sub(s.BodyResidual, s.Attitude.ToBody(n.ofPlace.Force)),
			Moment: r3.Sub(s.RawResidual, flight.Horizontal(s.Attitude.ToBody(n.placeMoment))),
		},
		NoVelocity: !valid.Has(flight.HasVelocity | flight.HasClimbRate), NoForce: !valid.Has(flight.HasAccel),
	})
	n.skipped = 0
}

func (n *network) learnPlace(s *law.Situation) {
	const settling = 2 // s in which the estimates of thrust and wind are still moving
	sp, dt := &s.Setpoint, s.Step
	switch {
	case s.Yielding || sp.Aerobatic || !s.State.Valid.Has(flight.HasPosition|flight.HasHeight):
		n.place.Yield(dt)
	case !s.Learn || sp.Hold != flight.HoldPosition || n.flown < settling:
		n.place.Interrupt()
	default:
		// Vibration swamps the accelerometer, so the force is read from the fused velocity. All is of the middle of the step.
		down := s.Attitude.Down()
		down = flight.AddScaled(down, -dt/2, r3.Cross(s.Attitude.ToWorld(s.Rate), down))
		force := flight.AddScaled(r3.Scale(1/dt, r3.Sub(s.Velocity, n.velocity)), s.Thrust, down)
		n.place.Learn(dt, &place.Sample{
			Position: flight.AddScaled(s.Position, -dt/2, s.Velocity), Reference: flight.AddScaled(sp.Position, -dt/2, sp.Velocity), Velocity: sp.Velocity,
			Air: place.Air{
				Force:  r3.Sub(force, r3.Add(n.ofAir.Force, r3.Vec{Z: flight.Gravity})),
				Moment: s.Attitude.ToWorld(flight.Horizontal(r3.Sub(s.RawResidual, n.airMoment))),
			},
		})
	}
}

// CorrectAttitude returns what the manoeuvre's learner adds to the planned moment and the designed feedback.
func (n *network) CorrectAttitude(s *law.Situation) r3.Vec {
	if n.noLearners {
		return r3.Vec{}
	}
	return n.manoeuvre.Correct(s, r3.Scale(-1, n.plannedMoment(s)))
}

// restart is for a take-off or a take-over: the plan starts from zero, and what was learned is kept.
func (n *network) restart() {
	n.air.Interrupt()
	n.air.ResetPlan()
	n.place.ResetPlan()
	n.manoeuvre.Interrupt()
	n.flown = 0
}

// Weights implements [law.Learner].
func (n *network) Weights() (json.RawMessage, error) {
	return json.Marshal(learned{Aerodynamics: n.air.Weights(), Place: n.place.Map()})
}

// Report implements [law.Reporter].
func (n *network) Report(status *flight.Status) {
	wind := n.air.Wind()
	status.Wind, status.WindVariance, status.WindKnown = wind.Velocity, wind.Variance, wind.Valid
	status.Drag = n.air.Drag()
	// The air's model is not shown what the map predicts, so its wind lacks the jets.
	for axis := range status.WindVariance {
		status.WindVariance[axis] += n.placePeak / (status.Drag * status.Drag)
	}
	status.LearnedForce, status.MapWeight = r3.Add(n.ofAir.Force, n.ofPlace.Force), n.place.Weights().Level
	status.HiddenNorm, status.OutputNorm = n.manoeuvre.Norms()
}
