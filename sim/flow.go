package sim

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// FlowKind says what makes a [Flow].
type FlowKind uint8

// What can make the air depend on place.
const (
	Fan      FlowKind = iota // a round turbulent jet
	Tunnel                   // an open wind tunnel's square jet: even inside, and turbulent at its edge
	Building                 // the wake of a cube in the free wind, which it needs
)

// Flow is air that moves only in some places, on top of the free wind. Nothing can hit its source.
type Flow struct {
	Kind      FlowKind
	Position  r3.Vec  // m, world, from [Config.Origin]: the middle of the outlet, or of the roof's lee edge
	Width     float64 // m, of that
	Direction r3.Vec  // world, of any length: where a jet blows
	Speed     float64 // m/s, of a jet at its outlet

	On, Off time.Duration // it takes a second to start or stop; never off if Off is zero

	// From MoveAt, it is carried by MoveBy, m, in the time MoveOver.
	MoveBy           r3.Vec
	MoveAt, MoveOver time.Duration
}

// A fan's profile is the self-similar one of a round jet, as Bauersfeld et al. found under a
// quadrotor (arXiv 2403.13321). A wake's length and recovery are Röckle's. The rest is chosen.
const (
	// JetSpread is the growth of a fan's half-width with distance. Until that passes the fan's radius, the jet keeps its speed.
	JetSpread     = 0.094
	jetShape      = math.Sqrt2 - 1 // halves the speed at the half-width
	jetTurbulence = 0.22           // RMS, over the speed on the axis
	jetEddy       = 1.4            // widths of the outlet that the air travels in an eddy's life

	tunnelEdge           = 0.8  // m, the thickness of the mixing layer
	tunnelCoreTurbulence = 0.02 // RMS, over the speed
	tunnelEdgeTurbulence = 0.15 // on top of that, in the middle of the layer
	tunnelEddy           = 0.5  // m

	wakeLength     = 1.8 / 1.24 // widths, after which the wind recovers
	wakeDeficit    = 0.7        // of the free wind
	wakeTurbulence = 0.15       // RMS, over the free wind
	wakeEdge       = 0.7        // widths, the thickness of the mixing layer
	wakeEddy       = 0.75       // widths
	wakeMemory     = 2          // widths that the wind travels while the wake swings round to it

	spinUp = 1 // s
)

func (f Flow) validate() error {
	switch {
	case f.Kind > Building || !nonNegative(f.Width) || f.Width == 0 || !flight.Finite(f.Position) || !flight.Finite(f.MoveBy):
		return errors.New("it needs a known kind, a positive width and a finite position")
	case f.Kind != Building && (!flight.Between(f.Speed, 0, maxWind) || !flight.Finite(f.Direction) || r3.Norm2(f.Direction) == 0):
		return errors.New("a jet needs a direction that is not zero, and a speed from 0 to 60 m/s")
	case min(f.On, f.MoveAt, f.MoveOver) < 0 || f.Off != 0 && f.Off <= f.On:
		return errors.New("its times must not be negative, and it must go off after it comes on")
	}
	return nil
}

// flow is a [Flow] at one time.
type flow struct {
	Flow
	origin            r3.Vec  // m, world
	decay, innovation float64 // of the eddy, in a windInterval
	swing             float64 // the share of the way to the free wind that a wake goes in one

	source      r3.Vec  // m, world
	along, side r3.Vec  // world, unit
	speed       float64 // m/s
	wind        r3.Vec  // m/s, world: the free wind, as a wake has followed it
	eddy        r3.Vec  // RMS 1 on each axis, and the same all over the vehicle
}

