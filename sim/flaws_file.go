package sim

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/textfile"
)

// FlawsFormat is the newest version of the flaws file. Version 1 lacks the tables that add loads and surroundings.
const FlawsFormat = 2

const maxFlawsBytes = 64 << 10

// FlawsFile is a TOML file of flaws and timed faults, as docs/simulator.md describes it.
type FlawsFile struct {
	keys   map[string]any // by table and name
	faults []Fault
	parts  []part
}

// flawKey is one key of a file: its range, and where its one number or three go.
type flawKey[T any] struct {
	low, high float64
	number    func(*T, float64)
	vector    func(*T, r3.Vec)
}

func number[T any](low, high float64, set func(*T, float64)) flawKey[T] {
	return flawKey[T]{low: low, high: high, number: set}
}

func vector[T any](low, high float64, set func(*T, r3.Vec)) flawKey[T] {
	return flawKey[T]{low: low, high: high, vector: set}
}

// flawKeys has ranges that are wide enough for any vehicle, and narrow enough to catch milliseconds and percentages.
var flawKeys = map[string]flawKey[Config]{
	"vehicle.mass_factor":          number(0.2, 5, func(c *Config, x float64) { c.Airframe.Mass *= x }),
	"vehicle.inertia_factor":       vector(0.1, 10, func(c *Config, v r3.Vec) { c.Airframe.Inertia = flight.AxesOf(c.Airframe.Inertia.Times(v)) }),
	"vehicle.buffet_moment_rad_s2": number(0, 100, func(c *Config, x float64) { c.Airframe.Aero.BuffetMoment = x }),
	"vehicle.buffet_force_m_s2":    number(0, 10, func(c *Config, x float64) { c.Airframe.Aero.BuffetForce = x }),

	"motors.lag_factor":          number(0.1, 10, func(c *Config, x float64) { c.Airframe.Rotors.LagUp *= x; c.Airframe.Rotors.LagDown *= x }),
	"motors.thrust_curve":        number(0, 1, func(c *Config, x float64) { c.Airframe.Rotors.Curve = x }),
	"motors.rotor_inertia_kg_m2": number(0, 1, func(c *Config, x float64) { c.Airframe.Rotors.Inertia = x }),
	"motors.slew_s":              number(0, 10, func(c *Config, x float64) { c.Flaws.Slew = seconds(x) }),
	"motors.battery_sag":         number(0, maxSag, func(c *Config, x float64) { c.Flaws.Sag = x }),
	"motors.battery_sag_over_s":  number(0, maxFaultTime, func(c *Config, x float64) { c.Flaws.SagTime = seconds(x) }),

	"imu.offset_m":             vector(-2, 2, func(c *Config, v r3.Vec) { c.Flaws.IMUOffset = v }),
	"imu.gyro_bias_rad_s":      vector(-1, 1, func(c *Config, v r3.Vec) { c.Flaws.GyroBias = v }),
	"imu.gyro_vibration_rad_s": vector(0, 5, func(c *Config, v r3.Vec) { c.Flaws.GyroVibration = v }),
	"imu.accel_vibration_m_s2": vector(0, 50, func(c *Config, v r3.Vec) { c.Flaws.AccelVibration = v }),
	"imu.gyro_cutoff_hz":       number(1, 4000, func(c *Config, x float64) { c.Flaws.Link.GyroCutoff, c.Airframe.Autopilot.GyroCutoff = x, x }),
	"imu.attitude_lag_s":       number(0, 0.9, func(c *Config, x float64) { c.Flaws.AttitudeLag = seconds(x) }),

	"link.delay_s":  number(0, 0.9, func(c *Config, x float64) { c.Delay = seconds(x) }),
	"link.jitter_s": number(0, 0.9, func(c *Config, x float64) { c.Flaws.Link.Jitter = seconds(x) }),
	"link.loss":     number(0, maxLoss, func(c *Config, x float64) { c.Flaws.Link.Loss = x }),

	"position.rate_hz":            number(0.5, 2000, func(c *Config, x float64) { c.Flaws.Position.Interval = seconds(1 / x) }),
	"position.delay_s":            number(0, 2, func(c *Config, x float64) { c.Flaws.Position.Delay = seconds(x) }),
	"position.noise_m":            number(0, 10, func(c *Config, x float64) { c.Noise.Position = x }),
	"position.velocity_noise_m_s": number(0, 10, func(c *Config, x float64) { c.Noise.Velocity = x }),
	"position.drift_m":            number(0, 10, func(c *Config, x float64) { c.Flaws.Position.Drift = x }),
}

