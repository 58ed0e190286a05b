package gains

import (
	"math"
	"slices"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

// What disturbs the loops.
const (
	gustCorner = 0.1 // rad/s, above which a gust's spectrum falls
	pathCorner = 1   // rad/s, above which that of a path's acceleration does
	tiltCorner = 2   // rad/s, and that of the tilt that the position loop asks for

	vibrationFrom = 2 * math.Pi * 25 // rad/s: the band of [flight.Vibration], over which it is taken to be flat
	usualGyro     = 0.08             // rad/s, RMS, where the vibration is not known
	usualAccel    = 2                // m/s², likewise
	velocityNoise = 0.0015           // s: the velocity estimate's noise over the accelerometer's vibration
	velocityBand  = math.Pi / 0.008  // rad/s, of that noise

	loadShare     = 0.25  // of the vehicle's mass
	slowestSwing  = 2     // rad/s: a rope of 2.5 m
	slowestSlosh  = 7     // rad/s: a rope of 0.2 m, or a wide tank
	fastestSlosh  = 12    // rad/s
	ropeDamping   = 0.002 // as a share of critical, that a rope is trusted to have
	liquidDamping = sim.SloshDamping / 2
)

var hookDepth = sim.UsualHook.Z // in arms

// chainsOf returns the chains in which a stage is the outermost.
func chainsOf(s stage) []chain {
	if s == horizontal {
		return []chain{{roll, horizontal}, {pitch, horizontal}}
	}
	return []chain{{s}}
}

// designer holds a vehicle's plants in the frequency domain.
type designer struct {
	*Vehicle
	present     tune
	frequencies []float64
	models      []*model // as [Vehicle.plants] orders them
}

func newDesigner(v *Vehicle, points int) *designer {
	d := &designer{Vehicle: v, present: tuneOf(v.Parameters), frequencies: logSpaced(points)}
	for _, p := range v.plants() {
		d.models = append(d.models, v.model(&p, d.frequencies))
	}
	return d
}

// onLikeliest returns a designer that knows only the likeliest plant.
func (d *designer) onLikeliest() *designer {
	one := *d
	one.models = d.models[:likeliest+1]
	return &one
}

// behaviour is what a stage's two loops do, with those inside them closed. Its maxima are over all plants.
type behaviour struct {
	unstable  bool
	peak      [mostLoops]float64 // of the sensitivity at each loop's output, squared
	overshoot [2]float64         // squared, of the inner and the outer loop
	growth    float64            // 1/s, of the swing of the load that it damps least

	// On the likeliest plant.
	gustError, pathError float64 // variances, on an arbitrary scale
	noise, noiseRate     float64 // variances of the motors' command, and of its change in a second
}

func (d *designer) behaviour(s stage, t *tune) behaviour {
	b := behaviour{growth: math.Inf(-1)}
	var at closed
	for _, c := range chainsOf(s) {
		outermost := c.loops()
		for i, m := range d.models {
			var turns [2]winding
			for k := len(d.frequencies) - 1; k >= 0; k-- {
				c.close(&at, m, t, k)
				var sizes [mostLoops + 1]float64
				for n := range outermost + 1 {
					sizes[n] = norm2(at.difference[n])
				}
				for j := range turns {
					n := outermost - 1 + j
					turns[j].add(at.turnOf(n))
					inverse := 1 / sizes[n]
					b.overshoot[j] = larger(b.overshoot[j], norm2(at.forward[n])*inverse)
					for loop := range n {
						if judged(loop, n) {
							b.peak[loop] = larger(b.peak[loop], sizes[loop]*inverse)
						}
					}
				}
				if w := d.frequencies[k]; s == horizontal && w > slowestSwing && w < fastestSlosh {
					b.growth = larger(b.growth, m.swingGrowth(&at, m.points[c[0]][k].air, w))
				}
				if i == likeliest {
					d.addVariances(&b, c, &at, t, k)
				}
			}
			b.unstable = b.unstable || !turns[0].stable() || !turns[1].stable()
		}
	}
	return b
}

// larger is max without its care for NaN, which costs a third of a design.
func larger(a, b float64) float64 {
	if b > a {
		return b
	}
	return a
}

// swingGrowth returns how fast a load's swing grows, 1/s, to first order in its mass. The
// vehicle damps the swing as far as the hook gives way to the load's pull, in phase with it.
func (m *model) swingGrowth(at *closed, air complex128, w float64) float64 {
	s, slowed := complex(0, w), complex(usualDrag, w)
	velocity := estimate.Over(at.difference[2]-air+complex(m.swing/(w*w), 0), slowed*at.difference[4])
	tilt := scale(1/flight.Gravity, slowed*velocity-1)
	damping := ropeDamping
	if w > slowestSlosh {
		damping = liquidDamping
	}
	return -loadShare*w*w*real(velocity-scale(m.hook, s*tilt))/2 - damping*w
}

// addVariances adds those of the band about the k-th frequency.
func (d *designer) addVariances(b *behaviour, c chain, at *closed, t *tune, k int) {
	s, w := c[len(c)-1], d.frequencies[k]
	width, square := w*math.Log(d.frequencies[1]/d.frequencies[0]), w*w
	perBand := width / norm2(at.difference[c.loops()])
	gust, noise := 1/(square*square), 0.0
	switch vibration := &d.Airframe.Vibration; {
	case s.turns() && w > vibrationFrom:
		noise = norm2(at.feedback[0]) * squared(or(vibration.Gyro[s], usualGyro)) / (d.frequencies[len(d.frequencies)-1] - vibrationFrom)
	case !s.turns() && w < velocityBand:
		noise = norm2(at.feedback[len(c)-1]) * squared(velocityNoise*or(slices.Max(vibration.Accel[:]), usualAccel)/flight.Gravity) / velocityBand
	}
	switch s {
	case roll, pitch:
		b.pathError += norm2(at.difference[2]-at.forward[2]) * perBand / squared(square+tiltCorner*tiltCorner)
	case vertical:
		noise *= squared(d.hover.Value)
	case horizontal:
		noise *= norm2(at.command[0])
		// A gust pushes the vehicle, and also tilts it. A path's acceleration is fed forward, and the derivative term resists it.
		air := d.models[likeliest].points[c[0]][k].air
		gust = norm2((at.difference[2]-air)*(1-dragged(w))+air) / square
		path := norm2(at.difference[2]-scale(1-t[s][derivative], at.forward[2]*dragged(w))) / (square * square)
		b.pathError += path * perBand * square / squared(square+pathCorner*pathCorner) / (square + pathCorner*pathCorner)
	}
	b.gustError += gust * perBand / (square + gustCorner*gustCorner)
	b.noise, b.noiseRate = b.noise+noise*perBand, b.noiseRate+noise*perBand*square
}

func squared(x float64) float64 { return x * x }

func or(measured, usual float64) float64 {
	if measured > 0 {
		return measured
	}
	return usual
}

func (b *behaviour) highestPeak() float64 {
	if b.unstable {
		return scenario.UnstablePeak
	}
	return math.Sqrt(slices.Max(b.peak[:]))
}

// cost is the logarithm of the errors that a design makes least.
func (b *behaviour) cost() float64 {
	if b.pathError > 0 {
		return (math.Log(b.gustError) + math.Log(b.pathError)) / 2
	}
	return math.Log(b.gustError)
}