func newFlow(f Flow, origin, wind r3.Vec) flow {
	speed, eddy := f.Speed, jetEddy*f.Width
	switch f.Kind {
	case Tunnel:
		eddy = tunnelEddy
	case Building:
		speed, eddy = flight.Length(wind), wakeEddy*f.Width
	}
	travel := speed * windInterval.Seconds()
	decay := math.Exp(-travel / eddy)
	built := flow{Flow: f, origin: origin, decay: decay, innovation: math.Sqrt(1 - decay*decay), swing: -math.Expm1(-travel / (wakeMemory * f.Width))}
	built.wind = flight.Horizontal(wind)
	built.aim(cmp.Or(f.Direction, r3.Vec{X: 1}))
	return built
}

func (f *flow) aim(direction r3.Vec) {
	f.along = r3.Scale(1/flight.Length(direction), direction)
	side := cmp.Or(r3.Vec{X: -f.along.Y, Y: f.along.X}, r3.Vec{Y: 1})
	f.side = r3.Scale(1/flight.Length(side), side)
}

// advance goes on by a windInterval, to the time now.
func (f *flow) advance(now time.Duration, wind r3.Vec, random *rand.Rand) {
	f.eddy = noisy(random, r3.Scale(f.decay, f.eddy), f.innovation)
	moved := flight.Clamp(float64(now-f.MoveAt)/float64(max(f.MoveOver, windInterval)), 0, 1)
	f.source = flight.AddScaled(r3.Add(f.origin, f.Position), moved, f.MoveBy)
	f.speed = f.Speed
	if f.Kind == Building {
		f.wind = flight.Toward(f.wind, flight.Horizontal(wind), f.swing)
		f.speed = flight.Length(f.wind)
		f.aim(cmp.Or(f.wind, f.along))
	}
	f.speed *= smoothStep((now - f.On).Seconds() / spinUp)
	if f.Off > 0 {
		f.speed *= 1 - smoothStep((now-f.Off).Seconds()/spinUp)
	}
}

// at returns what the flow adds to the air's velocity at a place, m/s, world.
func (f *flow) at(position r3.Vec) r3.Vec {
	from := r3.Sub(position, f.source)
	downstream := r3.Dot(from, f.along)
	speed := f.speed * smoothStep(1+2*downstream/f.Width) // none is left half a width upstream
	if speed == 0 {
		return r3.Vec{}
	}
	var mean, turbulence float64
	switch across := math.Abs(r3.Dot(from, f.side)); f.Kind {
	case Fan:
		half := max(f.Width/2, JetSpread*downstream)
		shape := 1 / (1 + jetShape*(r3.Norm2(from)-downstream*downstream)/(half*half))
		axis := f.Width / 2 / half
		// The turbulence reaches further out than the mean does.
		mean, turbulence = axis*shape*shape, axis*jetTurbulence*shape*math.Sqrt(shape)
	case Tunnel:
		above := math.Abs(r3.Dot(from, r3.Cross(f.along, f.side)))
		mean = within(across, f.Width/2, tunnelEdge) * within(above, f.Width/2, tunnelEdge)
		turbulence = mean * (tunnelCoreTurbulence + 4*tunnelEdgeTurbulence*(1-mean))
	case Building:
		edge, left := wakeEdge*f.Width, min(1, wakeLength*f.Width/math.Abs(downstream))
		left *= math.Sqrt(left)
		mean = -wakeDeficit * left * within(across, f.Width/2, edge) * within(-from.Z, 0, edge)
		turbulence = wakeTurbulence * left * within(across, (f.Width+edge)/2, edge) * within(-from.Z, edge/2, edge)
	}
	return flight.AddScaled(r3.Scale(speed*mean, f.along), speed*turbulence, f.eddy)
}

// within falls from 1 to 0 as x crosses a layer of that thickness about a limit.
func within(x, limit, thickness float64) float64 { return smoothStep(0.5 + (limit-x)/thickness) }

// smoothStep rises from 0 at 0 to 1 at 1, with no slope at either.
func smoothStep(x float64) float64 {
	switch {
	case x <= 0:
		return 0
	case x >= 1:
		return 1
	}
	return x * x * (3 - 2*x)
}
