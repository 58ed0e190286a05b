package params

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type values = map[string]float64

const saved = `# Onboard parameters for Vehicle 3
#
# Stack: PX4 Pro
# Vehicle: Multi-Rotor
# Version: 1.16.0 
# Git Revision: 38d67f5a93000000
#
# Vehicle-Id Component-Id Name Value Type
3	1	CA_ROTOR_COUNT	6	6
3	1	MC_ROLLRATE_P	0.125000000000000000	9
3	154	MC_ROLLRATE_P	7	9
`

func TestReadTakesAFileAsPeopleSaveIt(t *testing.T) {
	want := &File{System: 3, Values: values{"CA_ROTOR_COUNT": 6, "MC_ROLLRATE_P": 0.125}, Expected: values{}}
	for _, text := range []string{
		saved, "\uFEFF" + strings.ReplaceAll(saved, "\n", "\r\n"), strings.ReplaceAll(saved, "\n", "\r"),
		strings.ReplaceAll(saved, "\t", "   "), strings.ReplaceAll(saved, "\n", "\t\n\n"), strings.TrimSpace(saved),
	} {
		if got, err := Read(strings.NewReader(text)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "no parameter",
		"MC_ROLL_P,6.5":                       "line 1: \"MC_ROLL_P,6.5\" is not in QGroundControl's format",
		saved + "3\t1\tMC_ROLL_P\t6,5\t9":     "line 12: MC_ROLL_P is \"6,5\"",
		saved + "3\t1\tMC_ROLL_P\tnan\t9":     "not a finite number",
		saved + "3\t1\tMC_ROLL_P\t6":          "line 12",
		saved + "3\t1\tCA_ROTOR_COUNT\t4\t6":  "twice",
		saved + "4\t1\tMC_ROLL_P\t6\t9":       "of vehicle 4",
		saved + "3\t1\tMC\x1b[2J\t6\t9":       `"MC\x1b[2J" is not the name`,
		saved + "300\t1\tMC_ROLL_P\t6\t9":     "whole numbers",
		saved + expectsMark + "MC_ROLL_P six": "not a finite number",
		strings.Repeat("#", maxSize+1):        "over 1 MB",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestWriteGivesQGroundControlTheValuesAlone(t *testing.T) {
	f := &File{System: 7, Values: values{"MC_ROLLRATE_D": 0.00003, "MPC_XY_P": 2}, Expected: values{"THR_MDL_FAC": 0.3}, Undo: true}
	noted := *f
	noted.Note = "a log named\n1\t1\tMC_ROLL_P\t12\t9\rflightctl expects X 1\nflightctl expects Y 1"
	var text strings.Builder
	if err := noted.Write(&text); err != nil {
		t.Fatal(err)
	}
	var loaded []string
	for line := range strings.Lines(text.String()) {
		if !strings.HasPrefix(line, "#") {
			loaded = append(loaded, line)
		}
	}
	if want := []string{"7\t1\tMC_ROLLRATE_D\t0.00003\t9\n", "7\t1\tMPC_XY_P\t2\t9\n"}; !cmp.Equal(loaded, want) {
		t.Errorf("it would load %q", loaded)
	}
	if got, err := Read(strings.NewReader(text.String())); err != nil || !cmp.Equal(got, f) {
		t.Errorf("it read back as %+v, %v", got, err)
	}
}

// fake is an autopilot that sets one parameter at a time, for as long as before allows it.
type fake struct {
	values values
	before func(name string, value *float64) error
}

func (a *fake) Parameters(ctx context.Context, _ ...string) (values, error) {
	return maps.Clone(a.values), ctx.Err()
}

func (a *fake) SetParameters(ctx context.Context, set values) error {
	for _, name := range names(set) {
		value := set[name]
		if err := errors.Join(ctx.Err(), a.before(name, &value)); err != nil {
			return err
		}
		a.values[name] = value
	}
	return nil
}

var ranges = map[string][2]float64{"A": {0, 5}, "B": {0, 5}, "C": {0, 5}}

func vehicle() values { return values{"A": 1, "B": 9, "C": 1, "FILTER": 40} }

func TestPlanRefusesAFileThatDoesNotFit(t *testing.T) {
	for want, f := range map[string]File{
		"for vehicle 2":                         {System: 2, Values: values{"A": 2}},
		"has no D":                              {System: 1, Values: values{"A": 2, "D": 1}},
		"change FILTER, which is not a gain":    {System: 1, Values: values{"A": 2, "FILTER": 80}},
		"sets A to 6":                           {System: 1, Values: values{"A": 6}},
		"FILTER is 40, and the file expects 80": {System: 1, Values: values{"A": 2}, Expected: values{"FILTER": 80}},
		"A is 1, and the file expects 3":        {System: 1, Values: values{"A": 2}, Expected: values{"A": 3}},
	} {
		if _, err := Plan(t.Context(), &fake{values: vehicle()}, 1, &f, ranges); !errors.Is(err, ErrMisfit) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestApplyLeavesAllOrNothing(t *testing.T) {
	file := &File{System: 1, Values: values{"A": 2, "B": 2, "C": 1}, Expected: values{"FILTER": 40, "B": 9}}
	lost := errors.New("lost")
	for name, c := range map[string]struct {
		fault func(value *float64, calls int, interrupt func()) error // at B
		says  string
		want  values
	}{
		"taken": {func(*float64, int, func()) error { return nil }, "", values{"A": 2, "B": 2, "C": 1, "FILTER": 40}},
		"clamped": {func(value *float64, _ int, _ func()) error {
			*value = max(3, *value)
			return nil
		}, "another value for B; the old values were put back", vehicle()},
		"a gap in the link": {func(_ *float64, calls int, _ func()) error { return map[bool]error{true: lost}[calls <= 2] }, "put back", vehicle()},
		"interrupted": {func(_ *float64, calls int, interrupt func()) error {
			interrupt()
			return map[bool]error{true: context.Canceled}[calls == 1]
		}, "put back", vehicle()},
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		a, calls := &fake{values: vehicle()}, 0
		a.before = func(name string, value *float64) error {
			if name != "B" {
				return nil
			}
			calls++
			return c.fault(value, calls, interrupt)
		}
		change, err := Plan(ctx, a, 1, file, ranges)
		if err != nil {
			t.Fatal(err)
		}
		err = change.Apply(ctx, a, time.Minute)
		if (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) || !cmp.Equal(a.values, c.want) {
			t.Errorf("%s: it left %v: %v", name, a.values, err)
		}
	}
}

func TestUndoMendsWhatALostLinkLeft(t *testing.T) {
	sets := 0
	a := &fake{vehicle(), func(string, *float64) error {
		sets++
		return map[bool]error{true: errors.New("lost")}[sets > 1]
	}}
	change, err := Plan(t.Context(), a, 1, &File{System: 1, Values: values{"B": 2, "C": 2}, Expected: values{"FILTER": 40}}, ranges)
	if err != nil {
		t.Fatal(err)
	}
	if err := change.Apply(t.Context(), a, time.Millisecond); !errors.Is(err, ErrMixed) {
		t.Fatalf("it left %v: %v", a.values, err)
	}
	a.before = func(string, *float64) error { return nil }
	if err := change.Apply(t.Context(), a, time.Minute); err == nil || a.values["C"] != 1 {
		t.Errorf("a plan that is out of date left %v: %v", a.values, err)
	}
	undo, err := Plan(t.Context(), a, 1, change.Undo(), ranges)
	if err != nil {
		t.Fatal(err)
	}
	if err := undo.Apply(t.Context(), a, time.Minute); err != nil || !cmp.Equal(a.values, vehicle()) {
		t.Errorf("it left %v: %v", a.values, err)
	}
}

func TestAVehicleThatIsCutOffWithAMixCannotArm(t *testing.T) {
	before := values{"A": 1, "B": 1, "C": 1, armable: 1}
	after := values{"A": 2, "B": 2, "C": 2, armable: 1}
	file := &File{System: 1, Values: values{"A": 2, "B": 2, "C": 2}}
	for left := 0; ; left++ {
		sets := 0
		a := &fake{maps.Clone(before), func(string, *float64) error {
			sets++
			return map[bool]error{true: errors.New("lost")}[sets > left]
		}}
		change, err := Plan(t.Context(), a, 1, file, ranges)
		if err != nil || !cmp.Equal(change.Names(), []string{"A", "B", "C"}) {
			t.Fatalf("it planned %+v: %v", change, err)
		}
		if err := change.Apply(t.Context(), a, time.Millisecond); err == nil {
			if !cmp.Equal(a.values, after) {
				t.Errorf("a whole change left %v", a.values)
			}
			return
		}
		if a.values[armable] != 0 && !cmp.Equal(a.values, before) {
			t.Errorf("a link that died after %d settings left %v", left, a.values)
		}
		a.before = func(string, *float64) error { return nil }
		undo, err := Plan(t.Context(), a, 1, change.Undo(), ranges)
		if err != nil {
			t.Fatal(err)
		}
		if err := undo.Apply(t.Context(), a, time.Minute); err != nil || !cmp.Equal(a.values, before) {
			t.Errorf("after %d settings, the undoing left %v: %v", left, a.values, err)
		}
	}
}

func TestAnOwnersBanOnArmingStays(t *testing.T) {
	a := &fake{values{"A": 1, armable: 0}, func(string, *float64) error { return nil }}
	if _, err := Plan(t.Context(), a, 1, &File{System: 1, Values: values{"A": 2, armable: 1}}, ranges); !errors.Is(err, ErrMisfit) {
		t.Errorf("a file that lifts it gave %v", err)
	}
	change, err := Plan(t.Context(), a, 1, &File{System: 1, Values: values{"A": 2}}, ranges)
	if err != nil {
		t.Fatal(err)
	}
	if err := change.Apply(t.Context(), a, time.Minute); err != nil || !cmp.Equal(a.values, values{"A": 2, armable: 0}) {
		t.Errorf("it left %v: %v", a.values, err)
	}
}
