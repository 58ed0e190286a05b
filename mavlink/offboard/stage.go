package offboard

import "github.com/flightctl/flightctl/flight"

// stage says who flies.
type stage uint8

const (
	waiting   stage = iota // the vehicle is not armed in Offboard
	delegated              // PX4's own loops, on the source's setpoints, for now
	engaged                // our law
	lockedOut              // PX4's own loops, until Offboard is selected again
	leaving                // the hand-back
)

// event is what moves a flight from one stage to another. The first four rank a [concern].
type event uint8

const (
	cleared         event = iota // our law may fly
	inhibited                    // it may not, for as long as the cause lasts
	faulted                      // our law has failed, or cannot be trusted
	critical                     // the vehicle must leave Offboard, whoever flies
	enteredOffboard              // the vehicle is armed in Offboard
	released                     // it no longer is
	exited                       // the hand-back has ended, well or not
)

// transitions is the flight. An event that a stage does not list leaves it as it is.
var transitions = [...]struct {
	from stage
	on   event
	to   stage
}{
	{waiting, enteredOffboard, delegated},
	{waiting, critical, leaving},

	{delegated, cleared, engaged},
	{delegated, faulted, lockedOut},
	{delegated, critical, leaving},
	{delegated, released, waiting},

	{engaged, inhibited, delegated},
	{engaged, faulted, lockedOut},
	{engaged, critical, leaving},
	{engaged, released, waiting},

	{lockedOut, critical, leaving},
	{lockedOut, released, waiting},

	{leaving, exited, lockedOut},
}

func (s stage) after(e event) stage {
	for _, t := range transitions {
		if t.from == s && t.on == e {
			return t.to
		}
	}
	return s
}

// concern is a hazard's or a source's reason not to fly on. The zero value is none.
type concern struct {
	event
	flight.Outcome // of a flight that ends for it
}

func inhibit(why string) concern { return concern{inhibited, flight.HandedBack.Because(why)} }
func fault(why string) concern   { return concern{faulted, flight.HandedBack.Because(why)} }
func danger(why string) concern  { return concern{critical, flight.HandedBack.Because(why)} }

// or returns the more severe of two concerns, or else the first.
func (c concern) or(other concern) concern {
	if other.event > c.event {
		return other
	}
	return c
}
