package flight

import "slices"

// Tuning holds what `flightctl tune` fits: the parameters of each law.
type Tuning struct {
	PID      PIDTuning      `toml:"pid" comment:"Optional, like the tables below. Fitted by flightctl tune."`
	MRAC     MRACTuning     `toml:"mrac"`
	INDI     INDITuning     `toml:"indi"`
	L1       L1Tuning       `toml:"l1"`
	Adaptive AdaptiveTuning `toml:"adaptive"`
}

// PIDTuning holds the gains on the integral of rate error + mix · attitude
// error, and on its like in position.
type PIDTuning struct {
	Gain    float64 `toml:"gain_per_s2"`
	YawGain float64 `toml:"yaw_gain_per_s2"`
	Mix     float64 `toml:"mix_per_s"`

	PositionGain float64 `toml:"position_gain_per_s2"`
	HeightGain   float64 `toml:"height_gain_per_s2"`
	PositionMix  float64 `toml:"position_mix_per_s"`
}

// MRACTuning holds the classical network's learning rates. Its output bias is
// pid's integral, with the same parameters.
type MRACTuning struct {
	PIDTuning
	OutputRate float64 `toml:"output_rate" comment:"Over the gain of the bias."`
	HiddenRate float64 `toml:"hidden_rate"`
	Leak       float64 `toml:"leak_per_s"`

	PositionOutputRate float64 `toml:"position_output_rate"`
	PositionHiddenRate float64 `toml:"position_hidden_rate"`
}

// INDITuning holds INDI's second-order filters.
type INDITuning struct {
	Bandwidth    float64 `toml:"bandwidth_rad_s"`
	YawBandwidth float64 `toml:"yaw_bandwidth_rad_s"`
	Damping      float64 `toml:"damping"`

	PositionBandwidth float64 `toml:"position_bandwidth_rad_s"`
	HeightBandwidth   float64 `toml:"height_bandwidth_rad_s"`
	PositionDamping   float64 `toml:"position_damping"`
	AttitudePace      float64 `toml:"attitude_pace" comment:"Share of the attitude loop's speed that is used while a position is held."`
}

// L1Tuning holds L1's predictor pole and its filters, each two first-order stages.
type L1Tuning struct {
	Pole         float64 `toml:"pole_rad_s"`
	Bandwidth    float64 `toml:"bandwidth_rad_s"`
	YawBandwidth float64 `toml:"yaw_bandwidth_rad_s"`
	Smoothing    float64 `toml:"smoothing_rad_s"`

	PositionBandwidth float64 `toml:"position_bandwidth_rad_s"`
	HeightBandwidth   float64 `toml:"height_bandwidth_rad_s"`
	PositionSmoothing float64 `toml:"position_smoothing_rad_s"`
	AttitudePace      float64 `toml:"attitude_pace" comment:"Share of the attitude loop's speed that is used while a position is held."`
}

// AdaptiveTuning holds the parameters of the two learners.
type AdaptiveTuning struct {
	AttitudePace float64 `toml:"attitude_pace" comment:"Share of the attitude loop's speed that is used while a position is held."`

	Attitude LearnerTuning `toml:"attitude"`
	Position LearnerTuning `toml:"position"`
}

// LearnerTuning holds the parameters of one network and its residual filter.
type LearnerTuning struct {
	Bandwidth  float64 `toml:"bandwidth_rad_s" comment:"Of the residual filter."`
	ZBandwidth float64 `toml:"z_bandwidth_rad_s" comment:"The same for yaw or height."`
	Recovery   float64 `toml:"recovery_rad_s" comment:"How fast it undoes the error that it came too late to prevent."`
	ZRecovery  float64 `toml:"z_recovery_rad_s"`
	Drift      float64 `toml:"drift_per_s" comment:"How fast the output weights are taken to change."`
	HiddenRate float64 `toml:"hidden_rate" comment:"Step of backpropagation in the hidden layer."`
}

// Knob is one tunable parameter. Its range is positive, and is searched on a
// logarithmic scale.
type Knob struct {
	Name     string // its key in the law's table
	Value    *float64
	Min, Max float64
	Position bool // it belongs to the position loop, not the attitude loop
}

// TunedLaws names the laws that have parameters.
func TunedLaws() []string { return []string{"pid", "mrac", "indi", "l1", "adaptive"} }

