package flight

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	encodings "golang.org/x/text/encoding/unicode"
)

func fixture(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/format1.toml")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func mustParse(t *testing.T, text string) Airframe {
	t.Helper()
	a, err := ParseAirframe([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestFormat1IsReadAndTheRestDerived(t *testing.T) {
	got, err := LoadAirframe("testdata/format1.toml")
	if err != nil {
		t.Fatal(err)
	}
	want := Airframe{
		Name: "five-inch", Mass: 0.7, Inertia: Axes{0.0025, 0.0028, 0.0046},
		Rotors: Rotors{
			Count: 4, Spins: QuadXSpins(),
			Positions: [MaxRotors]Axes{{0.08, 0.09, -0.02}, {-0.08, -0.09, -0.02}, {0.08, -0.09, -0.02}, {-0.08, 0.09, -0.02}},
			MinSpeed:  200, MaxSpeed: 2800, MaxThrust: 9, Curve: 0.8, YawArm: 0.012, LagUp: 0.025, LagDown: 0.035,
		},
		Aero: Aero{RotorDrag: 4e-5, BodyDrag: Axes{0.008, 0.008, 0.015}, Wind: 5},
		Loop: Loop{Delay: 0.008}, Autopilot: DefaultAutopilot(),
	}
	want.DeriveLoops()
	want.Tuning.Retired = map[string]Retired{"revision_1": {Gains: Gains{Position: Axes{5, 5, 6}}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestGainsAreCheckedWhereTheyAreFlown(t *testing.T) {
	text := strings.NewReplacer("format = 1", "format = 2", "[5, 5, 6]", "[5, -1, 6]").Replace(fixture(t))
	if _, err := ParseAirframe([]byte(text)); err == nil || !strings.Contains(err.Error(), "gains.position_per_s2 holds -1") {
		t.Errorf("got %v", err)
	}
}

func TestAFileWithoutAerodynamicsGetsTheX500sScaled(t *testing.T) {
	x500 := mustBuiltIn(t, "x500")
	text, err := x500.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	bare, _, _ := strings.Cut(string(text), "[aero]")
	if diff := cmp.Diff(x500.Aero, mustParse(t, bare+"[aero]\nwind_m_s = 10").Aero, cmpopts.EquateApprox(0.01, 0)); diff != "" {
		t.Error(diff)
	}
	if got := mustParse(t, bare+"[aero]\nrotor_drag = 0").Aero; got != (Aero{Wind: 5}) {
		t.Errorf("a file that asks for no drag got %+v", got)
	}
}

func TestWrittenFilesReadBackExactly(t *testing.T) {
	airframes := []Airframe{mustParse(t, fixture(t))}
	for _, name := range AirframeNames() {
		airframes = append(airframes, mustBuiltIn(t, name))
	}
	for _, a := range airframes {
		for _, write := range []func() ([]byte, error){a.Marshal, a.Template} {
			text, err := write()
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(a, mustParse(t, string(text))); diff != "" {
				t.Errorf("%s: %s", a.Name, diff)
			}
		}
	}
}

func TestTemplateFollowsEdits(t *testing.T) {
	a := mustParse(t, strings.Replace(fixture(t), "position_per_s2", "#", 1))
	text, err := a.Template()
	if err != nil {
		t.Fatal(err)
	}
	slow := mustParse(t, strings.Replace(string(text), "lag_up_s = 0.025", "lag_up_s = 0.2", 1))
	if slow.Loop.RateLag[0] <= a.Loop.RateLag[0] {
		t.Errorf("slower motors kept the rate loop %v", slow.Loop)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := fixture(t)
	wide, err := encodings.UTF16(encodings.LittleEndian, encodings.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"byte order mark":   "\ufeff" + clean,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":            wide,
		"Latin-1 comment":   "# kg\xb7m\xb2\n" + clean,
		"no final new line": strings.TrimSpace(clean),
	} {
		if got, err := ParseAirframe([]byte(text)); err != nil || !cmp.Equal(got, mustParse(t, clean)) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"mass_kg", "mas_kg", `line 4: unknown key "mas_kg": did you mean mass_kg?`},
		{"mass_kg", "mass", "did you mean mass_kg?"},
		{"mass_kg", "Mass_KG", "did you mean mass_kg?"},
		{"lag_up_s", "lag_up_ms", `line 19: unknown key "rotors.lag_up_ms": did you mean rotors.lag_up_s?`},
		{"[aero]", "[areo]", `line 22: unknown key "areo": did you mean aero?`},
		{"[loop]", "", "did you mean delay_s under [loop]?"},
		{"[loop]", "mass_kg = 1\n[loop]", "did you mean mass_kg, above the first table?"},
		{"[loop]", "colour = 3\n[loop]", "shows every key"},
		{"mass_kg", `"\u001b[2J"`, `unknown key "\x1b[2J"`},
		{"mass_kg = 0.7", "", "missing mass_kg"},
		{"thrust_curve = 0.8", "", "missing rotors.thrust_curve"},
		{"format = 1", "", "format is missing"},
		{"format = 1", "format = 4\nwings = 2", "line 2: format is 4"},
		{"format = 1", "format = 1.5", "must be a whole number"},
		{"= 0.7", "= 0,7", "line 4, column"},
		{"= 0.7", "= 0.7\nmass_kg = 0.8", "line 5"},
		{"= 0.7", `= "0.7 kg"`, "line 4: mass_kg must be a number"},
		{"= 0.7", "= nan", "line 4: mass_kg is NaN"},
		{"= 0.7", "= -1", "mass_kg is -1"},
		{"= 0.7", "= 700", "cannot hover"},
		{"max_thrust_n = 9", "max_thrust_n = 900", "not grams"},
		{"min_speed_rad_s = 200", "min_speed_rad_s = 2000", "never descend"},
		{"0.0028, 0.0046]", "0.0028]", "line 5: inertia_kg_m2 must be a list of 3"},
		{"0.0046]", "0.0046, 1]", "must be a list of 3"},
		{"0.0046]", "0.046]", "other two together"},
		{"[0.0025, 0.0028, 0.0046]", "[25, 28, 46]", "check the units"},
		{"  [-0.08, 0.09, -0.02],\n", "", "lists 3 rotors"},
		{"[0.08, 0.09, -0.02]", "[0.08, 0.09]", "each a list of 3"},
		{"[0.08, 0.09, -0.02]", "[0.08, -0.09, -0.02]", "line 8: rotors.positions_m puts rotor 1"},
		{"lag_up_s = 0.025", "lag_up_s = 25", "rotors.lag_up_s is 25"},
		{"4e-5", "inf", "aero.rotor_drag is +Inf"},
		{"[5, 5, 6]", "[5, 6]", "gains.position_per_s2 must be a list of 3"},
		{"[loop]", "[pid]\ngain_per_s2 = 'high'\n[loop]", "laws must be a table"},
		{"min_speed", "spins = [1, 1, -1]\nmin_speed", "rotors.spins lists 3 rotors, and positions_m 4"},
		{"min_speed", "spins = [1, 1, -1, 0]\nmin_speed", "gives rotor 4 the spin 0"},
		{"min_speed", "spins = [1, 1, 1, 1]\nmin_speed", "cannot hold the vehicle level"},
		{"[0.08, 0.09, -0.02],", "[0.08, 0.09, -0.02], [0, 0.1, 0],", "so add spins"},
		{"[loop]", "[autopilot]\nslew_s = -1\n[loop]", "line 27: autopilot.slew_s is -1"},
		{"[loop]", "[[loop]]", "loop must be a table"},
		{"five-inch", `\u001b[2J`, "printable"},
		{"[loop]", strings.Repeat("#\n", 1<<15), "over 64 KiB"},
	} {
		_, err := ParseAirframe([]byte(strings.Replace(fixture(t), c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q for %q: got %v, want %q", c.new[:min(40, len(c.new))], c.old, err, c.want)
		}
	}
}

func TestLoadAirframeErrors(t *testing.T) {
	dir := t.TempDir()
	empty := filepath.Join(dir, "empty.toml")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"x550": "one of x500, crazyflie, sih", dir: dir, empty: empty + ": format is missing"} {
		if _, err := LoadAirframe(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func FuzzParseAirframe(f *testing.F) {
	f.Add([]byte(fixture(f)))
	f.Add([]byte("format = 1\nrotors = {lag_up_s = 1979-05-27, a.b = [{}]}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		a, err := ParseAirframe(text)
		if err != nil {
			if strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Errorf("the message holds a control character: %q", err)
			}
			return
		}
		again, err := a.Template()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(a, mustParse(t, string(again))); diff != "" {
			t.Error(diff)
		}
	})
}
