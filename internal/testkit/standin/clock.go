package standin

import (
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// lockstepTimeout is how long a controller may take over one sample before the
// clock stops waiting for it.
const lockstepTimeout = 500 * time.Millisecond

// flyOwnVehicle is the clock of a stand-in that carries its vehicle.
func (a *Autopilot) flyOwnVehicle() {
	v := a.vehicle
	period := time.Duration(float64(Step) / v.cfg.Speed)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var inStep bool // the controller answers every sample
	for due := time.Now(); ; {
		var sampled, offboard bool
		a.exchange(func() {
			v.senseOwnBody()
			sampled = v.step()
			v.moveOwnBody()
			offboard = v.Armed && v.Mode == Offboard && v.Faults.Delay == 0
		})
		a.waitOutPause()
		switch {
		case !v.cfg.Lockstep || !offboard || !inStep:
			// A stalled host stops the clock: catching up would starve the controller.
			due = due.Add(period)
			if now := time.Now(); due.Before(now) {
				due = now
			}
			timer.Reset(time.Until(due))
			inStep = a.serve(timer.C, false)
		case sampled:
			timer.Reset(lockstepTimeout)
			inStep = a.serve(timer.C, true)
		}
		select {
		case <-a.stop:
			return
		default:
		}
	}
}

// serve answers the link until the time is up or, if asked, until a setpoint
// comes. It reports whether one came.
func (a *Autopilot) serve(until <-chan time.Time, toSetpoint bool) (setpoint bool) {
	for {
		select {
		case <-a.stop:
			return false
		case <-until:
			return setpoint
		case p := <-a.link.in:
			a.exchange(func() { a.vehicle.arrive(p) })
			switch p.message.(type) {
			case *common.MessageSetAttitudeTarget, *common.MessageSetPositionTargetLocalNed:
				setpoint = true
			}
			if setpoint && toSetpoint && len(a.link.in) == 0 {
				return true
			}
		}
	}
}

// followSimulator is PX4 SITL's lockstep: the clock is whatever the last
// HIL_SENSOR said, and each gyro sample is answered with actuator controls.
func (a *Autopilot) followSimulator(simulator *port) {
	v := a.vehicle
	var sequence uint8
	for {
		select {
		case <-a.stop:
			return
		case p := <-a.link.in:
			a.exchange(func() { v.arrive(p) })
		case p := <-simulator.in:
			a.exchange(func() {
				sensors, isSensors := p.message.(*common.MessageHilSensor)
				if isSensors {
					v.setClock(time.Duration(sensors.TimeUsec) * time.Microsecond)
				}
				switch {
				case v.senseOutside(p.message):
					v.step()
					if v.estimator.aligned {
						simulator.write(encode(v.actuatorControls(), v.cfg.SystemID, 1, sequence, nil))
						sequence++
					}
				case isSensors:
					v.sendStreams()
				}
			})
		}
	}
}

// followLink is a board in HITL mode: it keeps its own time, stamps sensors as
// they arrive, and goes on talking without them.
func (a *Autopilot) followLink() {
	v := a.vehicle
	start := time.Now().Add(-v.Time)
	idle := time.NewTicker(Step / 2)
	defer idle.Stop()
	for {
		select {
		case <-a.stop:
			return
		case <-idle.C:
			a.exchange(func() {
				v.setClock(time.Since(start))
				v.runScript()
				v.supervise()
				v.sendStreams()
			})
		case p := <-a.link.in:
			a.exchange(func() {
				v.setClock(time.Since(start))
				v.arrive(p)
			})
		}
	}
}

// exchange runs f on the vehicle, and then moves every frame that is due.
func (a *Autopilot) exchange(f func()) {
	a.Do(func(v *Vehicle) {
		f()
		v.deliver()
		v.transmit(a.link)
		a.link.deaf.Store(v.Faults.Deaf)
	})
}
