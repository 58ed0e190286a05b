package flight

import "maps"

// TuningRevision counts the changes to the laws after which tuned values no longer mean what they did.
const TuningRevision = 3

// Values holds one law's tunable values, by their keys in the airframe file.
type Values map[string]float64

// Tuning holds the values that differ from a law's defaults, by the law's name.
// Copies of an airframe share its maps, so change it only through its methods.
type Tuning struct {
	Motors    map[string]Values // with Torque output
	BodyRates map[string]Values // with any other

	// No controller reads these.
	Clean   Tables             // fitted to the ideal vehicle, and flown only through [Tuning.InSimulator]
	Retired map[string]Retired // by the name of their revision, such as revision_2
}

// Tables holds values by output, and then by the law's name.
type Tables struct {
	Motors    map[string]Values `toml:"laws,omitempty"`
	BodyRates map[string]Values `toml:"body_rates,omitempty"`
}

// Retired is what was tuned for another revision of the laws. It is kept so that a file loses nothing.
type Retired struct {
	Gains Gains  `toml:"gains,omitempty"`
	Clean Tables `toml:"clean,omitempty"`
	Tables
}

// For returns the tables that apply to an output.
func (t Tables) For(output Output) map[string]Values {
	if output == Torque {
		return t.Motors
	}
	return t.BodyRates
}

// With returns a copy of t in which a law has these values, and no others, for an output.
func (t Tables) With(output Output, law string, values Values) Tables {
	tables := map[string]Values{}
	maps.Copy(tables, t.For(output))
	tables[law] = maps.Clone(values)
	if output == Torque {
		t.Motors = tables
	} else {
		t.BodyRates = tables
	}
	return t.withoutEmptyTables()
}

func (t Tables) withoutEmptyTables() Tables {
	prune := func(tables map[string]Values) (kept map[string]Values) {
		for law, values := range tables {
			if len(values) == 0 {
				continue
			}
			if kept == nil {
				kept = map[string]Values{}
			}
			kept[law] = values
		}
		return kept
	}
	return Tables{Motors: prune(t.Motors), BodyRates: prune(t.BodyRates)}
}

// Flown returns the values that a controller reads.
func (t Tuning) Flown() Tables { return Tables{t.Motors, t.BodyRates} }

// For is [Tables.For] of the values that are flown.
func (t Tuning) For(output Output) map[string]Values { return t.Flown().For(output) }

// With is [Tables.With] of the values that are flown. They replace any clean ones of that law.
func (t Tuning) With(output Output, law string, values Values) Tuning {
	flown := t.Flown().With(output, law, values)
	t.Motors, t.BodyRates, t.Clean = flown.Motors, flown.BodyRates, t.Clean.With(output, law, nil)
	return t
}

// InSimulator returns t with its clean values flown. They could upset a real vehicle.
func (t Tuning) InSimulator() Tuning {
	clean := t.Clean
	for _, output := range []Output{Torque, BodyRates} {
		for law, values := range clean.For(output) {
			t = t.With(output, law, values)
		}
	}
	return t
}
