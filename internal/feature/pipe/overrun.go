package pipe

import (
	"fmt"
	"time"

	"github.com/flightctl/flightctl/flight"
)

var errOverrun = fmt.Errorf("motors off, since the law did not answer in %v", silenceLimit)

// overrun stops the motors of a live peer, which does not wait, while a law blocks the control thread.
type overrun struct {
	timer *time.Timer
	armed bool
	sent  chan struct{} // tells that the timer has finished with the transport
}

// armOverrun times the answer to the line in hand.
func (p *Peer) armOverrun() {
	o := &p.overrun
	switch o.armed = p.live; {
	case !o.armed:
	case o.timer != nil:
		o.timer.Reset(silenceLimit)
	default:
		o.sent = make(chan struct{}, 1)
		o.timer = time.AfterFunc(silenceLimit, func() {
			_ = p.send(p.sample.seconds, &flight.Command{}) // a port that has failed says so at the next read
			p.cfg.Say(errOverrun.Error())
			o.sent <- struct{}{}
		})
	}
}

// disarm gives the transport back to the control thread, and reports whether the motors were stopped meanwhile.
func (o *overrun) disarm() (fired bool) {
	fired = o.armed && !o.timer.Stop()
	if o.armed = false; fired {
		<-o.sent
	}
	return fired
}
