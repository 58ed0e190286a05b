package flight

// Tuning holds what `flightctl tune` fits: the parameters of each law.
type Tuning struct {
	PID PIDTuning `toml:"pid" comment:"Optional, like the tables below. Fitted by flightctl tune."`
}

// PIDTuning holds the parameters of the pid law.
type PIDTuning struct {
	Integral         float64 `toml:"integral_per_s2"`
	PositionIntegral float64 `toml:"position_integral_per_s2"`
}

// Knob is one tunable parameter. Its range is positive, and is searched on a
// logarithmic scale.
type Knob struct {
	Name     string // its key in the law's table
	Value    *float64
	Min, Max float64
	Position bool // it belongs to the position loop, not the attitude loop
}

// Knobs returns the parameters of the named law, pointing into t.
func (t *Tuning) Knobs(law string) []Knob {
	if law == "pid" {
		return []Knob{
			{"integral_per_s2", &t.PID.Integral, 1, 300, false},
			{"position_integral_per_s2", &t.PID.PositionIntegral, 0.1, 100, true},
		}
	}
	return nil
}

// TunedLaws names the laws that have parameters.
func TunedLaws() []string { return []string{"pid", "mrac", "indi", "l1", "adaptive"} }

// DefaultTuning returns cautious parameters for an airframe with these gains.
func DefaultTuning(_ Gains) Tuning {
	return Tuning{PID: PIDTuning{Integral: 30, PositionIntegral: 3}}
}
