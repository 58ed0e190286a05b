package place_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/law/adaptive/place"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/alloctest"
)

const (
	dt      = 0.01 // s
	lapTime = 10.0 // s
)

// room flies a circle exactly, through a jet, so that only the learner is under test.
type room struct {
	*place.Learner
	jet    float64 // m/s², eastwards, at its strongest
	at     float64 // m north, of its axis
	origin r3.Vec  // m: the circle's centre, in the estimator's frame
	time   float64 // s
	gusts  *rand.Rand
	gust   r3.Vec
	plan   place.Plan
}

func newRoom(t testing.TB, cfg place.Config) *room {
	t.Helper()
	cfg.Period, cfg.Agility, cfg.Seed = dt, 300, 1
	l, err := place.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return &room{Learner: l, jet: 2, at: 0.5, gusts: rand.New(rand.NewPCG(1, 2))}
}

// fly returns what an observer with a lag of 0.3 s is left with under the plan, over what it is left with under none.
func (r *room) fly(seconds float64) float64 {
	const radius, rate = 2, 2 * math.Pi / lapTime
	var observed [2]r3.Vec
	var squares [2]float64
	for i := range int(seconds / dt) {
		r.time += dt
		sin, cos := math.Sincos(rate * r.time)
		out, along := r3.Vec{X: radius * cos, Y: radius * sin}, r3.Vec{X: -radius * rate * sin, Y: radius * rate * cos}
		sp := flight.Setpoint{Hold: flight.HoldPosition, Position: r3.Add(r.origin, out), Velocity: along, Accel: r3.Scale(-rate*rate, out)}
		r.gust = flight.AddScaled(r3.Scale(1-dt, r.gust), 0.01, r3.Vec{X: r.gusts.NormFloat64(), Y: r.gusts.NormFloat64()})
		force := r3.Add(r.gust, r3.Vec{Y: r.jet * math.Exp(-4*(out.X-r.at)*(out.X-r.at))})
		r.Learn(dt, &place.Sample{Position: sp.Position, Reference: sp.Position, Velocity: along, Air: place.Air{Force: force}})
		r.plan = r.Plan(dt, &sp, 0.05)
		for k, v := range [2]r3.Vec{r3.Sub(force, r.plan.Force), force} {
			if observed[k] = flight.Toward(observed[k], v, dt/0.3); i == 0 {
				observed[k] = v
			}
			squares[k] += r3.Norm2(r3.Sub(v, observed[k]))
		}
	}
	return math.Sqrt(squares[0] / squares[1])
}

func trained(t *testing.T, cfg place.Config) *room {
	t.Helper()
	r := newRoom(t, cfg)
	r.fly(3 * lapTime)
	return r
}

func TestOnlyTrainedHiddenLayersLearnAJet(t *testing.T) {
	whole, frozen, linear := trained(t, place.Config{}).fly(lapTime), trained(t, place.Config{FrozenHidden: true}).fly(lapTime), trained(t, place.Config{NoHiddenLayer: true}).fly(lapTime)
	if whole > 0.4 || whole > 0.7*frozen || linear < 0.9 {
		t.Errorf("%.2f of the jet is left; with frozen hidden layers %.2f, and with none %.2f", whole, frozen, linear)
	}
}

func TestGustsAloneAreNotFedForward(t *testing.T) {
	r := newRoom(t, place.Config{})
	r.jet = 0
	if left := r.fly(6 * lapTime); left > 1.02 {
		t.Errorf("it made the gusts %.3f times as large", left)
	}
}

func TestAFanThatIsSwitchedOffIsForgotten(t *testing.T) {
	r := trained(t, place.Config{})
	r.jet = 0
	if r.fly(lapTime); r.fly(lapTime) > 1.1 {
		t.Error("the jet is still fed forward a lap later")
	}
	r.jet, r.at = 2, -1
	r.fly(2 * lapTime)
	if left := r.fly(lapTime); left > 0.6 {
		t.Errorf("%.2f of a jet in another place is left", left)
	}
}

