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
	// gaugeEvery costs 700 bytes a second, on the side of a link that has room to spare.
	gaugeEvery = 200 * time.Millisecond
	newsQueue  = 64
)

// bulletin is what one tick has to tell the world.
type bulletin struct {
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

// news carries bulletins and notices off the control thread.
type news struct {
	bulletins *latest.Queue[bulletin]
	notices   *latest.Queue[notice]
	live      bool // the setpoints are, so who flies changes back and forth

	// The control thread's.
	supervision flight.Supervision
	yield       flight.Yield
	gauged      time.Duration

	// The reporter's.
	warnedOfHover, toldOfModel bool
	identifiedFor              int // bulletins
}

func newNews(live bool) news {
	return news{bulletins: latest.NewQueue[bulletin](newsQueue, false), notices: latest.NewQueue[notice](newsQueue, false), live: live}
}

// note takes each tick, and the throttle of a hover, or zero while that is not known.
func (n *news) note(tick *flight.Tick, hover float64) {
	status := &tick.Status
	b := bulletin{
		supervision: status.Supervision, reason: status.Reason, yield: status.Yield,
		// Under live setpoints the stage says who has the vehicle, and why.
		newSupervision: status.Supervision != n.supervision && (!n.live || tick.Scored && n.supervision != flight.Standby && !status.Supervision.Final()),
		newYield:       status.Yield != n.yield && !tick.Setpoint.Delegated,
	}
	n.supervision, n.yield = status.Supervision, status.Yield
	if !b.newSupervision && !b.newYield && tick.State.Time-n.gauged < gaugeEvery {
		return
	}
	n.gauged = tick.State.Time
	b.errorDeg = tick.State.Attitude.To(status.Target).Angle() / flight.Degree
	b.correction, b.hover = r3.Norm(status.Correction), hover
	b.identified, b.response = status.Identified, status.Response
	b.wind, b.windVariance, b.windKnown = status.Wind, status.WindVariance, status.WindKnown
	n.bulletins.Put(b)
}

func (n *news) tell(line notice) { n.notices.Put(line) }

// tellStage says who flies live setpoints, and why.
func (n *news) tellStage(now stage, c concern) {
	switch {
	case !n.live:
	case now == waiting:
		n.tell(notice{text: "the vehicle has left Offboard"})
	case now == engaged:
		n.tell(notice{text: "in control"})
	case now == barred:
		n.tell(notice{text: "PX4's own loops fly until Offboard is selected again: " + c.Cause, warning: true})
	case now == leaving:
		n.tell(notice{text: "handing back: " + c.Cause, warning: true})
	case c.Cause != "":
		n.tell(notice{text: "PX4's own loops fly: " + c.Cause})
	}
}

// report passes the news on.
func (f *flying) report(ctx context.Context) error {
	for {
		select {
		case b := <-f.news.bulletins.Values:
			f.publish(b)
		case line := <-f.news.notices.Values:
			f.announce(line)
		case <-ctx.Done():
			f.drainNews()
			return nil
		}
	}
}

func (f *flying) drainNews() {
	for len(f.news.bulletins.Values) > 0 {
		f.publish(<-f.news.bulletins.Values)
	}
	for len(f.news.notices.Values) > 0 {
		f.announce(<-f.news.notices.Values)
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

func (f *flying) publish(b bulletin) {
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
