package coupling

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// Contact notices that something holds the vehicle away from its setpoint. A touch begins with a
// knock that is more sudden than any gust. A gentle one shows as a force that winds up beyond the gusts.
//
// A force that is free, such as a tug, begins just the same. It shows once the loop has given
// way: a wall's force falls with the push against it, and a free one goes on speeding the vehicle up.
type Contact struct {
	watched   float64 // s
	recent    r3.Vec  // m/s², world: the force of the last moment
	steady    r3.Vec  // m/s², world: that of free flight
	knocks    spread  // of the force about recent
	impact    impact
	gusts     spread  // of recent about steady
	errors    spread  // of the position
	tilts     spread  // of the attitude loop's error
	speed     float64 // m/s: the vehicle's recent peak
	manoeuvre float64 // m/s²: that of the reference's acceleration

	held    bool
	impulse r3.Vec  // m/s, world: of the unusual force since the contact began
	closed  float64 // s for which the error along that has been closed
	retried bool    // the force has been taken for a free one, and the error has not closed since
	escape  escape
	unsure  bool // it came so soon that steady may hold some of its force
}

// Push is one sample for a [Contact], in the world frame.
type Push struct {
	Error     r3.Vec  // m: the position less the setpoint
	Velocity  r3.Vec  // m/s
	Force     r3.Vec  // m/s²: what neither the thrust, gravity nor a model of the air explains
	Felt      r3.Vec  // m/s²: the same as the accelerometer gives it, at once and with its vibration
	TiltError r3.Vec  // rad, body: of the attitude loop
	RateError r3.Vec  // rad/s, body: likewise
	Manoeuvre float64 // m/s²: the size of the reference's acceleration
}

const (
	leastForce = 0.5           // m/s²: less is never unusual, and is 3° of tilt
	firstGusts = 0.3           // m/s², RMS, until they have been measured
	young      = 3             // s
	settling   = 0.6           // s at the start, in which the force's estimate finds the wind and the mass
	near       = 0.04          // m: a smaller error is closed
	level      = flight.Degree // likewise, in tilt
	gustFactor = 2.5           // times the gusts' RMS, beyond which a force is unusual
)

// spread is the mean square of what is usual.
type spread float64

// add rises only slowly, or a contact would become usual as it began.
func (s *spread) add(share float64, change r3.Vec, least float64) {
	const mostRise = 4 // a sample over the mean
	*s += spread(share * (min(r3.Norm2(change), mostRise*float64(*s)+least*least/4) - float64(*s)))
}

func (s spread) rms() float64 { return math.Sqrt(float64(s)) }

// Steady returns the force that the air gave before the contact, m/s² in the world frame.
func (c *Contact) Steady() r3.Vec { return c.steady }

// Step takes a sample, and reports whether the vehicle is held.
func (c *Contact) Step(dt float64, p *Push) bool {
	const (
		moment        = 0.25 // s: a bounce is briefer, and a gust longer
		speedLife     = 0.5  // s
		manoeuvreLife = 2    // s
	)
	if c.watched == 0 {
		c.tilts = level * level
		c.knocks, c.gusts, c.errors = leastForce*leastForce, firstGusts*firstGusts, 10*near*near
	}
	c.watched += dt
	c.recent = flight.Toward(c.recent, p.Force, filter.Approach(dt, min(moment, c.watched/3)))
	c.speed = max(flight.Length(p.Velocity), c.speed*(1-filter.Approach(dt, speedLife)))
	c.manoeuvre = max(p.Manoeuvre, c.manoeuvre*(1-filter.Approach(dt, manoeuvreLife)))
	c.impact.follow(dt, p, c.watched)
	if c.held {
		c.held = c.stillHeld(dt, p)
		return c.held
	}
	const suspect = 0.6 // of the proof, from which a force does not count towards what is usual
	switch force, evidence := c.evidence(p); {
	case c.watched < settling || evidence < suspect:
		c.learn(dt, p)
	case evidence >= 1:
		c.held, c.impulse, c.closed, c.escape = true, r3.Scale(moment/2, force), 0, escape{speed: math.Inf(1)}
		c.unsure = c.watched < young
	}
	return c.held
}

