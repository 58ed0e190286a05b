package offboard_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

func hoverFor(d time.Duration) offboard.Plan {
	return offboard.Plan{Setpoint: trajectory.Hover(), Duration: d}
}

func handsOver(a *standin.Autopilot, _ <-chan struct{}, _ func()) { selectOffboard(a) }

func TestKillSwitchWindsNothingUp(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		var lastThrottle, peakClimb float64
		got := faultCase{scenario: "hover", px4: standin.Config{Height: 40}, strike: func(f *faultScene) {
			f.Kill = f.since < time.Second
			if f.Mode == standin.Offboard {
				lastThrottle = f.Throttle
			}
			peakClimb = max(peakClimb, -f.Truth.Velocity.Z)
			if f.since > time.Second && f.OnBodyRates() && !t.Failed() {
				t.Error("our law flies again")
			}
		}}.fly(t, from)
		if got.Outcome.Ending != flight.TakenOver || !strings.Contains(got.Outcome.Cause, "kill switch") || got.px4.Mode != standin.Land {
			t.Errorf("%q, in %v", got.Outcome, got.px4.Mode)
		}
		if got.left-got.struck > 200*time.Millisecond || from == plan && lastThrottle > 0.9 || peakClimb > 0.5 {
			t.Errorf("it left after %v, at a throttle of %.2f, and climbed at %.1f m/s", got.left-got.struck, lastThrottle, peakClimb)
		}
	})
}

func TestIndoorVehicleIsHandedBackWithoutSinking(t *testing.T) {
	for name, c := range map[string]struct {
		release          uint8
		stick, centredAt float64 // s after the end; 0 for never
		noPilot          bool
		want             standin.Mode
	}{
		"stick centred":          {want: standin.Position},
		"stick centred on v1.15": {release: 15, want: standin.Position},
		"stick down for a while": {stick: -1, centredAt: 3, want: standin.Position},
		"stick down on v1.15":    {release: 15, stick: -1, centredAt: 1, want: standin.Position},
		"no pilot":               {noPilot: true, want: standin.Land},
	} {
		t.Run(name, func(t *testing.T) {
			end := trial{
				vehicle: standin.Config{Height: 5, Indoors: true, Release: c.release, Params: map[string]float64{"MPC_THR_HOVER": 0.75}}, mission: offboard.Config{Plan: hoverFor(time.Minute)},
				pilot: func(a *standin.Autopilot, started <-chan struct{}, interrupt func()) {
					selectOffboard(a)
					<-started
					a.Do(func(v *standin.Vehicle) { v.Sticks.Throttle, v.Faults.NoPilot = c.stick, c.noPilot })
					time.Sleep(time.Second)
					interrupt()
					time.Sleep(time.Duration(c.centredAt) * time.Second)
					a.Do(func(v *standin.Vehicle) { v.Sticks.Throttle = 0 })
				},
			}.fly(t)
			end.expect(t, "interrupted", c.want, true)
			if height := -end.vehicle.Truth.Position.Z; c.want == standin.Position && math.Abs(height-5) > 0.4 {
				t.Errorf("it ended at %.1f m", height)
			}
		})
	}
}

func TestIndoorVehicleArmsThoughItBootsInHold(t *testing.T) {
	skipIfShort(t)
	end := trial{vehicle: standin.Config{Indoors: true}, mission: offboard.Config{Arm: true, Height: 2}}.fly(t)
	end.expectLanding(t)
}

func TestFaultStreamSlowedInFlight(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		const attitude, position, tenHertz = 31, 32, 1e5
		for _, id := range []uint32{attitude, position} {
			t.Run(fmt.Sprint("once, ", id), func(t *testing.T) {
				var last time.Duration
				got := faultCase{strike: func(f *faultScene) {
					if f.at(0) {
						f.SetInterval(id, tenHertz)
					}
					if f.Interval(id) > 10*time.Millisecond && f.Mode == standin.Offboard {
						last = f.since
					}
				}}.fly(t, from)
				if got.flewOn(t, faultTolerance); last > 120*time.Millisecond {
					t.Errorf("it stayed slow for %v", last)
				}
			})
		}
		t.Run("again and again", func(t *testing.T) {
			got := faultCase{scenario: "hover", strike: func(f *faultScene) { f.SetInterval(attitude, tenHertz) }}.fly(t, from)
			got.handedBack(t, "samples fell", 600*time.Millisecond)
		})
	})
}

