package offboard

import (
	"context"
	"fmt"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

const (
	// gaugeEvery costs 700 bytes a second, on the side of a link that has room to spare.
	gaugeEvery = 200 * time.Millisecond
	newsQueue  = 64
)

// bulletin is what one tick has to tell the world.
type bulletin struct {
	phase                       phase
	supervision                 flight.Supervision
	reason                      flight.Reason
	newPhase, newSupervision    bool
	errorDeg, correction, hover float64
	wind                        r3.Vec
	identified                  bool
	response                    flight.Axes
	windKnown                   bool
}

// news carries bulletins off the control thread.
type news struct {
	queue chan bulletin

	// The control thread's.
	phase       phase
	supervision flight.Supervision
	gauged      time.Duration

	// The reporter's.
	warnedOfHover, toldOfModel bool
	identifiedFor              int // bulletins
}

func newNews() news { return news{queue: make(chan bulletin, newsQueue)} }

func (n *news) note(tick *flight.Tick, now phase, hover float64) {
	status := &tick.Status
	b := bulletin{
		phase: now, supervision: status.Supervision, reason: status.Reason,
		newPhase: now != n.phase, newSupervision: status.Supervision != n.supervision,
	}
	n.phase, n.supervision = now, status.Supervision
	if !b.newPhase && !b.newSupervision && tick.State.Time-n.gauged < gaugeEvery {
		return
	}
	n.gauged = tick.State.Time
	b.errorDeg = tick.State.Attitude.To(status.Target).Angle() / flight.Degree
	b.correction, b.hover = r3.Norm(status.Correction), hover
	b.identified, b.response = status.Identified, status.Response
	b.wind, b.windKnown = status.Wind, status.WindKnown
	select {
	case n.queue <- b:
	default:
	}
}

// report passes the news on.
func (f *flying) report(ctx context.Context) error {
	for {
		select {
		case b := <-f.news.queue:
			f.tell(b)
		case <-ctx.Done():
			f.drainNews()
			return nil
		}
	}
}

func (f *flying) drainNews() {
	for len(f.news.queue) > 0 {
		f.tell(<-f.news.queue)
	}
}

func (f *flying) tell(b bulletin) {
	v := f.vehicle
	v.Publish("att_err", b.errorDeg)
	v.Publish("correction", b.correction)
	v.Publish("supervisor", float64(b.supervision))
	if b.windKnown {
		v.PublishWind(b.wind)
	}
	if b.newSupervision {
		text, well := "flightctl: "+b.supervision.String(), b.supervision == flight.Active || b.supervision == flight.Returning
		if !well {
			text += ": " + b.reason.String()
		}
		v.Announce(text, !well)
	}
	if text := phaseNews[b.phase]; b.newPhase && text != "" {
		f.cfg.Say(text)
	}
	f.tellOfModel(&b)
	set := f.Controller.Airframe.Autopilot.HoverThrottle
	if b.hover > 0 && !f.news.warnedOfHover && hoverSlipped(set, b.hover) {
		f.news.warnedOfHover = true
		text := fmt.Sprintf("hovering at %.2f, but MPC_THR_HOVER is %.2f", b.hover, set)
		f.cfg.Say("warning: " + text + ": correct it, or the height may jump when PX4 takes the vehicle back")
		v.Announce(text, true)
	}
}

// tellOfModel says once that an unknown vehicle has been identified, or that a named airframe is wrong.
func (f *flying) tellOfModel(b *bulletin) {
	const settled = int(3 * time.Second / gaugeEvery) // the first estimate is rough
	n := &f.news
	if !b.identified || n.toldOfModel {
		return
	}
	n.identifiedFor++
	switch {
	case f.Controller.Untold && f.cfg.Follow == nil:
		n.toldOfModel = true
		f.cfg.Say("the vehicle has been identified: closing the law's own loop")
		f.vehicle.Announce("flightctl: vehicle identified", false)
	case !f.Controller.Untold && n.identifiedFor > settled:
		n.toldOfModel = true
		if text := misdescribed(f.Controller.Airframe.Name, b.response); text != "" {
			f.cfg.Say("warning: " + text + ": " + controller.DefaultLaw + " flies on the measurements, and --save-airframe keeps them")
			f.vehicle.Announce(text, true)
		}
	}
}

var phaseNews = [finished + 1]string{
	liftingOff:  "taking off",
	approaching: "in control: going to the start",
	performing:  "flying the scenario",
	returning:   "scenario over: returning",
}
