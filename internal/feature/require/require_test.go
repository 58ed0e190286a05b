package require

import (
	"strings"
	"testing"
)

const result = `{"outcome": "completed", "crashed": false, "error": 0.25, "unscored": null, "timing": {"p99": 80}, "none": [],
	"ratios": [{"scope": "figure8@4.2", "over": "pid", "mean": 0.4}, {"scope": "all", "over": "pid", "mean": 0.7}], "gain": [1, 2]}`

func TestConditions(t *testing.T) {
	for text, want := range map[string]string{
		"error<0.3": "", "error <= 0.25": "", "error>=2.5e-1": "", "error=0.250": "", "error!=1": "", "timing.p99>-1": "",
		"outcome=completed": "", `outcome=="completed"`: "", "crashed=false": "", "crashed!=true": "", "gain<3": "",
		"crashed=False": "", "crashed!=TRUE": "", "crashed=0": "",
		"ratios.mean<0.8": "", "ratios[].mean<0.8": "", "ratios[0].mean<0.5": "", "ratios[scope=figure8@4.2,over=pid].mean<0.5": "",
		"[outcome=completed].error<1": "",

		"error<0.25":              "error is 0.25",
		"error>0.25":              "error is 0.25",
		"ratios.mean<0.5":         "ratios[1].mean is 0.7",
		"outcome!=completed":      `outcome is "completed"`,
		"outcome<1":               `outcome is "completed"`,
		"crashed!=yes":            `"yes" is neither true nor false`,
		"crashed=True":            "crashed is false",
		"error=small":             `"small" is not a number`,
		"unscored!=1":             "not measured",
		"eror<1":                  "the result has no eror, only crashed, error",
		"timing<1":                "choose from p99",
		"error.rms<1":             "which has no rms",
		"none.mean<1":             "nothing in none[]",
		"ratios[2].mean<1":        "nothing in ratios[2]",
		"ratios[over=l1].mean<1":  "nothing in ratios[over=l1]",
		"[outcome=crash].error<1": "nothing in [outcome=crash]",

		"error": "is not a field", "<1": "is not a field", "error<": "is not a field", "error<<1": "is not a field", "gain[<1": "is not a field",
		"error<5cm": "not a number", "error<NaN": "not a number", "error<0,3": "not a number",
	} {
		c, err := Parse(text)
		if err == nil {
			err = Check([]byte(result), []Condition{c})
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
