package estimate

// FilterGains are the recent gains of one axis of a [Navigation], as those of a continuous filter. Its
// lag behind an outside force is part of the position loop, so a design of that loop needs them.
type FilterGains struct{ Accel, Velocity, Position sensorGains }

// sensorGains are one sensor's gains a second on the position, the velocity and the force.
type sensorGains [3]float64

const gainMemory = 0.7 // s: several fixes of the slowest source

func (g *sensorGains) add(gain [states]float64) {
	for i := range g {
		g[i] += gain[i] / gainMemory
	}
}

func (g *FilterGains) forget(dt float64) {
	keep := max(0, 1-dt/gainMemory)
	for i := range g.Accel {
		g.Accel[i], g.Velocity[i], g.Position[i] = keep*g.Accel[i], keep*g.Velocity[i], keep*g.Position[i]
	}
}

// Errors returns the estimate's errors in position, velocity and force, over an outside
// force that swings at a frequency, rad/s. The fixes have an age, s.
func (g *FilterGains) Errors(frequency, age float64) (errors [3]complex128) {
	s, late := complex(0, frequency), Over(1, complex(1, frequency*age))
	// The errors e obey rows·e = (0, 0, s), which Cramer's rule solves.
	var rows [3][3]complex128
	for i := range rows {
		rows[i] = [3]complex128{late * complex(g.Position[i], 0), late * complex(g.Velocity[i], 0), complex(g.Accel[i], 0)}
		rows[i][i] += s
	}
	rows[position][velocity]--
	rows[velocity][force]--
	var determinant complex128
	for i := range errors {
		j, k := (i+1)%3, (i+2)%3
		errors[i] = rows[position][j]*rows[velocity][k] - rows[position][k]*rows[velocity][j]
		determinant += rows[force][i] * errors[i]
	}
	scale := Over(s, determinant)
	return [3]complex128{scale * errors[0], scale * errors[1], scale * errors[2]}
}
