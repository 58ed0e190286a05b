package gains

import (
	"math"
)

// filterParameters are those that [Vehicle.gyroFilter] and [Vehicle.velocityFilter] read, beyond the simulator's.
var filterParameters = []string{
	"IMU_GYRO_NF0_FRQ", "IMU_GYRO_NF0_BW", "IMU_GYRO_NF1_FRQ", "IMU_GYRO_NF1_BW",
	"IMU_GYRO_DNF_EN", "IMU_GYRO_DNF_BW", "IMU_GYRO_DNF_HMC", "IMU_GYRO_DNF_MIN",
	"MPC_VEL_NF_FRQ", "MPC_VEL_NF_BW", "MPC_VEL_LP", "MPC_VELD_LP",
}

// notch is one of PX4's notch filters, in Hz. It is off at a frequency of zero.
type notch struct{ frequency, bandwidth float64 }

// at returns its response at a frequency, rad/s.
func (n notch) at(frequency float64) complex128 {
	if n.frequency <= 0 || n.bandwidth <= 0 {
		return 1
	}
	x := frequency / (2 * math.Pi * n.frequency)
	return complex(1-x*x, 0) / complex(1-x*x, x*n.bandwidth/n.frequency)
}

// delay returns that well below its frequency, s.
func (n notch) delay() float64 {
	if n.frequency <= 0 {
		return 0
	}
	return max(0, n.bandwidth) / (2 * math.Pi * n.frequency * n.frequency)
}

func (v *Vehicle) notch(name string) notch {
	return notch{v.Parameters[name+"_FRQ"], v.Parameters[name+"_BW"]}
}

// staticNotchDelay returns that of the gyro's fixed notches, s.
func (v *Vehicle) staticNotchDelay() float64 {
	return v.notch("IMU_GYRO_NF0").delay() + v.notch("IMU_GYRO_NF1").delay()
}

// dynamicNotchDelay returns that of the notches which follow the rotors, s.
func (v *Vehicle) dynamicNotchDelay() (delay float64) {
	const (
		fromESC       = 1 // a bit of IMU_GYRO_DNF_EN
		fromFFT       = 2 // likewise
		mostHarmonics = 7
		fftPeaks      = 3
		slower        = 0.7 // of the airframe's rotor speed, which a log seldom shows
	)
	r, sources := &v.Airframe.Rotors, int(v.Parameters["IMU_GYRO_DNF_EN"])
	first := max(v.Parameters["IMU_GYRO_DNF_MIN"], slower*v.Airframe.HoverSpeed()*r.MaxSpeed/(2*math.Pi))
	harmonics := func(count, each int) {
		for n := range count {
			delay += float64(each) * notch{float64(n+1) * first, v.Parameters["IMU_GYRO_DNF_BW"]}.delay()
		}
	}
	if sources&fromESC != 0 {
		harmonics(min(mostHarmonics, int(v.Parameters["IMU_GYRO_DNF_HMC"])), r.Count)
	}
	if sources&fromFFT != 0 {
		harmonics(fftPeaks, 1)
	}
	return delay
}

// gyroFilter returns the response of the low-pass and the fixed notches at a frequency, rad/s.
func (v *Vehicle) gyroFilter(frequency float64) complex128 {
	x := frequency * lagOf(v.Airframe.Autopilot.GyroCutoff)
	return v.notch("IMU_GYRO_NF0").at(frequency) * v.notch("IMU_GYRO_NF1").at(frequency) / complex(1-x*x, math.Sqrt2*x)
}

// velocityFilter is the same for the position controller's velocity.
func (v *Vehicle) velocityFilter(frequency float64) complex128 {
	return v.notch("MPC_VEL_NF").at(frequency) / complex(1, frequency*lagOf(v.Parameters["MPC_VEL_LP"]))
}

// lagOf returns the time constant, s, of a cut-off in Hz. A cut-off of 0 is no filter.
func lagOf(cutoff float64) float64 {
	if cutoff <= 0 {
		return 0
	}
	return 1 / (2 * math.Pi * cutoff)
}
