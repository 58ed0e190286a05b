package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// part is a table of a flaws file that adds one thing to the world.
type part struct {
	add   func(*Config)
	event time.Duration // when it last begins to do something
}

// partReader reads one kind of table.
type partReader func(table map[string]any) (part, error)

const (
	maxParts    = 16  // of one kind
	maxDistance = 500 // m
)

var partReaders = map[string]partReader{
	"slung":          readLoad(slungKeys, Load{Hook: UsualHook}, "length_m"),
	"liquid":         readLoad(liquidKeys, Load{Hook: UsualHook, Liquid: true, Damping: SloshDamping}, "frequency_hz"),
	"sprung_payload": readSprung(false),
	"flexible_frame": readSprung(true),
	"wall":           readWall,
	"tether":         readTether,
	"ground_effect":  readSurface,
	"fan":            readFlow(jetKeys, Fan, "direction", "speed_m_s"),
	"tunnel":         readFlow(jetKeys, Tunnel, "direction", "speed_m_s"),
	"building":       readFlow(flowKeys, Building),
}

// readParts takes one table, or a list of them.
func (f *FlawsFile) readParts(name string, value any) error {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	if len(list) > maxParts {
		return fmt.Errorf("it has %d of [[%s]]: give at most %d", len(list), name, maxParts)
	}
	for i, item := range list {
		table, isTable := item.(map[string]any)
		if !isTable {
			return fmt.Errorf("%s must be a table, under [%[1]s]", name)
		}
		p, err := partReaders[name](table)
		switch {
		case err != nil && isList:
			return fmt.Errorf("%s %d: %w", name, i+1, err)
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		}
		f.parts = append(f.parts, p)
	}
	return nil
}

// readTable is [setKeys] for a table that must have some keys.
func readTable[T any](keys map[string]flawKey[T], table map[string]any, target *T, required ...string) error {
	if err := setKeys(keys, table, target); err != nil {
		return err
	}
	if slices.ContainsFunc(required, func(key string) bool { return table[key] == nil }) {
		return fmt.Errorf("it needs %s", strings.Join(required, ", "))
	}
	return nil
}

// with returns keys and more together.
func with[T any](keys, more map[string]flawKey[T]) map[string]flawKey[T] {
	maps.Copy(more, keys)
	return more
}

func timeKey[T any](field func(*T) *time.Duration) flawKey[T] {
	return number(0, maxFaultTime, func(t *T, x float64) { *field(t) = seconds(x) })
}

// SloshDamping is a liquid's in a tank with no baffles, as a share of critical.
const SloshDamping = 0.03

type loadEntry struct {
	Load
	share float64
}

var (
	loadKeys = map[string]flawKey[loadEntry]{
		"mass_kg":    number(0.0001, 1000, func(l *loadEntry, x float64) { l.Mass = x }),
		"mass_share": number(0.001, 2, func(l *loadEntry, x float64) { l.share = x }),
		"hook_arms":  vector(-2, 2, func(l *loadEntry, v r3.Vec) { l.Hook = v }),
		"damping":    number(0, 1, func(l *loadEntry, x float64) { l.Damping = x }),
		"kick_deg":   number(0, 90, func(l *loadEntry, x float64) { l.Kick = x * flight.Degree }),
		"kick_at_s":  timeKey(func(l *loadEntry) *time.Duration { return &l.KickAt }),
	}
	slungKeys  = with(loadKeys, map[string]flawKey[loadEntry]{"length_m": number(0.05, 20, func(l *loadEntry, x float64) { l.Length = x })})
	liquidKeys = with(loadKeys, map[string]flawKey[loadEntry]{"frequency_hz": number(0.2, 4, func(l *loadEntry, x float64) { l.Length = SloshLength(x) })})
)

func readLoad(keys map[string]flawKey[loadEntry], usual Load, size string) partReader {
	return func(table map[string]any) (part, error) {
		entry := loadEntry{Load: usual}
		if err := readTable(keys, table, &entry, size); err != nil {
			return part{}, err
		}
		if (entry.Mass > 0) == (entry.share > 0) {
			return part{}, fmt.Errorf("it needs either mass_kg or mass_share, beside %s", size)
		}
		return part{event: entry.KickAt, add: func(c *Config) {
			load := entry.Load
			load.Mass += entry.share * c.Airframe.Mass
			c.Loads = append(slices.Clip(c.Loads), load)
		}}, nil
	}
}

var sprungKeys = map[string]flawKey[Sprung]{
	"inertia_share": number(0.01, maxSprungShare, func(s *Sprung, x float64) { s.Share = x }),
	"frequency_hz":  number(1, maxSprungFrequency, func(s *Sprung, x float64) { s.Frequency = x }),
	"damping":       number(0, 1, func(s *Sprung, x float64) { s.Damping = x }),
}

