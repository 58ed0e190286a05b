package sim

import (
	"cmp"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
)

func TestSpinningRotorsUpTurnsTheBodyTheOtherWay(t *testing.T) {
	cfg := coasting(t, Flaws{})
	r := &cfg.Airframe.Rotors
	r.Inertia, r.YawArm = 6e-5, 1e-4 // so that the air's torque is next to none
	v := start(t, cfg)
	hover := v.Truth().Motors[0]
	v.hold(flight.Motors{hover + 0.05, hover + 0.05, hover - 0.05, hover - 0.05}, 200*time.Millisecond)
	near(t, "the body's angular momentum", cfg.Airframe.Inertia[2]*v.Truth().Rate.Z, 4*r.Inertia*0.05*r.MaxSpeed, 1e-4)

	// The rotors' own momentum now points up, so rolling right pitches the nose down.
	v.throw(r3.Vec{}, r3.Vec{X: 1})
	near(t, "gyroscopic torque", cfg.Airframe.Inertia[1]*v.accel.angular.Y, -4*r.Inertia*0.05*r.MaxSpeed, 1e-4)
}

func TestSlewAndSagLimitTheMotors(t *testing.T) {
	v := start(t, coasting(t, Flaws{Slew: 500 * time.Millisecond}))
	hover := v.Truth().Motors
	v.hold(all(0.2), 100*time.Millisecond)
	near(t, "command after 0.1 s", v.Truth().Motors[0], hover[0]-0.2, 1e-9)
	v.Step(flight.Motors{})
	near(t, "command after a stop", v.Truth().Motors[0], 0, 0)

	v = start(t, coasting(t, Flaws{Sag: 0.1, SagTime: 2 * time.Second}))
	v.hold(hover, time.Second)
	near(t, "lift halfway", -v.Sense().Accel.Z/flight.Gravity, 0.95, 0.001)
	v.hold(hover, 2*time.Second)
	near(t, "lift afterwards", -v.Sense().Accel.Z/flight.Gravity, 0.9, 1e-9)
}

func TestTheRacerHasTheMeasuredMomentAndBuffeting(t *testing.T) {
	racer, err := flight.BuiltIn("racer")
	if err != nil {
		t.Fatal(err)
	}
	p, hover := newPlant(&racer), all(racer.HoverSpeed())
	for speed, want := range map[float64]float64{0.75: 5, 2.5: 12, 5: 17, 9.5: 25, 13: 30} {
		force, torque := p.wrench(&hover, r3.Vec{X: speed}, r3.Vec{})
		near(t, "moment", torque.Y/((racer.Inertia[0]+racer.Inertia[1])/2), want, 0.05*want)
		near(t, "drag", force.X/racer.Mass/speed, -0.25, 0.003)
	}
	for _, c := range []struct{ speed, load, want float64 }{{0, 1, 1}, {17, 2, 25}} {
		b, rotors := newBuffet(&racer, 1, 0.01), all(racer.HoverSpeed()*math.Sqrt(c.load))
		var rolls []float64
		for range 20000 {
			_, torque := b.advance(&rotors, r3.Vec{X: c.speed})
			rolls = append(rolls, torque.X/racer.Inertia[0])
		}
		near(t, "buffeting in roll and pitch", math.Sqrt2*stat.StdDev(rolls, nil), c.want, 0.05*c.want)
	}
}

func TestTheAllocatorMixesWithoutADetectedRotor(t *testing.T) {
	for _, shape := range []layout{hexaX, octoX, octoCoax} {
		rotors := flight.Rotors{YawArm: 0.02}
		shape.place(&rotors, 0.3, 1, 0)
		l := rateLoop(t, RateLoopConfig{Rotors: rotors})
		l.allocator.drop(2)
		motors := l.Allocate(flight.Axes{}, 0.4)
		thrust, torque := rotors.Wrench(motors)
		near(t, "the lost rotor", motors[2], 0, 0)
		near(t, "thrust", thrust, 0.4*float64(rotors.Count), 1e-9)
		nearVec(t, "torque", torque, r3.Vec{}, 1e-9)
	}
}

