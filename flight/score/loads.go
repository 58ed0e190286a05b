package score

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	finalSwingTime = 10 * time.Second
	kickSwingFrom  = 5 * time.Second // after the kick
	kickSwingTo    = 10 * time.Second
	swingBin       = 100 * time.Millisecond
	swingBins      = int(finalSwingTime / swingBin)
)

// loadMetrics follows what a simulator knows of the motors' heat, a load's swing and a contact.
type loadMetrics struct {
	started             bool
	first, last         time.Duration
	firstHeat, lastHeat float64 // s

	bins      [swingBins]directions // a ring
	bin       int                   // the newest, counted from the first
	kicked    bool
	kickedAt  time.Duration
	afterKick directions

	contact        float64 // N, summed over the ticks
	peakContact    float64
	ticks, touched int // since the first touch, and up to the last
}

func (b *loadMetrics) add(now time.Duration, truth *flight.Truth) {
	if !b.started {
		b.started, b.first, b.firstHeat = true, now, truth.Heat
	}
	b.last, b.lastHeat = now, truth.Heat
	if truth.Load != (r3.Vec{}) {
		b.addSwing(now, truth)
	}
	if truth.Contact > 0 || b.ticks > 0 {
		b.ticks++
	}
	if truth.Contact > 0 {
		b.contact, b.peakContact, b.touched = b.contact+truth.Contact, max(b.peakContact, truth.Contact), b.ticks
	}
}

func (b *loadMetrics) addSwing(now time.Duration, truth *flight.Truth) {
	due := int((now - b.first) / swingBin)
	for b.bin = max(b.bin, due-swingBins); b.bin < due; {
		b.bin++
		b.bins[b.bin%swingBins] = directions{}
	}
	b.bins[b.bin%swingBins].add(directions{truth.Load, 1})
	if truth.Kicked && !b.kicked {
		b.kicked, b.kickedAt = true, now
	}
	if since := now - b.kickedAt; b.kicked && since >= kickSwingFrom && since < kickSwingTo {
		b.afterKick.add(directions{truth.Load, 1})
	}
}

func (b *loadMetrics) judge(r *Result) {
	var final directions
	for _, bin := range b.bins {
		final.add(bin)
	}
	r.SwingDeg, r.KickSwingDeg = final.spreadDeg(), b.afterKick.spreadDeg()
	r.Heat, r.Contact, r.PeakContact = Unknown(), Unknown(), Unknown()
	if b.lastHeat > b.firstHeat {
		r.Heat = Figure((b.lastHeat - b.firstHeat) / (b.last - b.first).Seconds())
	}
	if b.touched > 0 {
		r.Contact, r.PeakContact = Figure(b.contact/float64(b.touched)), Figure(b.peakContact)
	}
}

// directions accumulates unit vectors.
type directions struct {
	sum   r3.Vec
	count float64
}

func (d *directions) add(more directions) {
	d.sum, d.count = r3.Add(d.sum, more.sum), d.count+more.count
}

// spreadDeg returns the angle of their RMS chord from the mean direction. It is unknown with none.
func (d *directions) spreadDeg() Figure {
	halfChord := math.Sqrt(max(0, 1-flight.Length(d.sum)/d.count) / 2)
	return Figure(2 * math.Asin(halfChord) / flight.Degree)
}