// Knobs returns the parameters of the named law, pointing into t.
func (t *Tuning) Knobs(law string) []Knob {
	switch law {
	case "pid":
		return t.PID.knobs()
	case "mrac":
		m := &t.MRAC
		return append(m.knobs(),
			Knob{"output_rate", &m.OutputRate, 0.01, 30, false},
			Knob{"hidden_rate", &m.HiddenRate, 0.01, 30, false},
			Knob{"leak_per_s", &m.Leak, 0.001, 3, false},
			Knob{"position_output_rate", &m.PositionOutputRate, 0.01, 30, true},
			Knob{"position_hidden_rate", &m.PositionHiddenRate, 0.01, 30, true})
	case "indi":
		n := &t.INDI
		return []Knob{
			{"bandwidth_rad_s", &n.Bandwidth, 1, 500, false},
			{"yaw_bandwidth_rad_s", &n.YawBandwidth, 0.5, 500, false},
			{"damping", &n.Damping, 0.1, 10, false},
			{"position_bandwidth_rad_s", &n.PositionBandwidth, 0.5, 500, true},
			{"height_bandwidth_rad_s", &n.HeightBandwidth, 0.5, 500, true},
			{"position_damping", &n.PositionDamping, 0.1, 10, true},
			paceKnob(&n.AttitudePace),
		}
	case "l1":
		l := &t.L1
		return []Knob{
			{"pole_rad_s", &l.Pole, 0.01, 200, false},
			{"bandwidth_rad_s", &l.Bandwidth, 0.5, 500, false},
			{"yaw_bandwidth_rad_s", &l.YawBandwidth, 0.2, 500, false},
			{"smoothing_rad_s", &l.Smoothing, 2, 1000, false},
			{"position_bandwidth_rad_s", &l.PositionBandwidth, 0.2, 500, true},
			{"height_bandwidth_rad_s", &l.HeightBandwidth, 0.2, 500, true},
			{"position_smoothing_rad_s", &l.PositionSmoothing, 2, 1000, true},
			paceKnob(&l.AttitudePace),
		}
	case "adaptive":
		// Past 12 rad/s the position loop would win in the simulator by a margin that a strong gust takes away.
		a := &t.Adaptive
		return slices.Concat(a.Attitude.knobs("attitude.", 150, false), a.Position.knobs("position.", 12, true), []Knob{paceKnob(&a.AttitudePace)})
	}
	return nil
}

func paceKnob(pace *float64) Knob { return Knob{"attitude_pace", pace, 0.2, 1.2, true} }

func (p *PIDTuning) knobs() []Knob {
	return []Knob{
		{"gain_per_s2", &p.Gain, 1, 1000, false},
		{"yaw_gain_per_s2", &p.YawGain, 0.5, 500, false},
		{"mix_per_s", &p.Mix, 0.2, 50, false},
		{"position_gain_per_s2", &p.PositionGain, 0.2, 200, true},
		{"height_gain_per_s2", &p.HeightGain, 0.5, 500, true},
		{"position_mix_per_s", &p.PositionMix, 0.1, 30, true},
	}
}

func (l *LearnerTuning) knobs(table string, fastest float64, position bool) []Knob {
	return []Knob{
		{table + "bandwidth_rad_s", &l.Bandwidth, 2, 200, position},
		{table + "z_bandwidth_rad_s", &l.ZBandwidth, 2, 200, position},
		{table + "recovery_rad_s", &l.Recovery, 2, fastest, position},
		{table + "z_recovery_rad_s", &l.ZRecovery, 2, 1.5 * fastest, position},
		{table + "drift_per_s", &l.Drift, 1e-4, 1, position},
		{table + "hidden_rate", &l.HiddenRate, 0.1, 100, position},
	}
}

// DefaultTuning returns cautious parameters for an airframe with these gains.
func DefaultTuning(g Gains, output Output) Tuning {
	tilt, yaw, travel := g.Rate[0], g.Rate[2], g.Velocity[0]
	integrate := 0.4
	if output == BodyRates {
		// An autopilot's rate loop has an integral and filters of its own, which no model here includes.
		tilt, yaw, travel, integrate = 0.7*tilt, 0.75*yaw, 0.75*travel, 0.1
	}
	integral := PIDTuning{
		Gain: integrate * tilt * tilt, YawGain: integrate * yaw * yaw, Mix: 0.25 * tilt,
		PositionGain: 0.6 * travel * travel, HeightGain: 1.5 * travel * travel, PositionMix: 0.35 * travel,
	}
	return Tuning{
		PID:  integral,
		MRAC: MRACTuning{PIDTuning: integral, OutputRate: 0.2, HiddenRate: 0.3, Leak: 0.01, PositionOutputRate: 0.3, PositionHiddenRate: 0.3},
		INDI: INDITuning{
			Bandwidth: 2.2 * tilt, YawBandwidth: 1.5 * yaw, Damping: 0.8,
			PositionBandwidth: 4 * travel, HeightBandwidth: 5 * travel, PositionDamping: 0.8, AttitudePace: 0.8,
		},
		L1: L1Tuning{
			Pole: 0.5, Bandwidth: 1.4 * tilt, YawBandwidth: 0.6 * yaw, Smoothing: 8 * tilt,
			PositionBandwidth: 2.5 * travel, HeightBandwidth: 3 * travel, PositionSmoothing: 12 * travel, AttitudePace: 0.8,
		},
		Adaptive: AdaptiveTuning{
			AttitudePace: 0.8,
			Attitude:     LearnerTuning{Bandwidth: 6 * tilt, ZBandwidth: 5 * yaw, Recovery: 4 * tilt, ZRecovery: 3 * yaw, Drift: 0.01, HiddenRate: 3},
			Position:     LearnerTuning{Bandwidth: 4 * travel, ZBandwidth: 8 * travel, Recovery: 2 * travel, ZRecovery: 3 * travel, Drift: 0.01, HiddenRate: 3},
		},
	}
}
