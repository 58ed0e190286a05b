package flight

import (
	"encoding/json"
	"testing"
)

func TestOutcomesAsText(t *testing.T) {
	for text, outcome := range map[string]Outcome{
		`"not flown"`:               {},
		`"completed"`:               {Ending: Completed},
		`"interrupted"`:             {Ending: Interrupted},
		`"crashed: ground contact"`: Crashed.Because("ground contact"),
		`"handed back: tilt limit"`: HandedBack.Because("tilt limit"),
		`"completed: not quite"`:    Failed.Because("completed: not quite"),
		`"the link was closed"`:     Failed.Because("the link was closed"),
	} {
		written, err := json.Marshal(outcome)
		if err != nil || string(written) != text {
			t.Errorf("%#v is written as %s (%v), want %s", outcome, written, err, text)
		}
		var read Outcome
		if err := json.Unmarshal([]byte(text), &read); err != nil || read != outcome {
			t.Errorf("%s is read as %#v (%v)", text, read, err)
		}
	}
}
