package offboard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flightctl/flightctl/mavlink/px4"
)

func (r *Report) checkLink(ctx context.Context, v *px4.Vehicle, needs *Needs) (err error) {
	set := v.SetStreams
	if needs.Relay {
		set = v.ShareStreams
	}
	// An autopilot that has only just started has no attitude yet.
	for began := time.Now(); ; {
		r.Streams, err = set(ctx, needs.Period)
		if !errors.Is(err, px4.ErrNoAttitude) || time.Since(began) > needs.Timeout {
			break
		}
	}
	r.Status = v.Status()
	if ctx.Err() != nil {
		return err
	} else if err != nil {
		f := r.add("streams", NoGo, "", "%v", err)
		if errors.Is(err, px4.ErrTooSlow) {
			f.Fix = widerCap(ctx, v)
		}
		return nil
	}
	r.checkRate(ctx, v, needs.Period)

	switch trip := r.Status.RoundTrip; {
	case r.Status.Probes == 0:
		r.add("round trip", NoGo, "let TIMESYNC or PING through any router on the link", "the round trip could not be measured")
	case trip > px4.MaxRoundTrip:
		remedy := "use a cable from a computer on the vehicle"
		if r.Status.Virtual() {
			remedy = "lower the simulation's speed (PX4_SIM_SPEED_FACTOR), or else " + remedy
		}
		r.add("round trip", NoGo, remedy,
			"the round trip is %d ms, and no law can be trusted beyond %d ms", trip.Milliseconds(), px4.MaxRoundTrip.Milliseconds())
	default:
		r.ok("round trip", "%.1f ms from a sample to the arrival of its answer", 1e3*trip.Seconds())
	}
	return nil
}

func (r *Report) checkRate(ctx context.Context, v *px4.Vehicle, period time.Duration) {
	const jitter = 1.15
	s := &r.Streams
	r.ok("streams", "attitude %.0f Hz, IMU %.0f Hz, position %.0f Hz; %.0f bytes a second in all", s.Attitude, s.IMU, s.Position, s.Bytes)
	if s.Slowed > 0 {
		r.add("streams", Warning, "raise the baud rate or MAV_n_RATE", "the link has room for control only if %d other streams are slowed; under --follow, control is slowed instead", s.Slowed).Fix = widerCap(ctx, v)
	}
	if s.Interval.Seconds() <= jitter*period.Seconds() {
		return
	}
	r.period = s.Interval
	rate, possible := 1/s.Interval.Seconds(), min(s.Sensors, 1/period.Seconds())
	if jitter*rate >= possible {
		r.ok("rate", "control will run at %.0f Hz, as PX4's estimator does (IMU_INTEG_RATE)", rate)
		return
	}
	r.add("rate", Warning, "for more, raise the baud rate or MAV_n_RATE", "control will run at %.0f Hz, not %.0f", rate, possible).Fix = widerCap(ctx, v)
}

// serialPorts are the values of MAV_n_CONFIG, with the parameter of each port's speed.
var serialPorts = map[float64]string{
	6: "SER_URT6_BAUD", 101: "SER_TEL1_BAUD", 102: "SER_TEL2_BAUD", 103: "SER_TEL3_BAUD", 104: "SER_TEL4_BAUD",
	201: "SER_GPS1_BAUD", 202: "SER_GPS2_BAUD", 203: "SER_GPS3_BAUD", 401: "SER_EXT2_BAUD",
}

// widerCap returns the change that lets PX4 use our serial port in full. PX4 does not
// say which port that is, so there is none unless only one runs MAVLink at our speed.
func widerCap(ctx context.Context, v *px4.Vehicle) map[string]float64 {
	const instances = 3
	if v.Baud() == 0 {
		return nil
	}
	names := slices.Collect(maps.Values(serialPorts))
	for n := range instances {
		names = append(names, fmt.Sprintf("MAV_%d_CONFIG", n), fmt.Sprintf("MAV_%d_RATE", n))
	}
	p, _ := v.Parameters(ctx, names...) // without them the remedy is given in words
	var caps []string
	for n := range instances {
		if p[serialPorts[p[fmt.Sprintf("MAV_%d_CONFIG", n)]]] == float64(v.Baud()) {
			caps = append(caps, fmt.Sprintf("MAV_%d_RATE", n))
		}
	}
	full := float64(px4.UsableBytes(v.Baud()))
	if len(caps) != 1 || p[caps[0]] >= full {
		return nil
	}
	return map[string]float64{caps[0]: full}
}
