package offboard

import "github.com/flightctl/flightctl/flight"

// stage says who flies.
type stage uint8

const (
	waiting   stage = iota // the vehicle is not armed in Offboard
	delegated              // PX4's own loops, on the source's setpoints, for now
	engaged                // our law
	barred                 // PX4's own loops, until Offboard is selected again
	leaving                // the hand-back
)

// event is what moves a flight from one stage to another. The first four rank a [concern].
type event uint8

const (
	cleared    event = iota // nothing stands against our law
	objected                // something does, for as long as it lasts
	faulted                 // our law has failed, or cannot be trusted
	endangered              // the vehicle must leave Offboard, whoever flies
	obeyed                  // the vehicle is armed in Offboard
	released                // it no longer is
	departed                // the hand-back has ended, well or not
)

// transitions is the flight. An event that a stage does not list leaves it as it is.
var transitions = [...]struct {
	from stage
	on   event
	to   stage
}{
	{waiting, obeyed, delegated},
	{waiting, endangered, leaving},

	{delegated, cleared, engaged},
	{delegated, faulted, barred},
	{delegated, endangered, leaving},
	{delegated, released, waiting},

	{engaged, objected, delegated},
	{engaged, faulted, barred},
	{engaged, endangered, leaving},
	{engaged, released, waiting},

	{barred, endangered, leaving},
	{barred, released, waiting},

	{leaving, departed, barred},
}

func (s stage) after(e event) stage {
	for _, t := range transitions {
		if t.from == s && t.on == e {
			return t.to
		}
	}
	return s
}

// concern is what a hazard or a source has against flying on. The zero value is none.
type concern struct {
	event
	flight.Outcome // of a flight that ends for it
}

func objection(why string) concern { return concern{objected, flight.HandedBack.Because(why)} }
func fault(why string) concern     { return concern{faulted, flight.HandedBack.Because(why)} }
func danger(why string) concern    { return concern{endangered, flight.HandedBack.Because(why)} }

// or returns the graver of two concerns, or else the first.
func (c concern) or(other concern) concern {
	if other.event > c.event {
		return other
	}
	return c
}
