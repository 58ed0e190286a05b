package plain

import "testing"

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		`Zürich 風 "it's" C:\logs`: `Zürich 風 "it's" C:\logs`,
		"\x1b]0;title\a\r\n\t":    `\x1b]0;title\a\r\n\t`,
		"\u009b2J\u202egol\x7f":   `\u009b2J\u202egol\x7f`,
		"caf\xe9\x9b":             "caf\ufffd\ufffd",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCell(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "-2": "'-2", "a;+b": "a;'+b", "\t=1": `\t=1`, "a = b": "a = b",
	} {
		if got := Cell(text); got != want {
			t.Errorf("Cell(%q) = %q, want %q", text, got, want)
		}
	}
}
