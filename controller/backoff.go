package controller

import "github.com/flightctl/flightctl/controller/filter"

// backoff is a time for which a law stays away from its own gains. It is four times as long each time that it is needed again.
type backoff struct {
	length float64 // s
	left   float64 // s
}

// start begins a backoff, or starts its time afresh.
func (p *backoff) start(first float64) {
	const longer = 4
	if p.left == 0 {
		p.length = max(first, longer*p.length)
	}
	p.left = p.length
}

// elapse lets dt pass, and reports whether the backoff goes on.
func (p *backoff) elapse(dt float64) bool {
	const forgetting = 120 // s
	if p.left = max(0, p.left-dt); p.left == 0 {
		p.length *= 1 - filter.Approach(dt, forgetting)
	}
	return p.left > 0
}
