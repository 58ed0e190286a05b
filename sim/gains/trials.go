package gains

import (
	"context"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

// Trial is one simulated flight under both tunes.
type Trial struct {
	Name     string       `json:"name"`
	Variant  string       `json:"variant"` // of the vehicle
	Present  score.Result `json:"present"`
	Proposed score.Result `json:"proposed"`

	kind   trialKind
	config scenario.Config
}

type trialKind int

const (
	inFreeAir    trialKind = iota
	inShortHover           // too few gusts for their error to count
	inSteps
	withLoad
	atWall
	atDeepestWall // which stiffer gains must survive, whether or not the present ones do
)

const (
	mostHeat      = 1.2  // of the motors, over that of the present tune
	stepHeat      = 1.5  // the same in steps, which a stiffer tune follows harder
	mostError     = 1.15 // over that of the present tune
	mostSwing     = 1.25 // likewise, unless it is under harmlessSwing
	sameSwing     = 1.05 // likewise, where the present one is already too much
	harmlessSwing = 8    // degrees, RMS
	// leastEndurance is the share of the present tune's time that a proposal must last, if both crash.
	// It counts in still air alone: in wind, a gust picks the moment.
	leastEndurance = 0.85
)

// worse says how the proposed tune did worse than the present one, if it did. A flight that
// both fail still counts, since the one that fails it by more also fails a milder one alone.
func (t *Trial) worse() string {
	was, is := &t.Present, &t.Proposed
	switch {
	case !was.Outcome.Completed():
		if t.kind >= withLoad && was.Wind == 0 && is.ScoredSeconds < leastEndurance*was.ScoredSeconds {
			return "it crashed sooner"
		}
	case !is.Outcome.Completed():
		return "it crashed"
	case is.SwingDeg > allowedSwing(was):
		return "its load swung more"
	case t.kind < inSteps && is.Heat > mostHeat*was.Heat, t.kind == inSteps && is.Heat > stepHeat*was.Heat:
		return "its motors ran hotter"
	case t.kind != inShortHover && t.kind <= inSteps && is.Position > mostError*was.Position:
		return "its error was larger"
	}
	return ""
}

// allowedSwing returns the most, in degrees, beside the present tune's result.
func allowedSwing(present *score.Result) score.Figure {
	if present.Failed() {
		return sameSwing * present.SwingDeg
	}
	return min(score.FailedSwingDeg, max(harmlessSwing, mostSwing*present.SwingDeg))
}

var variantNames = map[int]string{likeliest: "likeliest", weakSlow: "weak and slow", strongLate: "strong and late"}

// trials returns the flights, with those first that a stiff tune fails most often. Wall is as in [Options].
func (v *Vehicle) trials(wall float64) (all []*Trial) {
	const (
		brief     = time.Second // of hover before a flight in still air
		leastWind = 2           // m/s
		drift     = 0.6         // m, that gusts may move the vehicle
		windTilt  = 15          // degrees, in the wind of the trials
	)
	plants, base := v.plants(), &v.Airframe
	wind := max(leastWind, windFor(base, windTilt*flight.Degree*min(1, base.Rotors.FullThrust()/base.Weight()-1)))
	add := func(kind trialKind, name string, variant int, speed float64, path trajectory.Trajectory, duration time.Duration, change func(*sim.Config)) {
		p := &plants[variant]
		s := scenario.Following(name, path, duration).WithWind(speed)
		s.Unscored = 0
		cfg := scenario.Config{Scenario: s, Seed: uint64(len(all) + 1), Controller: controller.Config{Airframe: v.airframe(p), Law: scenario.StockLaw}}
		cfg.RateLoop.Delay = seconds(p.delay + v.staticNotchDelay())
		if speed == 0 {
			cfg.TakeOff = brief
		}
		cfg.Plant = func(world sim.Config) sim.Config {
			if change != nil {
				change(&world)
			}
			return world
		}
		all = append(all, &Trial{Name: name, Variant: variantNames[variant], kind: kind, config: cfg})
	}
	hover := trajectory.Hover()
	touch := func(kind trialKind, name string, variant int, speed, depth float64, place func(*sim.Config, sim.Approach)) {
		const (
			held  = 8 * time.Second // from the first touch
			after = 4 * time.Second // at its full depth, at least, and to recover
		)
		// In wind the obstacle starts further off, or the vehicle might start inside it.
		before := time.Millisecond
		if speed > 0 {
			before += seconds(drift / sim.ApproachSpeed)
		}
		closing := seconds(depth / sim.ApproachSpeed)
		approach := sim.Approach{Clearance: -depth, At: before + closing, Until: before + max(held, closing+after)}
		add(kind, name, variant, speed, hover, approach.Until+after, func(world *sim.Config) { place(world, approach) })
	}
	touch(atDeepestWall, "wall, upwind", weakSlow, wind, wallMargin*wall, wallAt(180))
	touch(atDeepestWall, "wall, at the side", weakSlow, 0, wallMargin*wall, wallAt(90))
	touch(atDeepestWall, "wall, at a corner", strongLate, 0, wallMargin*wall, wallAt(45))
	touch(atWall, "wall, in a crosswind", likeliest, wind, wall, wallAt(80))
	touch(atWall, "shallower wall, in a crosswind", likeliest, wind, 0.8*wall, wallAt(120))
	touch(atWall, "shallower wall, ahead", likeliest, 0, 0.5*wall, wallAt(0))
	touch(atWall, "tether", weakSlow, 0, wall, func(world *sim.Config, approach sim.Approach) {
		world.Tethers = []sim.Tether{{Approach: approach, Anchor: r3.Vec{X: 3, Z: 3}, Hook: sim.UsualHook}}
	})

	carry := func(name string, variant int, load sim.Load) {
		const (
			leastThrust = 1.4  // times the laden weight
			leastLoad   = 0.05 // of the bare mass
			duration    = 20 * time.Second
		)
		share := min(load.Mass, base.Rotors.FullThrust()/base.Weight()/leastThrust-1)
		load.Mass, load.Hook, load.Kick, load.KickBearing = share*base.Mass, sim.UsualHook, 15*flight.Degree, 45*flight.Degree
		if share >= leastLoad {
			add(withLoad, name, variant, 0, hover, duration, func(world *sim.Config) { world.Loads = []sim.Load{load} })
		}
	}
	liquid := sim.Load{Mass: 0.25, Length: sim.SloshLength(1.5), Damping: sim.SloshDamping, Liquid: true}
	carry("sloshing liquid", weakSlow, liquid)
	carry("sloshing liquid", strongLate, liquid)
	carry("load on 0.3 m", weakSlow, sim.Load{Mass: 0.4, Length: 0.3})
	carry("load on 1 m", likeliest, sim.Load{Mass: 0.3, Length: 1})

	add(inSteps, "position steps", weakSlow, 0, steps, 12*time.Second, nil)
	add(inShortHover, "hover in wind", strongLate, wind, hover, 10*time.Second, nil)
	add(inFreeAir, "hover in wind", likeliest, wind, hover, 30*time.Second, nil)
	return all
}

// wallAt places a wall so many degrees from the nose or, in wind, from downwind.
func wallAt(degrees float64) func(*sim.Config, sim.Approach) {
	return func(world *sim.Config, approach sim.Approach) {
		bearing := degrees * flight.Degree
		if steady, err := sim.New(sim.Config{Airframe: world.Airframe, Seed: world.Seed, Wind: sim.Wind{Mean: world.Wind.Mean}}); err == nil && world.Wind.Mean > 0 {
			bearing += math.Atan2(steady.Truth().Wind.Y, steady.Truth().Wind.X)
		}
		world.Walls = []sim.Wall{{Approach: approach, Bearing: bearing, Friction: sim.UsualFriction}}
	}
}

// steps jumps away and back, which saturates every loop.
func steps(now time.Duration) flight.Setpoint {
	sp := trajectory.Hover()(0)
	if now > 0 && now < 5*time.Second {
		sp.Position, sp.Yaw = r3.Vec{X: 1.2, Y: 1.2, Z: -0.7}, 25*flight.Degree
	}
	return sp
}

// windFor returns the wind, m/s, into which an airframe tilts by an angle, rad.
func windFor(a *flight.Airframe, tilt float64) float64 {
	const strongest = 12 // m/s
	linear, square := a.Aero.RotorDrag*rotorSpeeds(a)+a.Aero.LinearDrag, a.Aero.BodyDrag[0]
	push := a.Weight() * math.Tan(tilt)
	return min(strongest, 2*push/(linear+math.Sqrt(linear*linear+4*square*push)))
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// fly flies some trials under PX4's parameters, on all cores.
func fly(ctx context.Context, trials []*Trial, parameters map[string]float64, keep func(*Trial, score.Result)) error {
	results, err := scenario.FlyAll(ctx, len(trials), func(i int) scenario.Config {
		cfg := trials[i].config
		cfg.Parameters = parameters
		return cfg
	}, nil)
	for i, result := range results {
		keep(trials[i], result)
	}
	return err
}
