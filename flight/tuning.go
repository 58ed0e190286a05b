package flight

import "maps"

// Values holds one law's tunable values, by their keys in the airframe file.
type Values map[string]float64

// Tuning holds the values that differ from a law's defaults, by the law's name.
// Copies of an airframe share its maps, so change it only through [Tuning.With].
type Tuning struct {
	Motors    map[string]Values // with Torque output
	BodyRates map[string]Values // with any other
}

// For returns the tables that apply to an output.
func (t Tuning) For(output Output) map[string]Values {
	if output == Torque {
		return t.Motors
	}
	return t.BodyRates
}

// With returns a copy of t in which a law has these values, and no others, for an output.
func (t Tuning) With(output Output, law string, values Values) Tuning {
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

func (t Tuning) withoutEmptyTables() Tuning {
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
	return Tuning{Motors: prune(t.Motors), BodyRates: prune(t.BodyRates)}
}