// Body rates bypass PX4's own limits, so we must keep them.
func TestFaultOwnersLimitsAreKept(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		var peak float64
		params := map[string]float64{"MC_ROLLRATE_MAX": 45, "MC_PITCHRATE_MAX": 45, "MC_YAWRATE_MAX": 45, "MPC_THR_MAX": 0.85}
		got := faultCase{px4: standin.Config{Params: params}, strike: func(f *faultScene) {
			f.Force.Z, peak = 0, max(peak, f.Throttle)
			if f.since < 300*time.Millisecond {
				f.Force.Z = 15
			}
		}}.fly(t, from)
		if math.Abs(got.px4.PeakRate/flight.Degree-45) > 0.01 || math.Abs(peak-0.85) > 1e-6 {
			t.Errorf("it asked for up to %.1f°/s and a throttle of %.3f", got.px4.PeakRate/flight.Degree, peak)
		}
	})
}

func TestFaultOldFirmware(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		got := faultCase{px4: standin.Config{Release: 15, Params: map[string]float64{"MPC_THR_HOVER": 0.75}, Faults: standin.Faults{Routed: true}}, strike: func(f *faultScene) { f.Faults.FaultBit = true }}.fly(t, from)
		got.flewOn(t, faultTolerance)
	})
}

func TestFaultGeofenceIsNoPilot(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		got := faultCase{strike: func(f *faultScene) {
			if f.at(0) {
				f.BreachFence()
			}
		}}.fly(t, from)
		if text := got.Outcome.String(); !strings.Contains(text, "failsafe") || !strings.Contains(text, "Return") || strings.Contains(text, "pilot") {
			t.Errorf("got %q", text)
		}
	})
}

func TestFaultHeadingStaysWrong(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		for _, degrees := range []float64{22, -80, 180} {
			t.Run(fmt.Sprint(degrees), func(t *testing.T) {
				var start r3.Vec
				var farthest float64
				got := faultCase{scenario: "hover", duration: 30 * time.Second, px4: standin.Config{Wind: 4}, strike: func(f *faultScene) {
					if f.at(0) {
						start = f.Truth.Position
						f.ResetHeading(degrees * flight.Degree)
					}
					if f.Mode == standin.Offboard {
						farthest = max(farthest, r3.Norm(r3.Sub(f.Truth.Position, start)))
					}
				}}.fly(t, from)
				t.Logf("it strayed %.2f m", farthest)
				// A law that bears the error may fly on.
				if noticed := strings.Contains(got.Outcome.Cause, "heading"); farthest > 1 || !noticed && !got.Outcome.Completed() {
					t.Errorf("%q, %.1f m away", got.Outcome, farthest)
				}
			})
		}
	})
}

func TestATakeOffIsWatchedToo(t *testing.T) {
	for name, c := range map[string]struct{ headingDeg, wind, limit, farthest float64 }{
		"heading":        {headingDeg: 120, wind: 3, farthest: 2},
		"--max-distance": {wind: 12, limit: 0.5, farthest: 2},
	} {
		t.Run(name, func(t *testing.T) {
			var farthest float64
			var turned bool
			tr := trial{mission: offboard.Config{Arm: true, Height: 30}}
			tr.mission.Controller.Limits.Distance = c.limit
			tr.vehicle = standin.Config{Wind: c.wind, Script: func(v *standin.Vehicle) {
				if !turned && v.Time > 0 {
					turned = true
					v.ResetHeading(c.headingDeg * flight.Degree)
				}
				if v.Mode == standin.Offboard {
					farthest = max(farthest, flight.Length(flight.Horizontal(v.Truth.Position)))
				}
			}}
			if end := tr.fly(t); !strings.Contains(end.Outcome.Cause, name) || farthest > c.farthest {
				t.Errorf("%q, %.1f m away", end.Outcome, farthest)
			}
		})
	}
}