// evidence returns the force that may be a contact's, and its size over what would be proof.
func (c *Contact) evidence(p *Push) (force r3.Vec, evidence float64) {
	const (
		creeping     = 0.4  // m/s: a vehicle that is pushed moves this fast
		perSpeed     = 2.5  // 1/s: a jet's edge gives this much force for each m/s beyond that
		hitPerSpeed  = 0.5  // 1/s: and this much within a hit's time
		knockFactor  = 3    // times the RMS of what is sudden
		turbulence   = 0.22 // the RMS of the gusts' force, over the wind's, near the ground
		mostForGusts = 3    // m/s²: to wind up further would tip any vehicle
		farBeyond    = 4    // times an error's RMS
		mostForSpeed = 3    // m/s²
		unmodelled   = 0.3  // of the reference's acceleration
	)
	// A vehicle that travels meets other air, and one that manoeuvres meets its model's errors.
	moving := perSpeed * max(0, c.speed-creeping)
	least := leastForce + unmodelled*c.manoeuvre
	sudden, unusual, distance := r3.Sub(p.Force, c.recent), r3.Sub(c.recent, c.steady), flight.Length(p.Error)
	if c.impact.hit(least + hitPerSpeed*c.speed) {
		sudden = c.impact.jolt()
	} else if flight.Length(sudden) < least+moving+knockFactor*c.knocks.rms() {
		sudden = r3.Vec{}
	}
	// A free force may end as suddenly as it came, but that pushes the vehicle no further off.
	if sudden != (r3.Vec{}) && (!c.retried || r3.Dot(sudden, p.Error) > 0) {
		return sudden, 1
	}
	if distance < near {
		return unusual, 0
	}
	// A few seconds may show little of the gusts that a wind will bring.
	gusts := min(gustFactor*max(c.gusts.rms(), turbulence*flight.Length(flight.Horizontal(c.steady))), mostForGusts)
	// An error far beyond the usual, in either loop, is half of the proof or more.
	if beyond := max(distance/(2*near+farBeyond*c.errors.rms()), flight.Length(p.TiltError)/(2*level+farBeyond*c.tilts.rms())); beyond > 1 {
		gusts /= 2 * beyond * beyond
	}
	// A vehicle that makes headway against a force is not held by it.
	drag := -perSpeed * r3.Dot(p.Velocity, p.Error) / distance
	return unusual, r3.Dot(unusual, p.Error) / distance / (least + max(min(moving, mostForSpeed), drag) + gusts)
}

// learn follows what is usual in free flight.
func (c *Contact) learn(dt float64, p *Push) {
	const (
		memory    = 10 // s
		steadyLag = 8  // s: longer than a gust
	)
	// The first moment shows the wind. After it nothing is learned quickly, since a contact may have begun.
	if c.watched < settling {
		c.steady = flight.Toward(c.steady, p.Force, filter.Approach(dt, c.watched/4))
		return
	}
	c.steady = flight.Toward(c.steady, p.Force, filter.Approach(dt, min(steadyLag, 2*c.watched)))
	share := filter.Approach(dt, min(memory, 1+c.watched/3))
	c.knocks.add(share, r3.Sub(p.Force, c.recent), leastForce)
	c.gusts.add(share, r3.Sub(c.recent, c.steady), leastForce)
	c.errors.add(share, p.Error, near)
	c.tilts.add(share, p.TiltError, level)
	c.retried = c.retried && flight.Length(p.Error) > near
}

// stillHeld ends a contact once the error along its force has closed, or the force has proved free.
func (c *Contact) stillHeld(dt float64, p *Push) bool {
	const (
		released = 0.7 // s: longer than a bounce, and than a wall takes to carry the vehicle past its setpoint
		adrift   = 1.5 // m: nothing holds a vehicle that has been driven this far
	)
	unusual := r3.Sub(p.Force, c.steady)
	if r3.Dot(unusual, c.impulse) > 0 {
		c.impulse = flight.AddScaled(c.impulse, dt, unusual)
	}
	along := r3.Unit(c.impulse)
	if c.unsure {
		// If that was wind after all, the vehicle escapes and the force is taken up again.
		const letGo = 0.3 // s
		c.steady = flight.AddScaled(c.steady, -filter.Approach(dt, letGo)*max(0, r3.Dot(c.steady, along)), along)
	}
	if c.closed += dt; r3.Dot(p.Error, along) > near {
		c.closed = 0
	}
	escaping := c.escape.step(dt, r3.Dot(p.Velocity, along)) && !c.retried && r3.Dot(unusual, along) > leastForce
	if escaping || c.escape.travel > adrift {
		// It may end as suddenly as it came, so a force of that size is now usual.
		c.steady, c.retried = p.Force, true
		c.gusts = max(c.gusts, spread(r3.Norm2(unusual)/(gustFactor*gustFactor)))
		return false
	}
	return c.closed < released
}

// escape notices a vehicle that goes on gathering speed.
type escape struct {
	since  float64 // s since the speed was sampled
	speed  float64 // m/s
	gains  int     // samples in a row in which it had grown
	travel float64 // m
	age    float64 // s of the contact
}

func (e *escape) step(dt, speed float64) bool {
	const (
		interval = 0.1   // s between samples
		gain     = 0.025 // m/s from one to the next
		enough   = 4     // of them: a bounce is over sooner
		latest   = 0.8   // s: a free force shows at once, and later it is a gust that moves the vehicle along the wall
	)
	e.travel, e.age = e.travel+dt*speed, e.age+dt
	if e.since += dt; e.since >= interval {
		if e.gains++; speed < max(0, e.speed)+gain {
			e.gains = 0
		}
		e.since, e.speed = 0, speed
	}
	return e.gains >= enough && e.age < latest
}
