package flight

import "strings"

// Ending is the kind of end that a flight came to.
type Ending uint8

// The ways for a flight to end.
const (
	NotFlown    Ending = iota // it never began
	Completed                 // it did all that was asked
	Missed                    // it was flown to its end, but missed its goal, as a flip may
	Crashed                   // it touched the ground, or its error passed the limits of a crash
	HandedBack                // we gave the vehicle to its autopilot
	TakenOver                 // a pilot, a failsafe or a disarming took the vehicle from us
	Interrupted               // the user stopped it
	Failed                    // the link, the simulator or the program failed
)

func (e Ending) String() string {
	return nameOf(int(e), "not flown", "completed", "missed", "crashed", "handed back", "taken over", "interrupted", "failed")
}

// Because returns the outcome of a flight that came to this end for a cause.
func (e Ending) Because(cause string) Outcome { return Outcome{e, cause} }

// Outcome says how a flight ended, and why. Programs decide on its Ending, and
// people read its String, which is also its JSON.
type Outcome struct {
	Ending Ending
	Cause  string // optional
}

// Completed reports whether the flight did all that was asked.
func (o Outcome) Completed() bool { return o.Ending == Completed }

func (o Outcome) String() string {
	switch {
	case o.Cause == "":
		return o.Ending.String()
	case o.Ending == Crashed, o.Ending == HandedBack:
		return o.Ending.String() + ": " + o.Cause
	}
	return o.Cause // which is a sentence of its own
}

// MarshalText implements [encoding.TextMarshaler].
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. A text that does not name
// its ending is read as [Failed].
func (o *Outcome) UnmarshalText(text []byte) error {
	name, cause, _ := strings.Cut(string(text), ": ")
	for ending := range Failed + 1 {
		*o = ending.Because(cause)
		if ending.String() == name && o.String() == string(text) {
			return nil
		}
	}
	*o = Failed.Because(string(text))
	return nil
}