const maxFaultTime = 24 * 3600 // s

// faultEntry is a [[fault]] table.
type faultEntry struct {
	Fault
	dropped, rotor, loss float64
}

var faultKeys = map[string]flawKey[faultEntry]{
	"at_s":                 number(0, maxFaultTime, func(f *faultEntry, x float64) { f.At = seconds(x) }),
	"add_payload_kg":       number(0, 1000, func(f *faultEntry, x float64) { f.Payload.Mass = x }),
	"drop_payload_kg":      number(0, 1000, func(f *faultEntry, x float64) { f.dropped = x }),
	"payload_position_m":   vector(-5, 5, func(f *faultEntry, v r3.Vec) { f.Payload.Position = v }),
	"centre_shift_m":       vector(-1, 1, func(f *faultEntry, v r3.Vec) { f.CentreShift = v }),
	"rotor":                number(1, flight.MaxRotors, func(f *faultEntry, x float64) { f.rotor = x }),
	"thrust_loss":          number(0, 1, func(f *faultEntry, x float64) { f.loss = x }),
	"detected_after_s":     number(0.001, 60, func(f *faultEntry, x float64) { f.DetectedAfter = seconds(x) }),
	"gyro_bias_rad_s":      vector(-1, 1, func(f *faultEntry, v r3.Vec) { f.GyroBias = v }),
	"gyro_vibration_rad_s": number(0, 5, func(f *faultEntry, x float64) { f.Vibration.Gyro = x }),
	"accel_vibration_m_s2": number(0, 50, func(f *faultEntry, x float64) { f.Vibration.Accel = x }),
	"attitude_lag_s":       number(0, 0.9, func(f *faultEntry, x float64) { f.AttitudeLag = seconds(x) }),
}

// ReadFlaws reads a flaws file of at most 64 KiB. It refuses an unknown key and an impossible value.
func ReadFlaws(r io.Reader) (*FlawsFile, error) {
	text, err := textfile.ReadAll(r, maxFlawsBytes)
	if errors.Is(err, textfile.ErrTooLong) {
		return nil, errors.New("it is over 64 KiB, so it is no flaws file")
	}
	if err != nil {
		return nil, err
	}
	var tables map[string]any
	if err := textfile.DecodeTOML(text, &tables); err != nil {
		return nil, err
	}
	if format, given := tables["format"]; given && format != int64(1) && format != int64(FlawsFormat) {
		return nil, fmt.Errorf("its format is %.20q: this release reads format = 1 or %d, a whole number with no quotes", fmt.Sprint(format), FlawsFormat)
	}
	file := &FlawsFile{keys: map[string]any{}}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		value := tables[name]
		table, isTable := value.(map[string]any)
		switch {
		case name == "format" || name == "fault":
			continue
		case partReaders[name] != nil:
			if err := file.readParts(name, value); err != nil {
				return nil, err
			}
			continue
		case !isTable && isTables(value), isTable && len(keysIn(flawKeys, name)) == 0:
			return nil, fmt.Errorf("the table %.60q is unknown, or may come only once: choose from %s", name, strings.Join(tableNames(), ", "))
		case !isTable:
			file.keys[name] = value
		}
		for key, value := range table {
			file.keys[name+"."+key] = value
		}
	}
	if err := setKeys(flawKeys, file.keys, &Config{Noise: &Noise{}}); err != nil {
		return nil, err
	}
	if err := file.readFaults(tables["fault"]); err != nil {
		return nil, err
	}
	switch {
	case len(file.keys)+len(file.faults)+len(file.parts) == 0:
		return nil, errors.New("it names no flaw and no fault")
	case isTables(tables["sprung_payload"]) || isTables(tables["flexible_frame"]) || tables["sprung_payload"] != nil && tables["flexible_frame"] != nil:
		return nil, errors.New("a vehicle has one sprung part: give one [sprung_payload] or one [flexible_frame]")
	}
	return file, nil
}

// isTables reports whether a value was written as [[name]].
func isTables(value any) bool {
	list, _ := value.([]any)
	return slices.ContainsFunc(list, func(item any) bool { _, isTable := item.(map[string]any); return isTable })
}