func readSprung(carriesIMU bool) partReader {
	return func(table map[string]any) (part, error) {
		sprung := Sprung{CarriesIMU: carriesIMU}
		err := readTable(sprungKeys, table, &sprung, "inertia_share", "frequency_hz", "damping")
		return part{add: func(c *Config) { c.Sprung = sprung }}, err
	}
}

var wallKeys = map[string]flawKey[Wall]{
	"clearance_m": number(-10, maxDistance, func(w *Wall, x float64) { w.Clearance = x }),
	"at_s":        timeKey(func(w *Wall) *time.Duration { return &w.At }),
	"until_s":     timeKey(func(w *Wall) *time.Duration { return &w.Until }),
	"bearing_deg": number(-360, 360, func(w *Wall, x float64) { w.Bearing = x * flight.Degree }),
	"friction":    number(0, 1.5, func(w *Wall, x float64) { w.Friction = x }),
}

func readWall(table map[string]any) (part, error) {
	wall := Wall{Friction: UsualFriction}
	if err := readTable(wallKeys, table, &wall, "clearance_m"); err != nil {
		return part{}, err
	}
	return part{event: wall.At, add: func(c *Config) { c.Walls = append(slices.Clip(c.Walls), wall) }}, wall.validate()
}

var tetherKeys = map[string]flawKey[Tether]{
	"clearance_m": number(-10, maxDistance, func(t *Tether, x float64) { t.Clearance = x }),
	"at_s":        timeKey(func(t *Tether) *time.Duration { return &t.At }),
	"until_s":     timeKey(func(t *Tether) *time.Duration { return &t.Until }),
	"anchor_m":    vector(-maxDistance, maxDistance, func(t *Tether, v r3.Vec) { t.Anchor = v }),
	"hook_arms":   vector(-2, 2, func(t *Tether, v r3.Vec) { t.Hook = v }),
}

func readTether(table map[string]any) (part, error) {
	tether := Tether{Hook: UsualHook}
	if err := readTable(tetherKeys, table, &tether, "clearance_m", "anchor_m"); err != nil {
		return part{}, err
	}
	return part{event: tether.At, add: func(c *Config) { c.Tethers = append(slices.Clip(c.Tethers), tether) }}, tether.validate()
}

var surfaceKeys = map[string]flawKey[Surface]{
	"position_m": vector(-maxDistance, maxDistance, func(s *Surface, v r3.Vec) { s.Position, s.Ground = v, false }),
	"width_m":    number(0.01, maxDistance, func(s *Surface, x float64) { s.Width = x }),
}

func readSurface(table map[string]any) (part, error) {
	surface := Surface{Ground: true}
	err := readTable(surfaceKeys, table, &surface)
	return part{add: func(c *Config) { c.Surfaces = append(slices.Clip(c.Surfaces), surface) }}, err
}

var (
	flowKeys = map[string]flawKey[Flow]{
		"position_m":  vector(-maxDistance, maxDistance, func(f *Flow, v r3.Vec) { f.Position = v }),
		"width_m":     number(0.02, 100, func(f *Flow, x float64) { f.Width = x }),
		"on_s":        timeKey(func(f *Flow) *time.Duration { return &f.On }),
		"off_s":       timeKey(func(f *Flow) *time.Duration { return &f.Off }),
		"move_by_m":   vector(-maxDistance, maxDistance, func(f *Flow, v r3.Vec) { f.MoveBy = v }),
		"move_at_s":   timeKey(func(f *Flow) *time.Duration { return &f.MoveAt }),
		"move_over_s": timeKey(func(f *Flow) *time.Duration { return &f.MoveOver }),
	}
	jetKeys = with(flowKeys, map[string]flawKey[Flow]{
		"direction": vector(-maxDistance, maxDistance, func(f *Flow, v r3.Vec) { f.Direction = v }),
		"speed_m_s": number(0, maxWind, func(f *Flow, x float64) { f.Speed = x }),
	})
)

func readFlow(keys map[string]flawKey[Flow], kind FlowKind, required ...string) partReader {
	required = append([]string{"position_m", "width_m"}, required...)
	return func(table map[string]any) (part, error) {
		flow := Flow{Kind: kind, MoveOver: time.Second}
		if err := readTable(keys, table, &flow, required...); err != nil {
			return part{}, err
		}
		return part{event: max(flow.On, flow.MoveAt), add: func(c *Config) { c.Flows = append(slices.Clip(c.Flows), flow) }}, flow.validate()
	}
}
