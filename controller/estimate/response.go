package estimate

import "math"

// Response is how an axis answers at one frequency.
type Response struct {
	// Rate is the measured rate over the baseline's feedback, with any rate loop closed.
	Rate complex128
	// Inner is one plus the gain of the loops that are not ours, the air's and an autopilot's. It divides a disturbance by this.
	Inner complex128
	// Variance is that of Rate's relative error.
	Variance float64
	// Air is the share of Inner that is the air's doing.
	Air complex128
}

// Respond returns an axis's response at a frequency, rad/s.
func (s *Estimates) Respond(axis int, frequency float64) Response {
	p, m, jw := &s.Plant, &s.Model, complex(0, frequency)
	lagged := Over(1, complex(1, m.Lag*frequency))
	open := complex(0, -m.Gain[axis]/frequency) * lagged
	var slopes [parameters]complex128 // of the logarithm of open
	slopes[axis], slopes[lagIndex] = 1, lagged-1
	if axis == 2 {
		lead := complex(1, m.YawLead*frequency)
		open *= Over(lead, complex(1, p.RateLoop.YawLag*frequency))
		slopes[yawLeadIndex] = Over(lead-1, lead)
	}
	r := Response{Rate: open * delayed(frequency, m.Delay+p.Period/2), Inner: 1}
	var rateLoop, air complex128
	if l := &p.RateLoop; p.Inner {
		pi := complex(l.P[axis], -l.I[axis]/frequency)
		derivative := Over(complex(0, l.D[axis]*frequency), complex(1, l.DerivativeLag*frequency))
		rateLoop = open * delayed(frequency, m.InnerDelay) * (pi + derivative)
		r.Rate *= (pi + complex(l.FF[axis], 0)) * complex(1/l.P[axis], 0)
	}
	if axis < 2 {
		air = Over(complex(-s.Flapping/(frequency*frequency), 0), complex(usualDrag, frequency))
	}
	r.Inner += rateLoop + air
	closed := Over(1, r.Inner)
	r.Rate, r.Air = r.Rate*closed, air*closed
	for i := range slopes {
		slopes[i] *= 1 - rateLoop*closed
	}
	slopes[delayIndex], slopes[innerDelayIndex] = -jw, jw*rateLoop*closed
	for i, a := range slopes {
		if a == 0 {
			continue
		}
		for j, b := range slopes {
			r.Variance += s.Covariance[i][j] * (real(a)*real(b) + imag(a)*imag(b))
		}
	}
	return r
}

func delayed(frequency, delay float64) complex128 {
	sin, cos := math.Sincos(frequency * delay)
	return complex(cos, -sin)
}

// Over returns a/b. Go's own division guards against overflow, at five times the cost.
func Over(a, b complex128) complex128 {
	scale := 1 / (real(b)*real(b) + imag(b)*imag(b))
	return a * complex(real(b)*scale, -imag(b)*scale)
}