func readFlaws(t *testing.T, text string) *FlawsFile {
	t.Helper()
	file, err := ReadFlaws(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestEveryKeyOfAFlawsFileChangesTheFlight(t *testing.T) {
	fly := func(text string, onMotors bool) flight.State {
		cfg := Randomise(windy(t))
		if !onMotors {
			cfg.RateLoop = &RateLoopConfig{}
		}
		var last flight.State
		for l := connect(t, readFlaws(t, text).Apply(cfg)); l.Time() < 300*time.Millisecond; _ = l.Send(flight.Command{Throttle: 0.9}) {
			last, _ = l.Next(time.Second)
		}
		return last
	}
	for name, key := range flawKeys {
		value := map[bool]string{true: "[0.3, 0.3, 0.3]", false: "0.7"}[key.vector != nil]
		if key.low >= 1 {
			value = "7"
		}
		onMotors := strings.HasPrefix(name, "position.") // under a rate loop, PX4's estimator hides some of these
		if fly(name+" = "+value, onMotors) == fly("vehicle.mass_factor = 1", onMotors) {
			t.Errorf("%s changed nothing", name)
		}
	}
}

func TestTheManualsFlawsFileFliesAndNamesEveryKey(t *testing.T) {
	page, err := os.ReadFile("../docs/simulator.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(page), "```toml")
	example, _, _ := strings.Cut(text, "```")
	file := readFlaws(t, example)
	connect(t, file.Apply(hovering(t)))
	near(t, "keys in the example", float64(len(file.keys)), float64(len(flawKeys)), 0)
	for key := range faultKeys {
		if !strings.Contains(text, key) {
			t.Errorf("the manual lacks a fault's %s", key)
		}
	}
	names := slices.Concat(
		keysLike(slungKeys, ""), keysLike(liquidKeys, ""), keysLike(sprungKeys, ""), keysLike(wallKeys, ""),
		keysLike(tetherKeys, ""), keysLike(surfaceKeys, ""), keysLike(jetKeys, ""), tableNames(),
	)
	for _, name := range names {
		if !strings.Contains(text, name) {
			t.Errorf("the manual lacks %s", name)
		}
	}
}

func TestEveryTableOfAFlawsFileChangesTheFlightAndAllocatesNothing(t *testing.T) {
	const sprung, jet = "inertia_share = 0.3\nfrequency_hz = 10\ndamping = 0.05", "position_m = [-1, 0, 0]\ndirection = [1, 0, 0]\nwidth_m = 3\nspeed_m_s = 5"
	tables := map[string]string{
		"slung": "mass_kg = 0.3\nlength_m = 1", "liquid": "mass_share = 0.2\nfrequency_hz = 2", "sprung_payload": sprung, "flexible_frame": sprung,
		"wall": "clearance_m = -0.2\nat_s = 0.7", "tether": "clearance_m = 0\nanchor_m = [0, 0, 2]", "ground_effect": "position_m = [0, 0, 0.2]",
		"fan": jet, "tunnel": jet, "building": "position_m = [0, 0, -2]\nwidth_m = 20",
	}
	flights := map[flight.State]string{}
	for _, name := range append(slices.Sorted(maps.Keys(partReaders)), "vehicle") {
		cfg := windy(t)
		cfg.Origin = r3.Vec{Z: -cfg.Start.Height}
		v := start(t, readFlaws(t, "["+name+"]\n"+cmp.Or(tables[name], "mass_factor = 1")).Apply(cfg))
		motors := v.Truth().Motors
		near(t, name+": allocations", testing.AllocsPerRun(200, func() { v.Step(motors) }), 0, 0)
		if same, seen := flights[v.Sense()]; seen {
			t.Errorf("[%s] flies as [%s] does", name, same)
		}
		flights[v.Sense()] = name
	}
}

func TestADroppedPayloadIsCarriedFromTheStart(t *testing.T) {
	file := readFlaws(t, "\ufeffformat = 1\r\n[[fault]]\r\nat_s = 1\r\ndrop_payload_kg = 0.4\r\npayload_position_m = [0.1, 0, 0.05]\r\n")
	cfg := hovering(t)
	v := start(t, file.Apply(cfg))
	near(t, "mass before", v.plant.mass, cfg.Airframe.Mass+0.4, 1e-12)
	v.hold(v.Truth().Motors, file.LastFault())
	near(t, "mass after", v.plant.mass, cfg.Airframe.Mass, 1e-12)
	near(t, "pitch inertia", v.plant.inertia.yy, cfg.Airframe.Inertia[1], 1e-12)
	nearVec(t, "centre of mass", v.plant.centre, r3.Vec{}, 1e-12)
}

func TestBadFlawsFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "no flaw",
		"format = 3":            "reads format = 1 or 2",
		"[slung]\nmass_kg = 1":  "slung: it needs length_m",
		"[slung]\nlength_m = 1": "either mass_kg or mass_share",
		"[liquid]\nmass_share = 25\nfrequency_hz = 1":                                        "from 0.001 to 2",
		"[wall]\nclearance_m = -0.3":                                                         "would start beyond it",
		"[[fan]]\nposition_m = [0, 0, 0]\nwidth_m = 1\nspeed_m_s = 5\ndirection = [0, 0, 0]": "fan 1: a jet needs a direction",
		"[[fans]]\nwidth_m = 1":                                                              "choose from building, fan",
		"wall = 1":                                                                           "must be a table",
		strings.Repeat("[[ground_effect]]\n", 17):                                            "at most 16",
		"[link]\ndelay = 0.01":                                                               "link.delay_s",
		"[link]\ndelay_s = 12":                                                               "from 0 to 0.9",
		"[link]\nloss = nan":                                                                 "link.loss",
		"[link]\nloss = '1%'":                                                                "must be a number",
		"[link]\nloss = 0,1":                                                                 "line 2",
		"slew_s = 0.3":                                                                       "motors.slew_s",
		"[imu]\noffset_m = [0.07, 0]":                                                        "three numbers",
		"[imu]\noffset_m = 0.07":                                                             "three numbers",
		"[fault]\nat_s = 1":                                                                  "[[fault]]",
		"[[fault]]\nat_s = 1":                                                                "fault 1 changes nothing",
		"[[fault]]\nrotor = 2":                                                               "thrust_loss",
		"[[fault]]\nrotor = 0\nthrust_loss = 1":                                              "from 1 to 8",
		"[[fault]]\nrotor = 1\nthrust_loss = 0.5\ndetected_after_s = 1": "lost rotor",
		strings.Repeat("#\n", 40000):                                    "64 KiB",
	} {
		if _, err := ReadFlaws(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q gave %v, want %q", text, err, want)
		}
	}
	_, err := New(readFlaws(t, "[[fault]]\nrotor = 5\nthrust_loss = 1").Apply(hovering(t)))
	if err == nil || !strings.Contains(err.Error(), "there are 4") {
		t.Errorf("a fifth rotor gave %v", err)
	}
}
