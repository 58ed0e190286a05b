package offboard

import "fmt"

// stationLoss is what PX4 does without a ground station. Unless it is 0, PX4 does not arm without one.
const stationLoss = "NAV_DLL_ACT"

const inGazebo = "SIM_GZ_EN"

// gpsDelays are the names that the receiver's delay has had, ms. The first is from March 2026.
var gpsDelays = []string{"SENS_GPS0_DELAY", "EKF2_GPS_DELAY"}

// simulatorParameters are read of a vehicle that has no board. No fix to them may reach any other.
var simulatorParameters = append([]string{stationLoss, inGazebo}, gpsDelays...)

// checkGPSDelay is for Gazebo, whose airframes keep the delay of a real receiver.
func (r *Report) checkGPSDelay() {
	const harmless = 20 // ms
	for _, name := range gpsDelays {
		if delay := r.Parameters[name]; r.Status.Virtual() && r.Parameters[inGazebo] == 1 && delay > harmless {
			r.add("GPS delay", Warning, fmt.Sprintf("set %s to 0, as flightctl check --fix does", name),
				"Gazebo's GPS has no delay, but PX4 allows for %g ms, so its estimate is %g cm off at 1 m/s", delay, delay/10).Fix = map[string]float64{name: 0}
		}
	}
}

// checkStation is for a simulated vehicle that may only be waiting for a ground station. It reports whether that is a no-go.
func (r *Report) checkStation(needs *Needs) bool {
	s := &r.Status
	if !s.Virtual() || s.Ready || s.Armed || r.Parameters[stationLoss] == 0 {
		return false
	}
	verdict := Warning
	if needs.Ready && !modeBarsArming(s) {
		verdict = NoGo
	}
	r.add("ground station", verdict, fmt.Sprintf("start one, or set %s to 0", stationLoss),
		"PX4 is not ready to arm, and with %s at %g it never is without a ground station", stationLoss, r.Parameters[stationLoss]).Fix = map[string]float64{stationLoss: 0}
	return verdict == NoGo
}