func tableNames() []string {
	names := append(slices.Collect(maps.Keys(partReaders)), "fault")
	for key := range flawKeys {
		table, _, _ := strings.Cut(key, ".")
		names = append(names, table)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f *FlawsFile) readFaults(value any) error {
	list, ok := value.([]any)
	if !ok && value != nil {
		return errors.New("each fault must be a table under [[fault]]")
	}
	for i, item := range list {
		table, _ := item.(map[string]any)
		entry := faultEntry{loss: math.NaN()}
		if err := setKeys(faultKeys, table, &entry); err != nil {
			return fmt.Errorf("fault %d: %w", i+1, err)
		}
		if err := f.addFault(&entry); err != nil {
			return fmt.Errorf("fault %d %w", i+1, err)
		}
	}
	return nil
}

func (f *FlawsFile) addFault(e *faultEntry) error {
	switch {
	case (e.rotor == 0) != math.IsNaN(e.loss) || e.rotor != math.Trunc(e.rotor):
		return errors.New("needs both a rotor, numbered from 1, and its thrust_loss, which is 1 for a lost rotor")
	case e.DetectedAfter > 0 && e.loss != 1:
		return errors.New("can be detected only if it is a lost rotor, with a thrust_loss of 1")
	case e.dropped > 0 && e.Payload.Mass > 0:
		return errors.New("both adds and drops a payload: give each a fault of its own")
	case e.rotor > 0:
		e.ThrustLoss[int(e.rotor)-1] = e.loss
	}
	if e.dropped > 0 {
		f.faults = append(f.faults, Fault{Payload: Payload{e.dropped, e.Payload.Position}})
		e.Payload.Mass = -e.dropped
	}
	if e.Payload.Mass == 0 && e.Fault == (Fault{At: e.At, Payload: e.Payload}) {
		return errors.New("changes nothing")
	}
	f.faults = append(f.faults, e.Fault)
	return nil
}

// setKeys checks each value against its key, and sets it in target.
func setKeys[T any](keys map[string]flawKey[T], values map[string]any, target *T) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key, known := keys[name]
		if !known {
			return fmt.Errorf("the key %.60q is unknown: choose from %s", name, strings.Join(keysLike(keys, name), ", "))
		}
		numbers, want, form := []any{values[name]}, 1, "a number"
		if key.vector != nil {
			numbers, _ = values[name].([]any)
			want, form = 3, "three numbers [forward or north, right or east, down], each"
		}
		var v flight.Axes
		for i := range min(want, len(numbers)) {
			v[i] = floatOf(numbers[i])
		}
		if len(numbers) != want || slices.ContainsFunc(v[:want], func(x float64) bool { return !flight.Between(x, key.low, key.high) }) {
			return fmt.Errorf("%s is %.60q: it must be %s from %g to %g", name, fmt.Sprint(values[name]), form, key.low, key.high)
		}
		if key.vector != nil {
			key.vector(target, v.Vec())
		} else {
			key.number(target, v[0])
		}
	}
	return nil
}

// keysLike returns the keys in name's table, or all if there is no such table.
func keysLike[T any](keys map[string]flawKey[T], name string) []string {
	table, _, _ := strings.Cut(name, ".")
	if near := keysIn(keys, table); len(near) > 0 {
		return near
	}
	return slices.Sorted(maps.Keys(keys))
}

func keysIn[T any](keys map[string]flawKey[T], table string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(keys)), func(key string) bool { return !strings.HasPrefix(key, table+".") })
}

// floatOf is NaN for what is no number.
func floatOf(value any) float64 {
	switch x := value.(type) {
	case int64:
		return float64(x)
	case float64:
		return x
	}
	return math.NaN()
}

// Apply returns cfg with the file's flaws in place of its own, and with its faults, loads and surroundings added.
func (f *FlawsFile) Apply(cfg Config) Config {
	noise := BenchmarkNoise()
	if cfg.Noise != nil {
		noise = *cfg.Noise
	}
	cfg.Noise, cfg.Airframe.Autopilot = &noise, cfg.Airframe.Autopilot.OrDefault()
	_ = setKeys(flawKeys, f.keys, &cfg) // ReadFlaws has checked them
	cfg.Faults = slices.Concat(cfg.Faults, f.faults)
	for _, p := range f.parts {
		p.add(&cfg)
	}
	return cfg
}

// LastFault returns the time of the latest fault, kick, contact, start or move, or zero.
func (f *FlawsFile) LastFault() (last time.Duration) {
	for _, fault := range f.faults {
		last = max(last, fault.At)
	}
	for _, p := range f.parts {
		last = max(last, p.event)
	}
	return last
}
