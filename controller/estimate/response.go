package estimate

import "github.com/flightctl/flightctl/controller/filter"

// Response models one actuator: a delay, then a first-order lag.
type Response struct {
	Delay, Lag float64 // s
	Output     float64

	// Past commands, each with how long it was held. The index wraps by itself.
	past   [256]struct{ command, held float64 }
	newest uint8
}

// Advance holds a command for dt and returns the mean output over that time.
// feedback is what the actuator subtracts from the command on its own side of
// the delay, as a rate loop does the measured rate.
func (r *Response) Advance(dt, command, feedback float64) float64 {
	r.newest++
	r.past[r.newest].command, r.past[r.newest].held = command, dt
	before := r.Output
	r.Output += filter.Approach(dt, r.Lag) * (r.arriving(dt) - feedback - r.Output)
	return (before + r.Output) / 2
}

// arriving returns the mean of the commands that came out of the delay during the last dt.
func (r *Response) arriving(dt float64) float64 {
	skip, need, sum := r.Delay, dt, 0.0
	for age := range uint8(len(r.past) - 1) {
		entry := &r.past[r.newest-age]
		if entry.held == 0 || entry.held-skip >= need {
			return (sum + need*entry.command) / dt
		}
		used := max(0, entry.held-skip)
		skip, need, sum = max(0, skip-entry.held), need-used, sum+used*entry.command
	}
	return (sum + need*r.past[r.newest+1].command) / dt
}

// Rest sets the actuator as if it had always been given this command.
func (r *Response) Rest(command, feedback float64) {
	r.past[r.newest].command, r.past[r.newest].held = command, 0
	r.Output = command - feedback
}

// Pending yields the commands that are still within the delay, oldest first,
// each after how long it will be in force.
func (r *Response) Pending(yield func(dt, command float64) bool) {
	count, span := uint8(0), 0.0
	for ; span < r.Delay && int(count) < len(r.past)-1 && r.past[r.newest-count].held > 0; count++ {
		span += r.past[r.newest-count].held
	}
	for arrived := max(0, span-r.Delay); count > 0; count, arrived = count-1, 0 {
		if entry := &r.past[r.newest-count+1]; !yield(entry.held-arrived, entry.command) {
			return
		}
	}
}