// A real estimator hides most of the circling, and shows it in these ways.
func TestFaultEstimatorLosesItsBearings(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		for name, c := range map[string]struct {
			want   string
			strike func(*faultScene)
		}{
			"a glitch in the position": {"completed", func(f *faultScene) {
				f.Faults.RejectsPosition = f.since < time.Second
				if f.at(time.Second) {
					f.ResetPosition(r3.Vec{X: 2})
				}
			}},
			"the heading, then the position": {"heading is probably wrong", func(f *faultScene) {
				f.Faults.RejectsHeading, f.Faults.RejectsPosition = f.since < time.Second, f.since > 2*time.Second
			}},
			"one reset after another": {"keeps jumping", func(f *faultScene) {
				if f.since%time.Second == 0 {
					f.ResetPosition(r3.Vec{X: 0.5})
				}
			}},
		} {
			t.Run(name, func(t *testing.T) {
				if got := (faultCase{scenario: "hover", strike: c.strike}).fly(t, from); !strings.Contains(got.Outcome.String(), c.want) {
					t.Errorf("got %q", got.Outcome)
				}
			})
		}
	})
}

func TestFloor(t *testing.T) {
	dive := func(depth float64) offboard.Plan {
		return offboard.OwnPlan(trajectory.Move(trajectory.Pose{}, trajectory.Pose{Position: r3.Vec{Z: depth}}, 2))
	}
	for name, c := range map[string]struct {
		mission       offboard.Config
		terrainRising bool
		want          string
		lowest        float64 // m
	}{
		"through the ground": {mission: offboard.Config{Plan: dive(7)}, want: "--min-height", lowest: 3.5},
		"down to the floor":  {mission: offboard.Config{Plan: dive(2.9)}, want: "completed", lowest: 0.8},
		"raised":             {mission: offboard.Config{Plan: dive(2), MinHeight: new(3.0)}, want: "--min-height", lowest: 3.5},
		"over rising ground": {mission: offboard.Config{Plan: dive(2.5)}, terrainRising: true, want: "about to pass the floor", lowest: 2.4},
	} {
		t.Run(name, func(t *testing.T) {
			lowest := 4.0
			end := trial{mission: c.mission, pilot: handsOver, vehicle: standin.Config{Height: 4, Rangefinder: c.terrainRising, Script: func(v *standin.Vehicle) {
				lowest = min(lowest, cmp.Or(-v.Truth.Position.Z, 4))
				if v.Truth.Velocity.Z > 0.5 && v.Mode == standin.Offboard {
					v.Terrain = 1.5
				}
			}}}.fly(t)
			if end.expect(t, c.want, standin.Hold, true); lowest < c.lowest {
				t.Errorf("it came down to %.1f m", lowest)
			}
		})
	}
}

func TestBackflipClearsTheFloor(t *testing.T) {
	skipIfShort(t)
	got := faultCase{scenario: "backflip", duration: 8 * time.Second, px4: standin.Config{Height: 5, Wind: 1}}.fly(t, plan)
	if !got.Outcome.Completed() {
		t.Errorf("got %q", got.Outcome)
	}
}

func TestOverturnedVehicleIsCalledThatAndStopped(t *testing.T) {
	skipIfShort(t)
	end := trial{mission: offboard.Config{Arm: true}, vehicle: standin.Config{Script: func(v *standin.Vehicle) {
		if v.Throttle > 0.3 {
			v.Faults.Overturned = true
		}
	}}}.fly(t)
	if end.expect(t, "upside down on the ground", standin.Hold, false); !end.Crashed {
		t.Error("it is no crash")
	}
}

func TestWrongHoverThrottleIsNamedBeforeWeFly(t *testing.T) {
	for set, wrong := range map[float64]bool{0.5: true, 0.75: false} {
		end := trial{
			vehicle: standin.Config{Height: 10, Wind: 6, Params: map[string]float64{"MPC_THR_HOVER": set}},
			pilot: func(_ *standin.Autopilot, _ <-chan struct{}, interrupt func()) {
				time.Sleep(4 * time.Second)
				interrupt()
			},
		}.fly(t)
		if strings.Contains(end.said, "hovers at 0.7") != wrong || strings.Contains(end.said, "hovering at 0.7") != wrong {
			t.Errorf("with MPC_THR_HOVER at %g it said:\n%s", set, end.said)
		}
	}
}