func TestTheMapSurvivesAResetOfTheEstimator(t *testing.T) {
	r := trained(t, place.Config{})
	r.origin = r3.Vec{X: 1.5, Y: -40}
	r.Shift(r.origin)
	if left := r.fly(lapTime); left > 0.4 {
		t.Errorf("%.2f of the jet is left", left)
	}
	next := newRoom(t, place.Config{Map: r.Map()})
	if next.origin = r.origin; next.fly(lapTime) > 0.6 {
		t.Error("the saved map is not in the estimator's new frame")
	}
}

func TestUnitsFollowTheVehicleToAnotherRoom(t *testing.T) {
	r := trained(t, place.Config{})
	r.origin = r3.Vec{X: 5000, Y: -3000}
	r.Interrupt()
	r.fly(7 * lapTime)
	if left := r.fly(lapTime); left > 0.5 {
		t.Errorf("%.2f of the second room's jet is left", left)
	}
}

func saved(t *testing.T) (m *place.Map) {
	t.Helper()
	text, err := json.Marshal(trained(t, place.Config{}).Map())
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestASavedMapHelpsInTheFirstLapOfItsOwnRoomOnly(t *testing.T) {
	m := saved(t)
	if left, cold := newRoom(t, place.Config{Map: m}).fly(lapTime), newRoom(t, place.Config{}).fly(lapTime); left > 0.6*cold {
		t.Errorf("%.2f of the jet is left in the first lap, and %.2f from cold", left, cold)
	}
	for name, change := range map[string]func(*room){
		"a moved frame":  func(r *room) { r.origin.X = 1.2 },
		"a reversed fan": func(r *room) { r.jet = -2 },
		"no fan":         func(r *room) { r.jet = 0 },
	} {
		r := newRoom(t, place.Config{Map: m})
		change(r)
		r.fly(3) // in which it may be tried
		if left := r.fly(2); left > 1.05 || r.Weights().Level > 0.1 {
			t.Errorf("%s: %.2f of the force is left, and the map's weight is %.2f", name, left, r.Weights().Level)
		}
	}
}

func TestAMapThatDoesNotFitIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*place.Map){
		"short":          func(m *place.Map) { m.Network.Weights = m.Network.Weights[1:] },
		"another shape":  func(m *place.Map) { m.Network.Sizes[1] = 4 },
		"huge":           func(m *place.Map) { m.Network.Weights[0] = 1e9 },
		"too many units": func(m *place.Map) { m.Placed = 17 },
		"no unit":        func(m *place.Map) { m.MomentUnit = 0 },
		"a far path":     func(m *place.Map) { m.Paths[0][0][0] = 1e300 },
	} {
		r := newRoom(t, place.Config{})
		r.fly(1)
		m := r.Map()
		spoil(m)
		if _, err := place.New(place.Config{Period: dt, Agility: 300, Map: m}); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestAMapThatIsCrossedTooFastToFollowLosesItsWeight(t *testing.T) {
	r := trained(t, place.Config{})
	before := r.Weights()
	for range 30 {
		r.Learn(dt, &place.Sample{Velocity: r3.Vec{X: 8}})
	}
	if after := r.Weights(); before.Level < 0.9 || after != (place.Weights{}) {
		t.Errorf("its weights went from %+v to %+v", before, after)
	}
}

func TestAHoverAndBadSamplesTeachNothing(t *testing.T) {
	r, nan := newRoom(t, place.Config{}), r3.Vec{X: math.NaN()}
	for _, s := range []place.Sample{{}, {Velocity: r3.Vec{X: 1}, Position: nan}, {Velocity: r3.Vec{X: 1}, Air: place.Air{Force: nan}}, {Velocity: r3.Vec{X: 1}, Air: place.Air{Moment: r3.Vec{Y: 1e200}}}} {
		for range 100 {
			r.Learn(dt, &s)
		}
	}
	if r.Map() != nil {
		t.Error("it has a map")
	}
}

func TestATickDoesNotAllocate(t *testing.T) {
	if got := alloctest.Count(func() func() {
		r := newRoom(t, place.Config{})
		return func() { r.fly(5) }
	}); got != 0 {
		t.Errorf("%d allocations in a flight", got)
	}
}
