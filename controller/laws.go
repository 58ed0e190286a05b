package controller

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/law/adaptive"
	"github.com/flightctl/flightctl/controller/law/classic"
	"github.com/flightctl/flightctl/flight"
)

// The contract for laws is in package law.
type (
	// Law adds a correction to the baseline.
	Law = law.Law
	// Situation is all that a law may know.
	Situation = law.Situation
	// Ablation names a part of a law to leave out.
	Ablation = law.Ablation
)

// DefaultLaw is flown when none is named.
const DefaultLaw = adaptive.Name

// registry is the one table of laws, in the order in which they are shown.
var registry = struct {
	sync.RWMutex
	entries []law.Entry
}{entries: withBaseline(classic.PD, classic.PID, classic.MRAC, classic.INDI, classic.IdentifiedINDI, classic.L1, adaptive.Entry)}

// withBaseline gives each law the baseline's knobs, ahead of its own. Where it has no defaults for them, it gets pd's.
func withBaseline(entries ...law.Entry) []law.Entry {
	for i := range entries {
		own := entries[i].Defaults
		entries[i].Defaults = maps.Clone(classic.PD.Defaults)
		maps.Copy(entries[i].Defaults, own)
		entries[i].Knobs = entries[i].AllKnobs()
	}
	return entries
}

// autopilotLaw is what --law calls PX4's own loops.
const autopilotLaw = "px4"

// lawName is fit for a flag, a file's key and a terminal.
var lawName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)

// Register adds a law to those that every command can fly.
func Register(entry law.Entry) error {
	registry.Lock()
	defer registry.Unlock()
	switch {
	case !lawName.MatchString(entry.Name):
		return fmt.Errorf("a law cannot be called %q: use up to 32 small letters, digits and hyphens", entry.Name)
	case entry.New == nil:
		return fmt.Errorf("law %s has no constructor", entry.Name)
	case entry.Name == autopilotLaw || slices.ContainsFunc(registry.entries, func(e law.Entry) bool { return e.Name == entry.Name }):
		return fmt.Errorf("there is already a law called %s", entry.Name)
	}
	for _, k := range entry.Knobs {
		if !(k.Min > 0 && k.Max > k.Min && k.Motors > 0 && k.BodyRates > 0) {
			return fmt.Errorf("knob %q of law %s needs a positive range, and a positive default for each output", k.Name, entry.Name)
		}
	}
	registry.entries = append(registry.entries, withBaseline(entry)...)
	return nil
}

// Entries returns the registered laws, the built-in ones first.
func Entries() []law.Entry {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Clone(registry.entries)
}

// Laws names the registered laws.
func Laws() (names []string) {
	for _, entry := range Entries() {
		names = append(names, entry.Name)
	}
	return names
}

// TunedLaws names the registered laws that have knobs.
func TunedLaws() (names []string) {
	for _, entry := range Entries() {
		if len(entry.Knobs) > 0 {
			names = append(names, entry.Name)
		}
	}
	return names
}

// Lookup returns the registered law of that name.
func Lookup(name string) (law.Entry, error) {
	for _, entry := range Entries() {
		if entry.Name == name {
			return entry, nil
		}
	}
	return law.Entry{}, fmt.Errorf("no law is called %q: choose from %s", name, strings.Join(Laws(), ", "))
}

// Ablations lists the parts of the default law that can be left out.
func Ablations() []Ablation { return slices.Clone(adaptive.Entry.Ablations) }

// Values returns what cfg's law flies on: the value of each knob that the
// airframe sets, and the default of every other.
func Values(cfg Config) (flight.Values, error) {
	_, told, err := cfg.resolve()
	return told.Values, err
}

// CheckTuning names a value in an airframe that its law does not take. It skips a law that is not registered.
func CheckTuning(a *flight.Airframe) error {
	return errors.Join(checkTables("laws", a.Tuning.Motors), checkTables("body_rates", a.Tuning.BodyRates))
}

func checkTables(prefix string, tables map[string]flight.Values) error {
	const beyondSearch = 100 // users may go this many times beyond the range that the tuner searches
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		entry, err := Lookup(name)
		if err != nil {
			continue // it is for a program with another law
		}
		var keys []string
		for _, k := range entry.Knobs {
			keys = append(keys, k.Name)
		}
		for _, key := range slices.Sorted(maps.Keys(tables[name])) {
			i := slices.Index(keys, key)
			if i < 0 {
				return fmt.Errorf("[%s.%s] has the unknown key %.80q: the law takes %q", prefix, name, key, keys)
			}
			low, high, value := entry.Knobs[i].Min/beyondSearch, entry.Knobs[i].Max*beyondSearch, tables[name][key]
			if !inRange(low, high, value) {
				return fmt.Errorf("%s.%s.%s is %g: it must be from %g to %g", prefix, name, key, value, low, high)
			}
		}
	}
	return nil
}
