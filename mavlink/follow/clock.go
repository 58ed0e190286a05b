package follow

import "time"

// senderClock dates setpoints by their own stamps, which are free of the jitter
// of their arrival: at 5 m/s a millisecond of that is 5 mm of noise. Many
// programs leave the stamp at zero or fill it carelessly, so stamps are used only
// while they keep in step with the arrivals.
type senderClock struct {
	stamp  uint32        // ms, the last
	offset time.Duration // from the sender's clock to the vehicle's, on average
	slip   time.Duration // by which arrivals differ from that, on average
}

func (c *senderClock) date(stamp uint32, arrived time.Duration) time.Duration {
	const (
		inStep    = 5 * time.Millisecond  // as arrivals are, when dated by the last sample
		restarted = 50 * time.Millisecond // no mere delay on a link fit for setpoints
		memory    = 16                    // setpoints
	)
	sent, advanced := time.Duration(stamp)*time.Millisecond, stamp > c.stamp
	miss := arrived - sent - c.offset
	c.stamp = stamp
	if !advanced || miss.Abs() > restarted {
		c.offset, c.slip = arrived-sent, 2*inStep
		return arrived
	}
	c.offset += miss / memory
	c.slip += (miss.Abs() - c.slip) / memory
	if c.slip > inStep {
		return arrived
	}
	return sent + c.offset
}
