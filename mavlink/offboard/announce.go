package offboard

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/latest"
)

const (
	// publishEvery costs 700 bytes a second, on the side of a link that has room to spare.
	publishEvery   = 200 * time.Millisecond
	announcerQueue = 64
)

// statusUpdate is what one tick has to publish.
type statusUpdate struct {
	supervision                 flight.Supervision
	reason                      flight.Reason
	yield                       flight.Yield
	newSupervision, newYield    bool
	errorDeg, correction, hover float64
	wind                        r3.Vec
	identified                  bool
	response                    flight.Axes
	windVariance                flight.Axes
	windKnown                   bool
}

// notice is a line for the user, the ground station and the program.
type notice struct {
	text    string
	warning bool
	private bool // for the user alone
}

// announcer carries status updates and notices off the control thread.
type announcer struct {
	updates *latest.Queue[statusUpdate]
	notices *latest.Queue[notice]
	live    bool // the setpoints are, so who flies changes back and forth

	// The control thread's.
	supervision flight.Supervision
	yield       flight.Yield
	publishedAt time.Duration

	// The reporter's.
	warnedOfHover, toldOfModel bool
	identifiedFor              int // status updates
}

func newAnnouncer(live bool) announcer {
	return announcer{updates: latest.NewQueue[statusUpdate](announcerQueue, false), notices: latest.NewQueue[notice](announcerQueue, false), live: live}
}

// note takes each tick, and the throttle of a hover, or zero while that is not known.
func (n *announcer) note(tick *flight.Tick, hover float64) {
	status := &tick.Status
	b := statusUpdate{
		supervision: status.Supervision, reason: status.Reason, yield: status.Yield,
		// Under live setpoints the stage says who has the vehicle, and why.
		newSupervision: status.Supervision != n.supervision && (!n.live || tick.Scored && n.supervision != flight.Standby && !status.Supervision.Final()),
		newYield:       status.Yield != n.yield && !tick.Setpoint.Delegated,
	}
	n.supervision, n.yield = status.Supervision, status.Yield
	if !b.newSupervision && !b.newYield && tick.State.Time-n.publishedAt < publishEvery {
		return
	}
	n.publishedAt = tick.State.Time
	b.errorDeg = tick.State.Attitude.To(status.Target).Angle() / flight.Degree
	b.correction, b.hover = r3.Norm(status.Correction), hover
	b.identified, b.response = status.Identified, status.Response
	b.wind, b.windVariance, b.windKnown = status.Wind, status.WindVariance, status.WindKnown
	n.updates.Put(b)
}

func (n *announcer) tell(line notice) { n.notices.Put(line) }

// tellStage says who flies live setpoints, and why.
func (n *announcer) tellStage(now stage, c concern) {
	switch {
	case !n.live:
	case now == waiting:
		n.tell(notice{text: "the vehicle has left Offboard"})
	case now == engaged:
		n.tell(notice{text: "in control"})
	case now == lockedOut:
		n.tell(notice{text: "PX4's own loops fly until Offboard is selected again: " + c.Cause, warning: true})
	case now == leaving:
		n.tell(notice{text: "handing back: " + c.Cause, warning: true})
	case c.Cause != "":
		n.tell(notice{text: "PX4's own loops fly: " + c.Cause})
	}
}

// report publishes what the control thread has queued.
func (f *flying) report(ctx context.Context) error {
	for {
		select {
		case b := <-f.announcer.updates.Values:
			f.publish(b)
		case line := <-f.announcer.notices.Values:
			f.announce(line)
		case <-ctx.Done():
			f.drainAnnouncer()
			return nil
		}
	}
}

func (f *flying) drainAnnouncer() {
	for len(f.announcer.updates.Values) > 0 {
		f.publish(<-f.announcer.updates.Values)
	}
	for len(f.announcer.notices.Values) > 0 {
		f.announce(<-f.announcer.notices.Values)
	}
}

func (f *flying) announce(line notice) {
	f.cfg.Say(line.text)
	if line.private {
		return
	}
	f.vehicle.Announce("flightctl: "+line.text, line.warning)
	if f.program != nil {
		f.program.Tell("flightctl: "+line.text, line.warning)
	}
}

// headline returns the first line of a text.
func headline(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

func (f *flying) publish(b statusUpdate) {
	v := f.vehicle
	v.Publish("att_err", b.errorDeg)
	v.Publish("correction", b.correction)
	v.Publish("supervisor", float64(b.supervision))
	if b.windKnown {
		v.PublishWind(b.wind, b.windVariance)
	}
	if b.newSupervision {
		text, well := "flightctl: "+b.supervision.String(), b.supervision == flight.Active || b.supervision == flight.Returning
		if !well {
			text += ": " + b.reason.String()
		}
		v.Announce(text, !well)
	}
	if b.newYield {
		f.announce(notice{text: "the law is " + b.yield.String()})
	}
	f.tellOfModel(&b)
	set := f.Controller.Airframe.Autopilot.HoverThrottle
	if b.hover > 0 && !f.announcer.warnedOfHover && hoverMismatch(set, b.hover) {
		f.announcer.warnedOfHover = true
		text := fmt.Sprintf("hovering at %.2f, but MPC_THR_HOVER is %.2f", b.hover, set)
		f.cfg.Say("warning: " + text + ": correct it, or the height may jump when PX4 takes the vehicle back")
		v.Announce(text, true)
	}
}

// tellOfModel says once that an unknown vehicle has been identified, or that a named airframe is wrong.
func (f *flying) tellOfModel(b *statusUpdate) {
	const settled = int(3 * time.Second / publishEvery) // the first estimate is rough
	n := &f.announcer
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
		if text := responseMismatch(f.Controller.Airframe.Name, b.response); text != "" {
			f.cfg.Say("warning: " + text + ": " + controller.DefaultLaw + " flies on the measurements, and --save-airframe keeps them")
			f.vehicle.Announce(text, true)
		}
	}
}
