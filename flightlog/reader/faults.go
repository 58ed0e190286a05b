package reader

import (
	"fmt"
	"strings"

	"github.com/flightctl/flightctl/flight"
)

// warn words all that was wrong with the file, once it has been read.
func (r *Reader) warn() {
	faults := r.source.faults()
	if n := r.timeline.outliers; n > 0 {
		faults = append(faults, "left out "+count(n, "sample")+" with a stray timestamp")
	}
	if r.drivers.missed() && r.info.Airborne > 0 && r.info.Vehicle.Multicopter() && r.info.Signals[flight.SignalMotors].Count == 0 {
		faults = append(faults, "left out the outputs: no driver has a moving channel for each motor")
	}
	if r.impossible > 0 {
		faults = append(faults, "left out "+count(r.impossible, "measurement")+" with an impossible value")
	}
	if len(faults) > 0 {
		r.info.Warnings = append(r.info.Warnings, strings.Join(faults, "; "))
	}
	if r.info.Mismatch != nil {
		r.info.Warnings = append(r.info.Warnings, r.info.Mismatch.Error())
	}
	if r.unlisted > 0 {
		r.info.Warnings = append(r.info.Warnings,
			fmt.Sprintf("%d messages and parameters are not listed: the limit is %d of each", r.unlisted, maxListed))
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// damageFaults words what the two binary formats have in common.
func damageFaults(places int, size, first int64, cut bool) (faults []string) {
	if places > 0 {
		faults = append(faults, fmt.Sprintf("the file is damaged in %s, from byte %d: skipped %s",
			count(places, "place"), first, count(int(size), "byte")))
	}
	if cut {
		faults = append(faults, "the file is cut short in the middle of a message")
	}
	return faults
}
